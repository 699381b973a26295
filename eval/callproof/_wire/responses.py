"""OpenAI's Responses. Each request holds the whole conversation, and the server stores nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from callproof._json_data import Object, dig, dumps
from callproof._model.messages import Call, Message, Prompt, Reply, Usage
from callproof._model.options import Options
from callproof._model.rules import Rules
from callproof._model.tools import wrapped
from callproof._wire.failures import GaveUpError
from callproof._wire.profile import Profile
from callproof._wire.sse import joined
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

_ENDS = ("response.completed", "response.incomplete", "response.failed")
_FEWEST_TOKENS = 16  # OpenAI refuses a lower limit
_USAGE_PATHS = {
    "prompt_tokens": "usage.input_tokens",
    "completion_tokens": "usage.output_tokens",
    "reasoning_tokens": "usage.output_tokens_details.reasoning_tokens",
    "cached_tokens": "usage.input_tokens_details.cached_tokens",
}
_TEXT_DELTA, _ARGUMENTS_DELTA = (
    "response.output_text.delta",
    "response.function_call_arguments.delta",
)


class Responses(Wire):
    route = "responses"
    public_fields = ("object", "model", "status", "incomplete_details", "output", "usage")

    def settings(self, model: str, options: Options, profile: Profile) -> Object:
        body = {"model": model, **sampling_fields(options), "stream": options.stream or None}
        body["max_output_tokens"] = body.pop("max_tokens")
        # Reasoning can then be sent back only in this form.
        body |= {"store": False, "include": ["reasoning.encrypted_content"]}
        if profile.cache_switch:
            body[profile.cache_switch] = options.fast
        if options.no_think:
            body |= {"reasoning": {"effort": "none"}} | profile.no_thinking_in_template
        return body

    def encode(self, prompt: Prompt, profile: Profile) -> Object:
        body: Object = {"input": [item for message in prompt.messages for item in _items(message)]}
        if prompt.tools:
            body["tools"] = [_tool(tool["function"]) for tool in prompt.tools]
        if prompt.max_tokens:
            body["max_output_tokens"] = max(prompt.max_tokens, _FEWEST_TOKENS)
        if prompt.is_timed:
            body |= {"stream": True} | profile.timed_fields
        return body | _constraints(prompt.constraints)

    def prompt_in(self, request: Object) -> Prompt:
        tools = objects_in(request.get("tools"), "tools")
        require_names(tools, "name")
        messages: list[Message] = []
        for item in objects_in(request.get("input"), "input"):
            if item.get("type") == "function_call":
                has_begun = messages and messages[-1].role == "assistant"
                reply = messages.pop() if has_begun else Message("assistant", "")
                messages.append(replace(reply, calls=(*reply.calls, _call_of(item))))
            elif item.get("type") == "function_call_output":
                messages.append(Message("tool", _text_in(item.get("output"))))
            elif "role" in item:
                messages.append(Message(str(item["role"]), _text_in(item.get("content"))))
        return Prompt(messages, list(map(wrapped, tools)))

    def decode(self, response: object, request: Object, rules: Rules) -> Reply:
        if not isinstance(response, dict) or "output" not in response:
            raise ValueError("it has no output")
        status = str(response.get("status") or "completed")
        if status in ("failed", "cancelled"):
            raise GaveUpError(f'the server gave up, with the status "{status}"')
        items = objects_in(response["output"], "output")
        said, calls, thoughts = (
            [item for item in items if item.get("type") == kind]
            for kind in ("message", "function_call", "reasoning")
        )
        usage, limit = Usage(**numbers_at(response, _USAGE_PATHS)), request.get("max_output_tokens")
        is_at_limit = isinstance(limit, int) and 0 < limit <= (usage.completion_tokens or 0)
        return reply_of(
            "".join(_text_in(item.get("content")) for item in said),
            [_text_in(item.get("content") or item.get("summary")) for item in thoughts],
            rules,
            calls=tuple(map(_call_of, calls)),
            cut_off=status == "incomplete" or is_at_limit,
            hides_cut_off=status != "incomplete" and is_at_limit,
            says_it_calls=bool(calls),  # this API has no other way to say so
            odd_finish="" if status in ("completed", "incomplete") else status,
            served_by=str(response.get("model") or ""),
            echoed={"thoughts": thoughts},
            usage=usage,
        )

    def assembler(self, request: Object) -> Assembler:
        return _Assembler()

    def stream_faults(self, events: Sequence[Object], text: str) -> Iterator[str]:
        """The official client's helper finds an event's item by its place in `output`."""
        if events[0].get("type") != "response.created" or events[-1].get("type") not in _ENDS:
            yield "It does not open with response.created and close with the finished response."
        if not all(isinstance(dig(e, "response.output"), list) for e in (events[0], events[-1])):
            yield "Its first or last response has no `output` list."
        added: list[object] = []
        for event in events:
            index, kind = event.get("output_index"), event.get("type")
            if kind == "response.output_item.added":
                if index != len(added):
                    yield "An item's output_index is missing, or is not its place in `output`."
                added.append(dig(event, "item.type"))
            elif kind in (_TEXT_DELTA, _ARGUMENTS_DELTA):
                own = "message" if kind == _TEXT_DELTA else "function_call"
                if not isinstance(index, int) or added[index : index + 1] != [own]:
                    yield "A delta's output_index is missing, or names another item."
        if any("sequence_number" not in event for event in events):
            yield "An event has no sequence_number."
        output = objects_in(dig(events[-1], "response.output"), "output")
        wholes = {
            _TEXT_DELTA: [_text_in(i.get("content")) for i in output if i.get("type") == "message"],
            _ARGUMENTS_DELTA: [str(item.get("arguments") or "") for item in output],
        }
        for kind, whole in wholes.items():
            pieces = [str(event.get("delta")) for event in events if event.get("type") == kind]
            if pieces and joined(pieces).strip() != "".join(whole).strip():
                yield "Its deltas do not add up to the finished response."


def _tool(function: Object) -> Object:
    """Unless `strict` is false, OpenAI makes every parameter required."""
    return {"type": "function", "parameters": NO_PARAMETERS, "strict": False} | function


def _constraints(given: Object) -> Object:
    body = {key: value for key, value in given.items() if key != "response_format"}
    if isinstance(given.get("tool_choice"), dict):
        body["tool_choice"] = {"type": "function", "name": dig(given, "tool_choice.function.name")}
    if wanted := given.get("response_format"):
        schema = wanted.get("json_schema")
        own = {"name": "reply"} | schema if isinstance(schema, dict) else {}
        body["text"] = {"format": {"type": wanted.get("type")} | own}
    return body


def _items(message: Message) -> Iterator[Object]:
    content = list(map(_part, message.parts)) or message.text
    if message.role == "tool":
        yield {"type": "function_call_output", "call_id": message.call_id, "output": content}
    elif message.role != "assistant":
        yield {"type": "message", "role": message.role, "content": content}
    else:
        yield from message.echoed.get("thoughts", ())
        if (text := text_sent_back(message)) or not message.calls:
            yield {"type": "message", "role": "assistant", "content": text}
        for call in message.calls:
            named = {"call_id": call.id, "name": call.name, "arguments": call.arguments}
            yield {"type": "function_call", **named}


def _part(part: Object) -> Object:
    if part["type"] == "text":
        return {"type": "input_text", "text": part["text"]}
    image = part["image_url"]
    return {"type": "input_image", "image_url": image["url"], "detail": image.get("detail", "auto")}


def _text_in(content: object) -> str:
    if isinstance(content, str):
        return content
    parts = objects_in(content, "content")
    return "".join(str(part.get("text") or part.get("refusal") or "") for part in parts)


def _call_of(item: Object) -> Call:
    given = item.get("arguments") or ""
    arguments = given if isinstance(given, str) else dumps(given)
    return Call(str(item.get("name") or ""), arguments, str(item.get("call_id") or ""))


class _Assembler:
    """The last event holds the whole response. Some servers leave its items to earlier ones."""

    def __init__(self) -> None:
        self.outputs = 0
        self._done: list[object] = []
        self._response: object = None

    def take(self, event: Object) -> None:
        kind = str(event.get("type"))
        self.outputs += kind.endswith(".delta") or dig(event, "item.type") == "function_call"
        if kind == "response.output_item.done":
            self._done.append(event.get("item"))
        elif kind in _ENDS:
            self._response = event.get("response")

    def response(self) -> Object:
        if not isinstance(self._response, dict):
            raise ValueError("the stream ended without a finished response")
        return self._response | {"output": self._response.get("output") or self._done}
