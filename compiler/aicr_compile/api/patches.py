"""Writes quarantine patches into a folder of their own."""

from pathlib import Path

from aicr_compile.core.errors import input_error
from aicr_compile.core.files import os_error, read_text, write_atomically
from aicr_compile.evaluator.quarantine import TITLE


def write_patches(files: dict[str, str], folder: Path) -> None:
    """An earlier patch for a node that has since been cleared must not be left lying there."""
    try:
        present = sorted(path for path in folder.glob("*") if not path.name.endswith(".tmp"))
        earlier = read_text(folder / "README.md") if (folder / "README.md").is_file() else ""
        ours = earlier.startswith(TITLE) and all(
            path.name == "README.md" or f"--patch-file {path.name}\n" in earlier for path in present
        )
        if present and not ours:
            raise input_error(
                str(folder),
                "this holds other files than quarantine patches, so it is left alone",
                "name a new or an empty folder",
            )
        for path in present:
            if path.name not in files:
                path.unlink()
    except OSError as error:
        raise os_error(folder, "write the patches", error) from None
    # The README comes first, so that whatever a kill leaves is known to be ours.
    for name in sorted(files, key=lambda name: name != "README.md"):
        write_atomically(folder / name, files[name].encode())
