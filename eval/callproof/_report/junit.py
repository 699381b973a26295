"""JUnit XML: a suite for each run, and a test for each case and trial."""

from xml.etree import ElementTree

from callproof._model.causes import label_of
from callproof._model.records import Grade, Record, Side
from callproof._report.content import Entry, Report
from callproof._report.render import as_text

_TAGS = {"partial": "failure", "fail": "failure", "error": "error"}


def junit_report(report: Report) -> str:
    root = ElementTree.Element("testsuites", name="callproof")
    root.extend([_suite(entry, report.side) for entry in report.entries])
    _add_totals(root)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _element(parent: ElementTree.Element, tag: str, **attributes: object) -> ElementTree.Element:
    return ElementTree.SubElement(parent, tag, {k: as_text(v) for k, v in attributes.items()})


def _suite(entry: Entry, side: Side) -> ElementTree.Element:
    started = as_text(entry.envelope["started"][:19])
    suite = ElementTree.Element("testsuite", name=as_text(entry.label), timestamp=started)
    properties = _element(suite, "properties")
    facts: dict[str, object] = {"cases": entry.scope, "graded": side}
    facts |= {name: entry.envelope.get(name) for name in ("run_id", "final_score", "shim_score")}
    for name, value in facts.items():
        _element(properties, "property", name=name, value=value)
    for record in entry.run.records():
        _add_case(suite, entry, record, record.on(side))
    _add_totals(suite)
    return suite


def _add_case(suite: ElementTree.Element, entry: Entry, record: Record, result: Grade) -> None:
    case = _element(
        suite,
        "testcase",
        classname=".".join(filter(None, (entry.label, record.category))),
        name=record.label(entry.run.trials),
        time=f"{sum(record.turns_ms) / 1000:.3f}",
    )
    if tag := _TAGS.get(result.status):
        message = f"{label_of(result.cause)}: {result.summary}"
        misses = "\n".join(f"Expected {miss.expected}; got {miss.got}." for miss in result.misses)
        _element(case, tag, type=result.outcome, message=message).text = as_text(misses or message)


def _add_totals(parent: ElementTree.Element) -> None:
    for attribute, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
        parent.set(attribute, str(sum(1 for _ in parent.iter(tag))))
    parent.set("time", f"{sum(float(case.attrib['time']) for case in parent.iter('testcase')):.3f}")
