"""A leaderboard as a table, a page or a chart."""

from collections.abc import Iterable, Iterator

from callproof._kinds.kind import Rate
from callproof._model.outputs import Leaderboard, LeaderboardRow
from callproof._model.records import Side
from callproof._report.charts import Chart, rate_mark, rate_svg
from callproof._report.comparison import shown_ranks
from callproof._report.render import render_page
from callproof._results.blocks import Block, Items, Table, Text, with_content
from callproof._results.figures import rate_text
from callproof._text import listing

_EVIDENCE = {
    "verified": "✓ verified",
    "own_run": "your run",
    "claimed": "claim only",
    "failed": "✗ does not verify",
}
_MOST_LEADERS = 3
_IDLE = "It does no better than doing nothing."
_NOTE = (
    "A rank is one more than the number of results shown to be better; = marks a shared rank. "
    "Raw grades what a client gets, and shim what the model wrote. "
    "Verified means that the published transcripts give the card's numbers. "
    "It cannot prove which model wrote them."
)


def _name(row: LeaderboardRow) -> str:
    """A card can be copied, so a repo's name says nothing of the model that ran."""
    ran = "" if row["model"] == row["source"] else f"ran as {row['model']}"
    details = ", ".join(filter(None, (ran, row["setup"])))
    return f"{row['source']} ({details})" if details else row["source"]


def _ranked(rows: list[LeaderboardRow]) -> Iterable[tuple[str, LeaderboardRow]]:
    return zip(shown_ranks([row["rank"] for row in rows]), rows, strict=True)


def leaderboard_blocks(board: Leaderboard) -> Iterator[Block]:
    yield Text(f"Leaderboard: {board['scope']}", "title")
    yield Text(_headline(board))
    yield _table(board, board["rows"])
    for group in board["apart"]:
        yield Text(f"Ranked apart, as the prompt was changed: {group['prompt']}", "title")
        yield _table(board, group["rows"])
    yield Text(_NOTE)
    rows = [*board["rows"], *(row for group in board["apart"] for row in group["rows"])]
    unranked = [f"{row['source']}: {row['fault'] or _IDLE}" for row in rows if not row["rank"]]
    yield Items("Not ranked", unranked)
    yield Items("Left out", board["left_out"])


def _headline(board: Leaderboard) -> str:
    leaders = [_name(row) for row in board["rows"] if row["rank"] == 1]
    if not leaders:
        return "No result can be ranked."
    if len(leaders) > _MOST_LEADERS:
        return f"{len(leaders)} results share the first rank."
    return f"No result is shown to be better than {listing(leaders, 'or')}."


def _table(board: Leaderboard, ranked: list[LeaderboardRow]) -> Table:
    other: Side = "raw" if board["side"] == "shim" else "shim"
    has_both_sides = any(row["shim"] is not None for row in ranked)
    header, rows = ["Rank", "Model", f"{board['measure']} (95% interval)"], []
    for rank, row in _ranked(ranked):
        rate = (
            f"claims {row['value']:.1%}"
            if row["fault"]
            else rate_text(row["value"], row["interval"])
        )
        cells = [rank, _name(row), rate]
        if has_both_sides:
            cells.append("" if row[other] is None else f"{row[other]:.1%}")
        rows.append([*cells, _EVIDENCE[row["evidence"]]])
    if has_both_sides:
        header.append(other.title())
    return Table([*header, "Transcripts"], rows)


def _chart(board: Leaderboard) -> Chart:
    chart = []
    for rank, row in _ranked(board["rows"]):
        if row["rank"]:
            mark = rate_mark(Rate(f"Rank {rank}", "raw", row["value"], row["interval"]))
            chart.append((f"{_name(row)} · {_EVIDENCE[row['evidence']]}", [mark]))
    return chart


def leaderboard_html(board: Leaderboard) -> Iterator[str]:
    _, _, *blocks = with_content(leaderboard_blocks(board))
    values = {"scope": board["scope"], "measure": board["measure"], "chart": _chart(board)}
    return render_page("leaderboard.html", headline=_headline(board), blocks=blocks, **values)


def leaderboard_svg(board: Leaderboard) -> str:
    return rate_svg(board["measure"], board["scope"], _chart(board))
