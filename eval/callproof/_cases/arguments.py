"""Optional arguments in format 2: nulls, defaults, and those that nobody asked for."""

from collections.abc import Iterator
from typing import Any

from callproof._cases.match import matches, operator_of, same
from callproof._cases.tool_schemas import fits
from callproof._json_data import Object

EMPTY: tuple[object, ...] = (None, "", [], {})


def without_unused(args: Object, schema: Object) -> Object:
    """Models trained on strict schemas write null for an optional argument that they leave out."""
    if None not in args.values() or fits(schema, args):
        return args
    required = schema.get("required", ())
    return {key: value for key, value in args.items() if value is not None or key in required}


def with_defaults(args: Object, schema: Object) -> Object:
    defaults = {
        key: part["default"]
        for key, part in _properties(schema).items()
        if isinstance(part, dict) and "default" in part and key not in args
    }
    return args | defaults


def unasked(pattern: Any, value: Any, schema: Any, scope: Object) -> Iterator[str]:
    """The keys in `value` that the pattern, which matches it, does not name, as dotted paths."""
    if not isinstance(value, dict | list):
        return
    name = operator_of(pattern)
    if name == "$any":
        fitting = (option for option in pattern[name] if matches(option, value, scope))
        yield from min(
            (list(unasked(o, value, schema, scope)) for o in fitting), key=len, default=[]
        )
    elif isinstance(value, list) and (name == "$set" or isinstance(pattern, list)):
        items = schema.get("items") if isinstance(schema, dict) else None
        for position, item in enumerate(value):
            own = {"$any": pattern[name]} if name else pattern[position]
            yield from (f"{position}.{path}" for path in unasked(own, item, items, scope))
    elif not name and isinstance(pattern, dict) and isinstance(value, dict):
        for key, item in value.items():
            part = _properties(schema).get(key)
            if key in pattern:
                yield from (f"{key}.{path}" for path in unasked(pattern[key], item, part, scope))
            elif (part is None and _properties(schema)) or not _changes_nothing(item, part):
                yield key


def _changes_nothing(value: object, schema: Any) -> bool:
    has_default = isinstance(schema, dict) and "default" in schema
    return value in EMPTY or (has_default and same(value, schema["default"]))


def _properties(schema: Any) -> Object:
    properties = schema.get("properties") if isinstance(schema, dict) else None
    return properties if isinstance(properties, dict) else {}
