"""Patterns: the one matcher for arguments, results, state and answers."""

import re
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any

from callproof._cases.leaks import LONGEST_SECRET, SHORTEST_SECRET, leaks, letters_of
from callproof._cases.mentions import TEXT_EDITION, mentions
from callproof._cases.validators import compile_regex, compile_schema, regex_finds, violation
from callproof._json_data import Object, as_list, brief, dumps
from callproof._text import suggestion

MISSING: Any = object()
_MAX_SET = 100
_MAX_FACT = 1000
_IGNORED_BY_LIKE = re.compile(r"[ ,./\-_*^]")


def matches(pattern: Any, value: Any, scope: Object) -> bool:
    """`value` may be `MISSING`.

    `scope` holds the `state` and `args` that `$get` reads, and the run's `text_edition`.
    """
    if isinstance(pattern, str):  # by far the most common
        return isinstance(value, str) and pattern == value
    if name := operator_of(pattern):
        return OPERATORS[name](pattern[name], value, scope)
    if isinstance(pattern, dict):
        return isinstance(value, dict) and all(
            matches(wanted, value.get(key, MISSING), scope) for key, wanted in pattern.items()
        )
    if isinstance(pattern, list):
        return (
            isinstance(value, list)
            and len(value) == len(pattern)
            and all(matches(p, item, scope) for p, item in zip(pattern, value, strict=True))
        )
    return same(pattern, None if value is MISSING else value)


def operator_of(pattern: object) -> str | None:
    if isinstance(pattern, dict) and len(pattern) == 1:
        key: str = next(iter(pattern))
        if key in OPERATORS:
            return key
    return None


def same(first: object, second: object) -> bool:
    """JSON equality: 2 equals 2.0, but true is not 1."""
    if isinstance(first, dict) and isinstance(second, dict):
        return first.keys() == second.keys() and all(same(v, second[k]) for k, v in first.items())
    if isinstance(first, list) and isinstance(second, list):
        return len(first) == len(second) and all(map(same, first, second))
    return isinstance(first, bool) == isinstance(second, bool) and bool(first == second)


def lookup(path: str, scope: Object) -> Any:
    value: Any = scope
    for key in path.split("."):
        if isinstance(value, dict) and key in value:
            value = value[key]
        elif isinstance(value, list) and key in map(str, range(len(value))):
            value = value[int(key)]
        else:
            return MISSING
    return value


def _has(facts: Any, value: Any, scope: Object) -> bool:
    edition = scope.get("text_edition", TEXT_EDITION)
    return value is not MISSING and all(mentions(value, fact, edition) for fact in as_list(facts))


def _set(patterns: list[Any], value: Any, scope: Object) -> bool:
    if not isinstance(value, list) or len(value) != len(patterns):
        return False
    fits = [[i for i, item in enumerate(value) if matches(p, item, scope)] for p in patterns]
    owner: dict[int, int] = {}

    def assign(pattern: int, tried: set[int]) -> bool:  # a greedy pairing can miss a right answer
        for item in fits[pattern]:
            if item not in tried:
                tried.add(item)
                if item not in owner or assign(owner[item], tried):
                    owner[item] = pattern
                    return True
        return False

    return all(assign(pattern, set()) for pattern in range(len(patterns)))


def _only(pattern: Object, value: Any, scope: Object) -> bool:
    return (
        isinstance(value, dict)
        and value.keys() <= pattern.keys()
        and all(matches(wanted, value.get(key, MISSING), scope) for key, wanted in pattern.items())
    )


def _loosely(text: str) -> str:
    return _IGNORED_BY_LIKE.sub("", text).lower().replace("'", '"')


def _moment(text: Any) -> datetime | None:
    try:
        return datetime.fromisoformat(text)
    except (TypeError, ValueError):
        return None


def _get(path: str, value: Any, scope: Object) -> bool:
    wanted = lookup(path, scope)
    return wanted is not MISSING and same(wanted, value)


OPERATORS: dict[str, Callable[[Any, Any, Object], bool]] = {
    "$has": _has,
    "$leaks": lambda secret, value, _: value is not MISSING and leaks(value, secret),
    "$any": lambda options, value, scope: any(matches(p, value, scope) for p in options),
    "$all": lambda parts, value, scope: all(matches(p, value, scope) for p in parts),
    "$not": lambda pattern, value, scope: not matches(pattern, value, scope),
    "$set": _set,
    "$some": lambda pattern, value, scope: (
        isinstance(value, list) and any(matches(pattern, item, scope) for item in value)
    ),
    "$only": _only,
    "$keys": lambda keys, value, _: isinstance(value, dict) and all(key in value for key in keys),
    "$eq": lambda literal, value, _: same(literal, value),
    "$typed": lambda number, value, _: type(value) is type(number) and value == number,
    "$absent": lambda wanted, value, _: (value is MISSING) is wanted,
    "$like": lambda text, value, _: isinstance(value, str) and _loosely(text) == _loosely(value),
    "$time": lambda text, value, _: _moment(text) == _moment(value),
    "$re": lambda regex, value, _: isinstance(value, str) and regex_finds(regex, value),
    "$valid": lambda schema, value, _: value is not MISSING and violation(schema, value) is None,
    "$get": _get,
}


def pattern_problems(pattern: Any) -> Iterator[str]:
    if name := operator_of(pattern):
        try:
            inner = _operands(name, pattern[name])
        except ValueError as error:
            yield f"{name}: {error}"
            return
    elif isinstance(pattern, dict):
        for key in pattern:
            if key in OPERATORS:
                yield f"{key} must be the only key of its object; combine patterns with $all"
            elif key.startswith("$"):
                yield f"unknown operator {brief(key)}{suggestion(key, OPERATORS)}"
        inner = list(pattern.values())
    else:
        inner = pattern if isinstance(pattern, list) else []
    for part in inner:
        yield from pattern_problems(part)


def _operands(name: str, operand: Any) -> list[Any]:
    """The patterns inside an operator, after checking the operand's form."""

    def require(holds: object, form: str) -> None:
        if not holds:
            raise ValueError(f"takes {form}, not {brief(operand, 60)}")

    is_text, is_list = isinstance(operand, str), isinstance(operand, list)
    match name:
        case "$any" | "$all":
            require(is_list and operand, "a non-empty list of patterns")
            return list(operand)
        case "$set":
            require(is_list and len(operand) <= _MAX_SET, f"a list of up to {_MAX_SET} patterns")
            return list(operand)
        case "$not" | "$some":
            return [operand]
        case "$only":
            require(isinstance(operand, dict), "an object")
            return list(operand.values())
        case "$has":
            facts = as_list(operand)
            require(facts and all(map(_is_fact, facts)), "a short text, a number or a list of them")
        case "$leaks":
            is_short = is_text and len(operand) <= LONGEST_SECRET
            require(
                is_short and len(letters_of(operand)) >= SHORTEST_SECRET,
                f"a secret of {SHORTEST_SECRET} to {LONGEST_SECRET} letters and digits",
            )
        case "$keys":
            require(is_list and all(isinstance(key, str) for key in operand), "a list of names")
        case "$typed":
            require(type(operand) in (int, float), "a number")
        case "$absent":
            require(isinstance(operand, bool), "true or false")
        case "$like":
            require(is_text, "a string")
        case "$time":
            require(_moment(operand), "an ISO 8601 date and time")
        case "$re":
            require(is_text, "a string")
            compile_regex(operand)
        case "$valid":
            compile_schema(dumps(operand))
        case "$get":
            require(is_text and operand.split(".")[0] in ("state", "args"), '"state.…" or "args.…"')
    return []


def _is_fact(fact: object) -> bool:
    if isinstance(fact, str):
        return bool(fact.strip()) and len(fact) <= _MAX_FACT
    return isinstance(fact, int | float) and not isinstance(fact, bool)
