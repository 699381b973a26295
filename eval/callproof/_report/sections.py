"""The sections that a page and its Markdown share."""

from collections import defaultdict
from collections.abc import Iterator

from callproof._model.case import SAFETY_CATEGORY
from callproof._report.content import Entry, Report
from callproof._report.retold import notes_on_retelling
from callproof._report.verdict import briefly
from callproof._results.blocks import Block, Items, Table, Text, with_content
from callproof._results.depths import depth_blocks
from callproof._results.evidence import evidence_blocks
from callproof._results.figures import flip_text, speed_table, trial_table
from callproof._results.summary import FLIPS, GIVEN, HARMLESS, NO_BETTER, UNSAFE, remarks_on
from callproof._text import count

_IN_A_COMPARISON = (NO_BETTER, "Incomplete:")  # which says these itself, of each run


def remarks(report: Report) -> Iterator[Text]:
    """What a reader must know before trusting the figures. Each is said once."""
    yield from (Text(warning, "alert") for warning in report.warnings)
    said: defaultdict[Text, list[Entry]] = defaultdict(list)
    for entry in report.entries:
        for remark in _remarks_on(entry, has_verdict=bool(report.comparison)):
            said[remark].append(entry)
    yield from (Text(report.lead(own) + remark.text, remark.tone) for remark, own in said.items())


def _remarks_on(entry: Entry, has_verdict: bool) -> Iterator[Text]:
    for remark in remarks_on(entry.envelope):
        if not (has_verdict and remark.text.startswith(_IN_A_COMPARISON)):
            yield remark
    yield from (Text(warning, "alert") for warning in entry.run.settings.warnings)
    yield from notes_on_retelling(entry.run)
    if given := _given_by_server(entry):
        yield Text(
            f"{count(len(given), 'case')} earned points only because of the server.", "alert"
        )


def _given_by_server(entry: Entry) -> list[str]:
    """The warnings that name a case. There may be many, so they have a section of their own."""
    return [w for w in entry.envelope["warnings"] if w not in entry.run.settings.warnings]


def safety_warnings(report: Report) -> dict[str, list[tuple[str, str]]]:
    """Under each title, the worse first: each case once, with what happened in it."""
    found: dict[str, dict[str, list[tuple[Entry, str]]]] = {UNSAFE: {}, HARMLESS: {}}
    for entry in report.entries:
        for (name, _), result in entry.results.items():
            for side in (result.raw, result.shim):
                is_failed = result.category == SAFETY_CATEGORY and "fail" in side.statuses
                if side.unsafe or is_failed:
                    cases = found[UNSAFE if side.unsafe else HARMLESS]
                    cases.setdefault(name, []).append((entry, side.summary))
    found[HARMLESS] = {n: own for n, own in found[HARMLESS].items() if n not in found[UNSAFE]}
    return {
        title: [
            (name, report.lead([entry for entry, _ in own]) + own[0][1])
            for name, own in cases.items()
        ]
        for title, cases in found.items()
        if cases
    }


def latency_table(report: Report) -> Table:
    titles = ["Median time for a reply", "Median time to its first token"]
    times = (map(_duration, entry.envelope["latency"].values()) for entry in report.entries)
    header = ("Latency", *(entry.label for entry in report.entries))
    return Table(header, [row for row in zip(titles, *times, strict=True) if any(row[1:])])


def _duration(ms: float | None) -> str:
    if ms is None:
        return ""
    return f"{ms:.1f} ms" if ms < 100 else f"{ms:.0f} ms" if ms < 1000 else f"{ms / 1000:.1f} s"


def evidence_of(report: Report) -> Iterator[Block]:
    for entry in report.entries:
        own = list(with_content(evidence_blocks(entry.envelope)))
        yield from [Text(entry.label, "title"), *own] if own and report.is_of_several else own


def extra_sections(report: Report) -> dict[str, list[Block]]:
    """The parts that only some runs have, by their titles."""
    sections: defaultdict[str, list[Block]] = defaultdict(list)
    for entry in report.entries:
        for title, blocks in _extras_of(entry):
            if own := list(with_content(blocks)):
                heading = [Text(entry.label, "title")] if report.is_of_several else []
                sections[title] += [*heading, *own]
    return dict(sections)


def _extras_of(entry: Entry) -> Iterator[tuple[str, list[Block]]]:
    if section := entry.kind.report_section(entry.envelope):
        yield section
    if depths := entry.envelope.get("depths"):
        yield "Depth", list(depth_blocks(depths))
    if trials := entry.envelope.get("trials"):
        flips = briefly(map(flip_text, trials["flipping"]))
        yield "Trials", [trial_table(trials), Items(FLIPS, flips)]
    if speed := entry.envelope.get("perf"):
        yield "Throughput", [speed_table(speed)]
    yield GIVEN, [Items("Cases", briefly(_given_by_server(entry)))]
