"""A script that renders conversations through a stranger's chat template.

Jinja's sandbox keeps a template from Python's objects, but not from using all time and memory.
Hence a process of its own, which the caller can end. JSON in on stdin, JSON out on stdout.
"""

import itertools
import json
import re
import sys
from contextlib import suppress
from datetime import datetime
from typing import Any, NoReturn

from jinja2 import Template, TemplateError, TemplateSyntaxError
from jinja2.exceptions import SecurityError
from jinja2.sandbox import ImmutableSandboxedEnvironment

_MAX_MEMORY = 1 << 30
_MAX_GROWTH = 100_000  # characters that a template may add, beyond tripling the conversation
_TODAY = datetime(2025, 1, 1)  # fixed, so that the same template gives the same text
_MARK = "zq_marked_tool"
# transformers' own tag, which only marks the assistant's words for training.
_GENERATION = re.compile(r"(\{%[-+]?\s*)(end)?generation(\s*[-+]?%\})")


def _refuse(message: str) -> NoReturn:
    raise TemplateError(message)


def _tojson(value: Any, ensure_ascii: bool = False, **options: Any) -> str:
    """transformers' filter; Jinja's own sorts keys and escapes HTML."""
    allowed = {key: options.get(key) for key in ("indent", "separators", "sort_keys")}
    return json.dumps(value, ensure_ascii=ensure_ascii, **allowed)  # type: ignore[arg-type]


def _compile(source: str, tokens: dict[str, str]) -> Template:
    env = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    env.filters["tojson"] = _tojson
    env.globals.update(tokens, raise_exception=_refuse, strftime_now=_TODAY.strftime)
    return env.from_string(_GENERATION.sub(r"\1\2with\3", source))


def _openai_form(messages: list[Any], as_text: bool, blank: str | None, marked: bool) -> list[Any]:
    result, waiting, calls = [], list[dict[str, str]](), 0
    for message in map(dict, messages):
        if message["role"] == "tool":
            message |= waiting.pop(0)
        written = []
        for call in message.get("tool_calls", ()):
            calls += 1
            call_id = f"call{calls:05d}"  # Mistral's templates insist on nine letters and digits
            arguments = _tojson(call["arguments"]) if as_text else call["arguments"]
            function = {
                "name": f"{_MARK}{calls}_" if marked else call["name"],
                "arguments": arguments,
            }
            written.append({"id": call_id, "type": "function", "function": function})
            waiting.append({"tool_call_id": call_id, "name": call["name"]})
        if written:
            message |= {"content": message["content"] or blank, "tool_calls": written}
        result.append(message)
    return result


def _one_call_a_turn(messages: list[Any]) -> list[Any]:
    result, waiting = [], []
    for message in messages:
        if calls := message.get("tool_calls"):
            waiting = [{**message, "content": "", "tool_calls": [call]} for call in calls]
            waiting[0]["content"] = message["content"]
        else:
            result += [waiting.pop(0), message] if waiting else [message]
    return result + waiting


def _render(template: Template, talk: dict[str, Any]) -> dict[str, Any]:
    """Templates disagree on how a call is passed, so use the first way that shows the calls."""
    limit = 3 * len(json.dumps(talk)) + _MAX_GROWTH

    def text(messages: list[Any], tools: Any = talk["tools"]) -> str:
        pieces, size = [], 0
        for piece in template.generate(messages=messages, tools=tools, add_generation_prompt=False):
            if (size := size + len(piece)) > limit:
                sys.exit(f"it wrote over {limit:,} characters for one conversation")
            pieces.append(piece)
        return "".join(pieces)

    calls = sum(len(message.get("tool_calls", ())) for message in talk["messages"])
    causes = []
    for split, as_text, blank in itertools.product((False, True), (False, True), ("", None)):
        turns = _one_call_a_turn(talk["messages"]) if split else talk["messages"]
        try:
            marked = text(_openai_form(turns, as_text, blank, marked=True))
            if any(f"{_MARK}{number + 1}_" not in marked for number in range(calls)):
                causes.append("it leaves tool calls out")
                continue
            messages = _openai_form(turns, as_text, blank, marked=False)
            whole = text(messages)
        except (SecurityError, MemoryError):
            raise
        except Exception as error:
            causes.append(str(error)[:200])
            continue
        drops_tools = False
        with suppress(Exception):  # a template that fails without tools does read them
            drops_tools = bool(talk["tools"]) and text(messages, None) == whole
        return {"text": whole, "drops_tools": drops_tools, "split": split}
    return {"refused": causes[0]}


def main() -> None:
    job = json.load(sys.stdin)
    if sys.platform != "win32":
        import resource

        limits = {resource.RLIMIT_AS: _MAX_MEMORY, resource.RLIMIT_CPU: job["seconds"] + 5}
        for kind, most in limits.items():
            with suppress(ValueError, OSError):  # macOS has no address-space limit
                resource.setrlimit(kind, (most, most))
    try:
        template = _compile(job["template"], job["tokens"])
        json.dump([_render(template, talk) for talk in job["conversations"]], sys.stdout)
    except TemplateSyntaxError as error:
        sys.exit(f"line {error.lineno}: {error.message}")
    except SecurityError as error:
        sys.exit(f"it tried something unsafe: {error}")
    except MemoryError:
        sys.exit("it needs more than 1 GB of memory")


if __name__ == "__main__":
    main()
