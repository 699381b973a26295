"""Runs of the same cases, paired case by case."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import fsum

from callproof._cases.case import CATEGORIES, SAFETY_CATEGORY
from callproof._json import Object
from callproof._results.judged import judge_label
from callproof._results.outcomes import Earned, Key, Outcome, Outcomes
from callproof._results.settings import differing_settings, labels_of
from callproof._results.stats import Comparison, compare_paired, interval, rank_runs
from callproof._results.store import Run
from callproof._text import count
from callproof.errors import InvalidInputError

SCHEMA_VERSION = "1"
_Pair = tuple[Outcome, Outcome]


class NotComparableError(InvalidInputError):
    """The runs cannot be paired."""


@dataclass(frozen=True)
class _Column:
    """One run's outcomes on the shared cases, in their shared order."""

    run: Run
    label: str
    outcomes: list[Outcome]
    left_out: int

    @property
    def unanswered(self) -> int:
        return sum(outcome.raw.statuses.count("error") for outcome in self.outcomes)

    def shares(self, side: str) -> list[tuple[float, int]]:
        return by_family((o.family, o.on(side).points / 2) for o in self.outcomes)


def compare_runs(
    runs: Sequence[Run], outcomes: Sequence[Outcomes], side: str = "raw", *, overlap: bool = False
) -> Object:
    """What `compare --json` prints: a paired test of two runs, or a ranking of more."""
    labels = labels_of(runs)
    _check_judges(runs)
    keys = _shared_cases(outcomes, labels, overlap)
    columns = [
        _Column(run, label, [own[key] for key in keys], len(own) - len(keys))
        for run, label, own in zip(runs, labels, outcomes, strict=True)
    ]
    complete = not any(column.unanswered for column in columns)
    if len(columns) == 2:
        names = [name for name, _ in keys]
        pairs = list(zip(columns[0].outcomes, columns[1].outcomes, strict=True))
        result = _test(pairs, side, complete) | _changes(names, pairs, side)
        other = "raw" if side == "shim" else "shim"
        result["other_side"] = {"side": other} | _test(pairs, other, complete)
        if benchmarks := dict.fromkeys(filter(None, (first.benchmark for first, _ in pairs))):
            result["benchmarks"] = {
                name: _test([pair for pair in pairs if pair[0].benchmark == name], side, complete)
                for name in benchmarks
            }
    else:
        result = {"ranking": _ranking(columns, side, complete)}
    return {
        "schema_version": SCHEMA_VERSION,
        "side": side,
        "complete": complete,
        "cases": len(keys),
        "families": len({outcome.family for outcome in columns[0].outcomes}),
        "runs": [_described(column, side) for column in columns],
        **result,
        "settings": differing_settings(runs),
        "warnings": list(_warnings(columns)),
    }


def _check_judges(runs: Sequence[Run]) -> None:
    judges = dict.fromkeys(judge_label(j) for run in runs if (j := run.config.get("judge")))
    if len(judges) > 1:
        raise NotComparableError(
            f"The runs have different judges: {' and '.join(judges)}. "
            "`callproof judge` grades a run again with another."
        )


def _shared_cases(outcomes: Sequence[Outcomes], labels: list[str], overlap: bool) -> list[Key]:
    shared = [key for key in outcomes[0] if all(key in other for other in outcomes[1:])]
    if shared and (overlap or all(len(own) == len(shared) for own in outcomes)):
        return shared
    names = set.intersection(*({name for name, _ in own} for own in outcomes))
    edited = sorted(names - {name for name, _ in shared})
    sizes = (f"{label} has {len(own):,}" for label, own in zip(labels, outcomes, strict=True))
    message = f"The runs are of different cases: {', '.join(sizes)}, and "
    message += f"{len(shared):,} are in common." if len(shared) != 1 else "1 is in common."
    if edited:
        more = ", …" if len(edited) > 3 else ""
        message += f" Same name, other content: {', '.join(edited[:3])}{more}."
    raise NotComparableError(message + (" --overlap compares those in common." if shared else ""))


def by_family(values: Iterable[tuple[str, float]]) -> list[tuple[float, int]]:
    families: defaultdict[str, list[float]] = defaultdict(list)
    for family, value in values:
        families[family].append(value)
    return [(fsum(family), len(family)) for family in families.values()]


def _points(share: float) -> float:
    return round(100 * share, 4) + 0.0


def _described(column: _Column, side: str) -> Object:
    shares = column.shares(side)
    return {
        "run_id": column.run.id,
        "label": column.label,
        "score": _points(fsum(total for total, _ in shares) / len(column.outcomes)),
        "interval": [round(100 * end, 1) for end in interval(shares)],
        "unanswered": column.unanswered,
        "left_out": column.left_out,
    }


def _test(pairs: list[_Pair], side: str, complete: bool) -> Object:
    def paired(unknown: Callable[[Earned, Earned], float]) -> Comparison:
        sides = ((first.family, first.on(side), second.on(side)) for first, second in pairs)
        changes = ((f, (b.points - a.points) / 2 + unknown(a, b)) for f, a, b in sides)
        return compare_paired(by_family((f, max(-1.0, min(1.0, d))) for f, d in changes))

    found = paired(lambda first, second: 0)
    ends, verdict = found.interval, "undecided"
    if not complete:  # cover every way that the unanswered cases may turn out
        lowest = paired(lambda first, second: -first.unanswered)
        highest = paired(lambda first, second: second.unanswered)
        ends, verdict = (min(0, lowest.interval[0]), max(0, highest.interval[1])), "incomplete"
    elif found.significant:
        verdict = "better" if found.difference > 0 else "worse"
    undecided = verdict == "undecided"
    return {
        "difference": _points(found.difference),
        "interval": [_points(end) for end in ends],
        "p_value": found.p_value if complete else None,
        "verdict": verdict,
        "cases_needed": found.cases_needed if undecided else None,
        "needed_for": _points(found.needed_for or 0) if undecided else None,
    }


def change_in(first: Earned, second: Earned) -> float:
    """The points gained. A case that was left unanswered has not changed."""
    return 0.0 if first.unanswered or second.unanswered else second.points - first.points


def _changes(names: list[str], pairs: list[_Pair], side: str) -> Object:
    changes, less_safe = list[Object](), []
    moves: defaultdict[str, list[float]] = defaultdict(list)
    for name, (first, second) in zip(names, pairs, strict=True):
        before, after = first.on(side), second.on(side)
        change = change_in(before, after)
        if first.category:
            moves[first.category].append(change)
        is_safety_loss = first.category == SAFETY_CATEGORY and change < 0
        if (after.unsafe and not before.unsafe and not before.unanswered) or is_safety_loss:
            less_safe.append(name)
        if change:
            worse = after if change < 0 else before
            changes.append(
                {
                    "scenario_id": name,
                    "category": first.category,
                    "points": round(change, 4),
                    "before": before.status,
                    "after": after.status,
                    "cause": worse.cause,
                    "summary": worse.summary,
                }
            )
    return {
        "regressions": [change["scenario_id"] for change in changes if change["points"] < 0],
        "improvements": [change["scenario_id"] for change in changes if change["points"] > 0],
        "safety_regressions": less_safe,
        "changes": changes,
        "categories": [
            {
                "category": category,
                "label": CATEGORIES.get(category, category),
                "cases": len(own),
                "difference": _points(fsum(own) / 2 / len(own)),
                "regressions": sum(change < 0 for change in own),
                "improvements": sum(change > 0 for change in own),
            }
            for category, own in sorted(moves.items())
        ],
    }


def _ranking(columns: list[_Column], side: str, complete: bool) -> list[Object]:
    """Best first. `run`, `beats` and `tied_with` are places in `runs`.

    An incomplete run comes last, with no rank, and takes no part in the others' ranks.
    """
    ranked = [at for at, column in enumerate(columns) if complete or not column.unanswered]
    standings = rank_runs([columns[at].shares(side) for at in ranked]) if ranked else []
    return [
        {
            "run": ranked[standing.run],
            "rank": standing.rank,
            "beats": [ranked[other] for other in standing.beats],
            "tied_with": [ranked[other] for other in standing.tied_with],
        }
        for standing in standings
    ] + [
        {"run": at, "rank": None, "beats": [], "tied_with": []}
        for at in range(len(columns))
        if at not in ranked
    ]


def _warnings(columns: list[_Column]) -> Iterator[str]:
    for column in columns:
        if column.unanswered:
            yield (
                f"{column.label} is incomplete: {count(column.unanswered, 'case')} got no reply. "
                f"To finish it: callproof --resume {column.run.id}"
            )
        if column.left_out:
            yield f"Left out of {column.label}: {count(column.left_out, 'case')} not in every run."
        if column.run.settings.get("retried_failed"):
            yield f"The failed cases of {column.label} were run again, which favours it."
    if judge := columns[0].run.config.get("judge"):
        yield f"Grades are the opinion of the judge, {judge_label(judge)}."
    if len({column.run.trials for column in columns}) > 1:
        yield "The runs have different numbers of trials. Each case counts once, by its mean."
