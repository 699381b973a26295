"""What can be known of a server. `profiles` has the facts."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from callproof._json_data import Object
from callproof._model.causes import FIXES

TEMPLATE_SWITCH: Object = {"chat_template_kwargs": {"enable_thinking": False}}
EFFORT_SWITCH: Object = {"reasoning_effort": "none"}


@dataclass(frozen=True)
class Lookup:
    """A request to one of a server's own routes."""

    route: str
    # Made from the request that it is about, with `prompt` or `tokens` added. None is a GET.
    body: Callable[[Object], Object] | None = None
    answer: str = ""  # a dotted path to the text, or to its token ids


@dataclass(frozen=True, kw_only=True)
class Sources:
    """How to see what the model wrote and what it was shown."""

    fields: Object  # make a reply carry its tokens
    in_streams: bool = True  # whether a streamed request with tools may have those
    render: Lookup  # gives the prompt
    generate: Lookup | None = None  # continues a prompt with no grammar and no parser
    limit_reached: tuple[str, str] = ("", "")  # a key and its value, if that was cut off
    detokenize: Lookup | None = None
    has_grammar: bool = False  # whether it may force a call's tokens of its own accord


@dataclass(frozen=True, kw_only=True)
class Profile:
    name: str
    # A server is recognised by its URL, by the `owned_by` of its models, or by its own route.
    url: str | None = None  # a regex for the start of the host and path
    owner: str | None = None
    about_route: str | None = None  # where it describes itself
    about_key: str = "version"  # a key that only its answer there has
    entry_keys: frozenset[str] | None = None  # of a listed model, where that key is not enough
    about_model: Sequence[Lookup] = ()  # asked in turn, once it is recognised
    # Where those answers hold each fact, as dotted paths. The first one present counts.
    facts: Mapping[str, Sequence[str]] = field(default_factory=lambda: {"build": ["version"]})
    sampler_defaults: Mapping[str, float] = field(default_factory=dict)  # unless it tells others
    key_variable: str | None = None  # the environment's key for this host alone
    # Request fields. A server that is not recognised gets none that the user did not ask for.
    no_thinking: Object = field(default_factory=lambda: TEMPLATE_SWITCH | EFFORT_SWITCH)
    cache_switch: str | None = None  # turns the prompt cache on, with --fast, or off
    one_slot: Object | None = None  # holds all requests to one cache, with no other's prompts
    timed_fields: Object = field(default_factory=dict)  # for an uncached reply of full length
    sources: Sources | None = None
    crashes_on_replies: bool = False  # a 500 without a reason is its parser's, and does not pass
    fixes: Mapping[str, str] = field(default_factory=dict)  # by cause

    @property
    def no_thinking_in_template(self) -> Object:
        """The part of `no_thinking` that is the same over every API."""
        return {name: value for name, value in self.no_thinking.items() if name in TEMPLATE_SWITCH}

    def is_at(self, host: str, path: str) -> bool:
        return bool(self.url and re.match(self.url, f"{host}{path}/"))

    def fix_for(self, cause: str) -> str | None:
        return self.fixes.get(cause) or FIXES.get(cause)
