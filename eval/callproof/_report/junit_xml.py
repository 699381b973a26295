"""The pieces of a JUnit file."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from callproof._report.render import as_text


def element(parent: Element, tag: str, **attributes: object) -> Element:
    return SubElement(parent, tag, {key: as_text(value) for key, value in attributes.items()})


def junit_file(name: str, suites: Iterable[Element]) -> str:
    root = Element("testsuites", name=name)
    root.extend(list(suites))
    for parent in (*root, root):
        _add_totals(parent)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n'


def _add_totals(parent: Element) -> None:
    for attribute, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
        parent.set(attribute, str(sum(1 for _ in parent.iter(tag))))
    seconds = sum(float(case.get("time", 0)) for case in parent.iter("testcase"))
    parent.set("time", f"{seconds:.3f}")
