import csv
import io
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from aicr_compile.core.schema import schema
from tests.standins import nccl
from tests.support.commands import cli
from tests.support.evidence import save
from tests.support.inputs import BW, build, fleet, inventory, recipe, write

HOSTILE = "<script>alert(1)</script> ]]> ``` | [x](http://example.test) \x07\x00"


@pytest.fixture
def report():
    """A sweep with a pass, a failure, a run without evidence and a skipped check."""
    flags = recipe(
        {BW: ">= 300"}, checks=[BW, "inference-perf"], constraints={"OS.release.ID": "x<b>ubuntu</b>"}
    )
    runs = build(*flags, "--sweep", *inventory(fleet(4)))["runs"]
    times = {"startedAt": "2026-01-01T00:00:00Z", "finishedAt": "2026-01-01T00:01:30Z"}
    for run in runs[:2]:
        save(run, **times)
    save(
        runs[2],
        nccl.log("socket").replace("Socket", f"Socket {HOSTILE}") + f"Test failure {HOSTILE}\n",
        detail=HOSTILE,
        outcome="error",
    )

    def render(form):
        done = cli("evaluate", "out", "--evidence", "evidence", "--format", form)
        assert done.code == 1
        return done

    return render


def tags(page):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(page)
    return found


def test_json_fits_its_schema(report):
    assert schema("report").violations(report("json").json) == []


def test_text_fits_80_columns_without_escape_codes(report):
    text = report("text").out
    assert max(map(len, text.splitlines())) <= 80 and text.replace("\n", "").isprintable()
    text = " ".join(text.split())
    assert (
        ">= 300 GB/s (tolerance 10%, effective >= 270 GB/s)" in text
        and "Next: " in text
        and "not checked" in text
    )


def test_ctrf(report):
    document = report("ctrf").json
    tests = [test for test in document["results"]["tests"] if test["suite"] == ["performance"]]
    assert (document["reportFormat"], document["specVersion"], document["timestamp"]) == (
        "CTRF",
        "0.0.1",
        "2026-01-01T00:01:30Z",
    )
    assert [(test["status"], test["duration"]) for test in tests] == [("passed", 90000)] * 2 + [
        ("failed", 0),
        ("other", 0),
        ("skipped", 0),
    ]
    summary = document["results"]["summary"]
    assert (
        summary["tests"]
        == len(document["results"]["tests"])
        == sum(summary[key] for key in ("passed", "failed", "skipped", "other"))
    )
    assert "skipReason" in tests[-1]["extra"]


def test_junit_never_shows_inconclusive_as_green(report):
    suite = ElementTree.fromstring(report("junit").out).find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors", "skipped")] == ["5", "1", "1", "1"]
    assert "<script>" in suite.find("*/failure").text


def test_markdown_keeps_log_text_as_text(report):
    page = MarkdownIt("commonmark").enable("table").render(report("markdown").out)
    assert not {"script", "a", "b"} & {tag for tag, _ in tags(page)} and "&lt;script&gt;" in page


def test_html_is_self_contained_and_draws_each_run(report):
    found = tags(report("html").out)
    assert not {"script", "link", "img", "b"} & {tag for tag, _ in found}
    assert not any(key in ("src", "href") for _, attributes in found for key in attributes)
    assert sum(tag == "polyline" for tag, _ in found) == 3
    assert sum(tag == "details" and attributes["class"] != "run" for tag, attributes in found) == 4
    assert any(attributes.get("aria-label") == "Runs by busbw" for _, attributes in found)


def test_csv_lists_nodes_and_holds_no_formula(report):
    assert [row["name"] for row in csv.DictReader(io.StringIO(report("csv").out))] == [
        f"gpu-0{n}" for n in range(4)
    ]
    flags = ["--transport", "efa", "--nodes", 2, "--threshold", "300", "--format", "csv"]
    assert "\n'=1+1.log,pass,480.0," in cli("evaluate", "--log", write("=1+1.log", nccl.log()), *flags).out
