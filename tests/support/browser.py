"""Headless Chromium: the one in .tools/, or else the machine's."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

from tests.support.places import TOOLS

_UNPACKED = TOOLS.parent / "browser"
_OURS = _UNPACKED / "usr/lib/chromium/chromium"
CHROMIUM = str(_OURS) if _OURS.is_file() else shutil.which("chromium")
_OFFLINE = [
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def browser_page(width=1100, height=800):
    found = (_UNPACKED.glob(f"**/lib/*-linux-gnu{below}") for below in ("", "/pulseaudio"))
    libraries = os.pathsep.join(str(folder) for folders in found for folder in folders)
    with sync_playwright() as playwright, TemporaryDirectory() as scratch:
        fonts = Path(scratch, "fonts.conf")
        folders = f"<dir>{_UNPACKED}/usr/share/fonts</dir><dir>/usr/share/fonts</dir>"
        sans = "<alias><family>sans-serif</family><prefer><family>DejaVu Sans</family></prefer></alias>"
        fonts.write_text(f"<fontconfig>{folders}<cachedir>{scratch}</cachedir>{sans}</fontconfig>")
        browser = playwright.chromium.launch(
            executable_path=CHROMIUM,
            args=[*_OFFLINE, "--host-resolver-rules=MAP * ~NOTFOUND"],
            env=os.environ | {"LD_LIBRARY_PATH": libraries, "FONTCONFIG_FILE": str(fonts)},
        )
        yield browser.new_page(viewport={"width": width, "height": height})
        browser.close()
