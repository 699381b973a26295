"""Rows as other people and other tools store them, brought into our own layout."""

import math
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

from callproof._cases.schema import CHECK_FIELDS
from callproof._cases.shorthands import spelled_out
from callproof._cases.task import is_task, task_row
from callproof._data.logged import usual_messages
from callproof._json_data import UNIQUE_KEYS, Object, brief, loads
from callproof._model.case import FIELDS, NEWEST_CASE_FORMAT
from callproof._model.tools import wrapped

JSON_COLUMNS = (
    "messages",
    "then",
    "reactions",
    "report",
    "tools",
    "writes",
    "request",
    "world",
    "state",
    "tables",
    "expect",
    "proof",
    "task",
    "puppet",
)
_NO_CALL = [{"never": "*"}]
_KNOWN_COLUMNS = (*FIELDS, "expect_tool", "expect_keys", "vary")
_CHAT_COLUMNS = {"messages", "conversations", "chat", "answers", "completion"}
_NULLABLE_KEYWORDS = ("default", "const")
_LITERAL_KEYWORDS = ("default", "const", "enum", "examples")
_SPELLINGS = '[], "tool", ["tool"], ["tool", ["key"]] or [{"name": "tool", "arguments": {…}}]'


def decoded(stored: Object, from_arrow: bool) -> Object:
    """Undo what tables do to a row: nulls for absent fields, JSON as text, 2.0 for 2."""
    row = {key: value for key, value in stored.items() if not _is_null(value)}
    if "expect_tool" in stored and "expect" not in row:
        row.setdefault("expect_tool", None)
    if isinstance(row.get("tools"), list):
        row["tools"] = unpadded_tools(row["tools"], from_arrow)
    for key in (*JSON_COLUMNS, "expect_keys"):
        if isinstance(text := row.get(key), str) and text.lstrip()[:1] in ("[", "{", '"'):
            try:
                row[key] = loads(text, UNIQUE_KEYS)
            except ValueError as error:
                raise ValueError(f"{key}: bad JSON: {error}") from None
    for key in ("format", "difficulty", "depth", "max_steps"):
        if isinstance(row.get(key), float) and row[key].is_integer():
            row[key] = int(row[key])
    return row


def normalized(row: Object) -> Object:
    if row.keys() & _CHAT_COLUMNS and not row.keys() & {"name", "expect", "expect_tool"}:
        raise ValueError(
            "this is a conversation, not a case; `callproof import chat PATH --out DIR` "
            "makes cases of it"
        )
    row = dict(row)
    if isinstance(row.get("tools"), list):
        row["tools"] = list(map(tool_object, row["tools"]))
    if isinstance(row.get("messages"), list):
        row["messages"] = usual_messages(row["messages"])
    if isinstance(category := row.get("category"), str) and len(category) == 1:
        row["category"] = category.upper()
    if row.get("format") == NEWEST_CASE_FORMAT:
        row = spelled_out(row)
    if is_task(row):
        return task_row(row)
    if "expect_tool" in row:
        checks = _from_expect_tool(row.pop("expect_tool"), row.pop("expect_keys", []))
        if "expect" in row:
            raise ValueError("give expect or expect_tool, not both")
    elif "expect" in row and _is_gate_spelling(row["expect"]):
        checks = _from_expect(row["expect"])
    else:
        return row
    return row | {"expect": checks, "imported": True}


def _is_null(value: Any) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def extra_columns(row: Object) -> list[str]:
    """Those of someone else's row that mean nothing here. A near miss may be a typo, and stays."""
    return list(filter(_is_extra, row)) if row.get("imported") is True else []


@lru_cache(maxsize=256)
def _is_extra(column: str) -> bool:
    return not get_close_matches(column[:100].strip().lower(), _KNOWN_COLUMNS, 1, cutoff=0.85)


def tool_object(written: Any) -> Any:
    """The tool and its schema may each be JSON text, which keeps Arrow from merging them."""
    tool = wrapped(_from_text(written))
    function = tool.get("function") if isinstance(tool, dict) else None
    if isinstance(function, dict) and isinstance(function.get("parameters"), str):
        return tool | {"function": function | {"parameters": _from_text(function["parameters"])}}
    return tool


def is_json_text(value: object) -> bool:
    return isinstance(value, str) and value.lstrip().startswith("{")


def _from_text(value: Any) -> Any:
    try:
        return loads(value, UNIQUE_KEYS) if is_json_text(value) else value
    except ValueError as error:
        raise ValueError(f"tools: bad JSON: {error}") from None


def unpadded_tools(tools: list[Any], from_arrow: bool) -> Any:
    """Arrow gives each schema the keys of all the others, as nulls.

    `"default": null` is the one null that an author may have meant. It stays unless the row
    came from Arrow or shows other padding, where the two cannot be told apart.
    """
    careful = _without_nulls(tools, _NULLABLE_KEYWORDS)
    return _without_nulls(tools, ()) if from_arrow or careful != tools else tools


def _without_nulls(node: Any, spared: tuple[str, ...]) -> Any:
    if isinstance(node, list):
        return [_without_nulls(item, spared) for item in node]
    if not isinstance(node, dict):
        return node
    kept = {
        key: value if spared and key in _LITERAL_KEYWORDS else _without_nulls(value, spared)
        for key, value in node.items()
        if value is not None or key in spared
    }
    return with_integer_bounds(kept)


def with_integer_bounds(schema: Object) -> Object:
    """Arrow makes `"minimum": 1` a float as soon as another row has 0.5 there."""
    if schema.get("type") != "integer":
        return schema
    return {k: int(v) if isinstance(v, float) and v.is_integer() else v for k, v in schema.items()}


def _from_expect_tool(tool: Any, keys: Any) -> list[Object]:
    if not isinstance(keys, list) or not all(isinstance(key, str) for key in keys):
        raise ValueError(f"expect_keys must be a list of names, not {brief(keys, 60)}")
    if tool is None:
        if keys:
            raise ValueError("expect_keys names keys, but expect_tool is null")
        return _NO_CALL
    if not isinstance(tool, str):
        raise ValueError(f"expect_tool must be a tool's name or null, not {brief(tool, 60)}")
    return [{"call": tool} | ({"args": {"$keys": keys}} if keys else {})]


def _is_gate_spelling(expect: Any) -> bool:
    return (
        not isinstance(expect, list)
        or not expect
        or not isinstance(expect[0], dict)
        or ("name" in expect[0] and not expect[0].keys() & CHECK_FIELDS.keys())
    )


def _from_expect(expect: Any) -> list[Object]:
    match expect:
        case []:
            return _NO_CALL
        case str(tool) | [str(tool)]:
            return _from_expect_tool(tool, [])
        case [str(tool), list(keys)]:
            return _from_expect_tool(tool, keys)
        case list(calls) if all(map(_is_named_call, calls)):
            return [_from_named_call(call) for call in calls]
    raise ValueError(f"expect: {brief(expect, 80)} is neither a list of checks nor {_SPELLINGS}")


def _is_named_call(call: Any) -> bool:
    return isinstance(call, dict) and "name" in call and call.keys() <= {"name", "arguments"}


def _from_named_call(call: Object) -> Object:
    args = call.get("arguments")
    if isinstance(args, str):
        args = loads(args, UNIQUE_KEYS)
    args = _without_nulls(args, ())
    return {"call": call["name"]} | ({"args": args} if args else {})
