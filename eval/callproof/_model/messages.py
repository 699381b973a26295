"""A conversation's parts, in no API's format. A `Wire` turns them into bodies and back."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from callproof._json_data import Object, dumps, loads

OPENING_ROLES = ("system", "developer")


@dataclass(frozen=True)
class Call:
    name: str
    arguments: str  # as written, JSON or not
    id: str = ""
    echoed: Object = field(default_factory=dict)  # what the server wants sent back with the call

    def parsed(self) -> Object | None:
        """The arguments, or None if they are not a JSON object."""
        try:
            args = loads(self.arguments) if self.arguments.strip() else {}
        except ValueError:
            return None
        return args if isinstance(args, dict) else None


@dataclass(frozen=True)
class Message:
    role: str  # "system", "developer", "user", "assistant" or "tool"
    text: str
    calls: tuple[Call, ...] = ()
    call_id: str = ""  # the call that a tool's message answers
    echoed: Object = field(default_factory=dict)
    parts: Sequence[Object] = ()  # if a case gives its content so, as the case language writes them


@dataclass(frozen=True)
class Prompt:
    """What a model is asked. `tools` and `constraints` are as the case language writes them."""

    messages: Sequence[Message]
    tools: Sequence[Object] = ()
    constraints: Object = field(default_factory=dict)  # such as tool_choice
    max_tokens: int | None = None  # in place of the run's own
    is_timed: bool = False  # for a measurement of speed: streamed, uncached and full length
    continues: bool = False  # the conversation that the request before it was part of
    is_repeat: bool = False  # asked again for its evidence: whole, and from the cache


@dataclass(frozen=True)
class Usage:
    """What a server reports of its own work. None is "not reported"."""

    prompt_tokens: float | None = None
    completion_tokens: float | None = None
    reasoning_tokens: float | None = None  # among those, and perhaps never shown
    cached_tokens: float | None = None
    drafted_tokens: float | None = None
    accepted_tokens: float | None = None
    prefill_tps: float | None = None
    decode_tps: float | None = None


@dataclass(frozen=True)
class Reply:
    """A model's message."""

    text: str = ""  # without reasoning
    calls: tuple[Call, ...] = ()
    reasoning: str = ""
    content: str = ""  # the text as it came, which is what the shim reads
    cut_off: bool = False
    hides_cut_off: bool = False  # it used all its tokens, though the server calls it whole
    broken_markup: bool = False
    says_it_calls: bool = False  # by its finish reason, whatever `calls` holds
    odd_finish: str = ""  # a finish reason that we have never heard of
    served_by: str = ""  # the model that the server names
    echoed: Object = field(default_factory=dict)
    usage: Usage = field(default_factory=Usage)

    @property
    def all_text(self) -> str:
        """All that came of the model's tokens, in the order in which it is written."""
        return "".join([self.reasoning, self.text, *(c.name + c.arguments for c in self.calls)])


@dataclass(frozen=True)
class Refusal:
    """A request that the deployment turned down, as it would for any client."""

    cause: str
    message: str


@dataclass(frozen=True)
class Answer:
    """What a tool returned. An error's `result` is `{"error": text}`."""

    result: object
    ok: bool = True

    @classmethod
    def error(cls, text: str) -> "Answer":
        return cls({"error": text}, ok=False)

    @property
    def text(self) -> str:
        return self.result if isinstance(self.result, str) else dumps(self.result)
