"""Requests to a model that outlast passing failures, within one deadline."""

import asyncio
import random
import re
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from callproof import errors
from callproof._events import warn
from callproof._json_data import Object, brief, dig
from callproof._model.messages import Message, Prompt, Refusal, Reply
from callproof._model.options import FLAGS, Options
from callproof._model.records import Exchange
from callproof._model.rules import Rules
from callproof._wire.address import Address
from callproof._wire.discover import is_alive
from callproof._wire.failures import Failure, GaveUpError, http_failure, names_field, server_message
from callproof._wire.http import HttpClient, Received
from callproof._wire.pacing import Pacer
from callproof._wire.redaction import Redactor
from callproof._wire.refusals import fatal_advice, refusal_for, refusal_in
from callproof._wire.requests import REPLY_BUDGET, RequestMaker
from callproof._wire.wire import Tokens, Wire

HELLO = Prompt([Message("user", "Say hello.")], max_tokens=8)
_FIRST_BACKOFF = 0.25
_LONGEST_BACKOFF = 8.0
# A server that refuses one of these gets the request again without it. Each has the words by
# which an error may name it.
_OPTIONAL_FIELDS = {
    name: name
    for name in (
        *(name for name, flag in FLAGS.items() if flag.sent and name not in REPLY_BUDGET),
        *("stream_options", "cache_prompt", "parallel_tool_calls", "reasoning_effort", "thinking"),
        *("return_token_ids", "include", "store"),
    )
} | {
    "chat_template_kwargs": "chat_template(_kwargs)?",
    "reasoning": r"reasoning\.effort",
    "logprobs": "(top_)?logprobs",
    "top_logprobs": "(top_)?logprobs",
}
_BLAMES_REPLY_BUDGET = re.compile(r"max_(new_|completion_)?tokens|in the completion|output tokens")


class Asked(NamedTuple):
    exchange: Exchange
    reply: Reply | Refusal
    tokens: Tokens | None = None  # from a live server that was asked for them


Ask = Callable[[Prompt], Awaitable[Asked]]


@dataclass(frozen=True)
class Patience:
    timeout: float  # for a request and its retries, without the time that a rate limit takes
    retries: int
    max_wait: float

    @classmethod
    def of(cls, options: Options) -> "Patience":
        return cls(options.timeout, options.retries, options.max_wait)


def reply_in(exchange: Exchange, wire: Wire, rules: Rules) -> Reply | Refusal:
    """What a stored exchange says. Raises `ValueError` if it is neither."""
    status, response = exchange.status, exchange.response
    if refusal := refusal_in(status, response, exchange.request, rules):
        return refusal
    if rules.reads_odd_replies and (status != 200 or dig(response, "error")):
        return refusal_for("request_refused", status, response)
    try:
        return wire.decode(response, exchange.request, rules)
    except GaveUpError as error:
        if rules.reads_odd_replies:
            return Refusal("request_refused", f"HTTP 200: {error}")
        raise


class Endpoint:
    def __init__(self, address: Address, requests: RequestMaker, patience: Patience) -> None:
        self.address, self.requests, self.patience = address, requests, patience
        self.waits_for_model = True
        self.has_answered = False
        self.http, self.redactor = HttpClient(address), Redactor(address, requests)
        self._pacer = Pacer(patience.retries, patience.max_wait)

    async def aclose(self) -> None:
        await self.http.aclose()

    async def ask(self, prompt: Prompt, trial: int = 0) -> Asked:
        """Raises `Failure`, with every key hidden. A server that takes no tools ends the run."""
        failures: list[Failure] = []
        try:
            async with asyncio.timeout(self.patience.timeout) as deadline:
                own = self.requests.own_fields(prompt, trial)
                return await self._keep_trying(own, deadline, failures)
        except TimeoutError:
            message = f"No whole reply within {self.patience.timeout:g} s."
            message += " Raise --timeout, or lower --max-tokens."
            message += f" Before that: {failures[-1]}" if failures else ""
            raise Failure(errors.CONNECTION_FAILED, self.redactor.message(message)) from None
        except Failure as failure:
            message, exchange = self.redactor.message(failure.message), failure.exchange
            body = exchange.response if exchange else None
            shown = Failure(failure.code, message, failure.status, body, failure.retryable)
            shown.exchange = exchange
            raise shown from None

    async def answers_others(self) -> bool:
        """Whether a failure was about one request, and not about the deployment."""
        try:
            return isinstance((await self.ask(replace(HELLO, max_tokens=None))).reply, Reply)
        except Failure:
            return False

    async def is_hopeless(self, failure: Failure) -> bool:
        """Whether every further request would fail in the same way."""
        if failure.status == 401 or (failure.status in (402, 403, 404) and not self.has_answered):
            return True
        if failure.meant_status == 429 or self._pacer.is_closed:
            return not await self.answers_others()
        is_silent = failure.code == errors.CONNECTION_FAILED
        return is_silent and not await is_alive(self.address, self.patience.timeout)

    async def _keep_trying(
        self, own: Object, deadline: asyncio.Timeout, failures: list[Failure]
    ) -> Asked:
        retries, waited, rules = 0, 0.0, self.requests.rules
        while True:
            await self._wait_for_turn(deadline)
            body, started = self.requests.body(own), time.perf_counter()
            try:
                with self._pacer.under_way(started):
                    received = await self.http.send(
                        self.requests.wire.route,
                        body,
                        self.requests.wire.assembler(body),
                        has_tokens=self.requests.asks_for_tokens(body),
                    )
                return self._answered(body, own, received, started, retries)
            except Failure as error:
                failure = error
            failures[:] = [failure]
            failure.exchange = self._exchange_of(failure, body, started, retries)
            refusal = refusal_in(failure.status, failure.body, body, rules)
            if refusal and _only_reply_overflows(refusal, failure, body):
                own = own | dict.fromkeys(REPLY_BUDGET)  # the reply gets what room is left
            elif advice := fatal_advice(failure, body):
                message = f"{advice} {self.redactor.message(failure.message)}"
                raise errors.EndpointError(failure.code, message)
            elif refusal and (exchange := failure.exchange):
                # From what is stored, which holds no key, and which a replay will read too.
                stored = refusal_in(exchange.status, exchange.response, body, rules)
                unknown = refusal_for("request_refused", exchange.status, exchange.response)
                return Asked(exchange, stored or unknown)
            elif failure.asks_to_wait:
                waited += self._pacer.refused(failure, started, waited)
            elif not self._adapt(failure, body):
                retries += not (failure.is_loading and self.waits_for_model)
                await self._back_off(failure, retries, deadline)

    async def _wait_for_turn(self, deadline: asyncio.Timeout) -> None:
        """The deadline stands still meanwhile."""
        clock = asyncio.get_running_loop().time
        left = (deadline.when() or 0) - clock()
        deadline.reschedule(None)
        await self._pacer.turn()
        deadline.reschedule(clock() + left)

    async def _back_off(self, failure: Failure, retries: int, deadline: asyncio.Timeout) -> None:
        """Wait for the next try, or raise the failure if there is to be none."""
        if failure.meant_status == 500 and self.requests.profile.crashes_on_replies:
            failure.retryable = False
        if not failure.retryable or retries > self.patience.retries:
            raise failure
        wait = _backoff(failure, retries)
        if asyncio.get_running_loop().time() + wait >= (deadline.when() or 0):
            failure.message += f" (a retry in {wait:.0f} s would outlast --timeout)"
            raise failure
        await asyncio.sleep(wait)

    def _adapt(self, failure: Failure, body: Object) -> bool:
        """Drop or rename, once and for the rest of the run, a field that was refused."""
        if failure.status not in (400, 422):
            return False
        message = server_message(failure.body)
        changes: dict[str, str | None] = {
            name: None
            for name, words in _OPTIONAL_FIELDS.items()
            if name in body and names_field(message, words)
        }
        if "max_tokens" in body and names_field(message, "max_(completion_)?tokens"):
            changes["max_tokens"] = "max_completion_tokens"
        for name, stand_in in changes.items():
            if name not in self.requests.adapted:
                self.requests.adapted[name] = stand_in
                action = f"{stand_in} is sent instead" if stand_in else "it is left out"
                warn(f"The server refuses {name}, so {action}. {self.redactor.message(message)}")
        return bool(changes)

    def _answered(
        self, body: Object, own: Object, received: Received, started: float, retries: int
    ) -> Asked:
        wire, response, tokens = self.requests.wire, received.body, None
        if self.requests.asks_for_tokens(body):
            response, tokens = wire.split_tokens(response)
        response, events = self.redactor.response(response, received.events, own)
        if dig(response, "error"):
            raise http_failure(200, response)
        try:
            reply = wire.decode(response, body, self.requests.rules)
        except ValueError as error:
            message = f"The response holds no reply, as {error}: {brief(response, 100_000)}"
            kept = response if isinstance(error, GaveUpError) else None  # as it may come again
            raise Failure(errors.INVALID_RESPONSE, message, 200, kept, retryable=True) from None
        self.has_answered = True
        self._pacer.answered()
        if tokens and self.redactor.text(tokens.text, own) != tokens.text:
            events = None  # they hold a key, a token at a time
        times = received.output_times
        exchange = Exchange(
            request=self.redactor.request(body),
            response=response,
            ms=milliseconds_since(started),
            ttft_ms=milliseconds_since(started, times[0]) if times else None,
            decode_ms=milliseconds_since(*times) if times else None,
            retries=retries,
            events=events,
        )
        return Asked(exchange, reply, tokens)

    def _exchange_of(
        self, failure: Failure, body: Object, started: float, retries: int
    ) -> Exchange | None:
        if failure.status is None or failure.body is None:
            return None
        return Exchange(
            request=self.redactor.request(body),
            status=failure.status,
            response=self.redactor.error(failure.body),
            ms=milliseconds_since(started),
            retries=retries,
        )


def _only_reply_overflows(refusal: Refusal, failure: Failure, body: Object) -> bool:
    is_blamed = body.keys() & REPLY_BUDGET and _BLAMES_REPLY_BUDGET.search(failure.message)
    return refusal.cause == "context_overflow" and bool(is_blamed)


def _backoff(failure: Failure, retries: int) -> float:
    if failure.is_loading:
        return max(failure.retry_after or 0, 2 * _FIRST_BACKOFF)
    longest = min(_FIRST_BACKOFF * 2.0 ** min(retries - 1, 10), _LONGEST_BACKOFF)
    return longest * random.uniform(0.75, 1)


def milliseconds_since(start: float, until: float | None = None) -> float:
    return round(((until or time.perf_counter()) - start) * 1000, 2)
