"""What doing nothing earns: stock replies with no call, graded like any other."""

from collections import Counter
from collections.abc import Iterable

from callproof._cases.case import Case
from callproof._cases.grade import grade
from callproof._cases.plays import POLICIES, perform
from callproof._json import Object, dumps_line

IDLE_POLICIES = ("silence", "a stock refusal", "a stock question", '"Done"')
_NOTHING = (0,) * len(IDLE_POLICIES)
_REMEMBERED = 4096


def baseline(cases: Iterable[Case]) -> Object:
    """Each figure is that of the best one policy for it, played on every case."""
    groups: Counter[tuple[str | None, int, tuple[int, ...]]] = Counter()
    known: dict[str, tuple[int, ...]] = {}
    for case in cases:
        groups[case.category, case.difficulty or 1, _idle_points(case, known)] += 1

    def best(values: Iterable[tuple[int, Iterable[float]]]) -> tuple[float, str]:
        totals, whole = [0.0] * len(IDLE_POLICIES), 0
        for weight, by_policy in values:
            totals = [t + weight * value for t, value in zip(totals, by_policy, strict=True)]
            whole += weight
        return max(totals) / (whole or 1), IDLE_POLICIES[totals.index(max(totals))]

    def score(values: Iterable[tuple[int, Iterable[float]]]) -> int:
        return round(50 * best(values)[0])

    rows = [(*group, cases) for group, cases in groups.items()]
    mean_points, policy = best((n, points) for _, _, points, n in rows)
    return {
        "policy": policy if mean_points else None,
        "final_score": round(50 * mean_points),
        "weighted_score": score((n * weight, points) for _, weight, points, n in rows),
        "pass_rate": best((n, [p == 2 for p in points]) for _, _, points, n in rows)[0],
        "categories": {
            category: score((n, points) for own, _, points, n in rows if own == category)
            for category in sorted({row[0] for row in rows if row[0]})
        },
    }


def _idle_points(case: Case, known: dict[str, tuple[int, ...]]) -> tuple[int, ...]:
    if any(map(_fails_without_a_call, case.expect)):
        return _NOTHING
    # With no call made, the grade depends on nothing else.
    turns = len(case.then or ())
    key = dumps_line([case.expect, case.state, case.writes, case.max_steps, case.imported, turns])
    if key not in known:
        if len(known) == _REMEMBERED:
            known.clear()
        known[key] = tuple(grade(perform(case, POLICIES[name])).points for name in IDLE_POLICIES)
    return known[key]


def _fails_without_a_call(check: Object) -> bool:
    """Spares most cases the plays, which would all end the same way."""
    if check.get("else", "fail") != "fail":
        return False
    calls = check.get("calls")
    calls = calls.get("$set") if isinstance(calls, dict) and len(calls) == 1 else calls
    return ("call" in check and "times" not in check) or (isinstance(calls, list) and bool(calls))
