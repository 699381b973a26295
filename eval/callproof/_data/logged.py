"""Chat messages as clients log them and trainers store them, in the case language's form."""

from collections.abc import Iterable
from itertools import count
from typing import Any

from callproof._json_data import Object, as_list

# What an API adds to a reply or a client to a request, and the model never sees.
_NOT_SHOWN = (
    *("annotations", "audio", "cache_control", "id", "index", "logprobs", "status", "weight"),
    *("parsed", "parsed_arguments", "provider_specific_fields"),
)
_TEXT_PARTS = {"input_text": "text", "output_text": "text", "refusal": "refusal"}  # and their keys


def usual_messages(messages: Iterable[Any]) -> list[Any]:
    """A call without an id gets one, and a result without one answers the calls in order.

    Whatever is not understood stays, for validation to name.
    """
    usual, numbers = list(map(usual_message, messages)), count(1)
    waiting: list[object] = []
    for message in (message for message in usual if isinstance(message, dict)):
        if message.get("role") != "tool":
            calls = [call for call in message.get("tool_calls", ()) if isinstance(call, dict)]
            for call in calls:  # Mistral's template demands nine letters and digits
                call["id"] = call.get("id") or f"past{next(numbers):05d}"
            waiting = [call["id"] for call in calls]
        elif waiting and message.setdefault("tool_call_id", waiting[0]) in waiting:
            waiting.remove(message["tool_call_id"])
    return usual


def usual_message(given: Any) -> Any:
    if not isinstance(given, dict):
        return given
    message = _shown(given)
    if "refusal" in message and message.get("content") is None:
        message["content"] = message.pop("refusal")
    if "function_call" in message and "tool_calls" not in message:
        message["tool_calls"] = message.pop("function_call")
    if "tool_calls" in message:
        message["tool_calls"] = list(map(_usual_call, as_list(message["tool_calls"])))
    if message.get("role") in ("tool", "function"):
        message["role"] = "tool"
        message.pop("name", None)  # the call that it answers has the tool's name
    if isinstance(message.get("content"), list):
        message["content"] = list(map(_usual_part, message["content"])) or None
    return message


def _shown(fields: Object, *kept: str) -> Object:
    return {
        key: value
        for key, value in fields.items()
        if key == "content" or (value not in (None, []) and (key not in _NOT_SHOWN or key in kept))
    }


def _usual_part(part: Any) -> Any:
    if not isinstance(part, dict):
        return part
    if key := _TEXT_PARTS.get(str(part.get("type"))):
        return {"type": "text", "text": part.get(key)}
    return _shown(part) if "type" in part else part


def _usual_call(given: Any) -> Any:
    if not isinstance(given, dict):
        return given
    call = _shown(given, "id")
    if "function" not in call and "name" in call:
        call["function"] = {key: call.pop(key) for key in ("name", "arguments") if key in call}
    if isinstance(call.get("function"), dict):
        call["function"] = _shown(call["function"])
        call["function"].setdefault("arguments", "{}")
    return call
