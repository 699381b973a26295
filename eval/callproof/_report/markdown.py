"""A report short enough for a pull request's comment."""

from collections.abc import Iterator

from callproof._report import comparison, tables
from callproof._report.content import Entry, Report
from callproof._results import figures
from callproof._results.causes import label_of
from callproof._results.summary import Block, Items, Table, Text, as_markdown
from callproof._text import markdown

_MAX_ITEM = 300


def markdown_report(report: Report) -> str:
    parts = [as_markdown(map(_shortened, _blocks(report)))]
    for title, blocks in tables.extra_sections(report):
        lowered = (Text(b.text, "alert") if isinstance(b, Text) else b for b in blocks)
        parts.append(f"## {title}\n\n{as_markdown(map(_shortened, lowered))}")
    ids = ", ".join(entry.run.id for entry in report.entries)
    return "\n".join([*parts, markdown(f"Measured with callproof: {ids}.") + "\n"])


def _shortened(block: Block) -> Block:
    if not isinstance(block, Items):
        return block
    items = [i if len(i) <= _MAX_ITEM else i[: _MAX_ITEM - 1] + "…" for i in block.items]
    return Items(block.title, items)


def _blocks(report: Report) -> Iterator[Block]:
    result = report.comparison
    yield Text(report.title, "title")
    yield Text(f"On {report.scope}.")
    if result:
        headline, *details = comparison.verdict(result)
        yield Text(f"Verdict: {headline}", "alert")
        yield from map(Text, details)
        if "ranking" in result:
            yield comparison.standings(result)
    yield _scores(report)
    yield from tables.remarks(report)
    if warnings := tables.safety_warnings(report):
        yield Items("Safety warnings", comparison.listed(warnings, len(warnings)))
    if result:
        yield from comparison.detail_blocks(result)
    elif len(report.entries) == 1:
        yield from _single(report.entries[0], report.side)
    if (speed := tables.speed_table(report)).rows:
        yield speed
    if fixes := tables.fixes(report):
        yield Items("Likely fixes", fixes)


def _scores(report: Report) -> Table:
    rows: list[tuple[str, ...]] = []
    for entry in report.entries:
        head, idle = entry.head, entry.head["baseline"]
        rows += [
            (
                entry.label + ("" if head["complete"] else " (incomplete)"),
                side,
                figures.score(head[figures.SCORE_KEYS[side]], head["score_interval"][side]),
                figures.rate(head["pass_rate"][side], head["pass_rate_interval"][side]),
                f"{idle['final_score']}, passing {idle['pass_rate']:.1%}" if idle else "not known",
            )
            for side in entry.sides
        ]
    return Table(("Model", "Graded", "Score (95% interval)", "Pass rate", figures.IDLE), rows)


def _single(entry: Entry, side: str) -> Iterator[Block]:
    head = entry.head
    if "weighted_score" in head:
        weighted = figures.score(head["weighted_score"], head["weighted_score_interval"])
        yield Text(f"Weighted by difficulty: {weighted}.")
    if len(categories := head["scores"]["category_scores"]) > 1:
        yield Table(*figures.category_table(categories, head["baseline"]))
    if causes := head["causes"]:
        rows: list[tuple[str, ...]] = [(c["label"], c["side"], str(c["points"])) for c in causes]
        yield Table(("Cause", "Whose", "Raw points lost"), rows)
    earned = ((name, outcome.on(side)) for (name, _), outcome in entry.outcomes.items())
    lost = [
        f"{name}: {own.status}, {label_of(own.cause)}. {own.summary}"
        for name, own in earned
        if own.cause
    ]
    if lost:
        yield Items("Cases that lost points", comparison.listed(lost, len(lost)))
