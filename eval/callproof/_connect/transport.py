"""The `openai` client's HTTP layer, on aiohttp.

The default layer costs several times the CPU of all else that a request needs, and more with
each open connection.
"""

from collections.abc import AsyncIterator
from functools import lru_cache
from typing import Any
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx2
import openai
import yarl

from callproof import __version__
from callproof._connect.address import Address
from callproof.errors import InvalidInputError


class _Body(httpx2.AsyncByteStream):
    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self._response = response

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self._response.content.iter_any()

    async def aclose(self) -> None:
        self._response.release()


class Transport(httpx2.AsyncClient):
    """Follows no redirect, which would take custom headers to another host.

    An error reply comes back unread inside `ErrorReply`, since `openai` would read one of any size.
    """

    def __init__(self, address: Address) -> None:
        super().__init__(transport=httpx2.AsyncBaseTransport(), trust_env=False)
        self._address, self._proxy = address, _proxy_for(address)
        self._session: aiohttp.ClientSession | None = None

    def build_request(self, method: str, url: httpx2.URL | str, **parts: Any) -> httpx2.Request:
        """Without merging headers, cookies and parameters, of which this layer has none."""
        body = httpx2.ByteStream(parts.get("content") or b"")
        request = httpx2.Request(method, _parsed(url)[0], stream=body)
        request.read()
        return request

    async def send(self, request: httpx2.Request, **_: Any) -> httpx2.Response:
        self._session = self._session or self._open()
        reply = await self._session.request(
            request.method,
            _parsed(str(request.url))[1],
            data=request.content or None,
            allow_redirects=False,
            proxy=self._proxy,
        )
        kept = [(name, reply.headers.get(name, "")) for name in ("content-type", "retry-after")]
        response = httpx2.Response(reply.status, headers=kept, stream=_Body(reply), request=request)
        if not response.is_success:
            raise ErrorReply(response)
        return response

    def _open(self) -> aiohttp.ClientSession:
        is_secure = self._address.origin.startswith("https")
        own = {"user-agent": f"callproof/{__version__}", "content-type": "application/json"}
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                limit=0, ssl=not is_secure or httpx2.create_ssl_context()
            ),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(),
            # Not the client's headers: it adds OPENAI_* settings that are meant for OpenAI alone.
            headers=own | {"accept-encoding": "identity"} | dict(self._address.headers),
        )

    async def aclose(self) -> None:
        if self._session:
            await self._session.close()
        await super().aclose()


class ErrorReply(openai.OpenAIError):
    def __init__(self, response: httpx2.Response) -> None:
        self.response = response


@lru_cache(maxsize=64)
def _parsed(url: httpx2.URL | str) -> tuple[httpx2.URL, yarl.URL]:
    return httpx2.URL(url), yarl.URL(str(url), encoded=True)


def _proxy_for(address: Address) -> str | None:
    if address.is_loopback or proxy_bypass(address.origin.partition("://")[2]):
        return None
    proxies = getproxies()
    proxy = proxies.get(address.origin.partition(":")[0]) or proxies.get("all")
    if proxy and proxy.lower().startswith("socks"):
        raise InvalidInputError("A SOCKS proxy is set, but only HTTP proxies are supported.")
    return proxy and (proxy if "://" in proxy else f"http://{proxy}")
