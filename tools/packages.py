"""Unpacks packages from conda-forge and Debian into a folder, with no conda and no change to the system."""

import asyncio
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from rattler import VirtualPackage, install, solve

TOOLS = Path(__file__).parent.parent / ".tools"


def install_conda_packages(packages: Sequence[str], prefix: Path) -> None:
    """Make `prefix` a conda environment that holds just these packages and what they need."""

    async def solve_and_install() -> None:
        records = await solve(["conda-forge"], packages, virtual_packages=VirtualPackage.detect())
        await install(records, prefix, show_progress=False)

    asyncio.run(solve_and_install())


def unpack_debian_packages(packages: Sequence[str], folder: Path) -> None:
    """Unpack these, and whatever they need that this machine lacks. Raises CalledProcessError."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        # Private package lists need no root, and leave the system's own alone.
        for name in ("lists", "archives"):
            (Path(scratch) / name / "partial").mkdir(parents=True)
        options = (f"Dir::State::Lists={scratch}/lists", f"Dir::Cache={scratch}", "Debug::NoLocking=1")
        apt = ["apt-get", "-qq", *(word for option in options for word in ("-o", option))]
        # One broken third-party source fails the update, though Debian's own lists came.
        subprocess.run([*apt, "update"], check=False, capture_output=True)
        download = ["install", "--download-only", "--reinstall", "--no-install-recommends", "--yes"]
        subprocess.run([*apt, *download, *packages], check=True, capture_output=True)
        for package in Path(scratch, "archives").glob("*.deb"):
            subprocess.run(["dpkg", "-x", package, folder], check=True)
