"""A report short enough for a pull request's comment."""

from collections.abc import Iterator

from callproof._model.causes import label_of
from callproof._model.records import Side
from callproof._report.comparison import detail_blocks, standings, verdict_blocks
from callproof._report.content import Entry, Report
from callproof._report.sections import extra_sections, latency_table, remarks, safety_warnings
from callproof._report.verdict import briefly
from callproof._results.blocks import Block, Items, Table, Text, as_markdown
from callproof._results.evidence import evidence_blocks
from callproof._results.figures import (
    IDLE,
    category_table,
    cause_table,
    likely_fixes,
    pass_rate_on,
    rate_text,
    score_on,
    score_text,
)
from callproof._text import markdown, shortened

_MAX_ITEM = 800  # a comment holds 65,000 characters
_SIDES = {"raw": "what a client gets", "shim": "what the model wrote"}


def markdown_report(report: Report) -> str:
    parts = [as_markdown(map(_shortened, _blocks(report)))]
    for title, blocks in extra_sections(report).items():
        lowered = (Text(b.text, "alert") if isinstance(b, Text) else b for b in blocks)
        parts.append(f"## {title}\n\n{as_markdown(map(_shortened, lowered))}")
    ids = ", ".join(entry.run.id for entry in report.entries)
    return "\n".join([*parts, markdown(f"Measured with callproof: {ids}.") + "\n"])


def _shortened(block: Block) -> Block:
    if isinstance(block, Items):
        return Items(block.title, [shortened(item, _MAX_ITEM) for item in block.items])
    return block


def _blocks(report: Report) -> Iterator[Block]:
    result = report.comparison
    yield Text(report.title, "title")
    yield Text(f"On {report.scope}.")
    if verdict := report.verdict:
        yield from verdict_blocks(verdict, "alert")
    if result and "ranking" in result:
        yield standings(result)
    yield _scores(report)
    yield from remarks(report)
    for title, cases in safety_warnings(report).items():
        yield Items(title, briefly(f"{name}: {words}" for name, words in cases))
    if result:
        yield from detail_blocks(result)
    elif len(report.entries) == 1:
        yield from _single(report.entries[0], report.side)
    yield latency_table(report)
    yield likely_fixes(*(entry.envelope for entry in report.entries))


def _scores(report: Report) -> Table:
    rows = []
    for entry in report.entries:
        envelope, idle = entry.envelope, entry.envelope["baseline"]
        floor = f"{idle['final_score']}, passing {idle['pass_rate']:.1%}" if idle else "not known"
        for side in entry.kind.sides:
            score, rate = score_on(envelope, side), pass_rate_on(envelope, side)
            rows.append(
                (
                    entry.title,
                    _SIDES[side] if entry.has_shim else "",
                    score_text(*score),
                    rate_text(*rate),
                    floor,
                )
            )
    return Table(("Model", "Going by", "Score (95% interval)", "Pass rate", IDLE), rows)


def _single(entry: Entry, side: Side) -> Iterator[Block]:
    envelope = entry.envelope
    if "weighted_score" in envelope:
        weighted = score_text(envelope["weighted_score"], envelope["weighted_score_interval"])
        yield Text(f"Weighted by difficulty: {weighted}.")
    yield category_table(envelope)
    yield cause_table(envelope)
    yield from evidence_blocks(envelope)
    earned = ((name, result.on(side)) for (name, _), result in entry.results.items())
    lost = (
        f"{name}: {e.status}, {label_of(e.cause)}. {e.summary}" for name, e in earned if e.cause
    )
    yield Items("Cases that lost points", briefly(lost))
