"""A run's cases with what each earned, keyed so that other runs' cases can be paired with them."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby

from callproof._json import Object
from callproof._results.records import SIDES
from callproof._results.store import Run
from callproof.errors import InvalidInputError

Key = tuple[str, bytes]  # a case's name, and a hash of all that can change its score


@dataclass(frozen=True, slots=True)
class Earned:
    """One side of a case, over its trials. `cause` and `summary` are the worst trial's."""

    statuses: tuple[str, ...]
    points: float  # the mean, with an unanswered trial as 0
    unsafe: bool
    cause: str | None
    summary: str

    @property
    def unanswered(self) -> float:
        return self.statuses.count("error") / len(self.statuses)

    @property
    def status(self) -> str:
        if len(set(self.statuses)) == 1:
            return self.statuses[0]
        return f"{self.statuses.count('pass')}/{len(self.statuses)} pass"


@dataclass(frozen=True, slots=True)
class Outcome:
    index: int
    family: str
    category: str | None
    benchmark: str | None
    raw: Earned
    shim: Earned

    def on(self, side: str) -> Earned:
        return self.shim if side == "shim" else self.raw


Outcomes = dict[Key, Outcome]


@contextmanager
def reading(run: Run) -> Iterator[None]:
    """Name the folder when a file in it is JSON, but not of the shape that a run writes."""
    try:
        yield
    except InvalidInputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        raise InvalidInputError(f"{run.folder}: damaged: {error!r}") from None


def outcomes_of(run: Run) -> Outcomes:
    outcomes: Outcomes = {}
    with reading(run):
        cases = run.cases()
        benchmarks = (d.get("benchmark") for d in run.datasets for _ in range(d["cases"]))
        for index, group in groupby(run.records(), key=lambda record: record["index"]):
            records, (_, case) = list(group), next(cases, (0, None))
            if case is None or case.name != records[0]["name"]:
                raise InvalidInputError(f"{run.folder}: damaged: its cases and results disagree")
            key = case.name, hashlib.sha256(case.scored_json.encode()).digest()
            raw, shim = (_earned([record[side] for record in records]) for side in SIDES)
            outcomes[key] = Outcome(index, case.family, case.category, next(benchmarks), raw, shim)
    return outcomes


def _earned(trials: Sequence[Object]) -> Earned:
    worst = min(trials, key=lambda trial: (trial["points"], not trial.get("unsafe")))
    return Earned(
        statuses=tuple(trial["status"] for trial in trials),
        points=sum(trial["points"] for trial in trials) / len(trials),
        unsafe=bool(worst.get("unsafe")),
        cause=worst.get("cause"),
        summary=worst["summary"],
    )
