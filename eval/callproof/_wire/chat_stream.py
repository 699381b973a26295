"""A chat stream's deltas, joined into the completion that a plain request would have brought."""

from dataclasses import dataclass, field

from callproof._json_data import Object, as_list
from callproof._wire.chat_replies import REASONING_FIELDS, arguments_of, content_of
from callproof._wire.sse import parse_body


@dataclass
class _CallParts:
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    extra: Object = field(default_factory=dict)


class ChatAssembler:
    def __init__(self) -> None:
        self.outputs = 0
        self._outer_fields: Object = {}
        self._texts: dict[str, list[str]] = {}
        self._extra: Object = {}
        self._calls: list[_CallParts] = []
        self._by_index: dict[int, _CallParts] = {}
        self._by_id: dict[str, _CallParts] = {}
        self._finish_reason: object = None

    def response(self) -> Object:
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
        return self._outer_fields | {"choices": [choice]}

    def take(self, event: Object) -> None:
        self._outer_fields |= {k: v for k, v in event.items() if v is not None and k != "choices"}
        try:
            for choice in event.get("choices") or ():
                if not choice.get("index"):
                    self._finish_reason = choice.get("finish_reason") or self._finish_reason
                    self._take_delta(choice.get("delta", choice.get("message")) or {})
        except (AttributeError, TypeError):
            raise ValueError("the stream holds a delta of an unknown form") from None

    def _take_delta(self, delta: Object) -> None:
        texts = {"content": content_of(delta)} | {n: delta.get(n) for n in REASONING_FIELDS}
        for name, text in texts.items():
            if text and isinstance(text, str):
                self.outputs += 1
                self._texts.setdefault(name, []).append(text)
        for name in ("reasoning_details", "thinking_blocks"):
            if delta.get(name):
                self._extra.setdefault(name, []).extend(delta[name])
        if delta.get("extra_content"):
            self._extra["extra_content"] = delta["extra_content"]
        for call in as_list(delta.get("tool_calls") or []):
            self.outputs += 1
            self._take_call(call)

    def _take_call(self, delta: Object) -> None:
        function = delta.get("function") or {}
        name, arguments = function.get("name") or "", arguments_of(function)
        call = self._call_for(delta.get("index"), str(delta.get("id") or ""), name, arguments)
        if name != call.name:  # some servers repeat the name, and others send it in pieces
            call.name += name
        if arguments:
            call.arguments.append(arguments)
        if delta.get("extra_content"):
            call.extra["extra_content"] = delta["extra_content"]

    def _call_for(self, index: int | None, call_id: str, name: str, arguments: str) -> _CallParts:
        if index is not None:
            call = self._by_index.get(index)
        else:
            call = self._by_id.get(call_id) or (self._calls[-1] if self._calls else None)
        if call is None or _starts_another(call, call_id, name, arguments):
            call = _CallParts()
            self._calls.append(call)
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
