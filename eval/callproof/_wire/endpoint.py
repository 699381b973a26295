"""Requests to a model that outlast passing failures, within one deadline."""

import asyncio
import random
import re
import time
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from callproof import errors
from callproof._events import warn
from callproof._json_data import Object, brief, dig, dumps
from callproof._model.messages import Message, Prompt, Refusal, Reply
from callproof._model.options import FLAGS
from callproof._model.records import Exchange
from callproof._text import shortened, without_surrogates
from callproof._wire.address import Address
from callproof._wire.discover import is_alive
from callproof._wire.failures import Failure, http_failure, names_field, refusal_in, server_message
from callproof._wire.http import HttpClient, Received
from callproof._wire.names import model_label
from callproof._wire.requests import REPLY_BUDGET, RequestMaker
from callproof._wire.secrets import REDACTED, Secrets, replaced, secrets_in
from callproof._wire.wire import Wire

HELLO = Prompt([Message("user", "Say hello.")], max_tokens=8)
_FIRST_BACKOFF = 0.25
_LONGEST_BACKOFF = 8.0
_MAX_MESSAGE = 500
# A server that refuses one of these gets the request again without it.
_OPTIONAL_FIELDS = (
    *(name for name, flag in FLAGS.items() if flag.sent and name not in REPLY_BUDGET),
    *("stream_options", "cache_prompt", "parallel_tool_calls"),
    *("chat_template_kwargs", "reasoning_effort", "thinking"),
)
_BLAMES_REPLY_BUDGET = re.compile(r"max_(new_|completion_)?tokens|in the completion|output tokens")


class Asked(NamedTuple):
    exchange: Exchange
    reply: Reply | Refusal


Ask = Callable[[Prompt], Awaitable[Asked]]


def reply_in(exchange: Exchange, wire: Wire) -> Reply | Refusal:
    """What a stored exchange says. Raises `ValueError` if it is neither."""
    refusal = refusal_in(exchange.status, exchange.response, exchange.request)
    return refusal or wire.decode(exchange.response)


class Endpoint:
    def __init__(
        self, address: Address, requests: RequestMaker, timeout: float, retries: int
    ) -> None:
        self.address, self.requests = address, requests
        self.timeout, self.retries = timeout, retries
        self.waits_for_model = True
        self.has_answered = self._has_redacted = False
        self._http = HttpClient(address)
        own_secrets, model = secrets_in(requests.settings), requests.model
        self._secrets = Secrets([*address.secrets, *own_secrets])
        self._hidden = {secret: REDACTED for secret in own_secrets if len(secret) >= 4}
        if model != model_label(model):
            self._hidden[model] = model_label(model)

    async def aclose(self) -> None:
        await self._http.aclose()

    async def ask(self, prompt: Prompt, trial: int = 0) -> Asked:
        """Raises `Failure`, with every key hidden. A server that takes no tools ends the run."""
        failures: list[Failure] = []
        try:
            async with asyncio.timeout(self.timeout):
                return await self._keep_trying(self.requests.own_fields(prompt, trial), failures)
        except TimeoutError:
            message = (
                f"No whole reply within {self.timeout:g} s. Raise --timeout, or lower --max-tokens."
            )
            earlier = f" Before that: {failures[-1]}" if failures else ""
            raise Failure(errors.CONNECTION_FAILED, self._shown(message + earlier)) from None
        except Failure as failure:
            raise Failure(failure.code, self._shown(failure.message), failure.status) from None

    async def is_hopeless(self, failure: Failure) -> bool:
        """Whether every further request would fail in the same way."""
        if failure.status == 401 or (failure.status in (402, 403, 404) and not self.has_answered):
            return True
        is_silent = failure.code == errors.CONNECTION_FAILED
        return is_silent and not await is_alive(self.address, self.timeout)

    async def _keep_trying(self, own: Object, failures: list[Failure]) -> Asked:
        deadline, retries, wire = time.monotonic() + self.timeout, 0, self.requests.wire
        while True:
            body = self.requests.body(own)
            started, content = time.perf_counter(), without_surrogates(dumps(body)).encode()
            try:
                received = await self._http.send(wire.route, content, wire.assembler())
                return self._answered(body, own, received, started, retries)
            except Failure as error:
                failure = error
            failures[:] = [failure]
            refusal = refusal_in(failure.status, failure.body, body)
            if (
                refusal
                and refusal.cause == "context_overflow"
                and _only_reply_overflows(failure, body)
            ):
                own = own | dict.fromkeys(REPLY_BUDGET)  # the reply gets what room is left
            elif failure.refuses_tools(body):
                message = f"The server refuses tools. {self._shown(failure.message)}"
                raise errors.EndpointError(failure.code, message)
            elif refusal:
                return self._refused(body, failure, started, retries)
            elif not self._adapt(failure, body):
                if not (failure.is_loading and self.waits_for_model):
                    retries += 1
                await self._back_off(failure, retries, deadline)

    async def _back_off(self, failure: Failure, retries: int, deadline: float) -> None:
        """Wait for the next try, or raise the failure if there is to be none."""
        if not failure.retryable or retries > self.retries:
            raise failure
        wait = _backoff(failure, retries)
        if time.monotonic() + wait >= deadline:
            failure.message += f" (a retry in {wait:.0f} s would outlast --timeout)"
            raise failure
        await asyncio.sleep(wait)

    def _adapt(self, failure: Failure, body: Object) -> bool:
        """Drop or rename, once and for the rest of the run, a field that was refused."""
        if failure.status not in (400, 422):
            return False
        message = server_message(failure.body)
        changes: dict[str, str | None] = {
            name: None for name in _OPTIONAL_FIELDS if name in body and names_field(message, name)
        }
        if "max_tokens" in body and names_field(message, "max_(completion_)?tokens"):
            changes["max_tokens"] = "max_completion_tokens"
        for name, stand_in in changes.items():
            if name not in self.requests.adapted:
                self.requests.adapted[name] = stand_in
                action = f"{stand_in} is sent instead" if stand_in else "it is left out"
                warn(f"The server refuses {name}, so {action}. {self._shown(message)}")
        return bool(changes)

    def _answered(
        self, body: Object, own: Object, received: Received, started: float, retries: int
    ) -> Asked:
        response, events = self._storable_response(received, own)
        if dig(response, "error"):
            raise http_failure(200, response)
        try:
            reply = self.requests.wire.decode(response)
        except ValueError as error:
            message = f"The response holds no reply, as {error}: {brief(response, 100_000)}"
            raise Failure(errors.INVALID_RESPONSE, message, 200, retryable=True) from None
        self.has_answered = True
        times = received.output_times
        exchange = Exchange(
            request=self._storable_request(body),
            response=response,
            ms=milliseconds_since(started),
            ttft_ms=milliseconds_since(started, times[0]) if times else None,
            decode_ms=milliseconds_since(*times) if times else None,
            retries=retries,
            events=events,
        )
        return Asked(exchange, reply)

    def _refused(self, body: Object, failure: Failure, started: float, retries: int) -> Asked:
        exchange = Exchange(
            request=self._storable_request(body),
            status=failure.status or 0,
            response=replaced(self._secrets.hide_in_error(failure.body), self._hidden),
            ms=milliseconds_since(started),
            retries=retries,
        )
        # From what is stored, which holds no key, and which a replay will read in the same way.
        refusal = refusal_in(exchange.status, exchange.response, body)
        return Asked(exchange, refusal or Refusal("request_refused", f"HTTP {exchange.status}"))

    def _storable_request(self, body: Object) -> Object:
        if not self._hidden:
            return body
        settings = {name: body[name] for name in self.requests.settings if name in body}
        return body | dict(replaced(settings, self._hidden))

    def _storable_response(self, received: Received, own: Object) -> tuple[object, str | None]:
        """The body and its events, with no key and no local path."""
        response, events = self._secrets.hide_in_reply(received.body, own), received.events
        is_redacted = response is not received.body
        if is_redacted and not self._has_redacted:
            self._has_redacted = True
            warn(
                "A reply holds the key, or a value of a header or the URL. "
                f"It is stored and graded with {REDACTED} in that place."
            )
        if events and (is_redacted or self._secrets.hide(events) != events):
            events = None  # they may hold a key, even in pieces
        if isinstance(response, dict) and isinstance(name := response.get("model"), str):
            response["model"] = model_label(name)
            events = events and events.replace(dumps(name), dumps(response["model"]))
        return response, events

    def _shown(self, message: str) -> str:
        return shortened(self._secrets.hide(replaced(message, self._hidden)), _MAX_MESSAGE)


def _only_reply_overflows(failure: Failure, body: Object) -> bool:
    return bool(body.keys() & REPLY_BUDGET and _BLAMES_REPLY_BUDGET.search(failure.message))


def _backoff(failure: Failure, retries: int) -> float:
    if failure.retry_after is not None:
        return max(failure.retry_after, _FIRST_BACKOFF if failure.is_loading else 0)
    if failure.is_loading:
        return 2 * _FIRST_BACKOFF
    longest = min(_FIRST_BACKOFF * 2.0 ** min(retries - 1, 10), _LONGEST_BACKOFF)
    return longest * random.uniform(0.75, 1)


def milliseconds_since(start: float, until: float | None = None) -> float:
    return round(((until or time.perf_counter()) - start) * 1000, 2)
