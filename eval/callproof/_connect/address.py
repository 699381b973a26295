"""Where a server is and how to be let in: from flags, the environment or `.env`."""

import base64
import io
import ipaddress
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import unquote, unquote_plus, urlsplit

from callproof._connect.secrets import Secrets
from callproof._text import read_text
from callproof.errors import InvalidInputError

OPENAI_HOST = "api.openai.com"
_VERSIONED_PATH = re.compile(r"/v\d+(beta\d*|alpha\d*)?(/openai)?$")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_OPENAI_HEADERS = {"openai-organization": "OPENAI_ORG_ID", "openai-project": "OPENAI_PROJECT_ID"}
_SETTINGS = ("BASE_URL", "HOST", "PORT", "MODEL", "API_KEY")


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


def parse_address(url: str, api_key: str | None = None, headers: Iterable[str] = ()) -> Address:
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
    path = parts.path.rstrip("/").removesuffix("/chat/completions")
    key = (api_key or _openai_key(origin) or "").strip()
    sent = {"authorization": f"Bearer {key}"} if key else {}
    login = [unquote(parts.username or ""), unquote(parts.password or "")]
    if any(login):
        sent["authorization"] = f"Basic {base64.b64encode(':'.join(login).encode()).decode()}"
    sent |= dict(map(_parse_header, headers))
    if not all(value.isascii() and value.isprintable() for value in sent.values()):
        raise InvalidInputError("A key or header holds a character that HTTP cannot carry.")
    if parts.hostname == OPENAI_HOST:
        sent = {
            name: os.environ[v] for name, v in _OPENAI_HEADERS.items() if v in os.environ
        } | sent
    secrets = (
        key,
        login[1] or login[0],
        *(part for value in sent.values() for part in _header_parts(value)),
        *(read(v) for v in _query_values(parts.query) for read in (str, unquote, unquote_plus)),
        *(part for part in path.split("/") if len(part) >= 20 and re.search(r"\d", part)),
    )
    if _VERSIONED_PATH.search(path):
        return Address(origin, path, parts.query, sent, secrets)
    return Address(origin, f"{path}/v1", parts.query, sent, secrets, path_as_given=path)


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
    name, colon, value = header.partition(":")
    if not colon or not _HEADER_NAME.fullmatch(name.strip()):
        raise InvalidInputError("--header takes Name:Value.")
    return name.strip().lower(), value.strip()


def _openai_key(origin: str) -> str | None:
    trusted = [f"https://{OPENAI_HOST}"]
    if chosen := os.environ.get("OPENAI_BASE_URL"):
        trusted.append("://".join(urlsplit(chosen)[:2]))
    return os.environ.get("OPENAI_API_KEY") if origin.lower() in map(str.lower, trusted) else None


@dataclass(frozen=True)
class Defaults:
    """What `TOOL_EVAL_*` variables say. `.env` never overrides the environment."""

    base_url: str | None
    model: str | None
    api_key: str | None = field(repr=False)


def read_defaults(warn: Callable[[str], None]) -> Defaults:
    environment, file = _settings(os.environ), _settings(_dotenv(Path(".env"), warn))
    both = file | environment
    if "BASE_URL" in environment or ("BASE_URL" in file and "HOST" not in environment):
        url = both["BASE_URL"]
    elif "HOST" in both or "PORT" in both:
        host = both.get("HOST", "localhost").rstrip("/")
        url = f"[{host}]" if host.count(":") > 1 and host[0] != "[" and "/" not in host else host
        url += f":{both['PORT']}" if "PORT" in both else ""
    else:
        url = None
    return Defaults(url, both.get("MODEL"), both.get("API_KEY"))


def _settings(variables: Mapping[str, str]) -> dict[str, str]:
    values = {name: variables.get(f"TOOL_EVAL_{name}", "").strip() for name in _SETTINGS}
    return {name: value for name, value in values.items() if value}


def _dotenv(path: Path, warn: Callable[[str], None]) -> dict[str, str]:
    if not path.is_file():
        return {}
    from dotenv.parser import parse_stream

    variables = {}
    for binding in parse_stream(io.StringIO(read_text(path))):
        text = binding.original.string
        line = binding.original.line + text[: len(text) - len(text.lstrip())].count("\n")
        if binding.key and binding.key.isidentifier() and binding.value is not None:
            variables[binding.key.upper()] = binding.value
            if "${" in binding.value and binding.key.upper().startswith("TOOL_EVAL_"):
                warn(f"{path}:{line}: ${{…}} is not expanded, so the value is taken as written")
        elif (binding.error or binding.key) and "TOOL_EVAL_" in text.upper():
            raise InvalidInputError(f"{path}:{line}: not of the form NAME=value")
        elif binding.error:
            warn(f"{path}:{line}: not of the form NAME=value, so it is ignored")
    return variables
