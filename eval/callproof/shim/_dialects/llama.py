"""Llama 3's tagged forms. Its bare JSON is read in `_bare`."""

from callproof.shim import _json_calls, _python_calls
from callproof.shim._cursor import NAME, Cursor, MalformedError
from callproof.shim._dialects._form import Form, Writer, before, each
from callproof.shim._records import Call

_LEFTOVER = before(r"[{},]")


def _read_json(cursor: Cursor) -> list[Call]:
    calls = [_json_calls.read_call(cursor)]
    while cursor.take(";") and not cursor.at_end():
        calls.append(_json_calls.read_call(cursor))
    # With no closer to miss, only this tells an added brace or an unseparated call from prose.
    if cursor.sees(_LEFTOVER):
        raise MalformedError
    return calls


def _read_builtin(cursor: Cursor) -> list[Call]:
    call = _python_calls.read_call(cursor)
    return [Call(name=call.name.removesuffix(".call"), arguments=call.arguments)]


def _read_function(cursor: Cursor) -> list[Call]:
    name = cursor.name()
    cursor.expect(">")
    arguments = _json_calls.read_object(cursor)
    cursor.close("</function>")
    return [Call(name=name, arguments=arguments)]


def _write(call: Call) -> str:
    return _json_calls.dump({"name": call.name, "parameters": call.arguments})


FORMS = [
    Form("llama3", "<|python_tag|>", _read_json),
    Form("llama3", "<|python_tag|>", _read_builtin, before(rf"{NAME}(?<=[^>\s]\.call)\(")),
    Form("llama3", "<function=", _read_function, before(rf"{NAME}\s*+>\s*+\{{")),
]
WRITERS: dict[str, Writer] = {"llama3": each(_write, "; ", "<|python_tag|>{}")}
