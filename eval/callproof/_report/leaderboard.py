"""A leaderboard as a table, a page or a chart."""

from collections.abc import Iterator

from callproof._json import Object
from callproof._report.charts import Chart, Mark, rate_svg
from callproof._report.comparison import shown_ranks
from callproof._report.render import render_page
from callproof._results import figures
from callproof._results.summary import Block, Items, Table, Text

_EVIDENCE = {
    "verified": "✓ verified",
    "own_run": "your run",
    "claimed": "claim only",
    "failed": "✗ does not verify",
}
_NOTE = (
    "A rank is one more than the number of results shown to be better; = marks a shared rank. "
    "Verified means that the published transcripts give the card's numbers. "
    "It cannot prove which model wrote them."
)


def _measure(board: Object) -> str:
    is_accuracy = board["dataset"].get("benchmark")
    return "Accuracy" if is_accuracy else f"{board['side'].title()} pass rate"


def _name(row: Object) -> str:
    return str(row["source"]) + (f" ({row['setup']})" if row["setup"] else "")


def _rate(row: Object) -> str:
    if row["fault"]:
        return f"claims {row['value']:.1%}"
    return figures.rate(row["value"], row["interval"])


def leaderboard_blocks(board: Object) -> Iterator[Block]:
    rows = board["rows"]
    other = "raw" if board["side"] == "shim" else "shim"
    extra = [other.title()] if any(row["shim"] is not None for row in rows) else []
    yield Text(f"Leaderboard: {board['scope']}", "title")
    yield Table(
        ("Rank", "Model", f"{_measure(board)} (95% interval)", *extra, "Transcripts"),
        [
            (
                rank,
                _name(row),
                _rate(row),
                *("" if row[other] is None else f"{row[other]:.1%}" for _ in extra),
                _EVIDENCE[row["evidence"]],
            )
            for rank, row in zip(shown_ranks([row["rank"] for row in rows]), rows, strict=True)
        ],
    )
    yield Text(_NOTE)
    if faults := [f"{row['source']}: {row['fault']}" for row in rows if row["fault"]]:
        yield Items("Not ranked", faults)
    if board["left_out"]:
        yield Items("Left out", board["left_out"])


def _chart(board: Object) -> Chart:
    rows, chart = [row for row in board["rows"] if row["rank"]], []
    for rank, row in zip(shown_ranks([row["rank"] for row in rows]), rows, strict=True):
        ends = [100 * end for end in row["interval"]]
        mark = Mark(f"Rank {rank}", 0, "raw", 100 * row["value"], ends, None, _rate(row))
        chart.append((f"{_name(row)} · {_EVIDENCE[row['evidence']]}", [mark]))
    return chart


def leaderboard_html(board: Object) -> Iterator[str]:
    _, *blocks = leaderboard_blocks(board)
    values = {"scope": board["scope"], "measure": _measure(board), "chart": _chart(board)}
    return render_page("leaderboard.html", blocks=blocks, **values)


def leaderboard_svg(board: Object) -> str:
    return rate_svg(_measure(board), board["scope"], _chart(board))
