"""BFCL's lists of accepted values, as patterns that accept what its checker accepts."""

from collections.abc import Iterator
from typing import Any

from callproof._json_data import Object, brief

# Each BFCL type: what it is sent as, and what its checker wants back.
TYPES: dict[str, tuple[str, type]] = {
    "string": ("string", str),
    "any": ("string", str),
    "integer": ("integer", int),
    "float": ("number", float),
    "boolean": ("boolean", bool),
    "array": ("array", list),
    "tuple": ("array", list),
    "dict": ("object", dict),
}
ABSENT: Object = {"$absent": True}
_OPTIONAL = ""  # among the accepted values
_ANY_TYPE: frozenset[type] = frozenset({str, int, float, bool, list, dict, type(None)})


class Unpassable(Exception):
    """No call satisfies both the answer and the schema."""


def arguments_pattern(schema: Object, answer: Object) -> Object:
    declared, required = schema.get("properties", {}), schema.get("required", [])
    for name in required:
        if name not in answer:
            raise Unpassable(f"the schema requires {brief(name)}, which the answer lacks")
    fields = {}
    for name, accepted in answer.items():
        options = list(_options(declared[name], accepted)) if name in declared else []
        if _OPTIONAL in accepted and name not in required:
            options.append(ABSENT)
        if not options and name not in declared:
            raise Unpassable(f"the answer needs {brief(name)}, which the schema lacks")
        if not options:
            raise Unpassable(f"no value of {brief(name)} is accepted")
        fields[name] = _one_of(options)
    return {"$only": fields}


def _one_of(options: list[object]) -> Any:
    distinct = list({repr(option): option for option in options}.values())
    return distinct[0] if len(distinct) == 1 else {"$any": distinct}


def _allowed_types(declared: type, accepted: list[object]) -> set[type]:
    """The schema's type, and that of the first accepted value."""
    return {declared, next((type(value) for value in accepted if value != _OPTIONAL), declared)}


def _options(schema: Object, accepted: list[object]) -> Iterator[object]:
    declared = TYPES[schema["type"]][1]
    allowed = _allowed_types(declared, accepted)
    is_exact = len(allowed) > 1  # BFCL takes the answer for a variable's name
    if declared is float:
        allowed.add(int)
    for value in accepted:
        if not is_exact and declared is list:
            items = [] if value == _OPTIONAL else value
            if isinstance(items, list):
                yield from _list(items, schema, accepted)
        elif not is_exact and declared is dict:
            if isinstance(value, dict):
                yield from _dict(value)
        else:
            yield from _value(value, allowed, is_exact=is_exact)


def _value(
    value: Any, allowed: set[type] | frozenset[type], *, is_exact: bool = False
) -> Iterator[object]:
    """The pattern for `value`, unless its type rules it out."""
    if type(value) in (int, float):
        if {int, float} <= allowed:
            yield value
        elif float in allowed:
            yield {"$typed": float(value)}
        elif int in allowed and value == int(value):
            yield {"$typed": int(value)}
    elif type(value) in allowed:
        if isinstance(value, str) and not is_exact:
            yield {"$like": value}
        else:
            yield value if isinstance(value, str | bool) else {"$eq": value}


def _list(items: list[object], schema: Object, accepted: list[Any]) -> Iterator[object]:
    declared = TYPES[schema["items"]["type"]][1] if "type" in schema.get("items", ()) else None
    allowed = set(_ANY_TYPE)
    if declared and all(isinstance(value, list) for value in accepted):
        allowed = {kind for value in accepted for kind in _allowed_types(declared, value)}
    patterns = [
        pattern
        for item in items
        for pattern in (
            _dict(item) if declared is dict and isinstance(item, dict) else _value(item, allowed)
        )
    ]
    if len(patterns) == len(items):
        yield patterns


def _dict(answer: Object) -> Iterator[Object]:
    fields = {}
    for key, values in answer.items():
        accepted = values if isinstance(values, list) else [values]
        options = [pattern for value in accepted for pattern in _value(value, _ANY_TYPE)]
        if not options:
            return
        if _OPTIONAL in accepted:
            options.append(ABSENT)
        fields[key] = _one_of(options)
    yield {"$only": fields}
