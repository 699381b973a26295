"""Single HTTP requests through the `openai` client, with a cap on what comes back."""

import os
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any

import httpx2
import openai

from callproof import __version__, errors
from callproof._connect.address import OPENAI_HOST, Address
from callproof._connect.failures import Failure, http_failure
from callproof._connect.replies import parse_body
from callproof._connect.stream import Stream

MAX_REPLY_BYTES = 8_000_000
MAX_STREAM_BYTES = 32_000_000  # each token comes wrapped in an event


@dataclass(frozen=True)
class Received:
    body: Any
    headers: httpx2.Headers
    events: str | None = None  # a stream as it came
    output_times: tuple[float, float] | None = None  # when its first and last tokens came


class _Refused(openai.OpenAIError):
    """Carries a failure out through the client, which would read an error of any size."""


class Client:
    def __init__(self, address: Address) -> None:
        self.address = address
        http = openai.DefaultAsyncHttpxClient(
            follow_redirects=False,  # a redirect would take custom headers to another host
            trust_env=not address.is_loopback,
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None),
            event_hooks={"response": [_refuse_errors]},
        )
        self._openai = openai.AsyncOpenAI(
            base_url=address.origin, api_key="unused", max_retries=0, timeout=None, http_client=http
        )
        self._options: openai.RequestOptions = {"headers": _headers(address)}

    async def aclose(self) -> None:
        await self._openai.close()

    async def send(self, route: str, json_body: bytes | None = None) -> Received:
        """GET, or POST with a body. The caller sets the deadline. Raises `Failure`."""
        url, options = self.address.url(route), self._options
        response: Any  # with this `cast_to`, the client hands back the unread response
        try:
            if json_body is None:
                response = await self._openai.get(
                    url, cast_to=httpx2.Response, options=options, stream=True
                )
            else:
                response = await self._openai.post(
                    url, cast_to=httpx2.Response, options=options, stream=True, content=json_body
                )
            try:
                return await _receive(response)
            finally:
                await response.aclose()
        except _Refused as refused:
            raise refused.args[0] from None
        except (openai.APIConnectionError, httpx2.HTTPError, OSError) as error:
            message = f"Connection to {self.address.shown} failed: {_root_cause(error)}"
            raise Failure(errors.CONNECTION_FAILED, message, retryable=True) from None


def _headers(address: Address) -> dict[str, Any]:
    # The client adds headers from OPENAI_* variables, which are meant for OpenAI alone.
    custom = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
    inherited = ["OpenAI-Organization", "OpenAI-Project", *(h.split(":")[0] for h in custom)]
    omitted = ["Authorization", *([] if address.host == OPENAI_HOST else inherited)]
    own = {
        "user-agent": f"callproof/{__version__}",
        "content-type": "application/json",
        "accept-encoding": "identity",
    } | dict(address.headers)
    unsent = {n.strip(): openai.Omit() for n in omitted if n.strip().lower() not in own}
    return unsent | {name.title(): value for name, value in own.items()}


def _root_cause(error: BaseException) -> str:
    while cause := error.__cause__ or error.__context__:
        error = cause
    if isinstance(error, ConnectionError) and error.errno:
        return os.strerror(error.errno)
    return str(error) or type(error).__name__


async def _refuse_errors(response: httpx2.Response) -> None:
    if response.is_success:
        return
    body: Any = "the server redirects; give the URL that it redirects to"
    if not response.is_redirect:
        try:
            body = _text([chunk async for chunk in _capped(response, MAX_REPLY_BYTES)])
            body = parse_body(body)
        except Failure as too_large:
            body = too_large.message
        except ValueError:
            body = body or response.reason_phrase
    raise _Refused(http_failure(response.status_code, body, response.headers.get("retry-after")))


async def _capped(response: httpx2.Response, limit: int) -> AsyncIterator[bytes]:
    size = 0
    async for chunk in response.aiter_bytes():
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
            return Received(stream.completion(), response.headers, _text(chunks), times)
        return Received(parse_body(_text(chunks)), response.headers)
    except ValueError as error:
        start = " ".join(_text(chunks)[:100_000].split())
        message = f"The reply cannot be read ({error}): {start or 'it is empty'}"
        raise Failure(errors.INVALID_RESPONSE, message, 200, retryable=True) from None
