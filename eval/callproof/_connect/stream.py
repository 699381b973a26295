"""Server-sent events, joined into the completion that a plain request would have brought."""

import re
from dataclasses import dataclass, field
from typing import Any

from callproof._connect.failures import http_failure
from callproof._connect.replies import REASONING_FIELDS, parse_body, text_of
from callproof._json import Object, dumps

_LINE_END = re.compile(rb"\r\n|\r|\n")


@dataclass
class _CallParts:
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    extra: Object = field(default_factory=dict)


class Stream:
    """Raises `ValueError` on what is not a completion stream, and `Failure` on an error event."""

    def __init__(self) -> None:
        self.outputs = 0  # deltas that carried something
        self.is_done = False
        self._line: list[bytes] = []
        self._data: list[str] = []
        self._head: Object = {}
        self._texts: dict[str, list[str]] = {}
        self._extra: Object = {}
        self._calls: list[_CallParts] = []
        self._by_index: dict[int, _CallParts] = {}
        self._by_id: dict[str, _CallParts] = {}
        self._finish_reason: Any = None

    def feed(self, chunk: bytes) -> None:
        *ended, rest = _LINE_END.split(chunk)
        for piece in ended:
            line, self._line = b"".join([*self._line, piece]), []
            self._take_line(line.decode("utf-8", "surrogateescape").removeprefix("\ufeff"))
        self._line.append(rest)

    def completion(self) -> Object:
        self.feed(b"\n")
        if self._data:
            raise ValueError("the stream holds an event that is not JSON")
        if not self._finish_reason:
            raise ValueError("the stream ended without a finish_reason")
        texts = {name: "".join(parts) for name, parts in self._texts.items()}
        message = {"role": "assistant", "content": None} | texts | self._extra
        if self._calls:
            message["tool_calls"] = [
                {"id": call.id, "type": "function", **call.extra}
                | {"function": {"name": call.name, "arguments": "".join(call.arguments)}}
                for call in self._calls
            ]
        choice = {"index": 0, "finish_reason": self._finish_reason, "message": message}
        return self._head | {"choices": [choice]}

    def _take_line(self, line: str) -> None:
        name, _, value = line.partition(":")
        if name not in ("data", "error"):
            return
        if value.strip() == "[DONE]":
            self.is_done = True
            return
        self._data += [value] if value.strip() else []
        try:
            event = parse_body("\n".join(self._data))
        except ValueError:
            if len(self._data) > 100:  # an event may span lines, but not without end
                raise
            return
        self._data = []
        self._take_event({"error": event} if name == "error" else event)

    def _take_event(self, event: Any) -> None:
        if not isinstance(event, dict):
            raise ValueError("the stream holds an event that is not an object")
        if event.get("error"):
            raise http_failure(200, event)
        self._head |= {k: v for k, v in event.items() if v is not None and k != "choices"}
        try:
            for choice in event.get("choices") or ():
                if not choice.get("index"):
                    self._finish_reason = choice.get("finish_reason") or self._finish_reason
                    self._take_delta(choice.get("delta", choice.get("message")) or {})
        except (AttributeError, TypeError):
            raise ValueError("the stream holds a delta of an unknown form") from None

    def _take_delta(self, delta: Object) -> None:
        for name, text in [("content", text_of(delta))] + [
            (name, delta.get(name)) for name in REASONING_FIELDS
        ]:
            if text and isinstance(text, str):
                self.outputs += 1
                self._texts.setdefault(name, []).append(text)
        for name in ("reasoning_details", "thinking_blocks"):
            if delta.get(name):
                self._extra.setdefault(name, []).extend(delta[name])
        if delta.get("extra_content"):
            self._extra["extra_content"] = delta["extra_content"]
        calls = delta.get("tool_calls") or []
        for call in calls if isinstance(calls, list) else [calls]:
            self.outputs += 1
            self._take_call(call)

    def _take_call(self, delta: Object) -> None:
        function = delta.get("function") or {}
        name, arguments = function.get("name") or "", function.get("arguments")
        if not isinstance(arguments, str):
            arguments = "" if arguments is None else dumps(arguments)
        call = self._call_for(delta.get("index"), str(delta.get("id") or ""), name, arguments)
        if name != call.name:  # some servers repeat the name, and others send it in pieces
            call.name += name
        call.arguments += [arguments] if arguments else []
        if delta.get("extra_content"):
            call.extra["extra_content"] = delta["extra_content"]

    def _call_for(self, index: int | None, call_id: str, name: str, arguments: str) -> _CallParts:
        if index is not None:
            call = self._by_index.get(index)
        else:
            call = self._by_id.get(call_id) or (self._calls[-1] if self._calls else None)
        if call is None or _starts_another(call, call_id, name, arguments):
            self._calls.append(call := _CallParts())
        call.id = call.id or call_id
        if index is not None:
            self._by_index[index] = call
        if call_id:
            self._by_id[call_id] = call
        return call


def _starts_another(call: _CallParts, call_id: str, name: str, arguments: str) -> bool:
    """Servers that give every call index 0, or no index, tell calls apart by id or not at all."""
    if not name or not call.name:
        return False
    if call_id and call.id and call_id != call.id:
        return True
    if not call.arguments or not call.arguments[-1].rstrip().endswith("}"):
        return False
    if name == call.name and not arguments.lstrip().startswith("{"):
        return False
    try:
        parse_body("".join(call.arguments))
    except ValueError:
        return False
    return True
