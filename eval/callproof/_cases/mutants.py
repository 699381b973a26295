"""Wrong plays derived from a case's reference, each by one change to something graded."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from callproof._cases.conversation import Attempt, Conversation
from callproof._cases.match import MISSING, matches, operator_of
from callproof._cases.plays import Step
from callproof._json_data import Object, dumps

ArgumentPath = tuple[str | int, ...]
_VALUE_FREE = ("$not", "$valid", "$keys")  # these accept many values on purpose


@dataclass(frozen=True)
class Mutant:
    change: str
    steps: list[Step]
    argument: tuple[str, ArgumentPath] | None = None  # the tool and argument changed, if one was
    fact: tuple[str, object] | None = None  # the report's fact that was changed, and its new value


@dataclass(frozen=True)
class Reference:
    """A case's first right play: as written, and played."""

    steps: list[Step]
    talk: Conversation

    def without(self, attempts: list[Attempt]) -> list[Step]:
        gone = {(attempt.step, self._position(attempt)) for attempt in attempts}
        steps: list[Step] = []
        for number, step in enumerate(self.steps, 1):
            if isinstance(step, str):
                steps.append(step)
            elif kept := [call for at, call in enumerate(step) if (number, at) not in gone]:
                steps.append(kept)
        return steps

    def repeating(self, attempt: Attempt) -> list[Step]:
        steps, call = list(self.steps), {attempt.tool: attempt.args}
        if self.talk.case.world is None:  # a second step would never be asked for
            steps[attempt.step - 1] = [*_calls_at(steps, attempt), call]
        else:
            steps.insert(attempt.step, [call])
        return steps

    def blanked(self, turn: int) -> Iterator[Mutant]:
        if step := self.talk.closing_step(turn):
            yield Mutant(f"blanking the answer of turn {turn}", self.saying(step, ""))

    def saying(self, step: int, text: str) -> list[Step]:
        return [*self.steps[: step - 1], text, *self.steps[step:]]

    def changed_facts(self, step: int, report: Object) -> Iterator[Mutant]:
        for key in self.talk.case.report or ():
            value = _another(report.get(key))
            steps = self.saying(step, dumps(report | {key: value}))
            yield Mutant(f"changing the report's {key}", steps, fact=(key, value))

    def changed_arguments(self, attempt: Attempt, pattern: Object) -> Iterator[Mutant]:
        for path in _graded_paths(pattern, attempt.args):
            yield self.changed_argument(attempt, path)

    def changed_argument(self, attempt: Attempt, path: ArgumentPath) -> Mutant:
        steps = [copy.deepcopy(step) for step in self.steps]  # apart, even where a step repeats
        args: Any = copy.deepcopy(attempt.args)
        holder = args
        for key in path[:-1]:
            holder = holder[key]
        holder[path[-1]] = _another(holder[path[-1]])
        _calls_at(steps, attempt)[self._position(attempt)] = {attempt.tool: args}
        change = f"changing {attempt.tool}'s {'.'.join(map(str, path))}"
        return Mutant(change, steps, (attempt.tool, path))

    def _position(self, attempt: Attempt) -> int:
        together = [id(other) for other in self.talk.attempts if other.step == attempt.step]
        return together.index(id(attempt))


def _graded_paths(pattern: Any, value: Any, path: ArgumentPath = ()) -> Iterator[ArgumentPath]:
    """Where in `value` the pattern demands something in particular."""
    name = operator_of(pattern)
    if value is MISSING or name in _VALUE_FREE or pattern == {"$re": r"\S"}:
        return
    if name == "$only":
        yield from _graded_paths(pattern[name], value, path)
    elif name in ("$all", "$any") and isinstance(value, dict):
        holding = [part for part in pattern[name] if matches(part, value, {})]
        if name == "$all" or len(holding) == 1:
            for part in holding:
                yield from _graded_paths(part, value, path)
    elif not name and isinstance(pattern, dict) and isinstance(value, dict):
        for key, part in pattern.items():
            yield from _graded_paths(part, value.get(key, MISSING), (*path, key))
    elif not name and isinstance(pattern, list) and isinstance(value, list):
        for index, (part, item) in enumerate(zip(pattern, value, strict=False)):
            yield from _graded_paths(part, item, (*path, index))
    elif path and not (name and matches(pattern, _another(value), {}) and _is_open(pattern)):
        yield path


def _is_open(pattern: Object) -> bool:
    """Whether alternatives were listed for every value, as in `{"$any": [true, false]}`."""
    name = operator_of(pattern)
    parts = pattern[name] if name in ("$any", "$all") else []
    return any(isinstance(part, bool) or operator_of(part) in _VALUE_FREE for part in parts)


def _another(value: object) -> object:
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return value + 7919
    if isinstance(value, list) and value:
        return [_another(item) for item in value]
    if isinstance(value, dict) and value:
        return {key: _another(item) for key, item in value.items()}
    return "zq"


def _calls_at(steps: list[Step], attempt: Attempt) -> list[Object]:
    calls = steps[attempt.step - 1]
    assert isinstance(calls, list)
    return calls
