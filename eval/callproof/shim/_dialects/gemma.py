"""Gemma 4 and FunctionGemma, which differ only in their tags and string delimiter."""

import re
from collections.abc import Iterator
from typing import Any

from callproof.shim._cursor import Cursor, MalformedError
from callproof.shim._dialects._form import Form, Writer, closed_by, each
from callproof.shim._json import dump, parse
from callproof.shim._records import Call

_BARE_KEY = re.compile(r"[^:,{}\[\]<]++")
_BARE_VALUE = re.compile(r"[^,{}\[\]<]++")


def _members(cursor: Cursor, closer: str) -> Iterator[None]:
    if not cursor.take(closer):
        yield
        while cursor.take(","):
            yield
        cursor.expect(closer)


def _bare(cursor: Cursor, pattern: re.Pattern[str]) -> str:
    if word := cursor.read(pattern)[0].strip():
        return word
    raise MalformedError


def _read_object(cursor: Cursor, quote: str, depth: int) -> dict[str, Any]:
    fields = {}
    for _ in _members(cursor, "}"):
        key = cursor.until(quote) if cursor.take(quote) else _bare(cursor, _BARE_KEY)
        cursor.expect(":")
        fields[key] = _read_value(cursor, quote, depth + 1)
    return fields


def _read_value(cursor: Cursor, quote: str, depth: int) -> Any:
    cursor.count(depth)
    if cursor.take(quote):
        return cursor.until(quote)
    if cursor.take("{"):
        return _read_object(cursor, quote, depth)
    if cursor.take("["):
        return [_read_value(cursor, quote, depth + 1) for _ in _members(cursor, "]")]
    word = _bare(cursor, _BARE_VALUE)
    try:
        return None if word == "None" else parse(cursor, word)
    except MalformedError:
        return word


def _form(dialect: str, opener: str, quote: str, closer: str) -> Form:
    def read(cursor: Cursor) -> list[Call]:
        cursor.expect("call:")
        name = cursor.name()
        cursor.expect("{")
        return [Call(name=name, arguments=_read_object(cursor, quote, 0))]

    return Form(dialect, opener, closed_by(closer, read))


def _write_value(value: object, quote: str) -> str:
    if isinstance(value, str):
        return f"{quote}{value}{quote}"
    if isinstance(value, list):
        return f"[{','.join(_write_value(member, quote) for member in value)}]"
    if isinstance(value, dict):
        fields = (f"{_write_key(k, quote)}:{_write_value(v, quote)}" for k, v in value.items())
        return f"{{{','.join(fields)}}}"
    return dump(value)


def _write_key(key: str, quote: str) -> str:
    return key if _BARE_KEY.fullmatch(key) and key == key.strip() else f"{quote}{key}{quote}"


def _writer(opener: str, quote: str, closer: str) -> Writer:
    return each(
        lambda call: f"{opener}call:{call.name}{_write_value(call.arguments, quote)}{closer}"
    )


_TOKENS = {
    "gemma4": ("<|tool_call>", '<|"|>', "<tool_call|>"),
    "functiongemma": ("<start_function_call>", "<escape>", "<end_function_call>"),
}
FORMS = [_form(dialect, *tokens) for dialect, tokens in _TOKENS.items()]
WRITERS = {dialect: _writer(*tokens) for dialect, tokens in _TOKENS.items()}
WRITERS["gemma4_stripped"] = _writer("", "", "")
