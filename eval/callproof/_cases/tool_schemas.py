"""A tool's schema as people really write it. It is sent unchanged; this is how it is applied."""

import json
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from callproof._cases.validators import (
    MAX_SCHEMA_NODES,
    compile_regex,
    compile_schema,
    first_error,
    resolve,
)
from callproof._json_data import Object, as_list, dumps

# The keywords that hold schemas: for the value itself, for what is inside it, and by name.
_OF_ITSELF = ("allOf", "anyOf", "oneOf", "not", "if", "then", "else")
_OF_ITS_PARTS = (
    *("items", "prefixItems", "contains", "additionalProperties", "propertyNames"),
    *("unevaluatedItems", "unevaluatedProperties"),
)
_BY_NAME = ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")
_TURNED_AROUND = ("not", "if", "oneOf")  # where a looser schema can refuse more
_TOO_DEEP = "the object is nested too deeply for its schema"


def argument_problem(schema: object, args: object, reads_nullable: bool = True) -> str | None:
    """The first way in which a call's arguments break its tool's schema."""
    text, applied = _applied(dumps(schema), reads_nullable)
    validator = compile_schema(text, True)
    if '"$ref"' in text and _recurs(text) and not _is_within_limit(applied, applied, args):
        return _TOO_DEEP
    return first_error(validator, args)


def fits(schema: object, args: object) -> bool:
    """An imported schema that cannot be applied rules nothing out."""
    try:
        return not argument_problem(schema, args)
    except ValueError:
        return True


def check_tool_schema(schema: Object) -> None:
    """Raises `ValueError` if it cannot be applied."""
    compile_schema(_applied(dumps(schema), True)[0], True)


def unenforced_patterns(schema: Any) -> list[str]:
    """Those that cannot be run in linear time, such as any with lookahead."""
    return [
        part["pattern"]
        for part in _all_parts(schema)
        if isinstance(part.get("pattern"), str) and not _is_linear(part["pattern"])
    ]


@lru_cache(maxsize=512)
def _is_linear(regex: str) -> bool:
    try:
        compile_regex(regex, as_in_a_schema=True)
    except ValueError:
        return False
    return True


def _all_parts(schema: Any) -> Iterator[Object]:
    """A schema, and each one inside it."""
    if not isinstance(schema, dict):
        return
    yield schema
    for key, value in list(schema.items()):
        if key in _BY_NAME and isinstance(value, dict):
            yield from (part for inner in value.values() for part in _all_parts(inner))
        elif key in _OF_ITSELF + _OF_ITS_PARTS:
            yield from (part for inner in as_list(value) for part in _all_parts(inner))


@lru_cache(maxsize=4096)
def _applied(schema_json: str, reads_nullable: bool) -> tuple[str, Object]:
    """The plain JSON Schema that stands for it, also as text."""
    schema = json.loads(schema_json)
    parts = list(_all_parts(schema))
    for part in parts:
        for key in _TURNED_AROUND:
            if any(map(unenforced_patterns, as_list(part.get(key)))):
                del part[key]
        if isinstance(part.get("pattern"), str) and not _is_linear(part["pattern"]):
            del part["pattern"]
        if reads_nullable and part.get("nullable") is True:
            _admit_null(part)
    text = dumps(schema)
    references = {part["$ref"] for part in parts if isinstance(part.get("$ref"), str)}
    if references and _recurs(text):
        for reference in sorted(references):
            if not _is_within_limit(schema, resolve(schema, reference), None):
                raise ValueError(f"the recursive $ref {reference} never reaches a value")
    return text, schema


def _admit_null(schema: Object) -> None:
    """OpenAPI's `nullable`. What a `$ref` may point at stays where it is."""
    if "type" in schema and "null" not in as_list(schema["type"]):
        schema["type"] = [*as_list(schema["type"]), "null"]
    if isinstance(schema.get("enum"), list):
        schema["enum"] = [*schema["enum"], None]
    keys = [key for key in ("$ref", "const", *_OF_ITSELF) if key in schema]
    if others := {key: schema.pop(key) for key in keys}:
        schema["anyOf"] = [{"type": "null"}, others]


@lru_cache(maxsize=4096)
def _recurs(schema_json: str) -> bool:
    try:
        compile_schema(schema_json)
    except ValueError:
        return True
    return False


def _is_within_limit(root: Object, schema: Any, value: Any) -> bool:
    """Validating by a recursive schema can take exponential time, so its steps are counted."""
    pending, steps = [(schema, value, 1)], 0
    while pending and steps <= MAX_SCHEMA_NODES:
        part, held, cost = pending.pop()
        if isinstance(part, dict):
            if part.keys() & {"unevaluatedItems", "unevaluatedProperties"}:
                cost *= 3  # these validate their neighbours again
            following = [(inner, item, cost) for inner, item in _next_steps(root, part, held)]
            steps += cost * len(following)
            pending += following
    return not pending


def _next_steps(root: Object, schema: Object, value: Any) -> Iterator[tuple[Any, Any]]:
    """Each schema that may be applied next, with the value that it would be applied to."""
    inside = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    for key, part in schema.items():
        if key == "$ref" and isinstance(part, str):
            yield resolve(root, part), value
        elif key in _OF_ITSELF:
            yield from ((inner, value) for inner in as_list(part))
        elif key in _OF_ITS_PARTS:
            yield from ((inner, item) for inner in as_list(part) for item in inside)
        elif not isinstance(part, dict) or not isinstance(value, dict):
            continue
        elif key == "properties":
            yield from ((part[name], value[name]) for name in value if name in part)
        elif key == "patternProperties":
            yield from ((inner, item) for inner in part.values() for item in inside)
        elif key in ("dependentSchemas", "dependencies"):
            yield from ((inner, value) for inner in part.values())
