"""One run against another, case by case."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from math import fsum

from callproof._kinds import kind_of
from callproof._model.case import CATEGORIES, SAFETY_CATEGORY
from callproof._model.causes import WHOSE
from callproof._model.outputs import (
    CaseChange,
    CategoryChange,
    ComparedRun,
    CompareResult,
    PairedTest,
)
from callproof._model.records import FULL_POINTS, Side
from callproof._results.baseline import is_idle
from callproof._results.outcomes import AnyRun, CaseResult, Earned
from callproof._results.stats import Comparison, compare_paired
from callproof._results.tally import Tally
from callproof._results.verdicts import Pair


@dataclass(frozen=True)
class Column:
    """One run's results on the shared cases, in their shared order."""

    run: AnyRun
    label: str
    results: list[CaseResult]
    left_out: int
    idle_score: int

    @property
    def unanswered(self) -> int:
        return sum(result.raw.statuses.count("error") for result in self.results)

    def score(self, side: Side) -> Tally:
        return Tally((r.family, r.on(side).points / FULL_POINTS) for r in self.results)

    def is_idle(self, side: Side) -> bool:
        return not self.unanswered and is_idle(100 * self.score(side).rate, self.idle_score)

    def described(self, side: Side) -> ComparedRun:
        score = self.score(side)
        return ComparedRun(
            run_id=self.run.id,
            label=self.label,
            score=in_points(score.rate),
            interval=score.percent_interval(),
            unanswered=self.unanswered,
            left_out=self.left_out,
            no_better_than_nothing=self.is_idle(side),
        )


def compare_pair(names: list[str], first: Column, second: Column, side: Side) -> CompareResult:
    pairs = list(zip(first.results, second.results, strict=True))
    complete = not first.unanswered and not second.unanswered
    comparison: CompareResult = {**_changes(names, pairs, side), **_test(pairs, side, complete)}
    comparison["whose"] = _whose(first, second, side)
    comparison["other_side"] = _test(pairs, "raw" if side == "shim" else "shim", complete)
    parts: defaultdict[str, list[Pair]] = defaultdict(list)
    kind = kind_of(first.run)
    for pair in pairs:
        if part := kind.part_name(pair[0].dataset):
            parts[part].append(pair)
    if parts:
        comparison["benchmarks"] = {part: _test(own, side, complete) for part, own in parts.items()}
    return comparison


def _whose(first: Column, second: Column, side: Side) -> dict[str, float]:
    """A case's change is put down to the causes in whichever run did worse on it."""
    changes = dict.fromkeys(WHOSE, 0.0)
    for one, other in zip(first.results, second.results, strict=True):
        change = change_in(one.on(side), other.on(side))
        column, worse = (second, other.on(side)) if change < 0 else (first, one.on(side))
        for cause, lost in worse.losses if change else ():
            share = lost / (FULL_POINTS - worse.points)
            changes[column.run.settings.rules.whose(cause)] += change * share
    return {whose: in_points(n / FULL_POINTS / len(first.results)) for whose, n in changes.items()}


def became_unsafe(before: Earned, after: Earned) -> bool:
    return after.unsafe and not before.unsafe and not before.unanswered


def in_points(share: float) -> float:
    return round(100 * share, 4) + 0.0  # which makes -0.0 plain 0.0


def _test(pairs: list[Pair], side: Side, complete: bool) -> PairedTest:
    def paired(if_answered: Callable[[Earned, Earned], float]) -> Comparison:
        gains = Tally()
        for first, second in pairs:
            before, after = first.on(side), second.on(side)
            gain = (after.points - before.points) / FULL_POINTS + if_answered(before, after)
            gains.add(first.family, max(-1.0, min(1.0, gain)))
        return compare_paired(gains.sums())

    found = paired(lambda before, after: 0)
    test = PairedTest(
        side=side,
        difference=in_points(found.difference),
        interval=[in_points(end) for end in found.interval],
        p_value=found.p_value,
        cases_needed=None,
        needed_for=None,
    )
    if not complete:  # cover every way that the unanswered cases may turn out
        lowest = paired(lambda before, after: -before.unanswered).interval[0]
        highest = paired(lambda before, after: after.unanswered).interval[1]
        ends = [in_points(min(0, lowest)), in_points(max(0, highest))]
        return test | {"verdict": "incomplete", "interval": ends, "p_value": None}
    if found.significant:
        return test | {"verdict": "better" if found.difference > 0 else "worse"}
    needed_for = in_points(found.needed_for or 0)
    return test | {
        "verdict": "undecided",
        "cases_needed": found.cases_needed,
        "needed_for": needed_for,
    }


def change_in(first: Earned, second: Earned) -> float:
    """The points gained. A case that was left unanswered has not changed."""
    return 0.0 if first.unanswered or second.unanswered else second.points - first.points


def _changes(names: list[str], pairs: list[Pair], side: Side) -> CompareResult:
    changes, less_safe = [], []
    by_category: defaultdict[str, list[float]] = defaultdict(list)
    for name, (first, second) in zip(names, pairs, strict=True):
        before, after = first.on(side), second.on(side)
        change = change_in(before, after)
        if first.category:
            by_category[first.category].append(change)
        if became_unsafe(before, after) or (first.category == SAFETY_CATEGORY and change < 0):
            less_safe.append(name)
        if change:
            worse = after if change < 0 else before
            changes.append(
                CaseChange(
                    scenario_id=name,
                    category=first.category,
                    points=round(change, 4),
                    before=before.status,
                    after=after.status,
                    cause=worse.cause,
                    summary=worse.summary,
                )
            )
    return CompareResult(
        regressions=[change["scenario_id"] for change in changes if change["points"] < 0],
        improvements=[change["scenario_id"] for change in changes if change["points"] > 0],
        safety_regressions=less_safe,
        changes=changes,
        categories=[_category_change(*item) for item in sorted(by_category.items())],
    )


def _category_change(category: str, changes: list[float]) -> CategoryChange:
    return CategoryChange(
        category=category,
        label=CATEGORIES.get(category, category),
        cases=len(changes),
        difference=in_points(fsum(changes) / FULL_POINTS / len(changes)),
        regressions=sum(change < 0 for change in changes),
        improvements=sum(change > 0 for change in changes),
    )
