"""Kimi K2, which names the tool inside the call's id."""

import re
from collections.abc import Sequence

from callproof.shim._cursor import Cursor
from callproof.shim._dialects._form import Form, Writer, section
from callproof.shim._json_calls import dump, read_object
from callproof.shim._records import Call

_BEGIN, _END = "<|tool_calls_section_begin|>", "<|tool_calls_section_end|>"
_INDEX = re.compile(r":[0-9]++")


def _read_call(cursor: Cursor) -> Call:
    cursor.take("functions.")
    name = cursor.name()
    cursor.read(_INDEX)
    cursor.expect("<|tool_call_argument_begin|>")
    arguments = read_object(cursor)
    cursor.close("<|tool_call_end|>")
    return Call(name=name, arguments=arguments)


def _write(calls: Sequence[Call]) -> str:
    body = "".join(
        f"<|tool_call_begin|>functions.{call.name}:{index}"
        f"<|tool_call_argument_begin|>{dump(call.arguments)}<|tool_call_end|>"
        for index, call in enumerate(calls)
    )
    return f"{_BEGIN}{body}{_END}"


FORMS = [Form("kimi_k2", _BEGIN, section("<|tool_call_begin|>", _read_call, _END))]
WRITERS: dict[str, Writer] = {"kimi_k2": _write}
