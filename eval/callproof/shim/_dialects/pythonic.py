"""Calls in Python's syntax: Llama 4, LFM2 and Gemma 3's `tool_code` fence."""

from callproof.shim._cursor import NAME, Cursor
from callproof.shim._dialects._form import Form, Writer, before, closed_by, each
from callproof.shim._python_calls import read_call, read_call_list, write_call
from callproof.shim._records import Call

_LIST = before(r"\[")
# A tool may itself be called print, and then its first argument is a keyword.
_PRINT = before(rf"print\s*+\((?=\s*+(?:\[|{NAME}\s*+\())")
_NEXT_LINE = before(rf"{NAME}\s*+\(")


def _read_tool_code(cursor: Cursor) -> list[Call]:
    calls = _read_line(cursor)
    while cursor.sees(_NEXT_LINE):
        calls += _read_line(cursor)
    return calls


def _read_line(cursor: Cursor) -> list[Call]:
    printed = cursor.match(_PRINT)
    calls = read_call_list(cursor) if cursor.sees(_LIST) else [read_call(cursor)]
    if printed:
        cursor.expect(")")
    return calls


def _write(call: Call) -> str:
    return write_call(call.name, call.arguments)


FORMS = [
    Form("pythonic", "<|python_start|>", closed_by("<|python_end|>", read_call_list)),
    Form("lfm2", "<|tool_call_start|>", closed_by("<|tool_call_end|>", read_call_list)),
    Form("gemma3", "```tool_code", closed_by("```", _read_tool_code)),
]
WRITERS: dict[str, Writer] = {
    "pythonic": each(_write, ", ", "[{}]"),
    "lfm2": each(_write, ", ", "<|tool_call_start|>[{}]<|tool_call_end|>"),
    "gemma3": each(_write, "\n", "```tool_code\n{}\n```"),
}
