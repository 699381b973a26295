"""Chat messages and completions, as any server writes them."""

from dataclasses import replace

from callproof._json_data import Object, as_list, dig, dumps
from callproof._model.babble import loop_in
from callproof._model.messages import Call, Message, Reply, Usage
from callproof._model.rules import Rules
from callproof._wire.failures import GaveUpError
from callproof._wire.wire import numbers_at
from callproof.shim._reasoning import split_reasoning

REASONING_FIELDS = ("reasoning_content", "reasoning")
NATIVE_FINISH = "native_finish_reason"
_ECHOED_FIELDS = (*REASONING_FIELDS, "reasoning_details", "thinking_blocks", "extra_content")
# Finish reasons, in lower case.
_CUT_OFF = ("length", "max_tokens", "model_length", "content_filter")
_FAILED = ("error", "abort")
_PASSING_FAILURES = (
    "insufficient_system_resource",
    "network_error",
    "server_interrupted",
    "aborted",
)
_CALLING = ("tool_calls", "tool_call", "tool_use", "function_call")
_ORDINARY = (
    *("", "stop", "eos", "eos_token", "end_turn", "stop_sequence", "complete"),
    *_CALLING,
    *_CUT_OFF,
)
_TEXT_PARTS = {"text": "text", "output_text": "text", "refusal": "refusal"}  # and their keys
_USAGE_PATHS = {
    "prompt_tokens": "usage.prompt_tokens",
    "completion_tokens": "usage.completion_tokens",
    "reasoning_tokens": "usage.completion_tokens_details.reasoning_tokens",
    "cached_tokens": "usage.prompt_tokens_details.cached_tokens",
    "drafted_tokens": "timings.draft_n",
    "accepted_tokens": "timings.draft_n_accepted",
    "prefill_tps": "timings.prompt_per_second",
    "decode_tps": "timings.predicted_per_second",
}


def read_completion(body: object, rules: Rules) -> Reply:
    """Raises `ValueError` if `body` is not a chat completion."""
    choices = dig(body, "choices")
    if not isinstance(choices, list) or not choices:
        raise ValueError("it has no choices")
    message, finish_reason = dig(choices[0], "message"), dig(choices[0], "finish_reason")
    if not isinstance(message, dict):
        raise ValueError("its choice has no message")
    # A gateway's "error" may stand for a call that could not be parsed, which gets no second try.
    native = dig(choices[0], NATIVE_FINISH)
    if rules.reads_odd_replies and finish_reason in _FAILED and "MALFORMED" in str(native).upper():
        finish_reason = native
    finish = str(finish_reason or "").lower()
    if finish_reason in _FAILED or (rules.reads_odd_replies and finish in _PASSING_FAILURES):
        raise GaveUpError(f'the server gave up, with finish_reason "{finish_reason}"')
    names = (dig(body, key) for key in ("model", "provider"))
    reply = replace(
        read_reply(message, rules),
        cut_off=finish in _CUT_OFF,
        says_it_calls=finish in _CALLING,
        odd_finish="" if finish in _ORDINARY else str(finish_reason),
        served_by=" via ".join(name for name in names if name and isinstance(name, str)),
        usage=Usage(**numbers_at(body, _USAGE_PATHS)),
    )
    # A server that breaks off a loop gives no reason, or one of its own.
    if rules.reads_odd_replies and (reply.odd_finish or not finish) and loop_in(reply.all_text):
        return replace(reply, cut_off=True)
    return reply


def read_reply(message: Object, rules: Rules) -> Reply:
    usual = in_usual_form(message) if rules.reads_odd_replies else message
    content, calls = content_of(usual), _calls_of(usual)
    inline, text = split_reasoning(content, rules.shim_edition)
    separate = [value for name in REASONING_FIELDS if isinstance(value := message.get(name), str)]
    if rules.echoes_replies:
        echoed = {name: message[name] for name in _ECHOED_FIELDS if message.get(name) is not None}
        echoed["content"] = None if calls and message.get("content") is None else content
    else:
        echoed = {name: message[name] for name in _ECHOED_FIELDS if message.get(name)}
    return Reply(
        text=text,
        calls=calls,
        reasoning="\n".join(filter(None, dict.fromkeys([*separate, inline]))),
        content=content,
        echoed=echoed,
    )


def in_usual_form(message: Object) -> Object:
    """With a legacy call among the `tool_calls`, and all kinds of text in `content`."""
    usual, content = dict(message), message.get("content")
    if isinstance(legacy := message.get("function_call"), dict) and any(legacy.values()):
        usual["tool_calls"] = message.get("tool_calls") or [{"function": legacy}]
    if isinstance(content, list):
        texts = (dig(p, _TEXT_PARTS.get(str(dig(p, "type")), "")) for p in content)
        content = "".join(text for text in texts if isinstance(text, str))
    usual["content"] = content or message.get("refusal") or content
    return usual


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
