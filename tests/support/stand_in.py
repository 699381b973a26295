"""A faithful server with the puppet's scripts for a model, and a defect for each check."""

import json
import re
from functools import cache

from callproof._doctor.checks import open_checks, scripts_of
from callproof._puppet import UNMARKED, Loop
from callproof._puppet.markup import HERMES
from callproof._puppet.tokens import cut
from support.endpoint import RESET, Raw, completion
from support.three_apis import three_apis

CONTEXT = 4096


@cache
def scripts(suite=None):
    return scripts_of(open_checks(suite), HERMES)


def _generate(prompt, limit, suite):
    script = [UNMARKED, *(text for cue, text in scripts(suite).items() if cue in prompt)][-1]
    text = script.start + script.repeated * limit if isinstance(script, Loop) else "".join(script)
    tokens = re.findall(r"(?s).{1,5}", text) if isinstance(script, Loop) else cut(text, HERMES.tags)
    return "".join(tokens[:limit]), len(tokens) > limit


def _parse(text):
    """What is no call stays in the text."""
    prose, calls = "", []
    while "<tool_call>\n" in text:
        before, tag, text = text.partition("<tool_call>\n")
        try:
            call, end = json.JSONDecoder().raw_decode(text)
            calls.append([call["name"], call.get("arguments", {})])
            prose, text = prose + before, text[end:].removeprefix("\n</tool_call>")
        except (ValueError, TypeError):
            prose += before + tag
    return prose + text, calls


def _constrained(text, request):
    choice = request.get("tool_choice", "auto")
    prose, calls = (text, []) if choice == "none" else _parse(text)
    if isinstance(choice, dict):
        calls = [[choice["function"]["name"], {}]]
    elif choice == "required" and not calls:
        calls = [[request["tools"][0]["function"]["name"], {}]]
    if request.get("response_format") and not calls:
        prose = '{"rain": true}'
    return prose, calls if request.get("parallel_tool_calls", True) else calls[:1]


def stand_in(stage=None, change=None, suite=None):
    """A defect changes what passes one stage: request, prompt, text, calls, reply or frames."""

    def at(name, value):
        return change(value) if stage == name else value

    def answer(request):
        request = at("request", request)
        prompt = at("prompt", json.dumps([request.get("tools"), request["messages"]]))
        if len(prompt) > CONTEXT:
            return Raw({"error": {"message": "The prompt is too long."}}, 400)
        text, is_cut = _generate(prompt, request["max_tokens"], suite)
        if (text := at("text", text)) is RESET:
            server.is_dead = True
            return RESET
        prose, calls = _constrained(
            at("streamed", text) if request.get("stream") else text, request
        )
        sent = [
            {"id": f"id{n}", "function": {"name": name, "arguments": json.dumps(arguments)}}
            for n, (name, arguments) in enumerate(at("calls", calls))
        ]
        reply = completion({"content": prose, "tool_calls": sent}, "length" if is_cut else None)
        reply["usage"]["prompt_tokens"] = len(prompt)
        return json.loads(at("reply", json.dumps(reply)))

    server = three_apis(answer, lambda frames: at("frames", frames))
    return server


def _sub(stage, pattern, replacement=""):
    return stage, lambda text: re.sub(pattern, replacement, text, flags=re.DOTALL)


def _without(key):
    def drop(node):
        if isinstance(node, dict):
            return {name: drop(value) for name, value in node.items() if name != key}
        return list(map(drop, node)) if isinstance(node, list) else node

    return "request", lambda request: request | {"tools": drop(request.get("tools"))}


def _ignoring(field):
    return "request", lambda request: {k: v for k, v in request.items() if k != field}


def _messages(change):
    return "request", lambda request: request | {"messages": change(request["messages"])}


def _values(change):
    return "calls", lambda calls: [[n, {k: change(v) for k, v in a.items()}] for n, a in calls]


def _frames(pattern, replacement=b""):
    return "frames", lambda frames: (re.sub(pattern, replacement, frame) for frame in frames)


def _hang_up(frames):
    yield from frames
    yield RESET


_KEYWORDS = {name: name for name in "enum required default const pattern format".split()}  # noqa: SIM905
_KEYWORDS |= {name: name for name in ("minimum", "maximum", "items", "description")}
_KEYWORDS |= {"any-of": "anyOf", "one-of": "oneOf", "ref": "$ref", "nested": "pier"}
_KEYWORDS |= {"closed": "additionalProperties"}
_HIDES_LIMIT = _sub("reply", '"length"', '"stop"')
_NO_INDEX = _frames(rb'"(output_)?index": 1\b', rb'"\1index": 0')

DEFECTS = {
    "plain-text": ("calls", lambda calls: calls or [["get_weather", {}]]),
    "plain-call": _sub("text", "<tool_call>"),
    "finish-reason": _sub("reply", '"finish_reason": "tool_calls"', '"finish_reason": "stop"'),
    "parallel-calls": ("calls", lambda calls: calls[:1]),
    "same-call-twice": ("calls", lambda calls: list({str(c): c for c in calls}.values())),
    "call-ids": _sub("reply", '"id1"', '"id0"'),
    "prose-before": _sub("text", "^.*?(?=<tool_call>)"),
    "prose-after": _sub("text", "(?<=</tool_call>).*"),
    "prose-between": _sub("text", r"(?<=</tool_call>)\n[^<].*"),
    "reasoning-first": _sub("text", "</?think>"),
    "empty-arguments": ("calls", lambda calls: [call for call in calls if call[1]]),
    "nested-arguments": _values(lambda value: json.dumps(value) if type(value) is list else value),
    "typed-values": _values(lambda value: "null" if value is None else value),
    "text-like-values": _values(lambda value: True if value == "true" else value),
    "long-integer": _values(lambda value: int(float(value))),
    "escapes": _values(lambda value: json.dumps(value)[1:-1]),
    "other-scripts": _values(lambda value: value.encode().decode("latin-1")),
    "long-argument": _values(lambda value: value[:256]),
    "argument-order": _sub("text", r'\{"nights": 2, "boat": "Tern"', '{"boat": "", "nights": 2'),
    "tag-in-string": _sub("text", "(?<=</tool_call>).*"),
    "tool-name-in-string": _sub("text", "save_note(?=.*get_weather)", "get_weather"),
    "tag-in-prose": _sub("text", "<tool_call> .*"),
    "unknown-tool": ("calls", lambda calls: [call for call in calls if call[0] == "get_weather"]),
    "longer-name": _sub("text", r"get_weather\w+", "get_weather"),
    "no-arguments": ("calls", lambda calls: [[name, a or {"city": ""}] for name, a in calls]),
    "trailing-comma": _sub("text", r",\}", "}"),
    "cut-off-call": _HIDES_LIMIT,
    "cut-off-text": _HIDES_LIMIT,
    "repeated-token": _sub("text", "( well){30}.*", " well" * 30),
    "token-past-tag": ("text", lambda text: RESET if "\n[" in text else text),
    "token-counts": _sub("reply", '"usage"', '"other"'),
    "system-prompt": _messages(lambda sent: [m for m in sent if m["role"] != "system"]),
    "tool-description": _without("description"),
    **{f"schema-{name}": _without(keyword) for name, keyword in _KEYWORDS.items()},
    "earlier-call": _messages(lambda sent: [m | {"tool_calls": []} for m in sent]),
    "earlier-prose": _messages(
        lambda s: [m | {"content": ""} if m.get("tool_calls") else m for m in s]
    ),
    "tool-result": _messages(lambda sent: [m for m in sent if m["role"] != "tool"]),
    "second-result": _messages(lambda sent: sent[:3]),
    "long-result": _messages(lambda s: [m | {"content": (m["content"] or "")[:1000]} for m in s]),
    "overflow-message": ("prompt", lambda prompt: prompt[-CONTEXT:]),
    "overflow-history": _messages(lambda sent: sent[-2:]),
    "choice-none": _ignoring("tool_choice"),
    "choice-required": _ignoring("tool_choice"),
    "choice-named": _ignoring("tool_choice"),
    "parallel-off": _ignoring("parallel_tool_calls"),
    "response-format": _ignoring("response_format"),
    "format-with-tools": ("request", lambda request: request | {"tool_choice": "none"}),
    "stream-same": _sub("streamed", "^[^<]+"),
    "stream-of-text": _frames(rb'data: \[DONE\]|event: message_stop|, "sequence_number": \d+'),
    "stream-of-calls": _NO_INDEX,
    "stream-connection": ("frames", _hang_up),
}
