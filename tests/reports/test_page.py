"""The HTML report, in a real browser and at the largest size."""

from pathlib import Path

import pytest

from aicr_compile.formats.report import Report, ReportedNode, ReportedRun
from aicr_compile.reports import render
from tests.standins.fleet import Fleet
from tests.support.browser import CHROMIUM, browser_page
from tests.support.campaigns import play


@pytest.mark.skipif(not CHROMIUM, reason="there is no chromium")
def test_it_works_offline_shows_a_nodes_runs_on_one_click_and_prints():
    report = play(Fleet.of(32, slow={"gpu-05"}, slow_uplinks={"leaf-2"}))
    Path("report.html").write_text(render(report, "html"))
    with browser_page() as page:
        asked, errors = [], []
        page.on("request", lambda request: asked.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.goto(Path("report.html").resolve().as_uri())
        assert (len(asked), errors) == (1, [])
        assert page.locator(".names").bounding_box()["y"] < 300 and "gpu-05" in page.inner_text(".names")
        assert "leaf-2" in page.inner_text(".box.faulty h3")
        assert page.locator(".matrix tr", has_text="leaf-2").last.locator("td.fail").count() == 3

        tile = page.locator(".box details", has=page.locator("summary", has_text="gpu-05"))
        assert tile.inner_text().strip() == "gpu-05"
        tile.locator("summary").click()
        assert tile.inner_text().count("fail nccl-all-reduce-bw") == 4
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

        page.emulate_media(media="print")
        assert page.locator(".signature").is_visible() and page.pdf().count(b"/Type /Page\n") <= 4


def test_ten_thousand_nodes_that_all_fail_stay_under_ten_megabytes():
    names = [
        f"ip-10-{number // 250}-{number % 250}-1.eu-central-1.compute.internal" for number in range(10_000)
    ]
    runs = [
        ReportedRun(f"{name}_{turn}", "c", "fail", {}, ["<why> " * 30], [], [name, names[turn]], [])
        for name in names
        for turn in range(3)
    ]
    nodes = [ReportedNode(name, "suspect", "a long reason " * 30, {}) for name in names]
    page = render(Report(1, "fail", "", runs, nodes=nodes), "html")
    assert len(page.encode()) < 10_000_000 and page.count('<details class="suspect">') == 10_000
