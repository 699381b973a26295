"""Rungs as a verdict, a table and a chart."""

from collections.abc import Iterator

from callproof._model.outputs import BaselineResult, LadderResult, Measured, Rung
from callproof._report.charts import Chart, Mark, rate_svg
from callproof._results.blocks import Block, Items, Table, Text
from callproof._results.figures import signed
from callproof._text import size_text

_BAR_WIDTH = 40


def rung_blocks(result: BaselineResult) -> Iterator[Block]:
    has_sizes = "bytes" in result["baseline"]
    header = ("Model", "Size", "Cases", "Score", "Runnable calls", "Difference (95%)", "Verdict")
    rows = [(*_cells(result["baseline"]), "", "reference")]
    rows += [(*_cells(rung), _difference(rung), _verdict(rung)) for rung in result["rungs"]]
    shown = [at for at in range(len(header)) if has_sizes or at != 1]
    yield Table([header[at] for at in shown], [[row[at] for at in shown] for row in rows])
    yield Text(
        f"A model holds if it is shown to lose less than {result['margin']:g} points of "
        f"{'shim score' if result['side'] == 'shim' else 'score'}. "
        "It is damaged if it does not hold, and is shown to be worse in score or in runnable calls."
    )
    if any(rung["stopped_early"] for rung in result["rungs"]):
        yield Text("One that stopped early is scored, and compared, on the cases that it took.")
    yield Items("Reasons", [f"{r['label']}: {' '.join(r['reasons'])}" for r in result["rungs"]])


def ladder_blocks(result: LadderResult) -> Iterator[Block]:
    if pick := result["pick"]:
        words = f"The smallest file that holds: {pick['model']}, {size_text(pick['bytes'])}."
    else:
        words = f"No file is shown to hold against {result['baseline']['model']}."
    yield Text(words, "title")
    yield from rung_blocks(result)
    bars = [
        (
            size_text(own["bytes"]),
            "█" * round(_BAR_WIDTH * score / 100) + f" {score:.0f}",
            own["label"],
        )
        for own in _by_size(result)
        if (score := own["score"]) is not None
    ]
    yield Table(("Size", "Score", "Model"), bars)


def ladder_svg(result: LadderResult, scope: str) -> str:
    """A row for each file, from the largest down."""
    verdicts = {rung["label"]: _verdict(rung) for rung in result["rungs"]}
    chart: Chart = []
    for own in _by_size(result):
        if (score := own["score"]) is not None and (ends := own["score_interval"]):
            note = f"{score:.0f}, {verdicts.get(own['label'], 'reference')}"
            chart.append(
                (own["label"], [Mark(size_text(own["bytes"]), 0, "raw", score, ends, None, note)])
            )
    return rate_svg("Score by file size", scope, chart)


def _by_size(result: LadderResult) -> list[Measured]:
    return sorted([result["baseline"], *result["rungs"]], key=lambda own: -own["bytes"])


def _cells(own: Measured) -> tuple[str, ...]:
    score, formed = own["score"], own["well_formed"]
    return (
        own["label"],
        size_text(own.get("bytes", 0)),
        f"{own['cases']:,}",
        "" if score is None else f"{score:.1f}",
        f"{formed['rate']:.0%}" if formed else "",
    )


def _difference(rung: Rung) -> str:
    if rung["difference"] is None or not rung["interval"]:
        return ""
    low, high = map(signed, rung["interval"])
    return f"{signed(rung['difference'])} ({low} to {high})"


def _verdict(rung: Rung) -> str:
    if not rung["complete"]:
        return "incomplete" if rung["run_id"] else rung["reasons"][0].partition(":")[0].lower()
    return rung["verdict"] + (", stopped early" if rung["stopped_early"] else "")


def damage_in(result: BaselineResult) -> str | None:
    """Why `--fail-on-regression` fails."""
    failing = [r for r in result["rungs"] if r["verdict"] == "damaged" or not r["complete"]]
    return "; ".join(f"{rung['label']} is {_verdict(rung)}" for rung in failing) or None
