"""Mistral: a JSON list in older tokenizers, a name and its arguments in newer ones."""

import re

from callproof.shim._cursor import Cursor
from callproof.shim._dialects._form import Form, Writer, before, each
from callproof.shim._json_calls import dump, read_call_list, read_object
from callproof.shim._records import Call

_CALL_ID = re.compile(r"\s*+\[CALL_ID\][^\[\n]*+")


def _read_named(cursor: Cursor) -> list[Call]:
    name = cursor.name()
    cursor.match(_CALL_ID)
    cursor.expect("[ARGS]")
    return [Call(name=name, arguments=read_object(cursor))]


FORMS = [
    Form("mistral_old", "[TOOL_CALLS]", read_call_list, before(r"[\[{]")),
    Form("mistral_new", "[TOOL_CALLS]", _read_named),
]
WRITERS: dict[str, Writer] = {
    "mistral_old": each(dump, ", ", "[TOOL_CALLS][{}]"),
    "mistral_new": each(lambda call: f"[TOOL_CALLS]{call.name}[ARGS]{dump(call.arguments)}"),
}
