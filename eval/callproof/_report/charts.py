"""What the charts show: values from 0 to 100, each with its interval."""

from collections.abc import Iterator
from dataclasses import dataclass

from callproof._json import Object
from callproof._report.content import Entry, Report
from callproof._report.render import render
from callproof._results import figures
from callproof._suites.catalog import BENCHMARKS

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
        return figures.score(self.value, self.ends)


Chart = list[tuple[str, list[Mark]]]  # groups of marks, each with its title


def _title(entry: Entry) -> str:
    return entry.label + ("" if entry.head["complete"] else " (incomplete)")


def score_chart(report: Report) -> Chart:
    return [(_title(e), list(_scores(e, run))) for run, e in enumerate(report.entries)]


def _scores(entry: Entry, run: int) -> Iterator[Mark]:
    head, idle = entry.head, entry.head["baseline"] or {}
    for side in entry.sides:
        rate = figures.rate(head["pass_rate"][side], head["pass_rate_interval"][side])
        note = f"{head['passed'][side]:,} of {entry.run.size * entry.run.trials:,} pass: {rate}"
        value, ends = head[figures.SCORE_KEYS[side]], head["score_interval"][side]
        label = side.title() if entry.has_shim else "Overall"
        yield Mark(label, run, side, value, ends, idle.get("final_score"), note)
    if "weighted_score" in head:
        value, ends = head["weighted_score"], head["weighted_score_interval"]
        yield Mark("Weighted", run, "raw", value, ends, idle.get("weighted_score"), "by difficulty")


def category_chart(report: Report) -> Chart:
    """A category's shim score is drawn only where it differs."""
    groups: dict[str, list[Mark]] = {}
    for run, entry in enumerate(report.entries):
        idle = (entry.head["baseline"] or {}).get("categories", {})
        for row in entry.head["scores"]["category_scores"]:
            marks = groups.setdefault(figures.category_name(row), [])
            floor = idle.get(row["category"])
            marks.append(Mark(entry.label, run, "raw", row["percent"], row["interval"], floor))
            if (shim := row["shim_percent"]) != row["percent"]:
                marks.append(Mark(entry.label, run, "shim", shim, row["shim_interval"], floor))
    return sorted(groups.items()) if len(groups) > 1 else []


def cause_chart(report: Report) -> list[Object]:
    """Each cause, with the raw points that every run lost to it, and as a share of the longest."""
    causes: dict[str, Object] = {}
    for run, entry in enumerate(report.entries):
        for cause in entry.head["causes"]:
            row = causes.setdefault(cause["cause"], cause | {"lost": [0] * len(report.entries)})
            row["lost"][run] = cause["points"]
    most = max((points for row in causes.values() for points in row["lost"]), default=1)
    for row in causes.values():
        row["bars"] = [(at % _COLOURS, n, 100 * n / most) for at, n in enumerate(row["lost"])]
    return sorted(causes.values(), key=lambda row: -sum(row["lost"]))


def svg_report(report: Report) -> str:
    """Pass rates, as a model card states them."""
    chart = [(_title(e), list(_rates(e, run))) for run, e in enumerate(report.entries)]
    if len(report.entries) > 1 and not _is_like_for_like(report):
        scopes = (entry.scope for entry in report.entries)
        chart = [
            (f"{t} on {scope}", marks) for (t, marks), scope in zip(chart, scopes, strict=True)
        ]
        scope = "Different cases or judges: these rates are not comparable"
    else:
        scope = report.scope
    return rate_svg(" and ".join(dict.fromkeys(map(_measure, report.entries))), scope, chart)


def _is_like_for_like(report: Report) -> bool:
    result = report.comparison
    return result is not None and not any(run["left_out"] for run in result["runs"])


def _measure(entry: Entry) -> str:
    if judged := entry.head.get("judged"):
        return f"Task pass rate, judged by {judged['judge']['model']}"
    return "Tool-call pass rate" if entry.has_shim else "Accuracy"


def rate_svg(title: str, scope: str, chart: Chart) -> str:
    def fitted(text: str) -> str:
        half = _SVG_LINE // 2
        return text if len(text) <= _SVG_LINE else f"{text[:half]}…{text[1 - half :]}"

    chart = [(fitted(name), marks) for name, marks in chart]
    return "".join(render("chart.svg", title=fitted(title), scope=fitted(scope), chart=chart))


def _rates(entry: Entry, run: int) -> Iterator[Mark]:
    def mark(label: str, side: str, rate: float, ends: list[float], idle: float | None) -> Mark:
        text = figures.rate(rate, ends)
        return Mark(label, run, side, 100 * rate, [100 * end for end in ends], idle, text)

    head = entry.head
    for name, result in head.get("benchmarks", {}).items():
        key = BENCHMARKS[name].metrics[0].key
        yield mark(BENCHMARKS[name].label, "raw", result[key], result["intervals"][key], None)
    idle = head["baseline"] and 100 * head["baseline"]["pass_rate"]
    for side in entry.sides if entry.has_shim else ():
        ends = head["pass_rate_interval"][side]
        yield mark(side.title(), side, head["pass_rate"][side], ends, idle)
