"""Where a server is, and how to be let in."""

import base64
import ipaddress
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from urllib.parse import unquote, unquote_plus, urlsplit

from callproof._wire.profiles import DEPLOYMENT_KEY_HEADER, DEPLOYMENT_PATH, profile_at
from callproof._wire.secrets import Secrets
from callproof._wire.wire import Wire
from callproof.errors import InvalidInputError

_OPENAI_HOST = "api.openai.com"
_VERSIONED_PATH = re.compile(r"/v\d+(beta\d*|alpha\d*)?(/openai)?$")
_ROUTE = re.compile(r"/chat/completions$|(?<=/v1)/(messages|responses)$")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_OPENAI_HEADERS = {"openai-organization": "OPENAI_ORG_ID", "openai-project": "OPENAI_PROJECT_ID"}


@dataclass(frozen=True)
class Address:
    origin: str  # scheme, host and port
    path: str  # what comes before /chat/completions
    query: str = field(default="", repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    secrets: tuple[str, ...] = field(default=(), repr=False)
    path_as_given: str | None = None  # set when "/v1" is our addition

    @property
    def host(self) -> str:
        return urlsplit(self.origin).hostname or ""

    @property
    def deployment(self) -> str | None:
        """The model, where the URL itself names one."""
        return _deployment_in(self.path)

    @property
    def is_loopback(self) -> bool:
        try:
            address = ipaddress.ip_address(self.host)
        except ValueError:
            return self.host == "localhost"
        return address.is_loopback or address.is_unspecified

    @property
    def shown(self) -> str:
        """The base URL with no credentials or query."""
        return self.origin + Secrets(self.secrets).hide(self.path)

    def url(self, route: str) -> str:
        """A route below the base URL, or with a leading slash, beside its `/v1`."""
        base = self.path.removesuffix("/v1") if route.startswith("/") else f"{self.path}/"
        return f"{self.origin}{base}{route}{'?' if self.query else ''}{self.query}"

    def without_v1(self) -> "Address":
        return replace(self, path=self.path_as_given or "", path_as_given=None)


def parse_address(
    url: str, api_key: str | None = None, headers: Iterable[str] = (), wire: Wire | None = None
) -> Address:
    url = url.strip()
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or re.search(r"[\s\0-\x1f]", url):
        # The URL is not quoted, as it may hold a key.
        raise InvalidInputError("The base URL must look like http://host:port/v1.")
    origin = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
    path = _ROUTE.sub("", parts.path.rstrip("/"))
    key, deployment = (api_key or _environment_key(origin) or "").strip(), _deployment_in(path)
    sent = {"authorization": f"Bearer {key}"} if key else {}
    if key and deployment and not key.startswith("eyJ"):  # a JWT is a bearer token there too
        sent = {DEPLOYMENT_KEY_HEADER: key}
    login = [unquote(parts.username or ""), unquote(parts.password or "")]
    if any(login):
        sent["authorization"] = f"Basic {base64.b64encode(':'.join(login).encode()).decode()}"
    sent |= dict(map(_parse_header, headers))
    if not all(value.isascii() and value.isprintable() for value in sent.values()):
        raise InvalidInputError("A key or header holds a character that HTTP cannot carry.")
    if parts.hostname == _OPENAI_HOST:
        for name, variable in _OPENAI_HEADERS.items():
            if variable in os.environ:
                sent.setdefault(name, os.environ[variable])
    secrets = (
        key,
        login[1] or login[0],
        *(part for value in sent.values() for part in _header_parts(value)),
        *(read(v) for v in _query_values(parts.query) for read in (str, unquote, unquote_plus)),
        *(part for part in path.split("/") if _may_be_key(part) and part != deployment),
    )
    sent = (wire.headers(key) if wire else {}) | sent  # after the secrets, as a version is none
    if deployment or _VERSIONED_PATH.search(path):
        return Address(origin, path, parts.query, sent, secrets)
    return Address(origin, f"{path}/v1", parts.query, sent, secrets, path_as_given=path)


def _deployment_in(path: str) -> str | None:
    found = re.search(f"{DEPLOYMENT_PATH}$", path)
    return found[1] if found else None


def _may_be_key(word: str) -> bool:
    return len(word) >= 20 and any(map(str.isdigit, word))


def _header_parts(value: str) -> list[str]:
    """The word after a scheme such as Bearer, or each value of a cookie."""
    if ";" not in value:
        return [value.rpartition(" ")[2]]
    return [part.split("=", 1)[-1].strip() for part in value.split(";")]


def _query_values(query: str) -> list[str]:
    """Azure's api-version is a date, which a right reply may hold too."""
    pairs = (pair.partition("=") for pair in query.split("&"))
    return [value or name for name, _, value in pairs if name != "api-version"]


def _parse_header(header: str) -> tuple[str, str]:
    name, *value = re.split("[:=]", header, maxsplit=1)
    if not value or not _HEADER_NAME.fullmatch(name.strip()):
        raise InvalidInputError("--header takes Name:Value.")
    return name.strip().lower(), value[0].strip()


def _environment_key(origin: str) -> str | None:
    """A provider's key goes only to its own host, and only encrypted."""
    chosen = os.environ.get("OPENAI_BASE_URL")
    is_chosen = chosen and origin.lower() == "://".join(urlsplit(chosen)[:2]).lower()
    if is_chosen and (key := os.environ.get("OPENAI_API_KEY")):
        return key
    profile = profile_at(origin.lower().removeprefix("https://"), "")
    return os.environ.get(profile.key_variable) if profile and profile.key_variable else None
