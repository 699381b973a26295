"""A chat stream's deltas, joined into the completion that a plain request would have brought."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from callproof._json_data import Object, as_list, dig
from callproof._model.babble import loop_in
from callproof._wire.chat_replies import (
    NATIVE_FINISH,
    REASONING_FIELDS,
    arguments_of,
    content_of,
    in_usual_form,
)
from callproof._wire.chat_tokens import ID_KEYS
from callproof._wire.sse import joined, parse_body

_NO_FINISH_REASON = "none: the stream just ended"


@dataclass
class _CallParts:
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    extra: Object = field(default_factory=dict)

    def is_sent_again(self, call_id: str, name: str, arguments: str) -> bool:
        """A call that came whole and has no id may be the model's own repeat."""
        if name != self.name or not arguments.lstrip().startswith("{"):
            return False
        is_same_call = call_id == self.id if call_id and self.id else len(self.arguments) > 1
        so_far = "".join(self.arguments) if is_same_call else ""
        return _parsed(so_far) is not None and _parsed(so_far) == _parsed(arguments)


class ChatAssembler:
    def __init__(self, tools: Iterable[Object]) -> None:
        self.outputs = 0
        self._offered = [str(dig(tool, "function.name")) for tool in tools]
        self._outer_fields: Object = {}
        self._texts: dict[str, list[str]] = {}
        self._extra: Object = {}
        self._calls: list[_CallParts] = []
        self._by_index: dict[int, _CallParts] = {}
        self._by_id: dict[str, _CallParts] = {}
        self._finish_reason: object = None
        self._native_finish: object = None
        self._logprobs: list[object] = []
        self._token_ids: list[object] = []

    def response(self) -> Object:
        texts = {name: joined(parts) for name, parts in self._texts.items()}
        # A server breaks off a loop in this way. Any other such stream has been lost.
        tokens = "".join(str(dig(entry, "token")) for entry in self._logprobs)
        if not (self._finish_reason or any(map(loop_in, [tokens, *texts.values()]))):
            raise ValueError("the stream ended without a finish_reason")
        message = {"role": "assistant", "content": None} | texts | self._extra
        if self._calls:
            message["tool_calls"] = [
                {"id": call.id, "type": "function", **call.extra}
                | {"function": {"name": call.name, "arguments": joined(call.arguments)}}
                for call in self._calls
            ]
        finish_reason = self._finish_reason or _NO_FINISH_REASON
        choice = {"index": 0, "finish_reason": finish_reason, "message": message}
        if self._native_finish:
            choice[NATIVE_FINISH] = self._native_finish
        if self._logprobs:
            choice["logprobs"] = {"content": self._logprobs}
        if self._token_ids:
            choice[ID_KEYS[0]] = self._token_ids
        return self._outer_fields | {"choices": [choice]}

    def take(self, event: Object) -> None:
        self._outer_fields |= {k: v for k, v in event.items() if v is not None and k != "choices"}
        try:
            for choice in event.get("choices") or ():
                if not choice.get("index"):
                    self._take_choice(choice)
        except (AttributeError, TypeError):
            raise ValueError("the stream holds a delta of an unknown form") from None

    def _take_choice(self, choice: Object) -> None:
        self._finish_reason = choice.get("finish_reason") or self._finish_reason
        self._native_finish = choice.get(NATIVE_FINISH) or self._native_finish
        self._logprobs += as_list(dig(choice, "logprobs.content") or [])
        self._token_ids += as_list(choice.get(ID_KEYS[0]) or [])
        self._take_delta(in_usual_form(choice.get("delta", choice.get("message")) or {}))

    def _take_delta(self, delta: Object) -> None:
        if text := content_of(delta):
            self.outputs += 1
            self._texts.setdefault("content", []).append(text)
        for name in REASONING_FIELDS:
            if isinstance(thought := delta.get(name), str):  # even an empty one is wanted back
                self.outputs += bool(thought)
                self._texts.setdefault(name, []).append(thought)
        for name in ("reasoning_details", "thinking_blocks"):
            if delta.get(name):
                self._extra.setdefault(name, []).extend(delta[name])
        if delta.get("extra_content"):
            self._extra["extra_content"] = delta["extra_content"]
        for call in as_list(delta.get("tool_calls") or []):
            self.outputs += 1
            self._take_call(call)

    def _take_call(self, delta: Object) -> None:
        function, index = delta.get("function") or {}, delta.get("index")
        name, arguments = function.get("name") or "", arguments_of(function)
        call_id = str(delta.get("id") or "")
        candidates = self._candidates(index, call_id)
        if any(call.is_sent_again(call_id, name, arguments) for call in candidates):
            return
        if candidates and not self._starts_another(candidates[-1], call_id, name, arguments):
            call = candidates[-1]
        else:
            self._calls.append(call := _CallParts())
        call.id = call.id or call_id
        if index is not None:
            self._by_index[index] = call
        if call_id:
            self._by_id[call_id] = call
        if name != call.name:  # some servers repeat the name, and others send it in pieces
            call.name += name
        if arguments:
            call.arguments.append(arguments)
        if delta.get("extra_content"):
            call.extra["extra_content"] = delta["extra_content"]

    def _candidates(self, index: int | None, call_id: str) -> list[_CallParts]:
        """The calls that a delta may be about. It can only continue the last."""
        if index is not None:
            return [self._by_index[index]] if index in self._by_index else []
        return [self._by_id[call_id]] if call_id in self._by_id else self._calls[-64:]

    def _starts_another(self, call: _CallParts, call_id: str, name: str, arguments: str) -> bool:
        """With index 0 for all, or no index, a server tells calls apart by id or not at all."""
        if not name or not call.name:
            return False
        if call_id and call.id and call_id != call.id:
            return True
        is_known = call.name in self._offered or name in self._offered
        may_go_on = any(offered.startswith(call.name + name) for offered in self._offered)
        if name != call.name and is_known and not may_go_on:
            return True
        if not call.arguments or not call.arguments[-1].rstrip().endswith("}"):
            return False
        if name == call.name and not arguments.lstrip().startswith("{"):
            return False
        return _parsed("".join(call.arguments)) is not None


def _parsed(arguments: str) -> object:
    try:
        return parse_body(arguments)
    except ValueError:
        return None
