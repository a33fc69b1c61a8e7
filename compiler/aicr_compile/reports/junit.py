"""JUnit XML. An inconclusive run is an error there, since CI systems show a skip as green."""

from xml.etree import ElementTree

from aicr_compile.core.markup import printable
from aicr_compile.formats.report import Report
from aicr_compile.reports.answer import answer_of
from aicr_compile.reports.common import counted_verdict, other_cases, plain_lines, span

_TAGS = {"fail": "failure", "inconclusive": "error", "skipped": "skipped"}


def render(report: Report) -> str:
    """The whole report, in this format."""
    root = ElementTree.Element(
        "testsuites", name="aicr-compile" + (" (simulated)" if report.simulated else "")
    )
    suites: dict[str, ElementTree.Element] = {}

    def add(suite: str, name: str, verdict: str, message: str, text: str = "", seconds: float = 0) -> None:
        if suite not in suites:
            suites[suite] = ElementTree.SubElement(root, "testsuite", name=suite)
        case = ElementTree.SubElement(
            suites[suite], "testcase", name=printable(name), classname=suite, time=f"{seconds:.3f}"
        )
        if verdict in _TAGS:
            ElementTree.SubElement(case, _TAGS[verdict], message=printable(message)).text = printable(text)
        else:
            ElementTree.SubElement(case, "system-out").text = printable(text or message)

    for run in report.runs:
        start, stop = span(run) or (0, 0)
        add(
            "performance",
            run.name,
            counted_verdict(run),
            "; ".join(run.reasons),
            "\n".join(plain_lines(run)),
            stop - start,
        )
    for case in other_cases(report):
        add(*case)
    if suites:
        properties = ElementTree.Element("properties")
        next(iter(suites.values())).insert(0, properties)
        for name, value in (*answer_of(report).labelled(), *(("Note", note) for note in report.notes)):
            ElementTree.SubElement(properties, "property", name=name.lower(), value=printable(value))
    for holder in (root, *suites.values()):
        for attribute, tag in (
            ("tests", "testcase"),
            ("failures", "failure"),
            ("errors", "error"),
            ("skipped", "skipped"),
        ):
            holder.set(attribute, str(len(holder.findall(f".//{tag}"))))
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + ElementTree.tostring(root, encoding="unicode") + "\n"
