"""The user's `--mcp` file: the only thing that can start or name an MCP server."""

import json
import os
import re
import shlex
from dataclasses import dataclass, field, fields
from itertools import pairwise
from pathlib import Path

from callproof._json_data import UNIQUE_KEYS, brief, loads, map_texts
from callproof._model.parsing import parse_strictly
from callproof._text import line_matching, read_text, suggestion
from callproof._wire.address import parse_address
from callproof._wire.secrets import Secrets, secrets_in
from callproof.errors import InvalidInputError

WORKDIR = "${workdir}"
_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")
_HTTP_TYPES = ("http", "streamablehttp")
_SECRET_FLAG = re.compile(r"--?[\w-]*(key|secret|token|password)", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")


@dataclass(frozen=True)
class _Entry:
    """A server as the file writes it."""

    command: str = ""
    args: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict)
    cwd: str | None = None
    url: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    type: str = ""
    disabled: bool = False


@dataclass(frozen=True, kw_only=True)
class ServerSpec:
    """A command for stdio, or a URL for streamable HTTP."""

    name: str
    shown: str  # the command or URL, without keys
    command: list[str] = field(default_factory=list, repr=False)
    env: dict[str, str] = field(default_factory=dict, repr=False)
    cwd: str | None = None
    url: str | None = field(default=None, repr=False)
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    is_loopback: bool = False
    secrets: tuple[str, ...] = field(default=(), repr=False)


def read_servers(path: Path) -> list[ServerSpec]:
    text = read_text(path)
    try:
        whole = loads(text, UNIQUE_KEYS)
    except ValueError as error:
        line = error.lineno if isinstance(error, json.JSONDecodeError) else 1
        raise InvalidInputError(f"{path}:{line}: bad JSON: {error}") from None
    entries = whole.get("mcpServers", whole.get("servers")) if isinstance(whole, dict) else None
    if not isinstance(entries, dict):
        raise InvalidInputError(f'{path}:1: expected {{"mcpServers": {{"name": {{…}}}}}}')
    servers = []
    for name, written in entries.items():
        try:
            if not (entry := _entry(written)).disabled:
                servers.append(_spec(name, entry))
        except ValueError as error:
            line = line_matching(rf'"{re.escape(name)}"\s*:', text)
            raise InvalidInputError(f"{path}:{line}: server {brief(name)}: {error}") from None
    if not servers:
        raise InvalidInputError(f"{path}:1: names no server that is enabled")
    return servers


def _entry(written: object) -> _Entry:
    """Other clients keep settings of their own here, so only a near miss is refused."""
    if not isinstance(written, dict):
        raise ValueError("must be an object")
    if written.get("disabledTools"):
        raise ValueError("disabledTools is not applied; use a task's ignored_tools")
    known = [item.name for item in fields(_Entry)]
    for key in written:
        if key not in (*known, "disabledTools") and (hint := suggestion(key, known)):
            raise ValueError(f"unknown setting {brief(key)}{hint}")
    return parse_strictly(_Entry, written)


def _spec(name: str, entry: _Entry) -> ServerSpec:
    if bool(entry.command) == bool(entry.url):
        raise ValueError('give either "command" or "url"')
    kind = re.sub(r"[-_]", "", entry.type).lower()
    if kind and kind not in (_HTTP_TYPES if entry.url else ("stdio",)):
        raise ValueError(f'type must be "stdio" with a command or "http" with a url, not "{kind}"')
    if entry.url:
        return _http_spec(name, _expanded(entry.url), map_texts(entry.headers, _expanded))
    written = [entry.command, *entry.args]
    command, env = map_texts([written, entry.env], _expanded)
    private = {key: value for key, value in env.items() if not key.startswith("GIT_AUTHOR_")}
    secrets = (*secrets_in(private), *_secrets_in_command(command + list(env.values())))
    return ServerSpec(
        name=name,
        shown=Secrets(secrets).hide(shlex.join(written)),
        command=[os.path.expanduser(command[0]), *command[1:]],  # noqa: PTH111 (Path drops "./")
        env=env,
        cwd=entry.cwd and _expanded(entry.cwd),
        secrets=secrets,
    )


def _http_spec(name: str, url: str, headers: dict[str, str]) -> ServerSpec:
    try:
        address = parse_address(url, headers=[f"{key}:{value}" for key, value in headers.items()])
    except InvalidInputError:
        address = None
    if address is None or "://" not in url:
        raise ValueError("url must look like http://host:port/mcp, with headers in plain ASCII")
    shown = (address if address.path_as_given is None else address.without_v1()).shown
    return ServerSpec(
        name=name,
        shown=shown,
        url=url,
        headers=headers,
        is_loopback=address.is_loopback,
        secrets=address.secrets,
    )


def _secrets_in_command(words: list[str]) -> list[str]:
    parts = [part for word in words for part in (word.split("=", 1) if word[:1] == "-" else [word])]
    after_flag = [b for a, b in pairwise(parts) if _SECRET_FLAG.fullmatch(a)]
    return after_flag + [password for word in words for password in _URL_PASSWORD.findall(word)]


def _expanded(text: str) -> str:
    """`${NAME}` and `${NAME:-default}` come from the environment; `${workdir}` waits."""

    def looked_up(found: re.Match[str]) -> str:
        if found[0] == WORKDIR:
            return WORKDIR
        if (value := os.environ.get(found[1]) or found[2]) is None:
            raise ValueError(f"{found[0]} is not set{suggestion(found[1], ['workdir'])}")
        return value

    return _VARIABLE.sub(looked_up, text)
