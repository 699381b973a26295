"""A run's cases with what each earned, keyed so that other runs' cases can be paired with them."""

from collections.abc import Sequence
from dataclasses import dataclass

from callproof._model.case import Pin, case_digest
from callproof._model.records import FULL_POINTS, SIDES, Grade, Record, Side
from callproof._results.folder import Run
from callproof._results.measures import processed
from callproof._results.saved import SavedRun
from callproof.errors import InvalidInputError

AnyRun = Run | SavedRun
CaseKey = tuple[str, str]  # a case's name, and a hash of all that can change its score


@dataclass(frozen=True, slots=True)
class Earned:
    """One side of a case, over its trials. What follows `points` is the worst trial's."""

    statuses: tuple[str, ...]
    points: float  # the mean, with an unanswered trial as 0
    unsafe: bool
    cause: str | None
    summary: str
    losses: tuple[tuple[str, float], ...]  # for each trial that lost points: why, and its share

    @property
    def unanswered(self) -> float:
        return self.statuses.count("error") / len(self.statuses)

    @property
    def status(self) -> str:
        if len(set(self.statuses)) == 1:
            return self.statuses[0]
        return f"{self.statuses.count('pass')}/{len(self.statuses)} pass"


@dataclass(frozen=True, slots=True)
class CaseResult:
    index: int
    family: str
    category: str | None
    dataset: Pin
    raw: Earned
    shim: Earned
    well_formed: float | None  # the share of its trials, if it needs a call
    tokens: int  # that the server processed

    def on(self, side: Side) -> Earned:
        return self.shim if side == "shim" else self.raw


CaseResults = dict[CaseKey, CaseResult]


def case_results(run: AnyRun) -> CaseResults:
    if isinstance(run, SavedRun):
        saved = run.by_case()
        return {(own[0].name, digest): case_result(pin, own) for pin, digest, own in saved}
    results: CaseResults = {}
    for pin, case, records in run.by_case():
        if case.name != records[0].name:
            raise InvalidInputError(f"{run.folder}: damaged: its cases and results disagree")
        results[case.name, case_digest(case.scored_json)] = case_result(pin, records)
    return results


def results_to_pair(runs: Sequence[AnyRun], by_name: bool) -> tuple[list[CaseResults], list[str]]:
    """Each run's results, and the names of the cases that are paired although they differ."""
    results = [case_results(run) for run in runs]
    are_same = len({tuple(pin.digest for pin in run.datasets) for run in runs}) == 1
    if not by_name and not are_same:
        return results, []
    named = [{(name, ""): result for (name, _), result in own.items()} for own in results]
    edited = [
        key[0]
        for key in (() if are_same else results[0])
        if all((key[0], "") in own for own in named) and not all(key in own for own in results)
    ]
    return named, edited


def case_result(dataset: Pin, trials: list[Record]) -> CaseResult:
    first = trials[0]
    raw, shim = (_earned([record.on(side) for record in trials]) for side in SIDES)
    formed = [record.well_formed for record in trials if record.well_formed is not None]
    share = sum(formed) / len(formed) if formed else None
    tokens = sum(processed(record.usage) for record in trials)
    return CaseResult(first.index, first.family, first.category, dataset, raw, shim, share, tokens)


def _earned(trials: list[Grade]) -> Earned:
    worst = min(trials, key=lambda trial: (trial.points, not trial.unsafe))
    statuses = tuple(trial.status for trial in trials)
    mean = sum(trial.points for trial in trials) / len(trials)
    losses = tuple(
        (trial.cause or "", (FULL_POINTS - trial.points) / len(trials))
        for trial in trials
        if trial.points < FULL_POINTS
    )
    return Earned(statuses, mean, worst.unsafe, worst.cause, worst.summary, losses)
