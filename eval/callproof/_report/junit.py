"""JUnit XML: a suite for each run, and a test for each case and trial."""

from xml.etree import ElementTree

from callproof._model.causes import label_of
from callproof._model.records import Grade, Record, Side
from callproof._report.content import Entry, Report
from callproof._report.junit_xml import element, junit_file
from callproof._report.render import as_text

_TAGS = {"partial": "failure", "fail": "failure", "error": "error"}


def junit_report(report: Report) -> str:
    return junit_file("callproof", (_suite(entry, report.side) for entry in report.entries))


def _suite(entry: Entry, side: Side) -> ElementTree.Element:
    started = as_text(entry.envelope["started"][:19])
    suite = ElementTree.Element("testsuite", name=as_text(entry.label), timestamp=started)
    properties = element(suite, "properties")
    facts: dict[str, object] = {"cases": entry.scope, "graded": side}
    facts |= {name: entry.envelope.get(name) for name in ("run_id", "final_score", "shim_score")}
    for name, value in facts.items():
        element(properties, "property", name=name, value=value)
    for record in entry.run.records():
        _add_case(suite, entry, record, record.on(side))
    return suite


def _add_case(suite: ElementTree.Element, entry: Entry, record: Record, result: Grade) -> None:
    case = element(
        suite,
        "testcase",
        classname=".".join(filter(None, (entry.label, record.category))),
        name=record.label(entry.run.trials),
        time=f"{sum(record.turns_ms) / 1000:.3f}",
    )
    if tag := _TAGS.get(result.status):
        message = f"{label_of(result.cause)}: {result.summary}"
        misses = "\n".join(f"Expected {miss.expected}; got {miss.got}." for miss in result.misses)
        element(case, tag, type=result.outcome, message=message).text = as_text(misses or message)
