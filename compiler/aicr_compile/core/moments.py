"""Times of day, as evidence and Kubernetes write them."""

from datetime import UTC, datetime


def moment_of(stamp: str) -> float | None:
    """An RFC 3339 time in seconds since the epoch, or None for any other text."""
    try:
        parsed = datetime.fromisoformat(stamp)
        return (parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)).astimezone(UTC).timestamp()
    except (ValueError, OverflowError):
        return None
