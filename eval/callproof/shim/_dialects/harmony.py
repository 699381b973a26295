"""Harmony (gpt-oss): a call is a message with a recipient, named before or after its channel."""

import re

from callproof.shim._cursor import Cursor
from callproof.shim._dialects._form import Form, Writer, before, each
from callproof.shim._json_calls import dump, read_object
from callproof.shim._records import Call

_CHANNEL = r"<\|channel\|>\s*+(?:commentary|analysis)"
_CHANNEL_AFTER = before(_CHANNEL)
_HINT = re.compile(r"(?:\s*+<\|constrain\|>)?(?:\s*+json)?")
_TO_RECIPIENT = before(rf"(?:{_CHANNEL}|commentary|analysis)?\s*+to=")


def _read(cursor: Cursor) -> list[Call]:
    cursor.read(_TO_RECIPIENT)
    name = cursor.name().removeprefix("functions.")
    cursor.match(_CHANNEL_AFTER)
    cursor.match(_HINT)
    cursor.expect("<|message|>")
    arguments = read_object(cursor)
    cursor.close("<|call|>")
    return [Call(name=name, arguments=arguments)]


def _write(call: Call) -> str:
    header = f"<|channel|>commentary to=functions.{call.name} <|constrain|>json"
    return f"{header}<|message|>{dump(call.arguments)}<|call|>"


FORMS = [
    Form("harmony", "<|start|>assistant", _read, _TO_RECIPIENT),
    Form("harmony", "<|channel|>", _read, _TO_RECIPIENT),
]
WRITERS: dict[str, Writer] = {"harmony": each(_write, "<|start|>assistant")}
