"""All that the puppet knows of a chat format."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from callproof._demo.model import TEMPLATES
from callproof._json_data import Object, dumps

_HERE = Path(__file__).parent
# An object; text, to be written as it is even if it is broken JSON; or None to leave them out.
Arguments = Object | str | None


@dataclass(frozen=True, kw_only=True)
class Markup:
    name: str
    call: Callable[[str, Arguments], str | None]  # None if this markup cannot write it
    reply_start: str  # what every prompt ends with
    reply_end: str
    padding: str
    other_controls: tuple[str, ...]
    tags: tuple[str, ...]  # servers look for these as whole tokens
    # When a server's grammar forbids the scripted token, the puppet is off its script. It then
    # takes the first of these that is allowed, which soon ends the call and the reply.
    closers: tuple[str, ...]
    # What makes each server choose its parser for this markup.
    jinja_template: Path
    go_template: Path | None = None
    built_in_parser: str | None = None  # Ollama's, in place of a Go template
    tokenizer_settings: Object = field(default_factory=dict)  # for transformers


def _hermes_call(name: str, arguments: Arguments) -> str:
    written = arguments if isinstance(arguments, str) else dumps(arguments)
    rest = "" if arguments is None else f', "arguments": {written}'
    return f'<tool_call>\n{{"name": {dumps(name)}{rest}}}\n</tool_call>'


def _xml_call(name: str, arguments: Arguments) -> str | None:
    if isinstance(arguments, str):
        return None
    parameters = "".join(
        f"<parameter={key}>\n{value if isinstance(value, str) else dumps(value)}\n</parameter>\n"
        for key, value in (arguments or {}).items()
    )
    return f"<tool_call>\n<function={name}>\n{parameters}</function>\n</tool_call>"


# transformers goes by a model's type, which for the puppet means Hermes, unless it is told this.
_XML_FOR_TRANSFORMERS: Object = {
    "defaults": {"role": "assistant"},
    "start_anchor": "<|im_start|>assistant\n",
    "fields": {
        "tool_calls": {
            "open_pattern": r"\s*<tool_call>\n<function=(?P<name>[^>]+)>",
            "close_pattern": r"</function>\n</tool_call>",
            "repeats": True,
            "content": "xml-inline",
            "content_args": {
                "tag_pattern": r"<parameter=(?P<key>[^>]+)>\n(?P<value>.*?)\n</parameter>"
            },
            "transform": {
                "type": "function",
                "function": {"name": "{name}", "arguments": "{content}"},
            },
        },
        "content": {"close_pattern": r"\s*<\|im_end\|>", "content": "text"},
    },
}

HERMES = Markup(
    name="hermes",
    call=_hermes_call,
    reply_start="<|im_start|>assistant\n",
    reply_end="<|im_end|>",
    padding="<|endoftext|>",
    other_controls=("<|im_start|>",),
    tags=("<tool_call>", "</tool_call>", "<think>", "</think>"),
    closers=("<|im_end|>", '"', "}", "]", "\n</tool_call>", "</tool_call>", ":", ",", "0"),
    jinja_template=TEMPLATES / "hermes.jinja",
    go_template=_HERE / "hermes.gotmpl",
)
QWEN_XML = replace(
    HERMES,
    name="qwen-xml",
    call=_xml_call,
    closers=("<|im_end|>", "\n</parameter>\n", "</function>\n", "</tool_call>", "}", '"', "0"),
    jinja_template=_HERE / "qwen-xml.jinja",
    go_template=None,
    built_in_parser="qwen3-coder",
    tokenizer_settings={"response_template": _XML_FOR_TRANSFORMERS},
)
MARKUPS = {markup.name: markup for markup in (HERMES, QWEN_XML)}
