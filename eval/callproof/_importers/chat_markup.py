"""Tools, calls and results that a training set holds as text."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from callproof._json_data import FINITE, Object, as_list, brief, dumps
from callproof.shim import recover

_TOOL_LIST = re.compile(r"<tools>\s*(?=[\[{])")
_SENTENCE_END = re.compile(r"(?<=[.:\n])")


def calling(calls: list[Any], text: str = "") -> Object:
    return {"role": "assistant", "content": text.strip() or None, "tool_calls": calls}


def json_values(text: str) -> tuple[list[Any], str]:
    """The values that a text begins with, in a list or one after another, and what follows."""
    values: list[Any] = []
    while (text := text.lstrip()).startswith(("{", "[")):
        try:
            value, end = FINITE.raw_decode(text)
        except (ValueError, RecursionError):
            break
        values, text = values + as_list(value), text[end:]
    return values, text


def split_tool_list(system: str) -> tuple[str, list[Any]] | None:
    """A Hermes prompt without its tools and what it says of the markup, and those tools."""
    if not (found := _TOOL_LIST.search(system)):
        return None
    tools, rest = json_values(system[found.end() :])
    after = rest.partition("</tools>")[2].rpartition("</tool_call>")[2]
    before = [part for part in _SENTENCE_END.split(system[: found.start()]) if "<tool" not in part]
    return f"{''.join(before).strip()}\n{after.strip()}".strip(), tools


def with_calls_read(messages: Iterable[Object], tools: list[Object]) -> Iterator[Object]:
    """Markup becomes calls and results, and an assistant's messages in a row become one."""
    reply: Object | None = None
    calls = 0
    for message in messages:
        if message["role"] == "assistant":
            reply = _joined(reply, _without_markup(message, tools))
            continue
        if reply:
            yield reply
            calls = len(reply.get("tool_calls", ()))
            reply = None
        yield from _results(message, calls) if message["role"] == "tool" else [message]
    if reply:
        yield reply


def _without_markup(message: Object, tools: list[Object]) -> Object:
    text = message.get("content")
    if "tool_calls" in message or not isinstance(text, str):
        return message
    found = recover(text, tools or None)
    if found.malformed:
        raise ValueError(f"an assistant's call does not parse: {brief(text, 100)}")
    return calling(list(map(dict, found.calls)), found.content) if found.calls else message


def _joined(earlier: Object | None, message: Object) -> Object:
    if not earlier:
        return message
    texts = [part["content"] for part in (earlier, message) if part.get("content")]
    if not all(isinstance(text, str) for text in texts):
        raise ValueError("two messages of the assistant follow each other; join them")
    calls = [*earlier.get("tool_calls", ()), *message.get("tool_calls", ())]
    return calling(calls, "\n\n".join(texts))


def _results(message: Object, calls: int) -> list[Object]:
    """One message may hold the results of all the calls before it."""
    content = "" if message.get("content") is None else message["content"]
    if isinstance(content, list) and all(isinstance(p, dict) and "text" in p for p in content):
        return [message]
    text = _as_text(content).strip()
    if text.startswith("<tool_response>"):
        blocks = text.split("<tool_response>")[1:]
        texts = [block.partition("</tool_response>")[0].strip() for block in blocks]
    elif calls > 1 and "tool_call_id" not in message and len(json_values(text)[0]) == calls:
        texts = list(map(_as_text, json_values(text)[0]))
    else:
        return [message | {"content": _as_text(content)}]
    return [{"role": "tool", "content": result} for result in texts]


def _as_text(result: object) -> str:
    return result if isinstance(result, str) else dumps(result)
