"""Starts the command line, as `aicr-compile` or `python -m aicr_compile`."""

import gc


def start() -> None:
    """Always ends in SystemExit."""
    # Imports and the compiler build many objects and next to no cycles. The collector would scan
    # them over and over, and once more at exit.
    gc.set_threshold(200_000, 50, 50)
    from aicr_compile.cli.main import main

    try:
        main()
    finally:
        gc.freeze()


if __name__ == "__main__":
    start()
