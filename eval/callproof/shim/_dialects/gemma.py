"""Gemma 4 and FunctionGemma, which differ only in their tags and string delimiter."""

import re
from typing import Any

from callproof.shim._cursor import Cursor
from callproof.shim._dialects._form import Form, Writer, closed_by, each
from callproof.shim._json_calls import dump, scalar
from callproof.shim._records import Call

_BARE_KEY = re.compile(r"\s*+([^:,{}\[\]<]++)")
_BARE_VALUE = re.compile(r"\s*+([^,{}\[\]<]++)")


def _read_object(cursor: Cursor, quote: str, depth: int) -> dict[str, Any]:
    fields = {}
    for _ in cursor.members("}", trailing_comma=False):
        key = cursor.until(quote) if cursor.take(quote) else cursor.read(_BARE_KEY)[1].rstrip()
        cursor.expect(":")
        fields[key] = _read_value(cursor, quote, depth + 1)
    return fields


def _read_value(cursor: Cursor, quote: str, depth: int) -> Any:
    cursor.count(depth)
    if bare := cursor.match(_BARE_VALUE):
        return None if (word := bare[1].rstrip()) == "None" else scalar(word)
    if cursor.take("{"):
        return _read_object(cursor, quote, depth)
    if cursor.take("["):
        members = cursor.members("]", trailing_comma=False)
        return [_read_value(cursor, quote, depth + 1) for _ in members]
    cursor.expect(quote)
    return cursor.until(quote)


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
