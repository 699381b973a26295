"""A visit as a table with bug reports, as JSON and as JUnit."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from xml.etree.ElementTree import Element

from callproof._doctor.examine import Result, Status
from callproof._doctor.visit import Visit
from callproof._model.case import Case
from callproof._report.junit_xml import element, junit_file
from callproof._report.render import as_text
from callproof._results.blocks import Block, Code, Items, Table, Text, as_markdown
from callproof._text import count
from callproof._wire.profiles import UNKNOWN_SERVER

_WORST_FIRST: tuple[Status, ...] = ("broken", "ok", "untested", "unsupported")
_LONGEST_ON_SCREEN = 2000  # letters of a request


def _server_name(visit: Visit) -> str:
    is_known = visit.server.backend != UNKNOWN_SERVER.name
    return (
        f"{visit.server.backend} {visit.server.build or ''}".strip() if is_known else "the server"
    )


def results_of(visit: Visit, case: Case, api: str | None = None) -> list[Result]:
    return [r for r in visit.results if r.id == case.name and api in (None, r.api)]


def _status(results: Sequence[Result]) -> Status:
    return min((result.status for result in results), key=_WORST_FIRST.index)


def cell(results: Sequence[Result]) -> str:
    """For one check over one API."""
    status = _status(results)
    alike = [result for result in results if result.status == status]
    return status if alike == results else f"{status} {_mode(alike[0])}"


def _mode(result: Result) -> str:
    return "streamed" if result.stream else "unstreamed"


def verdict(visit: Visit) -> str:
    statuses = [_status(results_of(visit, case)) for case in visit.checks]
    counted = (f"{n} {status}" for status in _WORST_FIRST if (n := statuses.count(status)))
    return f"Of {count(len(statuses), 'check')} on {_server_name(visit)}: {', '.join(counted)}."


def visit_blocks(visit: Visit, *, is_on_screen: bool = False) -> Iterator[Block]:
    yield Text(verdict(visit), "title")
    if visit.markup:
        yield Text(f"The model is the puppet, which writes {visit.markup.name} markup.")
    else:
        yield Text(
            f"The model, {visit.model}, is not the puppet, so most checks are untested. "
            "`callproof puppet --out DIR` writes it."
        )
    rows = [
        (case.name, *(cell(results_of(visit, case, api)) for api in visit.apis))
        for case in visit.checks
    ]
    yield Table(("Check", *visit.apis), rows)
    yield Items("Untested or unsupported", list(_reasons(visit)))
    for case in visit.checks:
        if broken := [r for r in results_of(visit, case) if r.status == "broken"]:
            yield Text(f"{case.name}: {case.about or 'broken'}", "alert")
            yield from _bug_report(broken, results_of(visit, case), is_on_screen)


def _reasons(visit: Visit) -> Iterator[str]:
    checks: dict[str, dict[str, None]] = {}
    for result in visit.results:
        if result.status in ("untested", "unsupported"):
            checks.setdefault(result.summary, {})[result.id] = None
    for reason, names in checks.items():
        yield f"{', '.join(names) if len(names) <= 3 else count(len(names), 'check')}: {reason}"


def _bug_report(broken: list[Result], every: list[Result], is_on_screen: bool) -> Iterator[Block]:
    """What came over each API, and the first request that shows it."""
    first = broken[0]
    if first.written:
        yield Code("The model wrote", first.written)
    alike: dict[str, list[Result]] = {}
    for result in broken:
        repeats_it = result.arrived and result.summary.startswith("The client gets")
        lines = (None if repeats_it else result.summary, result.arrived)
        alike.setdefault("\n".join(filter(None, lines)), []).append(result)
    for text, results in alike.items():
        yield Code(f"Over {_places(results, every)}", text)
    yield Code("The likely fix", first.fix or "")
    if is_on_screen and len(first.curl or "") > _LONGEST_ON_SCREEN:
        yield Code("To see it again", "The request is long. --markdown FILE and --json have it.")
    else:
        yield Code("To see it again", first.curl or "")


def _places(results: list[Result], every: list[Result]) -> str:
    def place(result: Result) -> str:
        is_whole_api = all(other in results for other in every if other.api == result.api)
        return result.api if is_whole_api else f"{result.api} ({_mode(result)})"

    return ", ".join(dict.fromkeys(map(place, results)))


def visit_json(visit: Visit) -> dict[str, object]:
    return {
        "model": visit.model,
        "server": vars(visit.server),
        "puppet": visit.markup and visit.markup.name,
        "checks": [asdict(result) for result in visit.results],
    }


def visit_junit(visit: Visit) -> str:
    return junit_file("callproof doctor", (_suite(visit, api) for api in visit.apis))


def _suite(visit: Visit, api: str) -> Element:
    suite = Element("testsuite", name=api)
    for result in (result for result in visit.results if result.api == api):
        test = element(suite, "testcase", classname=api, name=f"{result.id} ({_mode(result)})")
        if result.status == "broken":
            report = as_markdown(_bug_report([result], [result], is_on_screen=False))
            element(test, "failure", message=result.summary).text = as_text(report)
        elif result.status != "ok":
            element(test, "skipped", message=f"{result.status}: {result.summary}")
    return suite
