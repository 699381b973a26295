"""Whether a server keeps a connection that it has not said it will close.

The usual client hides the answer: it opens a new connection when it finds the old one closed.
"""

from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import urlsplit

from callproof._json_data import Object, dumps
from callproof._wire.address import Address


def keeps_its_word(address: Address, route: str, body: Object, timeout: float) -> bool | None:
    """Send `body`, then one more request. None if not even the first could be sent."""
    scheme, host, *_ = urlsplit(address.origin)
    kind = HTTPSConnection if scheme == "https" else HTTPConnection
    headers = {"content-type": "application/json", **address.headers}
    first, second = (address.url(r).removeprefix(address.origin) for r in (route, "models"))
    has_streamed = False
    try:
        with closing(kind(host, timeout=timeout)) as connection:
            connection.request("POST", first, dumps(body).encode(), headers)
            response = connection.getresponse()
            response.read()  # if it says "Connection: close", the next request opens a new one
            has_streamed = response.status == 200
            connection.request("GET", second, headers=headers)
            connection.getresponse()
    except (OSError, HTTPException):
        return False if has_streamed else None
    return True if has_streamed else None
