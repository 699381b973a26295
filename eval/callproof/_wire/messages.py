"""Anthropic's Messages."""

from collections.abc import Iterator, Sequence
from itertools import groupby, takewhile

from callproof._json_data import Object, dig, dumps
from callproof._model.messages import OPENING_ROLES, Call, Message, Prompt, Reply, Usage
from callproof._model.options import Options
from callproof._model.rules import Rules
from callproof._model.tools import usual_function, wrapped
from callproof._wire.profile import Profile
from callproof._wire.sse import joined, parse_body, unnamed_events
from callproof._wire.wire import (
    NO_PARAMETERS,
    Assembler,
    Wire,
    numbers_at,
    objects_in,
    reply_of,
    require_names,
    sampling_fields,
    text_sent_back,
)

_THOUGHTS = ("thinking", "redacted_thinking")
_CUT_OFF = ("max_tokens", "model_context_window_exceeded", "refusal")  # the last is a filter's
_ORDINARY = ("", "end_turn", "stop_sequence", "tool_use", *_CUT_OFF)
_CHOICES = {"auto": "auto", "none": "none", "required": "any"}
_USAGE_PATHS = {
    "fresh": "usage.input_tokens",
    "stored": "usage.cache_creation_input_tokens",
    "cached": "usage.cache_read_input_tokens",
    "written": "usage.output_tokens",
}
# Each kind of delta, with the key that holds its piece and the key of the block that it extends.
_DELTAS = {
    "text_delta": ("text", "text"),
    "thinking_delta": ("thinking", "thinking"),
    "signature_delta": ("signature", "signature"),
    "input_json_delta": ("partial_json", "input"),
}


class Messages(Wire):
    route = "messages"
    public_fields = ("type", "role", "model", "content", "stop_reason", "usage")
    passes_server_fields = False

    def headers(self, key: str | None) -> dict[str, str]:
        return {"anthropic-version": "2023-06-01"} | ({"x-api-key": key} if key else {})

    def settings(self, model: str, options: Options, profile: Profile) -> Object:
        body = {"model": model, **sampling_fields(options), "stream": options.stream or None}
        if options.no_think:
            body |= {"thinking": {"type": "disabled"}} | profile.no_thinking_in_template
        return body

    def encode(self, prompt: Prompt, profile: Profile) -> Object:
        opening = list(takewhile(lambda m: m.role in OPENING_ROLES, prompt.messages))
        body: Object = {"messages": list(_turns(prompt.messages[len(opening) :]))}
        if opening:
            body["system"] = "\n\n".join(message.text for message in opening)
        if prompt.tools:
            body["tools"] = [_tool(tool["function"]) for tool in prompt.tools]
        if prompt.max_tokens:
            body["max_tokens"] = prompt.max_tokens
        if prompt.is_timed:
            body["stream"] = True
        return body | _constraints(prompt)

    def prompt_in(self, request: Object) -> Prompt:
        tools = objects_in(request.get("tools"), "tools")
        require_names(tools, "name")
        messages = [Message("system", _text_in(request["system"]))] if "system" in request else []
        for turn in objects_in(request.get("messages"), "messages"):
            blocks = _blocks_in(turn.get("content"))
            results = [block for block in blocks if block.get("type") == "tool_result"]
            messages += [Message("tool", _text_in(block.get("content"))) for block in results]
            if not results:
                messages.append(Message(str(turn.get("role")), _text_in(blocks), _calls_in(blocks)))
        return Prompt(messages, [wrapped(usual_function(tool)) for tool in tools])

    def decode(self, response: object, request: Object, rules: Rules) -> Reply:
        if not isinstance(response, dict) or "content" not in response:
            raise ValueError("it has no content")
        blocks, stop = _blocks_in(response["content"]), str(response.get("stop_reason") or "")
        thoughts = [block for block in blocks if block.get("type") in _THOUGHTS]
        counts = numbers_at(response, _USAGE_PATHS)
        written = counts.pop("written", None)
        prompt_tokens = sum(counts.values()) if "fresh" in counts else None
        return reply_of(
            _text_in(blocks),
            [str(block.get("thinking") or "") for block in thoughts],
            rules,
            calls=_calls_in(blocks),
            cut_off=stop in _CUT_OFF,
            says_it_calls=stop == "tool_use",
            odd_finish="" if stop in _ORDINARY else stop,
            served_by=str(response.get("model") or ""),
            echoed={"thoughts": thoughts},  # with their signatures, and unchanged
            usage=Usage(prompt_tokens, written, cached_tokens=counts.get("cached")),
        )

    def assembler(self, request: Object) -> Assembler:
        return _Assembler()

    def stream_faults(self, events: Sequence[Object], text: str) -> Iterator[str]:
        yield from unnamed_events(events, text)
        kinds = [event.get("type") for event in events if event.get("type") != "ping"]
        if kinds[:1] + kinds[-2:] != ["message_start", "message_delta", "message_stop"]:
            yield "It does not open with message_start and close with message_delta, message_stop."
        begun, unclosed = 0, list[object]()
        for event in events:
            kind, index = event.get("type"), event.get("index")
            if kind == "content_block_start":
                if index != begun:
                    yield "Its blocks are not numbered from 0 in order."
                if unclosed:
                    yield "A block starts before the one before it has stopped."
                block = event.get("content_block")
                if dig(block, "type") == "tool_use" and dig(block, "input") is None:
                    yield "A tool_use block starts without its `input`."
                begun, unclosed = begun + 1, [*unclosed, index]
            elif kind in ("content_block_delta", "content_block_stop") and index not in unclosed:
                yield "An event names a block that is not open."
            elif kind == "content_block_stop":
                unclosed.remove(index)
        if unclosed:
            yield "A block is never stopped."


def _tool(function: Object) -> Object:
    kept = {key: function[key] for key in ("name", "description", "strict") if key in function}
    return kept | {"input_schema": function.get("parameters") or NO_PARAMETERS}


def _constraints(prompt: Prompt) -> Object:
    body: Object = {}
    choice = prompt.constraints.get("tool_choice")
    if isinstance(choice, dict):
        body["tool_choice"] = {"type": "tool", "name": dig(choice, "function.name")}
    elif choice:
        body["tool_choice"] = {"type": _CHOICES[choice]}
    if prompt.constraints.get("parallel_tool_calls") is False and choice != "none" and prompt.tools:
        body.setdefault("tool_choice", {"type": "auto"})["disable_parallel_tool_use"] = True
    wanted = prompt.constraints.get("response_format")
    if dig(wanted, "type") not in (None, "text"):
        schema = dig(wanted, "json_schema.schema") or {"type": "object"}
        body["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
    return body


def _turns(messages: Sequence[Message]) -> Iterator[Object]:
    """The results of calls that were sent together go back in one turn of the user's."""
    for are_results, group in groupby(messages, lambda message: message.role == "tool"):
        if are_results:
            results = [
                {"type": "tool_result", "tool_use_id": m.call_id, "content": _content(m)}
                for m in group
            ]
            yield {"role": "user", "content": results}
        else:
            yield from map(_turn, group)


def _turn(message: Message) -> Object:
    if message.role != "assistant":
        return {
            "role": "user" if message.role == "user" else "system",
            "content": _content(message),
        }
    blocks, text = list(message.echoed.get("thoughts", ())), text_sent_back(message)
    blocks += [{"type": "text", "text": text}] if text.strip() else []  # a blank one is refused
    blocks += [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": call.parsed() or {}}
        for call in message.calls
    ]
    return {"role": "assistant", "content": blocks or text}


def _content(message: Message) -> str | list[Object]:
    return list(map(_part, message.parts)) or message.text


def _part(part: Object) -> Object:
    if part["type"] == "text":
        return part
    media_type, _, data = part["image_url"]["url"].removeprefix("data:").partition(";base64,")
    return {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}


def _blocks_in(content: object) -> list[Object]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return objects_in(content, "content")


def _text_in(content: object) -> str:
    texts = (block.get("text") for block in _blocks_in(content) if block.get("type") == "text")
    return "".join(str(text or "") for text in texts)


def _calls_in(blocks: list[Object]) -> tuple[Call, ...]:
    def call_of(block: Object) -> Call:
        given = block.get("input")  # text, if a stream's pieces were not JSON
        arguments = given if isinstance(given, str) else "" if given is None else dumps(given)
        return Call(str(block.get("name") or ""), arguments, str(block.get("id") or ""))

    return tuple(call_of(block) for block in blocks if block.get("type") == "tool_use")


class _Assembler:
    def __init__(self) -> None:
        self.outputs = 0
        self._message: Object = {}
        self._blocks: list[tuple[Object, dict[str, list[str]]]] = []  # each with its pieces
        self._at_index: dict[str, dict[str, list[str]]] = {}

    def take(self, event: Object) -> None:
        try:
            self._take(event)
        except (AttributeError, KeyError, TypeError):
            raise ValueError("the stream holds an event of an unknown form") from None

    def _take(self, event: Object) -> None:
        kind, index = event.get("type"), str(event.get("index"))
        if kind == "message_start":
            self._message |= event["message"]
        elif kind == "message_delta":
            counted = {k: n for k, n in (event.get("usage") or {}).items() if n is not None}
            usage = (self._message.get("usage") or {}) | counted
            self._message |= event["delta"] | {"usage": usage}
        elif kind == "content_block_start":
            self._at_index[index] = {}
            self._blocks.append(({**event["content_block"]}, self._at_index[index]))
            self.outputs += event["content_block"].get("type") == "tool_use"
        elif kind == "content_block_delta" and event["delta"].get("type") in _DELTAS:
            source, target = _DELTAS[event["delta"]["type"]]
            self._at_index[index].setdefault(target, []).append(str(event["delta"][source]))
            self.outputs += 1

    def response(self) -> Object:
        if not self._message.get("stop_reason"):
            raise ValueError("the stream ended without a stop_reason")
        for block, pieces in self._blocks:
            for key, text in ((key, joined(parts)) for key, parts in pieces.items()):
                if key != "input":
                    block[key] = f"{block.get(key) or ''}{text}"
                elif text.strip():
                    block[key] = _parsed(text)
        return self._message | {"content": [block for block, _ in self._blocks]}


def _parsed(arguments: str) -> object:
    try:
        parsed = parse_body(arguments)
    except ValueError:
        return arguments
    return parsed if isinstance(parsed, dict) else arguments
