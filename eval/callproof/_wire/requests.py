"""The body of each request of a run. Live runs send it, and `verify` expects it."""

from callproof._json_data import Object
from callproof._model.messages import Prompt
from callproof._model.options import Options
from callproof._model.rules import Rules
from callproof._wire.chat import Chat
from callproof._wire.messages import Messages
from callproof._wire.profile import Profile
from callproof._wire.responses import Responses
from callproof._wire.wire import Wire
from callproof.errors import InvalidInputError

WIRES: dict[str, Wire] = {"chat": Chat(), "messages": Messages(), "responses": Responses()}
REPLY_BUDGET = ("max_tokens", "max_completion_tokens", "max_output_tokens")


def wire_of(options: Options) -> Wire:
    return wire_named(options.api or "chat")


def wire_named(name: str) -> Wire:
    if name not in WIRES:
        raise InvalidInputError(f'No --api "{name}". Choose from: {", ".join(WIRES)}.')
    return WIRES[name]


class RequestMaker:
    def __init__(
        self,
        model: str,
        options: Options,
        profile: Profile,
        rules: Rules,
        adapted: dict[str, str | None] | None = None,
    ) -> None:
        self.model, self.wire, self.profile = model, wire_of(options), profile
        self.rules, self._caches = rules, options.cache == "conversation"
        # A server offers its evidence over chat.
        wants_evidence = rules.uses_evidence and not options.no_evidence
        self.sources = profile.sources if wants_evidence and self.wire is WIRES["chat"] else None
        self.adapted = {} if adapted is None else adapted  # each refused field, and its stand-in
        self.settings = self.wire.settings(model, options, profile)
        for name, value in options.extra_body.items():
            own = self.settings.get(name)
            can_merge = isinstance(own, dict) and isinstance(value, dict)
            self.settings[name] = own | value if can_merge else value

    def own_fields(self, prompt: Prompt, trial: int) -> Object:
        """What one request adds to the `settings`."""
        own, seed = self.wire.encode(prompt, self.profile), self.settings.get("seed")
        if self._caches and not prompt.is_timed:
            own |= self.profile.one_slot or {}
            own |= {str(self.profile.cache_switch): True} if prompt.continues else {}
        if isinstance(seed, int) and seed >= 0:  # with one seed, all trials would be copies
            own["seed"] = seed + trial
        return own | self._token_fields(own, (self.settings | own).get("stream"))

    def _token_fields(self, own: Object, is_streamed: object) -> Object:
        """Only a reply that may hold a call needs them. What --extra-body says of them stands."""
        if not self.sources or "tools" not in own or self.settings.keys() & self.sources.fields:
            return {}
        return {} if is_streamed and not self.sources.in_streams else self.sources.fields

    def asks_for_tokens(self, body: Object) -> bool:
        return bool(body.keys() & self._token_fields(body, body.get("stream")))

    def body(self, own_fields: Object) -> Object:
        return {
            new_name: value
            for name, value in (self.settings | own_fields).items()
            if value is not None and (new_name := self.adapted.get(name, name))
        }
