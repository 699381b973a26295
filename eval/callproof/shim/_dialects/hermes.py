"""JSON calls between tags: Hermes (Qwen 2.5 and 3, Granite 4), SmolLM2, Granite 3, Phi-4-mini."""

from callproof.shim._cursor import Cursor
from callproof.shim._dialects._form import Form, Reader, Writer, before, closed_by, each
from callproof.shim._json_calls import dump, read_call, read_call_list
from callproof.shim._records import Call


def _list_closed_by(closer: str) -> Reader:
    """Granite 3 shares both of its openers, and differs only in having no closer."""

    def read(cursor: Cursor) -> list[Call]:
        calls = read_call_list(cursor)
        if not cursor.take(closer):
            cursor.dialect = "granite3"
        return calls

    return read


def _read_functools(cursor: Cursor) -> list[Call]:
    cursor.position -= 1  # the bracket, which tells the opener from the word
    return read_call_list(cursor)


FORMS = [
    Form("hermes", "<tool_call>", closed_by("</tool_call>", lambda cursor: [read_call(cursor)])),
    Form("smollm2", "<tool_call>", _list_closed_by("</tool_call>"), before(r"\[")),
    Form("phi4mini", "<|tool_call|>", _list_closed_by("<|/tool_call|>")),
    Form("phi4mini", "functools[", _read_functools),
]
WRITERS: dict[str, Writer] = {
    "hermes": each(lambda call: f"<tool_call>\n{dump(call)}\n</tool_call>", "\n"),
    "smollm2": each(dump, ", ", "<tool_call>[{}]</tool_call>"),
    "granite3": each(dump, ", ", "<|tool_call|>[{}]"),
    "phi4mini": each(dump, ", ", "functools[{}]"),
}
