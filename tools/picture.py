"""`make picture`: redraws the README's picture of a campaign's report, from a simulated fleet."""

from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from aicr_compile.reports import render
from tests.standins.fleet import Fleet
from tests.support.browser import browser_page
from tests.support.campaigns import play
from tests.support.places import ROOT

if __name__ == "__main__":
    with TemporaryDirectory() as scratch, chdir(scratch), browser_page(1100, 1000) as page:
        report = play(Fleet.of(64, 8, 4, slow={"gpu-05"}, slow_uplinks={"leaf-6"}))
        Path("report.html").write_text(render(report, "html"), encoding="utf-8")
        page.goto(Path("report.html").resolve().as_uri())
        box = page.locator(".map").bounding_box()
        clip = {"x": 0, "y": 0, "width": 1100, "height": box["y"] + box["height"] + 24}
        page.screenshot(path=ROOT / "docs/report.png", full_page=True, clip=clip)
