"""The first lines about a run: its score, whose fault the rest is, and where it went.

Every number in them is in points of 100, so the score and the losses add up.
"""

from collections import Counter
from collections.abc import Iterator, Mapping

from callproof._model.case import CATEGORIES
from callproof._model.causes import NO_GRADE, WHOSE
from callproof._model.envelope import Envelope
from callproof._model.records import FULL_POINTS, Side
from callproof._results.figures import of_100, score_on
from callproof._text import count, listing

_WORDS = {
    "model": "the model lost {}",
    "deployment": "the server lost {}",
    "unknown": "{} cannot be put down to either",
    "ungraded": "{} belong to cases with no grade yet",
}
MOST_CATEGORIES = 3


def headline(envelope: Envelope, side: Side = "raw") -> list[str]:
    score, (low, high) = score_on(envelope, side)
    total = envelope["scores"]["max_points"] // FULL_POINTS
    what = "trial" if total > envelope["total_scenarios"] else "case"
    lead = "The score" if side == "raw" else "The shim score"
    lead += "" if envelope["complete"] else " so far"
    return [
        f"{lead} is {score} of 100 (95% interval {low:.0f} to {high:.0f}). "
        f"It passes {envelope['passed'][side]:,} of {count(total, what)}.",
        *(_losses(envelope) if side == "raw" else ()),
    ]


def _losses(envelope: Envelope) -> Iterator[str]:
    lost = Counter(dict.fromkeys(WHOSE, 0))
    for cause in envelope["causes"]:
        lost["ungraded" if cause["cause"] in NO_GRADE else cause["side"]] += cause["points"]
    if not lost.total():
        return
    rest = 100 - envelope["final_score"]
    shares = _whole_shares(lost, rest)
    parts = (
        _WORDS[side].format(shares[side] or ("under 1" if points else "none"))
        for side, points in lost.items()
        if points or side != "unknown"
    )
    yield f"Of the other {count(rest, 'point')}, {listing(parts)}."
    rows = envelope["scores"]["category_scores"]
    by_category = Counter({row["category"]: row["max"] - row["earned"] for row in rows})
    worst = [(name, points) for name, points in by_category.most_common(MOST_CATEGORIES) if points]
    if worst and len(rows) > 1:
        places = (
            f"{CATEGORIES.get(name, name)} ({of_100(points, envelope)})" for name, points in worst
        )
        yield f"The largest losses are in {listing(places)}."


def _whole_shares(parts: Mapping[str, int], whole: int) -> dict[str, int]:
    """Rounded so that they add up to `whole`."""
    exact = {name: whole * part / sum(parts.values()) for name, part in parts.items()}
    shares = {name: int(share) for name, share in exact.items()}
    nearest_up = sorted(exact, key=lambda name: shares[name] - exact[name])
    for name in nearest_up[: whole - sum(shares.values())]:
        shares[name] += 1
    return shares
