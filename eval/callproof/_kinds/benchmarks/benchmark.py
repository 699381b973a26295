"""What describes a benchmark."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from callproof._json_data import Object, brief
from callproof._kinds.kind import Measure, passes_on
from callproof._model.case import Case
from callproof._model.records import Record

_ACCURACY = Measure("accuracy", "Accuracy", passes_on("raw"))


@dataclass(frozen=True)
class Question:
    """A row that has been read. Its worked examples come from the same `group`."""

    group: str
    text: str
    expect: list[Object]
    solution: str = ""  # shown when it serves as an example
    key: str | None = None  # the row's own id, if it has one


@dataclass(frozen=True)
class Breakdown:
    """A second table, of accuracy by subject or the like."""

    key: Literal["subjects", "instructions"]  # in the envelope
    title: str
    successes: Callable[[Case, Record], Iterable[tuple[str, bool]]]


@dataclass(frozen=True, kw_only=True)
class Benchmark:
    name: str
    label: str
    repo: str
    config: str
    split: str
    size: int  # the questions in that split
    read: Callable[[Object], Question]  # raises `ValueError` with what is wrong with the row
    opening: str = ""  # of each prompt; `{group}` stands for the question's group
    shots: int = 0
    shots_split: str | None = None
    default_limit: int | None = None
    # By their keys in the envelope. The first is the headline: the share of cases that pass.
    measures: Mapping[str, Measure] = field(default_factory=lambda: {"accuracy": _ACCURACY})
    breakdown: Breakdown | None = None

    @property
    def title(self) -> str:
        return f"{self.label} ({self.shots}-shot)"


def text_column(row: Object, column: str) -> str:
    if not isinstance(value := row.get(column), str):
        raise ValueError(f"{column} must be text, not {brief(value, 60)}")
    return value
