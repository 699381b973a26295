"""A chat completion as any server writes it, read into a `Reply`."""

import json
from typing import Any

from callproof._cases.conversation import Call, Reply
from callproof._json import Object, dumps, loads
from callproof.shim._reasoning import split_reasoning

REASONING_FIELDS = ("reasoning_content", "reasoning")
_ECHOED_FIELDS = (*REASONING_FIELDS, "reasoning_details", "thinking_blocks", "extra_content")
_CUT_OFF = ("length", "max_tokens", "model_length", "content_filter")
_FAILED = ("error", "abort")
# Python servers write -Infinity among log probabilities, which must not void the reply.
_TOLERANT = json.JSONDecoder(
    parse_constant=str,
    parse_float=lambda text: number if abs(number := float(text)) != float("inf") else text,
)


def parse_body(text: str) -> Any:
    return loads(text, _TOLERANT)


def read_reply(body: Any) -> Reply:
    """Raises `ValueError` if `body` is not a chat completion."""
    choice = first_choice(body)
    message = choice["message"]
    if choice.get("finish_reason") in _FAILED:
        raise ValueError(f'the server gave up, with finish_reason "{choice["finish_reason"]}"')
    inline, text = split_reasoning(text_of(message))
    separate = [value for name in REASONING_FIELDS if isinstance(value := message.get(name), str)]
    calls = message.get("tool_calls") or []
    return Reply(
        text=text,
        calls=tuple(map(_read_call, calls if isinstance(calls, list) else [calls])),
        reasoning="\n".join(filter(None, dict.fromkeys([*separate, inline]))),
        cut_off=str(choice.get("finish_reason")).lower() in _CUT_OFF,
        echoed={name: message[name] for name in _ECHOED_FIELDS if message.get(name)},
    )


def first_choice(body: Any) -> Object:
    choices = body.get("choices") if isinstance(body, dict) else None
    if not isinstance(choices, list) or not choices:
        raise ValueError("it has no choices")
    if not isinstance(choices[0], dict) or not isinstance(choices[0].get("message"), dict):
        raise ValueError("its choice has no message")
    return choices[0]


def text_of(message: Object) -> str:
    """The content as it came, with any inline reasoning."""
    content = message.get("content")
    if content is None:
        content = message.get("refusal") or ""
    if isinstance(content, list):
        parts = (part for part in content if isinstance(part, dict) and part.get("type") == "text")
        return "".join(str(part.get("text") or "") for part in parts)
    if not isinstance(content, str):
        raise ValueError("its content is not text")
    return content


def _read_call(call: Any) -> Call:
    function = call.get("function") if isinstance(call, dict) else None
    if not isinstance(function, dict):
        raise ValueError("one of its tool_calls has no function")
    arguments = function.get("arguments")
    if not isinstance(arguments, str):
        arguments = "" if arguments is None else dumps(arguments)
    name = function.get("name")
    echoed = {"extra_content": call["extra_content"]} if call.get("extra_content") else {}
    return Call(name if isinstance(name, str) else "", arguments, str(call.get("id") or ""), echoed)
