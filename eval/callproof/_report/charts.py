"""What the charts show: values from 0 to 100, each with its interval."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from callproof._kinds.kind import Rate
from callproof._model.causes import WHOSE
from callproof._report.content import Entry, Report
from callproof._report.render import render
from callproof._results.figures import (
    category_name,
    losses_of,
    of_100,
    pass_rate_on,
    rate_text,
    score_on,
    score_text,
)

_COLOURS = 6
_SVG_LINE = 90  # characters


@dataclass(frozen=True)
class Mark:
    """`idle` is what doing nothing earns."""

    label: str
    run: int
    side: str
    value: float
    ends: list[float]
    idle: float | None
    note: str = ""

    @property
    def colour(self) -> int:
        return self.run % _COLOURS

    @property
    def text(self) -> str:
        return score_text(self.value, self.ends)


Chart = list[tuple[str, list[Mark]]]  # groups of marks, each with its title


class CauseBars(NamedTuple):
    cause: str
    whose: str
    bars: list[tuple[int, str, float]]  # for each run: its colour, points, and share of the longest


def score_chart(report: Report) -> Chart:
    """The shim's score is drawn only where it tells something."""
    entries = enumerate(report.entries)
    return [(entry.title, list(_scores(entry, run, report.sides_differ))) for run, entry in entries]


def _scores(entry: Entry, run: int, with_shim: bool) -> Iterator[Mark]:
    envelope, idle = entry.envelope, entry.envelope["baseline"]
    for side in entry.kind.sides if with_shim else entry.kind.sides[:1]:
        rate, total = rate_text(*pass_rate_on(envelope, side)), entry.run.size * entry.run.trials
        note = f"{envelope['passed'][side]:,} of {total:,} pass: {rate}"
        label, floor = (
            side.title() if entry.has_shim and with_shim else "Score",
            idle["final_score"] if idle else None,
        )
        yield Mark(label, run, side, *score_on(envelope, side), floor, note)
    if "weighted_score" in envelope:
        value, ends = envelope["weighted_score"], envelope["weighted_score_interval"]
        floor = idle["weighted_score"] if idle else None
        yield Mark("Weighted", run, "raw", value, ends, floor, "by difficulty")


def category_chart(report: Report) -> Chart:
    """A category's shim score is drawn only where it differs."""
    groups: dict[str, list[Mark]] = {}
    for run, entry in enumerate(report.entries):
        idle = entry.envelope["baseline"]
        for row in entry.envelope["scores"]["category_scores"]:
            marks = groups.setdefault(category_name(row["category"]), [])
            floor = idle["categories"].get(row["category"]) if idle else None
            marks.append(Mark(entry.label, run, "raw", row["percent"], row["interval"], floor))
            if (shim := row["shim_percent"]) != row["percent"]:
                marks.append(Mark(entry.label, run, "shim", shim, row["shim_interval"], floor))
    return sorted(groups.items()) if len(groups) > 1 else []


def cause_chart(report: Report) -> list[CauseBars]:
    """The points of 100 that every run lost to each cause, the costliest cause first."""
    envelopes = [entry.envelope for entry in report.entries]
    lost: defaultdict[tuple[str, str], list[int]] = defaultdict(lambda: [0] * len(envelopes))
    for run, envelope in enumerate(envelopes):
        for cause in losses_of(envelope):
            lost[cause["cause"], WHOSE[cause["side"]]][run] = cause["points"]
    shares = {
        cause: [n / own["scores"]["max_points"] for n, own in zip(points, envelopes, strict=True)]
        for cause, points in lost.items()
    }
    most = max(map(max, shares.values()), default=1)

    def bar(cause: tuple[str, str], run: int) -> tuple[int, str, float]:
        points = of_100(lost[cause][run], envelopes[run])
        return run % _COLOURS, points, 100 * shares[cause][run] / most

    return [
        CauseBars(*cause, [bar(cause, run) for run in range(len(envelopes))])
        for cause in sorted(lost, key=lambda cause: -sum(shares[cause]))
    ]


def svg_report(report: Report) -> str:
    """Pass rates, as a model card states them."""
    result, entries = report.comparison, report.entries
    is_comparable = len(entries) == 1 or (result and not any(r["left_out"] for r in result["runs"]))
    chart = [
        (
            entry.title if is_comparable else f"{entry.title} on {entry.scope}",
            [rate_mark(rate, run) for rate in entry.kind.rates(entry.envelope)],
        )
        for run, entry in enumerate(entries)
    ]
    title = " and ".join(dict.fromkeys(entry.kind.measure_name for entry in entries))
    warning = "Different cases or judges: these rates are not comparable"
    return rate_svg(title, report.scope if is_comparable else warning, chart)


def rate_mark(rate: Rate, run: int = 0) -> Mark:
    ends, note = [100 * end for end in rate.interval], rate_text(rate.value, rate.interval)
    idle = None if rate.idle is None else 100 * rate.idle
    return Mark(rate.label, run, rate.side, 100 * rate.value, ends, idle, note)


def rate_svg(title: str, scope: str, chart: Chart) -> str:
    def fitted(text: str) -> str:
        half = _SVG_LINE // 2
        return text if len(text) <= _SVG_LINE else f"{text[:half]}…{text[1 - half :]}"

    chart = [(fitted(name), marks) for name, marks in chart]
    return "".join(render("chart.svg", title=fitted(title), scope=fitted(scope), chart=chart))
