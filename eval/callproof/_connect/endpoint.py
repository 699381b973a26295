"""Chat requests that outlast passing faults, within one deadline."""

import asyncio
import random
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from callproof import errors
from callproof._cases.conversation import Reply
from callproof._connect.address import Address
from callproof._connect.client import Client, Received
from callproof._connect.exchange import Exchange
from callproof._connect.failures import (
    Failure,
    http_failure,
    names_field,
    refusal_cause,
    server_message,
)
from callproof._connect.replies import read_reply
from callproof._connect.secrets import REDACTED, Secrets, replaced, secrets_in
from callproof._connect.server import model_label
from callproof._json import Object, brief, dumps
from callproof._text import without_surrogates

_FIRST_BACKOFF = 0.25
_LONGEST_BACKOFF = 8.0
_MAX_MESSAGE = 500
_OPTIONAL = (
    "temperature",
    "seed",
    "stream_options",
    "cache_prompt",
    "chat_template_kwargs",
    "reasoning_effort",
    "thinking",
    "parallel_tool_calls",
)
_REPLY_BUDGET = re.compile(r"max_(new_|completion_)?tokens|in the completion|output tokens")
_REDACTED_REPLY = (
    "A reply holds the key, or a value of a header or the URL. "
    f"It is stored and graded with {REDACTED} in that place."
)


@dataclass(frozen=True)
class RequestShape:
    """What every request of a run carries besides the case. A null in `body` removes a field."""

    body: Object
    timeout: float = 60.0
    retries: int = 3
    adapted: dict[str, str | None] = field(default_factory=dict)  # refused name → its stand-in
    waits_for_model: bool = True


class Endpoint:
    """Raises only `Failure`, with every key hidden."""

    def __init__(
        self, address: Address, shape: RequestShape, warn: Callable[[str], None] = lambda _: None
    ) -> None:
        self.client = Client(address)
        self.shape = shape
        self.has_answered = self._has_redacted = False
        self._warn = warn
        own_secrets, model = secrets_in(shape.body), shape.body["model"]
        self._secrets = Secrets([*address.secrets, *own_secrets])
        self._hidden = {secret: REDACTED for secret in own_secrets if len(secret) >= 4}
        self._hidden |= {model: model_label(model)} if model != model_label(model) else {}

    async def aclose(self) -> None:
        await self.client.aclose()

    async def chat(self, request: Object) -> Exchange:
        """`request` adds to the shape's fields, or overrides them."""
        timeout, last = self.shape.timeout, list[Failure]()
        try:
            async with asyncio.timeout(timeout):
                return await self._persist(request, time.monotonic() + timeout, last)
        except TimeoutError:
            message = (
                f"No whole reply within {timeout:g} s. Raise --timeout, or lower --max-tokens."
                + (f" Before that: {last[-1]}" if last else "")
            )
            failure = Failure(errors.CONNECTION_FAILED, message)
        except Failure as final:
            failure = final
        failure.message, failure.body = self._shown(failure.message), None
        raise failure from None

    async def _persist(self, request: Object, deadline: float, last: list[Failure]) -> Exchange:
        retries = 0
        while True:
            body = self._body(request)
            started, text = time.perf_counter(), without_surrogates(dumps(body))
            try:
                received = await self.client.send("chat/completions", text.encode())
                return self._answered(body, request, received, started, retries)
            except Failure as error:
                failure = error
            last[:] = [failure]
            cause = refusal_cause(failure.status, failure.body, body)
            if cause == "context_overflow" and _blames_reply_budget(failure, body):
                # The prompt fits, so let the server give the reply what room is left.
                request = request | {"max_tokens": None, "max_completion_tokens": None}
                continue
            if failure.refuses_tools(body):
                raise failure
            if cause:
                return self._refused(body, failure, started, retries)
            if self._adapt(failure, body):
                continue
            retries += not (failure.is_loading and self.shape.waits_for_model)
            wait = _backoff(failure, retries)
            if not failure.retryable or retries > self.shape.retries:
                raise failure
            if time.monotonic() + wait >= deadline:
                failure.message += f" (a retry in {wait:.0f} s would outlast --timeout)"
                raise failure
            await asyncio.sleep(wait)

    def _body(self, request: Object) -> Object:
        adapted = self.shape.adapted
        return {
            new_name: value
            for name, value in (self.shape.body | request).items()
            if value is not None and (new_name := adapted.get(name, name))
        }

    def _adapt(self, failure: Failure, body: Object) -> bool:
        """Drop or rename, once and for the rest of the run, a parameter that was refused."""
        if failure.status not in (400, 422):
            return False
        message = server_message(failure.body)
        changes: dict[str, str | None] = {
            name: None for name in _OPTIONAL if name in body and names_field(message, name)
        }
        if "max_tokens" in body and names_field(message, "max_(completion_)?tokens"):
            changes["max_tokens"] = "max_completion_tokens"
        for name, stand_in in changes.items():
            if name not in self.shape.adapted:
                self.shape.adapted[name] = stand_in
                action = f"{stand_in} is sent instead" if stand_in else "it is left out"
                self._warn(f"The server refuses {name}, so {action}. {self._shown(message)}")
        return bool(changes)

    def _answered(
        self, body: Object, request: Object, received: Received, started: float, retries: int
    ) -> Exchange:
        response = self._secrets.hide_in_reply(received.body, request)
        if response is not received.body and not self._has_redacted:
            self._has_redacted = True
            self._warn(_REDACTED_REPLY)
        events = received.events
        if events and (response is not received.body or self._secrets.hide(events) != events):
            events = None  # the events may hold a key, even in pieces
        if isinstance(response, dict) and isinstance(name := response.get("model"), str):
            response["model"] = model_label(name)
            events = events and events.replace(dumps(name), dumps(response["model"]))
        reply = _reply_in(response)
        self.has_answered = True
        times = received.output_times
        return Exchange(
            request=self._storable(body),
            response=response,
            reply=reply,
            ms=_ms(started, time.perf_counter()),
            ttft_ms=_ms(started, times[0]) if times else None,
            decode_ms=_ms(*times) if times else None,
            retries=retries,
            events=events,
        )

    def _refused(self, body: Object, failure: Failure, started: float, retries: int) -> Exchange:
        response = replaced(self._secrets.hide_in_error(failure.body), self._hidden)
        return Exchange(
            request=self._storable(body),
            response=response,
            status=failure.status or 0,
            reply=None,
            ms=_ms(started, time.perf_counter()),
            retries=retries,
        )

    def _storable(self, body: Object) -> Object:
        if not self._hidden:
            return body
        settings = {name: body[name] for name in self.shape.body if name in body}
        return body | dict(replaced(settings, self._hidden))

    def _shown(self, message: str) -> str:
        message = self._secrets.hide(replaced(message, self._hidden))
        return message if len(message) <= _MAX_MESSAGE else f"{message[:_MAX_MESSAGE]}…"


def _reply_in(response: object) -> Reply:
    if isinstance(response, dict) and response.get("error"):
        raise http_failure(200, response)
    try:
        return read_reply(response)
    except ValueError as error:
        message = f"The reply is not a chat completion, as {error}: {brief(response, 100_000)}"
        raise Failure(errors.INVALID_RESPONSE, message, 200, retryable=True) from None


def _blames_reply_budget(failure: Failure, body: Object) -> bool:
    has_budget = "max_tokens" in body or "max_completion_tokens" in body
    return has_budget and bool(_REPLY_BUDGET.search(failure.message))


def _backoff(failure: Failure, retries: int) -> float:
    if failure.retry_after is not None:
        return max(failure.retry_after, _FIRST_BACKOFF if failure.is_loading else 0)
    if failure.is_loading:
        return 2 * _FIRST_BACKOFF
    longest = min(_FIRST_BACKOFF * 2.0 ** min(retries - 1, 10), _LONGEST_BACKOFF)
    return longest * random.uniform(0.75, 1)


def _ms(start: float, end: float) -> float:
    return round((end - start) * 1000, 2)
