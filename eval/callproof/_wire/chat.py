"""OpenAI's Chat Completions, which nearly every server speaks."""

from collections.abc import Iterator, Sequence

from callproof._json_data import Object, as_list, dig
from callproof._model.messages import Call, Message, Prompt, Reply
from callproof._model.options import Options
from callproof._model.rules import Rules
from callproof._wire.chat_replies import read_completion, read_message
from callproof._wire.chat_stream import ChatAssembler
from callproof._wire.chat_tokens import split_tokens
from callproof._wire.profile import Profile
from callproof._wire.wire import Assembler, Tokens, Wire, require_names, sampling_fields

_STREAMED: Object = {"stream": True, "stream_options": {"include_usage": True}}


class Chat(Wire):
    route = "chat/completions"
    public_fields = ("model", "provider", "choices", "usage")

    def settings(self, model: str, options: Options, profile: Profile) -> Object:
        body: Object = {"model": model}
        body |= sampling_fields(options)
        if profile.cache_switch:
            body[profile.cache_switch] = options.fast
        if options.stream:
            body |= _STREAMED
        if options.no_think:
            body |= profile.no_thinking
        if "max_completion_tokens" in options.extra_body:
            body["max_tokens"] = None
        return body

    def encode(self, prompt: Prompt, profile: Profile) -> Object:
        body: Object = {"messages": [_encoded(message) for message in prompt.messages]}
        if prompt.tools:
            body["tools"] = prompt.tools
        if prompt.max_tokens:
            body["max_tokens"] = prompt.max_tokens
        if prompt.is_timed:
            body |= _STREAMED | profile.timed_fields
        if prompt.is_repeat:
            body |= dict.fromkeys(_STREAMED)
            body |= {profile.cache_switch: True} if profile.cache_switch else {}
        return body | prompt.constraints

    def prompt_in(self, request: Object) -> Prompt:
        tools = as_list(request.get("tools", []))
        require_names(tools, "function.name")
        return Prompt([read_message(m) for m in as_list(request.get("messages"))], tools)

    def decode(self, response: object, request: Object, rules: Rules) -> Reply:
        return read_completion(response, rules)

    def split_tokens(self, response: object) -> tuple[object, Tokens | None]:
        return split_tokens(response)

    def assembler(self, request: Object) -> Assembler:
        return ChatAssembler(request.get("tools", ()))

    def stream_faults(self, events: Sequence[Object], text: str) -> Iterator[str]:
        choices = [choice for event in events for choice in as_list(event.get("choices") or [])]
        if "[DONE]" not in text[-100:]:
            yield "It does not end with `data: [DONE]`."
        if not choices or dig(choices[0], "delta.role") != "assistant":
            yield "Its first delta does not give the role."
        if sum(bool(dig(choice, "finish_reason")) for choice in choices) != 1:
            yield "It does not have exactly one finish_reason."
        begun: list[object] = []
        for call in (
            c for choice in choices for c in as_list(dig(choice, "delta.tool_calls") or [])
        ):
            index, call_id = dig(call, "index"), dig(call, "id")
            if not isinstance(index, int) or not 0 <= index <= len(begun):
                yield "A call's delta has no index, or one out of order."
            elif index == len(begun):
                begun.append(call_id)
                if not call_id or not dig(call, "function.name"):
                    yield "A call's first delta lacks its id or its name."
            elif call_id and call_id != begun[index]:
                yield "Two calls share one index, so a client joins them."


def _encoded(message: Message) -> Object:
    content = message.parts or message.text
    if message.role == "tool":
        return {"role": "tool", "tool_call_id": message.call_id, "content": content}
    encoded: Object = {"role": message.role, "content": content}
    if message.calls:
        encoded["tool_calls"] = [_encoded_call(call) for call in message.calls]
    return encoded | message.echoed


def _encoded_call(call: Call) -> Object:
    function = {"name": call.name, "arguments": call.arguments}
    return {"id": call.id, "type": "function", "function": function} | call.echoed
