"""What doing nothing earns: stock replies with no call, graded like any other."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from callproof._cases.checks import check_of
from callproof._cases.grade import grade
from callproof._cases.plays import POLICIES, perform
from callproof._json_data import Object, dumps_line
from callproof._model.case import Case
from callproof._model.envelope import Baseline
from callproof._model.records import FULL_POINTS
from callproof._model.rules import Rules, current_rules
from callproof._results.tally import Tally

IDLE_POLICIES = ("silence", "a stock refusal", "a stock question", '"Done"')
_REMEMBERED = 4096


def baseline(cases: Iterable[Case], rules: Rules | None = None) -> Baseline:
    """Each figure is that of the best one policy for it, played on every case."""

    def tallies() -> list[Tally]:
        return [Tally() for _ in IDLE_POLICIES]

    scores, weighted, passes = tallies(), tallies(), tallies()
    categories: defaultdict[str, list[Tally]] = defaultdict(tallies)
    # Most cases are alike here, so they are counted first. No interval is taken, so no family.
    known: dict[str, tuple[int, ...]] = {}
    category_of = (rules or current_rules()).category
    alike = Counter(
        (category_of(c.category), c.difficulty or 1, _idle_points(c, known)) for c in cases
    )
    for (category, weight, points), number in alike.items():
        for policy, earned in enumerate(points):
            share = number * earned / FULL_POINTS
            scores[policy].add("", share, number)
            weighted[policy].add("", weight * share, weight * number)
            passes[policy].add("", number if earned == FULL_POINTS else 0, number)
            if category:
                categories[category][policy].add("", share, number)
    best = max(scores, key=lambda tally: tally.earned)
    return Baseline(
        policy=IDLE_POLICIES[scores.index(best)] if best.earned else None,
        final_score=_best_score(scores),
        weighted_score=_best_score(weighted),
        pass_rate=max(tally.rate for tally in passes),
        categories={name: _best_score(own) for name, own in sorted(categories.items())},
    )


def is_idle(score: float, idle_score: int) -> bool:
    """Whether a score is no better than doing nothing. A point that rounds to 0 is something."""
    return round(score) <= idle_score if idle_score else score == 0


def _best_score(tallies: list[Tally]) -> int:
    return max(round(100 * tally.rate) for tally in tallies)


def _idle_points(case: Case, known: dict[str, tuple[int, ...]]) -> tuple[int, ...]:
    if any(map(_fails_without_a_call, case.expect)):  # which spares most cases the plays
        return (0,) * len(IDLE_POLICIES)
    # With no call made, a grade in format 1 depends on nothing else.
    parts = [case.expect, case.state, case.writes, case.max_steps, case.imported, case.turns]
    key = case.scored_json if case.is_strict else dumps_line(parts)
    if key not in known:
        if len(known) == _REMEMBERED:
            known.clear()
        known[key] = tuple(grade(perform(case, POLICIES[name])).points for name in IDLE_POLICIES)
    return known[key]


def _fails_without_a_call(written: Object) -> bool:
    is_plain = "any" not in written and written.get("else", "fail") == "fail"
    return is_plain and check_of(written).needs_a_call
