"""Which cases runs share, and what follows from them: a paired test, or a ranking."""

from collections.abc import Iterator, Sequence

from callproof._kinds import kind_of
from callproof._model.outputs import (
    CompareResult,
    GateFigures,
    Rank,
)
from callproof._model.records import Side
from callproof._report.labels import differing_settings, labels_of
from callproof._report.pair import Column, became_unsafe, change_in, compare_pair
from callproof._results.outcomes import AnyRun, CaseKey, CaseResults
from callproof._results.saved import SavedRun
from callproof._results.stats import rank_runs
from callproof._text import count
from callproof.errors import InvalidInputError


class NotComparableError(InvalidInputError):
    """The runs cannot be paired."""


def compare_runs(
    runs: Sequence[AnyRun], results: Sequence[CaseResults], side: Side, *, overlap: bool
) -> CompareResult:
    """A paired test of two runs, or a ranking of more."""
    judges = check_same_judge(runs)
    labels = labels_of(runs)
    keys = shared_cases(results, labels, overlap)
    idle_score = idle_score_of(runs[0])
    columns = [
        Column(run, label, [own[key] for key in keys], len(own) - len(keys), idle_score)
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
    against = [
        compare_pair([name for name, _ in keys], columns[0], own, side) for own in columns[1:]
    ]
    if len(columns) == 2:
        return comparison | against[0]
    ranking = _ranking(columns, side)
    ties = next(row["tied_with"] for row in ranking if row["run"] == 0)
    for at in ties:  # the ranking allows for the number of tests, so its word stands
        against[at - 1]["verdict"] = "undecided"
    return comparison | {"ranking": ranking, "against_first": against}


def idle_score_of(run: AnyRun) -> int:
    return run.idle_score if isinstance(run, SavedRun) else kind_of(run).idle_score(run)


def gate_figures(results: Sequence[CaseResults], side: Side) -> GateFigures:
    """The first run is the one to hold the others to."""
    first, *later = results

    def fails_anew(key: CaseKey, own: CaseResults) -> bool:
        before, after = first[key].on(side), own[key].on(side)
        return change_in(before, after) < 0 or became_unsafe(before, after)

    shared = [key for key in first if any(key in own for own in later)]
    failing = [key for key in shared if any(key in own and fails_anew(key, own) for own in later)]
    return GateFigures(
        new_failures=[name for name, _ in failing],
        families_at_stake=len({first[key].family for key in shared if first[key].on(side).points}),
    )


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
        message += " --by-name pairs those although they were edited."
    if shared or (edited and any(len(own) > len(names) for own in results)):
        message += " --overlap compares those in common."
    raise NotComparableError(message)


def edit_warnings(edited: list[str]) -> list[str]:
    if not edited:
        return []
    names = ", ".join(edited[:3]) + (", …" if len(edited) > 3 else "")
    return [f"Paired by name although edited: {count(len(edited), 'case')} ({names})."]


def _ranking(columns: list[Column], side: Side) -> list[Rank]:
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


def _warnings(columns: list[Column]) -> Iterator[str]:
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
