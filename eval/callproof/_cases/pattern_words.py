"""Patterns in plain words, and the parts of a value that break one."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from callproof._cases.match import MISSING, matches, operator_of
from callproof._cases.regex_examples import examples_of
from callproof._json_data import Object, as_list, brief, dumps
from callproof._text import listing

LONGEST_VALUE = 4000  # of a model's; what a case expects is never cut
_MOST_EXAMPLES = 4
# For each operator: what is said of a value that matches, and of one that must not.
_VERBS = {
    "$eq": ("is {}", "is not {}"),
    "$has": ("contains {}", "does not contain {}"),
    "$leaks": ("gives away {}, however spelled", "does not give away {}, however spelled"),
    "$like": ("reads {}", "does not read {}"),
    "$time": ("is the time {}", "is not the time {}"),
    "$typed": ("is {}, written just so", "is not written as {}"),
    "$keys": ("has a value for {}", "does not have a value for {}"),
    "$get": ("is the same as {}", "differs from {}"),
}
_LIMITS = {
    "type": "is of the type {}",
    "minimum": "is at least {}",
    "maximum": "is at most {}",
    "minLength": "has at least {} characters",
    "maxLength": "has at most {} characters",
    "minItems": "has at least {} items",
    "maxItems": "has at most {} items",
    "maxProperties": "has at most {} keys",
    "required": "has a value for {}",
    "enum": "is one of {}",
}


def is_literal(pattern: object) -> bool:
    if isinstance(pattern, dict):
        return not operator_of(pattern) and all(map(is_literal, pattern.values()))
    return not isinstance(pattern, list) or all(map(is_literal, pattern))


def predicate(pattern: Any, negated: bool = False) -> str:
    """What follows a subject, as `contains "Brest"` follows `the query`."""
    name, is_ = operator_of(pattern), "is not" if negated else "is"
    if is_literal(pattern):
        return f"{is_} {dumps(pattern)}"
    if isinstance(pattern, list):
        return f"{is_} a list of, in order, {_items(pattern)}"
    if not name:
        return f"{is_} an object ({whose(pattern)})"
    operand = pattern[name]
    match name:
        case "$not":
            return predicate(operand, not negated)
        case "$any" if all(map(is_literal, operand)):
            return f"{is_} {listing(map(dumps, operand), 'or')}"
        case "$any" | "$all":
            word = "or" if (name == "$any") != negated else "and"
            return listing((predicate(part, negated) for part in operand), word)
        case "$set":
            return f"{is_} a list of, in any order, {_items(operand)}" if operand else f"{is_} []"
        case "$some":
            return f"has {'no' if negated else 'an'} item that {predicate(operand)}"
        case "$only":
            return f"{is_} an object ({whose(pattern)})"
        case "$absent":
            return "is left out" if operand != negated else "is given"
        case "$re":
            return f"{'has no' if negated else 'has'} text {_regex(operand)}"
        case "$valid":
            return ("is not one that " if negated else "") + _schema(operand)
    several = as_list(operand) if name in ("$has", "$keys") else [operand]
    return _VERBS[name][negated].format(listing(map(dumps, several or [[]])))


def whose(pattern: Object, whole: str = "content") -> str:
    """Of an object. `whole` names it, for a pattern that is not about single keys."""
    name = operator_of(pattern)
    if name == "$keys" and pattern[name]:
        return f"with a value for {listing(pattern[name])}"
    if name and name != "$only":
        return f"whose {whole} {predicate(pattern)}"
    fields = pattern[name] if name else pattern
    if not fields:
        return "with nothing in it" if name else "with anything in it"
    words = listing(f"{key} {predicate(wanted)}" for key, wanted in fields.items())
    return f"whose {words}{', with nothing else' if name else ''}"


def _items(patterns: list[Any]) -> str:
    return listing(dumps(p) if is_literal(p) else f"one that {predicate(p)}" for p in patterns)


def _regex(regex: str) -> str:
    if examples := examples_of(regex)[:_MOST_EXAMPLES]:
        return f"such as {listing(map(dumps, examples), 'or')}"
    return "of any kind" if regex == r"\S" else "of the form that the case describes"


def _schema(schema: Any) -> str:
    def limit(key: str, value: Any) -> str:
        if key == "items":
            return f"has only items of which each {_schema(value)}"
        if key == "pattern":
            return f"has text {_regex(value)}"
        return _LIMITS[key].format(listing(map(dumps, as_list(value) or [[]])))

    if isinstance(schema, dict) and schema and schema.keys() <= {*_LIMITS, "items", "pattern"}:
        return listing(limit(key, value) for key, value in schema.items())
    return "fits the case's JSON Schema"


class Mismatch(NamedTuple):
    path: str  # dotted; empty for the value as a whole
    pattern: Any
    value: Any


def mismatches(pattern: Any, value: Any, scope: Object, path: str = "") -> Iterator[Mismatch]:
    """The innermost parts of `value` that do not match. There is one at least, unless all does."""
    if matches(pattern, value, scope):
        return
    if not (parts := _parts(pattern, value, scope)):
        yield Mismatch(path, pattern, value)
    for key, wanted, own in parts:
        yield from mismatches(wanted, own, scope, ".".join(filter(None, (path, str(key)))))


def _parts(pattern: Any, value: Any, scope: Object) -> list[tuple[object, Any, Any]]:
    """Each key or place in the value, with its own pattern and its own value."""
    name = operator_of(pattern)
    inner = pattern[name] if name else pattern
    if name == "$all":
        return [("", next(part for part in inner if not matches(part, value, scope)), value)]

    def own(wanted: Any) -> Any:
        return {"$eq": wanted} if name == "$eq" else wanted

    if name in (None, "$only", "$eq") and isinstance(inner, dict) and isinstance(value, dict):
        extras = {key: {"$absent": True} for key in value if name and key not in inner}
        fields = {key: own(wanted) for key, wanted in inner.items()} | extras
        return [(key, wanted, value.get(key, MISSING)) for key, wanted in fields.items()]
    if not (isinstance(inner, list) and isinstance(value, list) and len(inner) == len(value)):
        return []
    if name in (None, "$eq"):
        return [(at, own(wanted), value[at]) for at, wanted in enumerate(inner)]
    return _odd_one_out(inner, value, scope) if name == "$set" else []


def _odd_one_out(patterns: list[Any], items: list[Any], scope: Object) -> list[Any]:
    """In a list whose order is free, the one object that is wrong, if there is only one."""
    unmet = [p for p in patterns if not any(matches(p, item, scope) for item in items)]
    odd = [at for at, item in enumerate(items) if not matches({"$any": patterns}, item, scope)]
    is_one = len(unmet) == len(odd) == 1 and isinstance(items[odd[0]], dict)
    return [(odd[0], unmet[0], items[odd[0]])] if is_one else []


def distance(found: list[Mismatch]) -> tuple[int, float]:
    """To tell which of several wrong values was meant for a pattern: the lower, the likelier."""
    pairs = (
        (brief(one.pattern), "" if one.value is MISSING else brief(one.value)) for one in found
    )
    return len(found), -sum(SequenceMatcher(None, *pair).quick_ratio() for pair in pairs)


def contrast(found: list[Mismatch], whole: str = "content") -> tuple[str, str]:
    """What was expected and what came, each as a clause that starts with "whose"."""

    def given(value: object) -> str:
        return "is left out" if value is MISSING else f"is {brief(value, LONGEST_VALUE)}"

    wanted = listing(f"{one.path or whole} {predicate(one.pattern)}" for one in found)
    got = listing(f"{one.path or whole} {given(one.value)}" for one in found)
    return f"whose {wanted}", f"whose {got}"
