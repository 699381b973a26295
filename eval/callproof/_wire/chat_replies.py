"""Chat messages and completions, as any server writes them."""

from callproof._json_data import Object, as_list, dig, dumps
from callproof._model.messages import Call, Message, Reply, Usage
from callproof.shim._reasoning import split_reasoning

REASONING_FIELDS = ("reasoning_content", "reasoning")
_ECHOED_FIELDS = (*REASONING_FIELDS, "reasoning_details", "thinking_blocks", "extra_content")
_CUT_OFF = ("length", "max_tokens", "model_length", "content_filter")
_FAILED = ("error", "abort")
_USAGE_PATHS = {
    "prompt_tokens": "usage.prompt_tokens",
    "completion_tokens": "usage.completion_tokens",
    "cached_tokens": "usage.prompt_tokens_details.cached_tokens",
    "drafted_tokens": "timings.draft_n",
    "accepted_tokens": "timings.draft_n_accepted",
    "prefill_tps": "timings.prompt_per_second",
    "decode_tps": "timings.predicted_per_second",
}


def read_completion(body: object) -> Reply:
    """Raises `ValueError` if `body` is not a chat completion."""
    choices = dig(body, "choices")
    if not isinstance(choices, list) or not choices:
        raise ValueError("it has no choices")
    message, finish_reason = dig(choices[0], "message"), dig(choices[0], "finish_reason")
    if not isinstance(message, dict):
        raise ValueError("its choice has no message")
    if finish_reason in _FAILED:
        raise ValueError(f'the server gave up, with finish_reason "{finish_reason}"')
    reported = {name: dig(body, path) for name, path in _USAGE_PATHS.items()}
    usage = Usage(**{name: n for name, n in reported.items() if isinstance(n, int | float)})
    return read_reply(message, str(finish_reason).lower() in _CUT_OFF, usage)


def read_reply(message: Object, cut_off: bool = False, usage: Usage | None = None) -> Reply:
    content = content_of(message)
    inline, text = split_reasoning(content)
    separate = [value for name in REASONING_FIELDS if isinstance(value := message.get(name), str)]
    return Reply(
        text=text,
        calls=_calls_of(message),
        reasoning="\n".join(filter(None, dict.fromkeys([*separate, inline]))),
        content=content,
        cut_off=cut_off,
        echoed={name: message[name] for name in _ECHOED_FIELDS if message.get(name)},
        usage=usage or Usage(),
    )


def read_message(message: object) -> Message:
    if not isinstance(message, dict) or not isinstance(message.get("role"), str):
        raise ValueError("it is not a message with a role")
    return Message(message["role"], content_of(message), _calls_of(message))


def content_of(message: Object) -> str:
    """The text as it came, with any inline reasoning."""
    content = message.get("content")
    if content is None:
        content = message.get("refusal") or ""
    if isinstance(content, list):
        return "".join(str(p.get("text") or "") for p in content if dig(p, "type") == "text")
    if not isinstance(content, str):
        raise ValueError("its content is not text")
    return content


def arguments_of(function: Object) -> str:
    """Some servers send the arguments as an object, and not as its JSON text."""
    arguments = function.get("arguments")
    if isinstance(arguments, str):
        return arguments
    return "" if arguments is None else dumps(arguments)


def _calls_of(message: Object) -> tuple[Call, ...]:
    return tuple(map(_read_call, as_list(message.get("tool_calls") or [])))


def _read_call(call: Object) -> Call:
    function = dig(call, "function")
    if not isinstance(call, dict) or not isinstance(function, dict):
        raise ValueError("one of its tool_calls has no function")
    name = function["name"] if isinstance(function.get("name"), str) else ""
    echoed = {"extra_content": call["extra_content"]} if call.get("extra_content") else {}
    return Call(name, arguments_of(function), str(call.get("id") or ""), echoed)
