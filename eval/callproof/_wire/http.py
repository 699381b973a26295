"""Single HTTP requests, with a cap on what comes back."""

import copy
import errno
import os
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, aclosing, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from callproof import __version__, errors
from callproof._json_data import Object, dumps
from callproof._text import one_line, without_surrogates
from callproof._wire.address import Address
from callproof._wire.failures import Failure, http_failure
from callproof._wire.sse import EventStream, parse_body
from callproof._wire.wire import Assembler

if TYPE_CHECKING:
    from httpx2 import Response

MAX_REPLY_BYTES = 8_000_000
MAX_STREAM_BYTES = 32_000_000  # each token comes wrapped in an event, or with its probability
_EVENT_STARTS = (b"data:", b"event:")


@dataclass(frozen=True)
class Received:
    body: object
    events: str | None = None  # a stream as it came
    output_times: tuple[float, float] | None = None  # when its first and last tokens came


class HttpClient:
    """`openai`'s HTTP client by itself.

    `AsyncOpenAI` on top would send OPENAI_* settings to any host, and read an error of any size.
    """

    def __init__(self, address: Address) -> None:
        import openai

        self.address = address
        self._kept_connections = 0  # at most; the pool does not tell
        limits = copy.copy(openai.DEFAULT_CONNECTION_LIMITS)
        limits.max_connections = 0  # no limit: --concurrency is the only one
        is_plain_and_local = address.is_loopback and address.origin.startswith("http:")
        own = {
            "user-agent": f"callproof/{__version__}",
            "content-type": "application/json",
            "accept-encoding": "identity",
        }
        self._http = openai.DefaultAioHttpClient(
            headers=own | dict(address.headers),
            follow_redirects=False,  # which would take the headers to another host
            mounts={address.origin: None} if address.is_loopback else None,  # past any proxy
            verify=not is_plain_and_local,  # loading certificates takes longer than a request
            limits=limits,
            timeout=None,
        )

    async def aclose(self) -> None:
        await self._http.aclose()

    async def send(
        self,
        route: str,
        body: Object | None = None,
        assembler: Assembler | None = None,
        *,
        has_tokens: bool = False,
    ) -> Received:
        """GET, or POST with a body. The caller sets the deadline. Raises `Failure`."""
        content = None if body is None else without_surrogates(dumps(body)).encode()
        async with AsyncExitStack() as stack:
            may_be_stale = self._kept_connections > 0
            self._kept_connections -= may_be_stale
            try:
                response = await self._start(route, content)
                stack.callback(self._keep_connection)
            except Failure:
                if not may_be_stale:
                    raise
                # The server may have closed a connection that we kept. A new one will tell.
                fresh = await stack.enter_async_context(aclosing(HttpClient(self.address)))
                response = await fresh._start(route, content)
            await stack.enter_async_context(aclosing(response))
            if not response.is_success:
                raise await self._failure(response)
            return await self._receive(response, assembler, has_tokens)

    async def _start(self, route: str, content: bytes | None) -> "Response":
        with self._connection():
            method, url = "GET" if content is None else "POST", self.address.url(route)
            request = self._http.build_request(method, url, content=content)
            return await self._http.send(request, stream=True)

    def _keep_connection(self) -> None:
        self._kept_connections += 1

    @contextmanager
    def _connection(self) -> Iterator[None]:
        """The client's errors have no common class that holds across versions of `openai`."""
        try:
            yield
        except Exception as error:
            cause = _root_cause(error)
            if isinstance(cause, OSError) and cause.errno == errno.EMFILE:
                raise cause from None  # this machine's limit, and no fault of the server's
            message = f"Connection to {self.address.shown} failed: {_words_for(cause)}"
            raise Failure(errors.CONNECTION_FAILED, message, retryable=True) from None

    async def _chunks(self, response: "Response", limit: int) -> AsyncIterator[bytes]:
        size = 0
        with self._connection():
            async for chunk in response.aiter_bytes():
                size += len(chunk)
                if size > limit:
                    break
                yield chunk
        if size > limit:
            message = f"The reply is larger than the limit of {limit // 1_000_000} MB."
            raise Failure(errors.INVALID_RESPONSE, message, response.status_code)

    async def _failure(self, response: "Response") -> Failure:
        body: object = "the server redirects; give the URL that it redirects to"
        if not response.is_redirect:
            try:
                body = _text([chunk async for chunk in self._chunks(response, MAX_REPLY_BYTES)])
                body = parse_body(body)
            except Failure as unreadable:
                body = unreadable.message
            except ValueError:
                body = body or response.reason_phrase
        return http_failure(response.status_code, body, response.headers)

    async def _receive(
        self, response: "Response", assembler: Assembler | None, has_tokens: bool
    ) -> Received:
        says_stream = "event-stream" in response.headers.get("content-type", "")
        limit = MAX_STREAM_BYTES if says_stream or has_tokens else MAX_REPLY_BYTES
        stream: EventStream | None = None
        chunks: list[bytes] = []
        times: tuple[float, float] | None = None
        try:
            async for chunk in self._chunks(response, limit):
                if not chunks and assembler and (says_stream or chunk.startswith(_EVENT_STARTS)):
                    stream = EventStream(assembler)
                chunks.append(chunk)
                if stream:
                    now, before = time.perf_counter(), stream.assembler.outputs
                    stream.feed(chunk)
                    if stream.assembler.outputs > before:
                        times = (times[0] if times else now, now)
                    if stream.is_done:
                        break
            if stream:
                return Received(stream.response(), _text(chunks), times)
            return Received(parse_body(_text(chunks)))
        except ValueError as error:
            start = one_line(_text(chunks)[:100_000])
            message = f"The reply cannot be read ({error}): {start or 'it is empty'}"
            raise Failure(errors.INVALID_RESPONSE, message, 200, retryable=True) from None


def _text(chunks: list[bytes]) -> str:
    return b"".join(chunks).decode("utf-8-sig", "surrogateescape")


def _root_cause(error: BaseException) -> BaseException:
    while cause := error.__cause__ or error.__context__:
        error = cause
    return error


def _words_for(error: BaseException) -> str:
    if isinstance(error, ConnectionError) and error.errno:
        return os.strerror(error.errno)
    # A proxy's error has a `message`. Its whole text holds a URL, and so maybe a login.
    return str(getattr(error, "message", error)) or type(error).__name__
