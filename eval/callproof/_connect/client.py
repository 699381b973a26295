"""Single HTTP requests through the `openai` client, with a cap on what comes back."""

import os
import time
from collections.abc import AsyncIterator
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any, cast

import aiohttp
import httpx2
import openai

from callproof import errors
from callproof._connect.address import Address
from callproof._connect.failures import Failure, http_failure
from callproof._connect.replies import parse_body
from callproof._connect.stream import Stream
from callproof._connect.transport import ErrorReply, Transport

MAX_REPLY_BYTES = 8_000_000
MAX_STREAM_BYTES = 32_000_000  # each token comes wrapped in an event


@dataclass(frozen=True)
class Received:
    body: Any
    events: str | None = None  # a stream as it came
    output_times: tuple[float, float] | None = None  # when its first and last tokens came


class _OpenAI(openai.AsyncOpenAI):
    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        return {}  # the transport sets the headers, so building them for each request is waste


class Client:
    def __init__(self, address: Address) -> None:
        self.address = address
        self._openai = _OpenAI(
            base_url=address.origin,
            api_key="unused",
            max_retries=0,
            timeout=None,
            http_client=Transport(address),
        )

    async def aclose(self) -> None:
        await self._openai.close()

    async def send(self, route: str, json_body: bytes | None = None) -> Received:
        """GET, or POST with a body. The caller sets the deadline. Raises `Failure`."""
        try:
            async with aclosing(await self._open(self.address.url(route), json_body)) as response:
                if not response.is_success:
                    raise await _failure(response)
                return await _receive(response)
        except (openai.APIConnectionError, aiohttp.ClientError, OSError) as error:
            message = f"Connection to {self.address.shown} failed: {_root_cause(error)}"
            raise Failure(errors.CONNECTION_FAILED, message, retryable=True) from None

    async def _open(self, url: str, json_body: bytes | None) -> httpx2.Response:
        """Cast to `Response`, the client hands back the reply unread and unparsed."""
        send: Any = self._openai.get if json_body is None else self._openai.post
        body = {} if json_body is None else {"content": json_body}
        try:
            response: httpx2.Response = await send(
                url, cast_to=httpx2.Response, stream=True, **body
            )
        except ErrorReply as error:
            return error.response
        return response


def _root_cause(error: BaseException) -> str:
    while cause := error.__cause__ or error.__context__:
        error = cause
    if isinstance(error, ConnectionError) and error.errno:
        return os.strerror(error.errno)
    if isinstance(error, aiohttp.ClientResponseError):  # its text holds a URL, and so maybe a login
        return error.message
    return str(error) or type(error).__name__


async def _failure(response: httpx2.Response) -> Failure:
    body: Any = "the server redirects; give the URL that it redirects to"
    if not response.is_redirect:
        try:
            body = _text([chunk async for chunk in _capped(response, MAX_REPLY_BYTES)])
            body = parse_body(body)
        except Failure as too_large:
            body = too_large.message
        except ValueError:
            body = body or response.reason_phrase
    return http_failure(response.status_code, body, response.headers.get("retry-after"))


async def _capped(response: httpx2.Response, limit: int) -> AsyncIterator[bytes]:
    size = 0
    async for chunk in cast("AsyncIterator[bytes]", response.stream):
        if (size := size + len(chunk)) > limit:
            message = f"The reply is larger than the limit of {limit // 1_000_000} MB."
            raise Failure(errors.INVALID_RESPONSE, message, response.status_code)
        yield chunk


def _text(chunks: list[bytes]) -> str:
    return b"".join(chunks).decode("utf-8-sig", "surrogateescape")


async def _receive(response: httpx2.Response) -> Received:
    stream = Stream() if "event-stream" in response.headers.get("content-type", "") else None
    chunks: list[bytes] = []
    times: tuple[float, float] | None = None
    try:
        async for chunk in _capped(response, MAX_STREAM_BYTES if stream else MAX_REPLY_BYTES):
            if not chunks and not stream and chunk.startswith(b"data:"):
                stream = Stream()
            chunks.append(chunk)
            if stream:
                now, before = time.perf_counter(), stream.outputs
                stream.feed(chunk)
                if stream.outputs > before:
                    times = (times[0] if times else now, now)
                if stream.is_done:
                    break
        if stream:
            return Received(stream.completion(), _text(chunks), times)
        return Received(parse_body(_text(chunks)))
    except ValueError as error:
        start = " ".join(_text(chunks)[:100_000].split())
        message = f"The reply cannot be read ({error}): {start or 'it is empty'}"
        raise Failure(errors.INVALID_RESPONSE, message, 200, retryable=True) from None
