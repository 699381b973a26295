"""What callproof needs to know of an API. Nothing else reads or writes a request or a response."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from callproof._json_data import Object, dig
from callproof._model.messages import Message, Prompt, Reply
from callproof._model.options import FLAGS, Options
from callproof._model.rules import Rules
from callproof._wire.profile import Profile
from callproof.shim._reasoning import split_reasoning

NO_PARAMETERS: Object = {"type": "object", "properties": {}}


@dataclass(frozen=True, kw_only=True)
class Tokens:
    """What a model generated, as text or as ids."""

    text: str = ""
    ids: list[object] | None = None
    logprob: float | None = None  # the mean
    forced_at: int | None = None  # where in `text` a token first was not the likeliest
    ids_before_forced: tuple[object, ...] = ()  # if each of them is known


class Assembler(Protocol):
    """Joins a stream's events into the response that a plain request would have brought."""

    outputs: int  # how many pieces of the reply have come

    def take(self, event: Object) -> None:
        """Raises `ValueError` on an event of an unknown form."""

    def response(self) -> Object:
        """Raises `ValueError` if the stream ended too early."""


class Wire(Protocol):
    route: str  # below the base URL
    public_fields: tuple[str, ...]  # those of a response that may be published
    passes_server_fields: bool = True  # whether a server reads its own, such as a cache switch

    def headers(self, key: str | None) -> dict[str, str]:
        """Those that it needs, besides the key as a bearer token."""
        return {}

    def settings(self, model: str, options: Options, profile: Profile) -> Object:
        """The fields that every request of a run carries. A None is left out."""

    def encode(self, prompt: Prompt, profile: Profile) -> Object:
        """The fields that one prompt adds to those, or overrides."""

    def prompt_in(self, request: Object) -> Prompt:
        """The messages and tools of a stored request."""

    def decode(self, response: object, request: Object, rules: Rules) -> Reply:
        """Raises `ValueError`, with the reason, if this is no reply."""

    def split_tokens(self, response: object) -> tuple[object, Tokens | None]:
        """A response without the tokens that a profile's `sources` ask for, and those."""
        return response, None

    def assembler(self, request: Object) -> Assembler: ...

    def public(self, response: Object) -> Object:
        return {name: response[name] for name in self.public_fields if name in response}

    def stream_faults(self, events: Sequence[Object], text: str) -> Iterator[str]:
        """Each way in which a stream breaks the API's rules. `text` is all of it, as it came."""


def sampling_fields(options: Options) -> Object:
    return {name: getattr(options, name) for name, flag in FLAGS.items() if flag.sent}


def reply_of(content: str, thoughts: list[str], rules: Rules, echoed: Object, **rest: Any) -> Reply:
    """`thoughts` are those that the server set apart. `rest` holds other fields of `Reply`."""
    inline, text = split_reasoning(content, rules.shim_edition)
    reasoning = "\n".join(filter(None, [*thoughts, inline]))
    return Reply(
        text, reasoning=reasoning, content=content, echoed=echoed | {"content": content}, **rest
    )


def text_sent_back(message: Message) -> str:
    """A reply's text as it came, with any inline reasoning."""
    content = message.echoed.get("content")
    return content if isinstance(content, str) else message.text


def objects_in(value: object, what: str) -> list[Object]:
    """Raises `ValueError` unless it is a list of objects, or null."""
    items = [] if value is None else value
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise ValueError(f"its {what} is not a list of objects")
    return items


def require_names(tools: Sequence[object], path: str) -> None:
    """Raises `ValueError` unless each tool has its name at `path`."""
    if not all(isinstance(dig(tool, path), str) for tool in tools):
        raise ValueError("one of its tools has no name")


def numbers_at(body: object, paths: Mapping[str, str]) -> dict[str, float]:
    found = {name: dig(body, path) for name, path in paths.items()}
    return {name: number for name, number in found.items() if isinstance(number, int | float)}
