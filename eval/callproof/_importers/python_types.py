"""Parameters as xLAM lists them, each with a Python type, as a JSON Schema."""

import re
from typing import Any

from callproof._json_data import Object, dig

_JSON_TYPES = {
    **dict.fromkeys(("str", "string"), "string"),
    **dict.fromkeys(("int", "integer"), "integer"),
    **dict.fromkeys(("float", "number"), "number"),
    **dict.fromkeys(("bool", "boolean"), "boolean"),
    **dict.fromkeys(("list", "tuple", "set", "array"), "array"),
    **dict.fromkeys(("dict", "object"), "object"),
}
_TYPE = re.compile(r"\s*(\w*)(?:\[(.*)\])?")


def as_json_schema(parameters: Any) -> Any:
    """One that is a JSON Schema already is unchanged."""
    if not parameters:
        return {"type": "object", "properties": {}}
    is_listed = isinstance(parameters, dict) and all(
        isinstance(dig(parameter, "type"), str) for parameter in parameters.values()
    )
    if not is_listed:
        return parameters
    return {
        "type": "object",
        "properties": {name: _property(given) for name, given in parameters.items()},
        "required": [name for name, given in parameters.items() if _is_required(given)],
    }


def _is_required(given: Object) -> bool:
    is_optional = "default" in given or re.search("optional|default", given["type"], re.IGNORECASE)
    return bool(given.get("required", not is_optional))


def _property(given: Object) -> Object:
    kept = {key: given[key] for key in ("description", "default", "enum") if key in given}
    return _schema_of(given["type"][:200]) | kept


def _schema_of(python_type: str) -> Object:
    """A type that JSON lacks, such as a union or a function, admits any value."""
    found = _TYPE.match(python_type)
    assert found
    name, inner = found[1].lower(), found[2] or ""
    if name == "optional":
        return _schema_of(inner)
    if name not in _JSON_TYPES:
        return {}
    items = {"items": _schema_of("" if name == "tuple" else inner)}
    return {"type": _JSON_TYPES[name]} | (items if _JSON_TYPES[name] == "array" else {})
