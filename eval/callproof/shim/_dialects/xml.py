"""Qwen3-Coder, GLM and MiniMax M2: a tag for each argument, whose text the schema types."""

import re
from collections.abc import Callable
from typing import Any

from callproof.shim._cursor import NAME, Cursor
from callproof.shim._dialects._form import Form, Writer, before, each, section
from callproof.shim._json_calls import typed, untyped
from callproof.shim._records import Call, Schema

_QWEN_KEY = re.compile(r"\s*+<parameter=([^<>\n]++)>")
_GLM_KEY = re.compile(r"\s*+<arg_key>([^<]*+)</arg_key>\s*+<arg_value>")
_MINIMAX_NAME = re.compile(rf'\s++name="({NAME})"\s*+>')
_MINIMAX_KEY = re.compile(r'\s*+<parameter\s++name="([^"<]*+)"\s*+>')
_UNDECLARED = Schema(None)


def _read_arguments(
    cursor: Cursor, name: str, key: re.Pattern[str], closer: str, trim: Callable[[str], str] = str
) -> Call:
    declared = cursor.tools.schema(name).properties
    arguments: dict[str, Any] = {}
    while found := cursor.match(key):
        cursor.count()
        text = trim(cursor.until(closer))
        arguments[found[1]] = typed(cursor, text, declared.get(found[1], _UNDECLARED))
    return Call(name=name, arguments=arguments)


def _read_qwen_function(cursor: Cursor) -> Call:
    name = cursor.name()
    cursor.expect(">")
    call = _read_arguments(
        cursor,
        name,
        _QWEN_KEY,
        "</parameter>",
        lambda text: text.removeprefix("\n").removesuffix("\n"),
    )
    cursor.expect("</function>")
    return call


def _read_qwen_unwrapped(cursor: Cursor) -> list[Call]:
    call = _read_qwen_function(cursor)
    cursor.take("</tool_call>")  # the model drops the opener but often keeps this
    return [call]


def _read_glm(cursor: Cursor) -> list[Call]:
    call = _read_arguments(cursor, cursor.name(), _GLM_KEY, "</arg_value>")
    cursor.expect("</tool_call>")  # nothing else shows that the last argument has been written
    return [call]


def _read_minimax(cursor: Cursor) -> Call:
    cursor.count()
    call = _read_arguments(cursor, cursor.read(_MINIMAX_NAME)[1], _MINIMAX_KEY, "</parameter>")
    cursor.expect("</invoke>")
    return call


def _writer(whole: str, argument: str) -> Callable[[Call], str]:
    def write(call: Call) -> str:
        written = (argument.format(key, untyped(value)) for key, value in call.arguments.items())
        return whole.format(call.name, "".join(written))

    return write


_write_qwen = _writer(
    "<tool_call>\n<function={}>\n{}</function>\n</tool_call>", "<parameter={}>\n{}\n</parameter>\n"
)
_write_glm = _writer(
    "<tool_call>{}\n{}</tool_call>", "<arg_key>{}</arg_key>\n<arg_value>{}</arg_value>\n"
)
_write_minimax = _writer(
    '<invoke name="{}">\n{}</invoke>\n', '<parameter name="{}">{}</parameter>\n'
)

FORMS = [
    Form(
        "qwen3_coder",
        "<tool_call>",
        section("<function=", _read_qwen_function, "</tool_call>"),
        before("<function="),
    ),
    Form("qwen3_coder", "<function=", _read_qwen_unwrapped),
    Form("glm", "<tool_call>", _read_glm, before(rf"{NAME}\s*+(?:<arg_key>|</tool_call>|\Z)")),
    Form(
        "minimax_m2",
        "<minimax:tool_call>",
        section("<invoke", _read_minimax, "</minimax:tool_call>"),
    ),
]
WRITERS: dict[str, Writer] = {
    "qwen3_coder": each(_write_qwen, "\n"),
    "glm": each(_write_glm, "\n"),
    "minimax_m2": each(_write_minimax, "", "<minimax:tool_call>\n{}</minimax:tool_call>"),
}
