"""Errors that a retry would only repeat, and what each says about the cause."""

import re
from contextlib import suppress

from callproof._json_data import Object, brief, dig, loads
from callproof._model.babble import loop_in
from callproof._model.messages import Refusal
from callproof._model.rules import Rules
from callproof._text import quoted
from callproof._wire.failures import (
    CLIENT_MISTAKE,
    Failure,
    error_of,
    names_field,
    outer_message,
    server_message,
)

_TOOLS_REFUSED = re.compile(
    r"enable-auto-tool-choice|tool-call-parser"
    r"|does ?n[o']t support (tool|function)s?\b(?!_| choice)"
    r"|tools? param requires|(tools|tool use|tool calling|function calling)['\"`]? "
    r"(is |are )?(not supported|unsupported|not enabled)|support tool use"
    r"|(unsupported|unknown|unrecognized) (param\w*|field|request argument\w*)[^.]{0,16}\btools\b",
    re.IGNORECASE,
)
_TOOLS_NEED_NO_THINKING = re.compile(r"tools with reasoning_effort|reasoning_effort\W+to\W+none")
_OVERFLOW = re.compile(
    r"exceed_context_size|exceeds the available context|maximum context length"
    r"|context_length_exceeded|exceeds the maximum allowed length|ContextWindowExceeded"
    r"|longer than the (model's context|maximum model) length|prompt is too long"
    r"|`inputs`[^.]{0,60}must (be <=|have less)|context length of only|greater than the context"
    r"|exceeds the maximum number of tokens",
    re.IGNORECASE,
)
_PARSE_ERROR = re.compile(r"Failed to parse input at pos|does not match the expected")
_SCHEMA_REFUSED = re.compile(r"schema conversion failed|Invalid schema for function")

_MORE_OVERFLOW = re.compile(
    r"Cannot truncate prompt|Context size has been exceeded|Reached context"
)
_TEMPLATE_ERROR = re.compile(r"single tool.calls? at once|Jinja Exception|TemplateError")
# Under status 500 any word of parsing is about the model's text, unless it names another source.
_PARSER_WORDS = re.compile(
    r"\bpars(e|er|ing)\b|syntax error|invalid character|unmarshal|end of JSON|JSONDecodeError"
    r"|tool '[^']*' not found|empty [\w ]{0,20}name|mismatched arg_key|expected element type"
    r"|Expecting (value|property name|'[,:]' delimiter)|Unterminated string|unexpected tokens?\b",
    re.IGNORECASE,
)
_OTHER_SOURCE = re.compile(
    r"upstream|backend|gateway|proxy|response body|character '<'|APIConnectionError|\(char 0\)",
    re.IGNORECASE,
)
_REPLY_NOT_PARSED = re.compile(
    r"could not parse (region|after)|pars\w+ (the )?tool.call|invalid sequence as part of ToolUse",
    re.IGNORECASE,
)
# By their names in each API.
_CONSTRAINTS = {"tool_choice": "tool_choice_refused"} | dict.fromkeys(
    ("response_format", "output_config", "text.format"), "response_format_refused"
)
_QUOTED_JSON = re.compile(r"(?:raw=|Content: )'((?:\\n|\s)*\{.*)'(?:, err=| Error:)")


def fatal_advice(failure: Failure, request: Object) -> str | None:
    """The lead of the run's last message, if no case with tools can be answered."""
    if "tools" not in request:
        return None
    if _TOOLS_NEED_NO_THINKING.search(failure.message):
        return "This model takes tools only with reasoning off. Add --no-think."
    is_about_choice = "tool_choice" in request and "tool_choice" in failure.message
    if _TOOLS_REFUSED.search(failure.message) and not is_about_choice:
        return "The server refuses tools."
    return None


def refusal_in(status: int | None, body: object, request: Object, rules: Rules) -> Refusal | None:
    """None unless the error shows that the server would fail this request for any client."""
    if status is None or body is None or status in (401, 403, 429):
        return None
    if status == 200 and not dig(body, "error"):
        return None
    cause = _cause(status, body, request)
    if not rules.reads_odd_replies:
        return Refusal(cause, f"HTTP {status}: {outer_message(body)[:300]}") if cause else None
    cause = _models_fault(body) or cause or _rarer_cause(status, body, request)
    return refusal_for(cause, status, body) if cause else None


def refusal_for(cause: str, status: int, body: object) -> Refusal:
    message = f"HTTP {status}: {server_message(body)[:300]}"
    if written := error_of(body).get("failed_generation"):
        message += f" The model wrote {quoted(str(written))}"
    return Refusal(cause, message)


def _cause(status: int, body: object, request: Object) -> str | None:
    text = brief(body, 20_000)
    if _OVERFLOW.search(text):
        return "context_overflow"
    if _PARSE_ERROR.search(text) and status in (200, 500):
        return "server_parse_error"
    if _SCHEMA_REFUSED.search(text):
        return "schema_refused"
    return _field_refused(outer_message(body), request) if status in (400, 422, 500, 501) else None


def _field_refused(message: str, request: Object) -> str | None:
    message = message.lower().replace("tool choice", "tool_choice")
    named = (name for name in _CONSTRAINTS if dig(request, name) is not None)
    return next((_CONSTRAINTS[name] for name in named if names_field(message, name)), None)


def _models_fault(body: object) -> str | None:
    """A server that says, or shows, that the model's call was broken."""
    message = server_message(body)[:20_000]
    if "tool_use_failed" in f"{error_of(body).get('code')} {message}":
        return "no_call" if "did not call a tool" in message else "malformed_call"
    if not (shown := _QUOTED_JSON.search(message)):
        return None
    if not shown[1].replace("\\n", "").rstrip().endswith("}"):  # the token limit may have cut it
        return "looped" if loop_in(shown[1]) else None
    return None if _is_json(shown[1]) else "malformed_call"


def _is_json(text: str) -> bool:
    """Go quotes the text as it is, and Python with escapes."""
    unescaped = re.sub(r"\\(.)", lambda found: " " if found[1] in "nrt" else found[1], text)
    for reading in (text, unescaped):
        with suppress(ValueError):
            loads(reading)
            return True
    return False


def _rarer_cause(status: int, body: object, request: Object) -> str | None:
    message = server_message(body)[:20_000]
    if _MORE_OVERFLOW.search(message):
        return "context_overflow"
    if _TEMPLATE_ERROR.search(message):
        return "history_refused"
    is_own_crash = status in (200, 500) and not _OTHER_SOURCE.search(message)
    words = _PARSER_WORDS if is_own_crash else _REPLY_NOT_PARSED
    if "tools" in request and words.search(message) and not CLIENT_MISTAKE.search(message):
        return "server_parse_error"
    return _field_refused(message, request) if status in (200, 400, 404) else None
