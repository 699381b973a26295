"""Strict JSON, calls written in it, and values that are typed by their schema."""

import json
import math
import re
from contextlib import suppress
from typing import Any

from callproof.shim._cursor import Cursor, MalformedError
from callproof.shim._records import Call, Schema

# Everything up to the next bracket, stopping early at what JSON has only inside strings.
_TO_BRACKET = re.compile(r'(?:[^"\[\]{}<`\\]++|"(?:[^"\\]++|\\.)*+")*+([\[\]{}])?', re.DOTALL)
_OPEN_STRING = re.compile(r'"[^\n]*+')
_CONTAINER = re.compile(r"\s*+(?=[\[{])")
_SCALAR = re.compile(r'"|(?:true|false|null|-?[0-9][0-9.eE+\-]*+)\Z')
_PYTHON_WORDS = {"True": True, "False": False, "None": None}


def finite(number: str) -> float:
    if not math.isfinite(value := float(number)):
        raise ValueError(f"{number} is not a JSON number")
    return value


_DECODER = json.JSONDecoder(parse_float=finite, parse_constant=finite)


def dump(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False)


def read_container(cursor: Cursor) -> Any:
    """An object or array. Its extent and depth are known before the recursive decoder sees it."""
    start = cursor.read(_CONTAINER).end()
    depth = 0
    while bracket := cursor.read(_TO_BRACKET)[1]:
        if bracket in "[{":
            depth += 1
            cursor.count(depth)
        elif (depth := depth - 1) == 0:
            return _decode(cursor.text[start : cursor.position])
    cursor.match(_OPEN_STRING)
    raise MalformedError


def read_object(cursor: Cursor) -> dict[str, Any]:
    return _object(read_container(cursor))


def read_call(cursor: Cursor) -> Call:
    return to_call(cursor, read_container(cursor))


def read_call_list(cursor: Cursor) -> list[Call]:
    listed = read_container(cursor)
    if not isinstance(listed, list):
        raise MalformedError
    return [to_call(cursor, value) for value in listed]


def to_call(cursor: Cursor, value: object) -> Call:
    fields = _object(value)
    name = fields.get("name")
    if not name or not isinstance(name, str):
        raise MalformedError
    arguments = fields.get("arguments", fields.get("parameters", {}))
    if isinstance(arguments, str):
        arguments = parse(cursor, arguments)
    return Call(name=name, arguments=_object(arguments))


def parse(cursor: Cursor, text: str) -> Any:
    """`text`, a part of the cursor's reply, as one JSON value."""
    text = text.strip()
    if _SCALAR.match(text):
        return _decode(text)
    with cursor.inside(text):
        value = read_container(cursor)
        if not cursor.at_end():
            raise MalformedError
    return value


def scalar(word: str) -> Any:
    """The JSON scalar that `word` spells, or else the word itself."""
    try:
        return _DECODER.decode(word) if _SCALAR.match(word) else word
    except ValueError:
        return word


def typed(cursor: Cursor, text: str, schema: Schema) -> Any:
    """The value of text that was written without quotes, so only the schema knows its type."""
    word = text.strip()
    if "string" in schema.types:
        return None if "null" in schema.types and word in ("null", "None") else text
    if word in _PYTHON_WORDS:
        return _PYTHON_WORDS[word]
    if word.startswith(("[", "{")) or _SCALAR.match(word):
        with suppress(MalformedError):
            return parse(cursor, word)
    return text


def untyped(value: object) -> str:
    """What `typed` reads."""
    return value if isinstance(value, str) else dump(value)


def _decode(text: str) -> Any:
    try:
        return _DECODER.decode(text)
    except ValueError:
        raise MalformedError from None


def _object(value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise MalformedError
    return value
