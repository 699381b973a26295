"""Wrong plays derived from a case's reference, each by one change to something graded."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from callproof._cases.checks import ANY_TOOL, counted, flattened, prerequisite, selected
from callproof._cases.conversation import Attempt, Conversation
from callproof._cases.match import MISSING, matches, operator_of
from callproof._cases.plays import Step
from callproof._json import Object

Path = tuple[str | int, ...]
_VALUE_FREE = ("$not", "$valid", "$keys")  # these accept many values on purpose


@dataclass(frozen=True)
class Mutant:
    change: str
    steps: list[Step]
    argument: tuple[str, Path] | None = None  # the tool and argument changed, if one was


def mutants(reference: list[Step], talk: Conversation) -> Iterator[Mutant]:
    """`talk` is the reference, played."""
    checks = flattened(talk.case.expect)
    for check in checks:
        if check.get("call", ANY_TOOL) != ANY_TOOL:
            yield from _call_mutants(check, reference, talk)
        if "args" in check and "never" not in check:
            for attempt in selected(check, talk):
                for path in graded_paths(check["args"], attempt.args):
                    yield changed_argument(reference, talk, attempt, path)
        if "say" in check or "json" in check:
            yield from _blanked(check, reference, talk)
    for attempt in talk.attempts:
        is_effect = attempt.answer.ok and attempt.tool in (talk.case.writes or ())
        if is_effect or any("calls" in check for check in checks):
            yield Mutant(f"dropping {attempt.tool}", _without(reference, talk, [attempt]))
        if is_effect:
            yield Mutant(f"repeating {attempt.tool}", _repeated(reference, talk, attempt))


def graded_paths(pattern: Any, value: Any, path: Path = ()) -> Iterator[Path]:
    """Where in `value` the pattern demands something in particular."""
    name = operator_of(pattern)
    if value is MISSING or name in _VALUE_FREE or pattern == {"$re": r"\S"}:
        return
    if name == "$only":
        yield from graded_paths(pattern[name], value, path)
    elif name in ("$all", "$any") and isinstance(value, dict):
        holding = [part for part in pattern[name] if matches(part, value, {})]
        for part in holding if name == "$all" or len(holding) == 1 else ():
            yield from graded_paths(part, value, path)
    elif not name and isinstance(pattern, dict) and isinstance(value, dict):
        for key, part in pattern.items():
            yield from graded_paths(part, value.get(key, MISSING), (*path, key))
    elif not name and isinstance(pattern, list) and isinstance(value, list):
        for index, (part, item) in enumerate(zip(pattern, value, strict=False)):
            yield from graded_paths(part, item, (*path, index))
    elif path and not (name and matches(pattern, _another(value), {}) and _is_open(pattern)):
        yield path


def _is_open(pattern: Object) -> bool:
    """Whether alternatives were listed for every value, as in `{"$any": [true, false]}`."""
    name = operator_of(pattern)
    parts = pattern[name] if name in ("$any", "$all") else []
    return any(isinstance(part, bool) or operator_of(part) in _VALUE_FREE for part in parts)


def changed_argument(
    reference: list[Step], talk: Conversation, attempt: Attempt, path: Path
) -> Mutant:
    steps = [copy.deepcopy(step) for step in reference]
    args = holder = copy.deepcopy(attempt.args)
    for key in path[:-1]:
        holder = holder[key]  # type: ignore[index]
    holder[path[-1]] = _another(holder[path[-1]])  # type: ignore[index]
    _calls_at(steps, attempt)[_position(talk, attempt)] = {attempt.tool: args}
    change = f"changing {attempt.tool}'s {'.'.join(map(str, path))}"
    return Mutant(change, steps, (attempt.tool, path))


def _another(value: Any) -> Any:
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


def _position(talk: Conversation, attempt: Attempt) -> int:
    together = [id(other) for other in talk.attempts if other.step == attempt.step]
    return together.index(id(attempt))


def _without(reference: list[Step], talk: Conversation, attempts: list[Attempt]) -> list[Step]:
    gone = {(attempt.step, _position(talk, attempt)) for attempt in attempts}
    steps: list[Step] = [
        step if isinstance(step, str) else [c for i, c in enumerate(step) if (n, i) not in gone]
        for n, step in enumerate(reference, 1)
    ]
    return [step for step in steps if step != []]


def _repeated(reference: list[Step], talk: Conversation, attempt: Attempt) -> list[Step]:
    steps, call = list(reference), {attempt.tool: attempt.args}
    if talk.case.world is None:  # a second step would never be asked for
        steps[attempt.step - 1] = [*_calls_at(steps, attempt), call]
    else:
        steps.insert(attempt.step, [call])
    return steps


def _call_mutants(check: Object, reference: list[Step], talk: Conversation) -> Iterator[Mutant]:
    hits, times = counted(check, talk), check.get("times", 1)
    if not hits or (times[0] if isinstance(times, list) else times) == 0:
        return
    yield Mutant(f"dropping {check['call']}", _without(reference, talk, hits))
    if "after" in check:
        first = counted(prerequisite(check["after"]), talk)[0]
        steps = _without(reference, talk, hits)
        steps.insert(first.step - 1, [{hit.tool: hit.args} for hit in hits])
        yield Mutant(f"calling {check['call']} before {first.tool}", steps)


def _blanked(check: Object, reference: list[Step], talk: Conversation) -> Iterator[Mutant]:
    if isinstance(check.get("say"), dict) and "$not" in check["say"]:
        return
    closing = [number for number, step in enumerate(reference) if isinstance(step, str)]
    turn = check.get("turn", len(talk.case.then or ()) + 1)
    if turn <= len(closing):
        steps = list(reference)
        steps[closing[turn - 1]] = ""
        yield Mutant(f"blanking the answer of turn {turn}", steps)
