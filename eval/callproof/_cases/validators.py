"""JSON Schemas and regexes from strangers, compiled so that they stay offline and linear."""

import json
from functools import lru_cache
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from callproof._json_data import MAX_DEPTH, brief, dumps
from callproof._text import has_surrogate, without_surrogates

if TYPE_CHECKING:
    from jsonschema_rs import Draft202012Validator

MAX_SCHEMA_NODES = 20_000
_MAX_REGEX_BYTES = 2_000_000
_REBASING_KEYWORDS = ("$dynamicRef", "$recursiveRef")


def regex_finds(regex: str, text: str) -> bool:
    return compile_regex(regex).is_valid(without_surrogates(text))


@lru_cache(maxsize=512)
def compile_regex(regex: str, as_in_a_schema: bool = False) -> "Draft202012Validator":
    """In a schema, `\\w` and its like have their ECMA meanings."""
    import jsonschema_rs

    syntax: Any = {} if as_in_a_schema else {"syntax": "engine"}
    options = jsonschema_rs.RegexOptions(size_limit=_MAX_REGEX_BYTES, **syntax)
    try:
        return jsonschema_rs.Draft202012Validator(
            {"pattern": regex}, offline=True, pattern_options=options
        )
    except ValueError:
        raise ValueError(
            f"{brief(regex)} is not a linear-time regex: it is malformed or too large, "
            "or uses lookaround or backreferences"
        ) from None


def violation(schema: object, value: Any) -> str | None:
    return first_error(compile_schema(dumps(schema)), value)


def first_error(validator: "Draft202012Validator", value: Any) -> str | None:
    """The first way in which `value` breaks a schema.

    The words are our own, not the library's: a model sees them, and stored runs replay them.
    """
    if has_surrogate(text := dumps(value)):
        value = json.loads(without_surrogates(text))
    if validator.is_valid(value):
        return None
    return min(_describe(error) for error in validator.iter_errors(value))


def _describe(error: Any) -> str:
    place = ".".join(map(str, error.instance_path))
    keyword = str(error.schema_path[-1]) if error.schema_path else "schema"
    if keyword == "required":
        return f"{place + '.' if place else ''}{error.kind.property} is required"
    return f'{place or "the object"} breaks the "{keyword}" rule of the schema'


@lru_cache(maxsize=4096)
def compile_schema(schema_json: str, may_recur: bool = False) -> "Draft202012Validator":
    """With `may_recur`, the caller must bound the work on each value."""
    import jsonschema_rs

    schema = json.loads(schema_json)
    if not isinstance(schema, dict | bool):
        raise ValueError("a JSON Schema must be an object")
    _check_size(schema, may_recur)
    options = jsonschema_rs.RegexOptions(size_limit=_MAX_REGEX_BYTES)
    try:
        return jsonschema_rs.Draft202012Validator(schema, offline=True, pattern_options=options)
    except ValueError as error:
        raise ValueError(f"not a usable JSON Schema: {str(error).splitlines()[0][:200]}") from None


def _check_size(root: Any, may_recur: bool) -> None:
    """Refuse a schema whose references multiply: validating it could take exponential time."""
    budget = MAX_SCHEMA_NODES
    followed: list[str] = []  # the references that led here
    follows_references = '"$ref"' in dumps(root)

    def visit(node: Any, depth: int, cost: int) -> None:
        nonlocal budget
        budget -= cost
        if budget < 0 or depth > MAX_DEPTH:
            raise ValueError("the schema is too large, or its $ref is recursive")
        if isinstance(node, dict):
            for keyword in _REBASING_KEYWORDS + (("$id",) if depth and follows_references else ()):
                if isinstance(node.get(keyword), str):
                    raise ValueError(f"{keyword} is not supported here")
            if "unevaluatedProperties" in node or "unevaluatedItems" in node:
                cost *= 3  # these validate their neighbours again
            reference = node.get("$ref")
            if isinstance(reference, str) and not (may_recur and reference in followed):
                followed.append(reference)
                visit(resolve(root, reference), depth + 1, cost)
                followed.pop()
            node = list(node.values())
        if isinstance(node, list):
            for child in node:
                if isinstance(child, dict | list):
                    visit(child, depth + 1, cost)

    visit(root, 0, 1)


def resolve(root: Any, reference: str) -> Any:
    if reference != "#" and not reference.startswith("#/"):
        raise ValueError(f'$ref {brief(reference)} must point inside the schema ("#/…")')
    for part in unquote(reference).split("/")[1:]:
        key = part.replace("~1", "/").replace("~0", "~")
        try:
            root = root[int(key) if isinstance(root, list) else key]
        except (LookupError, TypeError, ValueError):
            raise ValueError(f"$ref {brief(reference)} points at nothing") from None
    return root
