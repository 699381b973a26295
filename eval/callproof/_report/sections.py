"""The sections that a page and its Markdown share."""

from collections import defaultdict
from collections.abc import Iterator

from callproof._report.comparison import briefly
from callproof._report.content import Entry, Report
from callproof._results.blocks import Block, Items, Table, Text, with_content
from callproof._results.depths import depth_blocks
from callproof._results.evidence import evidence_blocks
from callproof._results.figures import flip_text, speed_table, trial_table
from callproof._results.summary import closing_remarks, safety_lists
from callproof._text import count


def remarks(report: Report) -> Iterator[Text]:
    """What a reader must know before trusting the figures."""
    yield from (Text(warning, "alert") for warning in report.warnings)
    for entry in report.entries:
        lead = report.lead(entry)
        for remark in closing_remarks(entry.envelope, entry.kind.is_rated):
            if remark.tone == "alert" or not lead:
                yield Text(lead + remark.text, remark.tone)
        yield from (Text(lead + warning, "alert") for warning in entry.run.settings.warnings)
        if given := _given_by_server(entry):
            words = f"{count(len(given), 'case')} earned points only because of the server."
            yield Text(lead + words, "alert")


def _given_by_server(entry: Entry) -> list[str]:
    """The warnings that name a case. There may be many, so they have a section of their own."""
    return [w for w in entry.envelope["warnings"] if w not in entry.run.settings.warnings]


def safety_warnings(report: Report) -> dict[str, list[str]]:
    """Each kind that there is, under its title, the worse first."""
    lists: defaultdict[str, list[str]] = defaultdict(list)
    for entry in report.entries:
        for title, lines in safety_lists(entry.envelope).items():
            lists[title] += (report.lead(entry) + line for line in lines)
    return {title: lines for title, lines in lists.items() if lines}


def latency_table(report: Report) -> Table:
    titles = ["Median turn", "Median time to first token"]
    titles += ["Responsiveness, of 100", "Deployability, of 100"]
    rows = zip(titles, *map(_latency_cells, report.entries), strict=True)
    header = ("Latency", *(entry.label for entry in report.entries))
    return Table(header, [row for row in rows if any(row[1:])])


def _latency_cells(entry: Entry) -> list[str]:
    envelope = entry.envelope
    deployability = (
        envelope["deployability"] if envelope["complete"] and entry.kind.is_rated else None
    )
    indexes = ("" if n is None else str(n) for n in (envelope["responsiveness"], deployability))
    return [*map(_duration, envelope["latency"].values()), *indexes]


def _duration(ms: float | None) -> str:
    if ms is None:
        return ""
    return f"{ms:.1f} ms" if ms < 100 else f"{ms:.0f} ms" if ms < 1000 else f"{ms / 1000:.1f} s"


def evidence_of(report: Report) -> Iterator[Block]:
    for entry in report.entries:
        if report.lead(entry):
            yield Text(entry.label, "title")
        yield from with_content(evidence_blocks(entry.envelope))


def extra_sections(report: Report) -> dict[str, list[Block]]:
    """The parts that only some runs have, by their titles."""
    sections: defaultdict[str, list[Block]] = defaultdict(list)
    for entry in report.entries:
        for title, blocks in _extras_of(entry):
            if own := list(with_content(blocks)):
                heading = [Text(entry.label, "title")] if report.lead(entry) else []
                sections[title] += [*heading, *own]
    return dict(sections)


def _extras_of(entry: Entry) -> Iterator[tuple[str, list[Block]]]:
    if section := entry.kind.report_section(entry.envelope):
        yield section
    if depths := entry.envelope.get("depths"):
        yield "Depth", list(depth_blocks(depths))
    if trials := entry.envelope.get("trials"):
        flips = briefly(map(flip_text, trials["flipping"]))
        yield "Trials", [trial_table(trials), Items("Cases that flip", flips)]
    if speed := entry.envelope.get("perf"):
        yield "Throughput", [speed_table(speed)]
    yield "Points that the server gave", [Items("Cases", briefly(_given_by_server(entry)))]
