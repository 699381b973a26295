"""DeepSeek V3, V3.1 and DSML. Their tags use U+FF5C and U+2581, not a bar and an underscore."""

import re

from callproof.shim._cursor import NAME, Cursor
from callproof.shim._dialects._form import Form, Writer, before, each, section
from callproof.shim._json_calls import dump, parse, read_object, untyped
from callproof.shim._records import Call

_BEGIN, _END = "<｜tool▁calls▁begin｜>", "<｜tool▁calls▁end｜>"
_CALL, _CALL_END = "<｜tool▁call▁begin｜>", "<｜tool▁call▁end｜>"
_SEPARATOR = "<｜tool▁sep｜>"
_INVOKE = re.compile(rf'\s++name="({NAME})"\s*+>')
_PARAMETER = re.compile(r'\s*+<｜DSML｜parameter\s++name="([^"<]*+)"\s++string="(true|false)"\s*+>')


def _read_v3(cursor: Cursor) -> Call:
    cursor.expect("function")
    cursor.expect(_SEPARATOR)
    name = cursor.name()
    cursor.expect("```json")
    arguments = read_object(cursor)
    cursor.close("```")
    cursor.close(_CALL_END)
    return Call(name=name, arguments=arguments)


def _read_v31(cursor: Cursor) -> Call:
    name = cursor.name()
    cursor.expect(_SEPARATOR)
    arguments = read_object(cursor)
    cursor.close(_CALL_END)
    return Call(name=name, arguments=arguments)


def _read_dsml(cursor: Cursor) -> Call:
    cursor.count()
    name = cursor.read(_INVOKE)[1]
    arguments = {}
    while parameter := cursor.match(_PARAMETER):
        cursor.count()
        text = cursor.until("</｜DSML｜parameter>")
        arguments[parameter[1]] = text if parameter[2] == "true" else parse(cursor, text)
    cursor.expect("</｜DSML｜invoke>")
    return Call(name=name, arguments=arguments)


def _write_v3(call: Call) -> str:
    fenced = f"```json\n{dump(call.arguments)}\n```"
    return f"{_CALL}function{_SEPARATOR}{call.name}\n{fenced}{_CALL_END}"


def _write_v31(call: Call) -> str:
    return f"{_CALL}{call.name}{_SEPARATOR}{dump(call.arguments)}{_CALL_END}"


def _write_dsml(call: Call) -> str:
    parameters = "".join(
        f'<｜DSML｜parameter name="{key}" string="{dump(isinstance(value, str))}">'
        f"{untyped(value)}</｜DSML｜parameter>\n"
        for key, value in call.arguments.items()
    )
    return f'<｜DSML｜invoke name="{call.name}">\n{parameters}</｜DSML｜invoke>\n'


FORMS = [
    Form(
        "deepseek_v3",
        _BEGIN,
        section(_CALL, _read_v3, _END),
        before(rf"{_CALL}\s*+function\s*+{_SEPARATOR}\s*+{NAME}"),
    ),
    Form("deepseek_v31", _BEGIN, section(_CALL, _read_v31, _END)),
    *(
        Form(
            "deepseek_dsml",
            f"<｜DSML｜{tag}>",
            section("<｜DSML｜invoke", _read_dsml, f"</｜DSML｜{tag}>"),
        )
        for tag in ("function_calls", "tool_calls")
    ),
]
WRITERS: dict[str, Writer] = {
    "deepseek_v3": each(_write_v3, "\n", _BEGIN + "{}" + _END),
    "deepseek_v31": each(_write_v31, "", _BEGIN + "{}" + _END),
    "deepseek_dsml": each(_write_dsml, "", "<｜DSML｜function_calls>\n{}</｜DSML｜function_calls>"),
}
