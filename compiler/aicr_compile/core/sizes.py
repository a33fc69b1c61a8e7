"""Message sizes in words. The gate ships this file, so it imports nothing."""


def size_in_words(size: int) -> str:
    """Such as `16 GiB`."""
    for unit, scale in (("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)):
        if size >= scale:
            return f"{size / scale:.4g} {unit}"
    return f"{size} B"
