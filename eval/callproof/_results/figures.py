"""An envelope's figures as text and tables, with their intervals and what doing nothing earns."""

from collections.abc import Sequence

from callproof._model.case import CATEGORIES
from callproof._model.causes import NO_GRADE, WHOSE
from callproof._model.envelope import Baseline, CauseCount, Envelope, Flip, Interval, Trials
from callproof._model.records import FULL_POINTS, NOT_RUN, SIDES, Side
from callproof._model.settings import Speed
from callproof._results.blocks import Items, Table

IDLE = "Doing nothing"
RUNNABLE = "Calls that can be run"
_SPEED_COLUMNS = (
    ("prompt_tokens", "Prompt tokens", "{:,.0f}"),
    ("concurrency", "At once", "{}"),
    ("ttft_ms", "First token, ms", "{:,.0f}"),
    ("prefill_tps", "Prefill, tok/s", "{:,.0f}"),
    ("decode_tps", "Decode, tok/s", "{:,.1f}"),
    ("total_tps", "Total, tok/s", "{:,.1f}"),
    ("draft_acceptance", "Drafts accepted", "{:.0%}"),
)


def score_text(value: float, ends: Sequence[float]) -> str:
    return f"{value:.0f} ({ends[0]:.0f} to {ends[1]:.0f})"


def rate_text(value: float, ends: Sequence[float]) -> str:
    return f"{value:.1%} ({100 * ends[0]:.1f} to {100 * ends[1]:.1f})"


def signed(points: float) -> str:
    digits = 2 if 0 < abs(points) < 0.1 else 1
    return f"{points:+.{digits}f}" if points else "0"


def interval_text(ends: Sequence[float]) -> str:
    return f"{ends[0]:.1%} to {ends[1]:.1%}"


def of_100(points: int, envelope: Envelope) -> str:
    """A case earns up to 2 points. Readers get only points of the score, which is of 100."""
    share = 100 * points / envelope["scores"]["max_points"]
    return "under 0.1" if 0 < share < 0.05 else f"{round(share, 1):g}"


def share_text(part: int, whole: int) -> str:
    return f"{part / whole:.1%} ({part}/{whole})"


def score_on(envelope: Envelope, side: Side) -> tuple[int, Interval]:
    score = envelope["shim_score"] if side == "shim" else envelope["final_score"]
    return score, envelope["score_interval"][side]


def pass_rate_on(envelope: Envelope, side: Side) -> tuple[float, Interval]:
    return envelope["pass_rate"][side], envelope["pass_rate_interval"][side]


def category_name(category: str) -> str:
    return f"{category} {CATEGORIES[category]}" if category in CATEGORIES else category


def rate_table(envelope: Envelope) -> Table:
    total, idle = envelope["scores"]["max_points"] // FULL_POINTS, envelope["baseline"]
    rates = (share_text(envelope["passed"][side], total) for side in SIDES)
    intervals = (interval_text(envelope["pass_rate_interval"][side]) for side in SIDES)
    scores = (score_text(*score_on(envelope, side)) for side in SIDES)
    rows = [
        ("Pass rate", *rates, f"{idle['pass_rate']:.1%}" if idle else ""),
        ("95% interval", *intervals, ""),
        ("Score of 100", *scores, str(idle["final_score"]) if idle else ""),
    ]
    if formed := envelope["well_formed"]:
        rows.insert(2, (RUNNABLE, rate_text(formed["rate"], formed["interval"]), "", ""))
    if "weighted_score" in envelope:
        weighted = score_text(envelope["weighted_score"], envelope["weighted_score_interval"])
        rows.append(("Weighted by difficulty", weighted, "", str(idle and idle["weighted_score"])))
    return _with_idle(("", "Raw: what a client gets", "Shim: what the model wrote"), rows, idle)


def category_table(envelope: Envelope) -> Table:
    """Empty for a single category, which the totals cover."""
    categories, idle = envelope["scores"]["category_scores"], envelope["baseline"]
    rows = [
        (
            category_name(row["category"]),
            f"{row['pass_count']:,} of {row['max'] // FULL_POINTS:,}",
            score_text(row["percent"], row["interval"]),
            str(idle and idle["categories"].get(row["category"])),
        )
        for row in categories
    ]
    header = ("Category", "Passed", "Its score (95% interval)")
    return _with_idle(header, rows if len(rows) > 1 else [], idle)


def _with_idle(
    header: Sequence[str], rows: Sequence[Sequence[str]], idle: Baseline | None
) -> Table:
    """The last cell of each row is what doing nothing earns, which may be unknown."""
    return Table([*header, IDLE], rows) if idle else Table(header, [row[:-1] for row in rows])


def losses_of(envelope: Envelope) -> list[CauseCount]:
    """Without the cases that have no grade yet, which nobody has lost."""
    return [cause for cause in envelope["causes"] if cause["cause"] not in NO_GRADE]


def cause_table(envelope: Envelope) -> Table:
    rows = [
        (c["label"], WHOSE[c["side"]], f"{c['cases']:,}", of_100(c["points"], envelope))
        for c in losses_of(envelope)
    ]
    return Table(("Cause", "Whose fault", "Cases", "Points lost, of 100"), rows)


def likely_fixes(*envelopes: Envelope) -> Items:
    causes = (cause for envelope in envelopes for cause in envelope["causes"] if cause["fix"])
    causes = (cause for cause in causes if not cause["evidence"].endswith(NOT_RUN))
    return Items("Likely fixes", list(dict.fromkeys(f"{c['label']}: {c['fix']}" for c in causes)))


def trial_table(trials: Trials) -> Table:
    rates = [rate for row in trials["by_k"] for rate in (row["pass_hat_k"], row["pass_at_k"])]
    sides = SIDES if any(rate["raw"] != rate["shim"] for rate in rates) else SIDES[:1]
    header, rows = ["Of k trials"], [[str(row["k"])] for row in trials["by_k"]]
    for side in sides:
        which = f", {side}" if len(sides) > 1 else ""
        header += [f"All pass (pass^k){which}", f"One or more pass (pass@k){which}"]
        for cells, row in zip(rows, trials["by_k"], strict=True):
            cells.append(rate_text(row["pass_hat_k"][side], row["pass_hat_k_interval"][side]))
            cells.append(rate_text(row["pass_at_k"][side], row["pass_at_k_interval"][side]))
    return Table(header, rows)


def flip_text(flip: Flip) -> str:
    raw, shim = (", ".join(f"{n} {status}" for status, n in flip[side].items()) for side in SIDES)
    return f"{flip['scenario_id']}: " + (raw if raw == shim else f"raw {raw}; shim {shim}")


def speed_table(speed: Speed) -> Table:
    """A column that no point could fill is left out."""
    points = [point for point in speed["points"] if "error" not in point]
    columns = [c for c in _SPEED_COLUMNS if any(point.get(c[0]) is not None for point in points)]
    rows = [
        ["" if point.get(key) is None else form.format(point.get(key)) for key, _, form in columns]
        for point in points
    ]
    return Table([title for _, title, _ in columns], rows)
