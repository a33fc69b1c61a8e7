"""Message sizes. The gate ships this file, so it imports nothing."""

_SCALES = {"K": 1 << 10, "M": 1 << 20, "G": 1 << 30}


def parse_size(text: str) -> int:
    """From nccl-tests' spelling, such as `16G`."""
    return int(text[:-1]) * _SCALES[text[-1]] if text[-1] in _SCALES else int(text)


def size_in_words(size: int) -> str:
    """Such as `16 GiB`."""
    for unit, scale in (("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)):
        if size >= scale:
            return f"{size / scale:.4g} {unit}"
    return f"{size} B"
