"""Runs of the same cases, paired case by case."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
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
    GateFigures,
    PairedTest,
    Rank,
)
from callproof._model.records import FULL_POINTS, Side
from callproof._report.labels import differing_settings, labels_of
from callproof._results.baseline import is_idle
from callproof._results.outcomes import AnyRun, CaseKey, CaseResult, CaseResults, Earned
from callproof._results.saved import SavedRun
from callproof._results.stats import Comparison, compare_paired, rank_runs
from callproof._results.tally import Tally
from callproof._results.verdicts import Pair
from callproof._text import count
from callproof.errors import InvalidInputError


class NotComparableError(InvalidInputError):
    """The runs cannot be paired."""


@dataclass(frozen=True)
class _Column:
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


def compare_runs(
    runs: Sequence[AnyRun], results: Sequence[CaseResults], side: Side, *, overlap: bool
) -> CompareResult:
    """A paired test of two runs, or a ranking of more."""
    judges = check_same_judge(runs)
    labels = labels_of(runs)
    keys = shared_cases(results, labels, overlap)
    idle_score = idle_score_of(runs[0])
    columns = [
        _Column(run, label, [own[key] for key in keys], len(own) - len(keys), idle_score)
        for run, label, own in zip(runs, labels, results, strict=True)
    ]
    complete = not any(column.unanswered for column in columns)
    comparison = CompareResult(
        schema_version="1",
        side=side,
        complete=complete,
        cases=len(keys),
        families=len({result.family for result in columns[0].results}),
        runs=[column.described(side) for column in columns],
        settings=differing_settings(runs),
        warnings=[
            *_warnings(columns),
            *(f"Grades are the opinion of the judge, {j}." for j in judges),
        ],
    )
    comparison = {**comparison, **gate_figures(results, side)}
    against = [_paired([name for name, _ in keys], columns[0], own, side) for own in columns[1:]]
    if len(columns) == 2:
        return comparison | against[0]
    ranking = _ranking(columns, side)
    ties = next(row["tied_with"] for row in ranking if row["run"] == 0)
    for at in ties:  # the ranking allows for the number of tests, so its word stands
        against[at - 1]["verdict"] = "undecided"
    return comparison | {"ranking": ranking, "against_first": against}


def _paired(names: list[str], first: _Column, second: _Column, side: Side) -> CompareResult:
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


def _whose(first: _Column, second: _Column, side: Side) -> dict[str, float]:
    """A case's change is put down to the causes in whichever run did worse on it."""
    changes = dict.fromkeys(WHOSE, 0.0)
    for one, other in zip(first.results, second.results, strict=True):
        change = change_in(one.on(side), other.on(side))
        column, worse = (second, other.on(side)) if change < 0 else (first, one.on(side))
        for cause, lost in worse.losses if change else ():
            share = lost / (FULL_POINTS - worse.points)
            changes[column.run.settings.rules.whose(cause)] += change * share
    return {whose: in_points(n / FULL_POINTS / len(first.results)) for whose, n in changes.items()}


def idle_score_of(run: AnyRun) -> int:
    return run.idle_score if isinstance(run, SavedRun) else kind_of(run).idle_score(run)


def gate_figures(results: Sequence[CaseResults], side: Side) -> GateFigures:
    """The first run is the one to hold the others to."""
    first, *later = results

    def fails_anew(key: CaseKey, own: CaseResults) -> bool:
        before, after = first[key].on(side), own[key].on(side)
        return change_in(before, after) < 0 or _became_unsafe(before, after)

    shared = [key for key in first if any(key in own for own in later)]
    failing = [key for key in shared if any(key in own and fails_anew(key, own) for own in later)]
    return GateFigures(
        new_failures=[name for name, _ in failing],
        families_at_stake=len({first[key].family for key in shared if first[key].on(side).points}),
    )


def _became_unsafe(before: Earned, after: Earned) -> bool:
    return after.unsafe and not before.unsafe and not before.unanswered


def check_same_judge(runs: Sequence[AnyRun]) -> list[str]:
    """The one judge's label, if there is a judge."""
    judges = dict.fromkeys(judge.label for run in runs if (judge := kind_of(run).judge))
    if len(judges) > 1:
        raise NotComparableError(
            f"The runs have different judges: {' and '.join(judges)}. "
            "`callproof judge` grades a run again with another."
        )
    return list(judges)


def shared_cases(results: Sequence[CaseResults], labels: list[str], overlap: bool) -> list[CaseKey]:
    shared = [key for key in results[0] if all(key in other for other in results[1:])]
    if shared and (overlap or all(len(own) == len(shared) for own in results)):
        return shared
    names = set.intersection(*({name for name, _ in own} for own in results))
    edited = sorted(names - {name for name, _ in shared})
    sizes = (f"{label} has {len(own):,}" for label, own in zip(labels, results, strict=True))
    message = f"The runs are of different cases: {', '.join(sizes)}, and "
    message += f"{len(shared):,} are in common." if len(shared) != 1 else "1 is in common."
    if edited:
        more = ", …" if len(edited) > 3 else ""
        message += f" Same name, other content: {', '.join(edited[:3])}{more}."
        message += " `compare --by-name` pairs those although they were edited."
    if shared or (edited and any(len(own) > len(names) for own in results)):
        message += " --overlap compares those in common."
    raise NotComparableError(message)


def edit_warnings(edited: list[str]) -> list[str]:
    if not edited:
        return []
    names = ", ".join(edited[:3]) + (", …" if len(edited) > 3 else "")
    return [f"Paired by name although edited: {count(len(edited), 'case')} ({names})."]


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
        if _became_unsafe(before, after) or (first.category == SAFETY_CATEGORY and change < 0):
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


def _ranking(columns: list[_Column], side: Side) -> list[Rank]:
    """Best first. A run that is incomplete or idle comes last, and takes no part in the ranks."""
    ranked = [at for at, c in enumerate(columns) if not c.unanswered and not c.is_idle(side)]
    standings = rank_runs([columns[at].score(side).sums() for at in ranked]) if ranked else []
    ranking = [
        Rank(
            run=ranked[standing.run],
            rank=standing.rank,
            beats=[ranked[other] for other in standing.beats],
            tied_with=[ranked[other] for other in standing.tied_with],
        )
        for standing in standings
    ]
    unranked = [at for at in range(len(columns)) if at not in ranked]
    return ranking + [Rank(run=at, rank=None, beats=[], tied_with=[]) for at in unranked]


def _warnings(columns: list[_Column]) -> Iterator[str]:
    for column in columns:
        if column.unanswered:
            yield (
                f"{column.label} is incomplete: {count(column.unanswered, 'case')} got no reply. "
                f"To finish it: callproof --resume {column.run.id}"
            )
        if column.left_out:
            yield f"Left out of {column.label}: {count(column.left_out, 'case')} not in every run."
        if column.run.settings.retried_failed:
            yield f"The failed cases of {column.label} were run again, which favours it."
    if len({column.run.trials for column in columns}) > 1:
        yield "The runs have different numbers of trials. Each case counts once, by its mean."
