"""Several MCP servers as one list of tools that a chat endpoint accepts."""

import asyncio
import hashlib
import importlib.util
import re
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from callproof import errors
from callproof._json_data import Object
from callproof._kinds.judged.mcp_file import ServerSpec
from callproof._model.records import ToolResult
from callproof._model.settings import ToolServer
from callproof._wire.endpoint import milliseconds_since

if TYPE_CHECKING:
    from callproof._kinds.judged.mcp_server import Server

_MAX_NAME = 64


class Toolbox:
    def __init__(self, servers: list["Server"]) -> None:
        self.servers = servers
        listed = [(server, tool) for server in servers for tool in server.tools]
        uses = Counter(legal_name(tool["name"]) for _, tool in listed)
        self._routes: dict[str, tuple[Server, Object]] = {}
        for server, tool in listed:
            name = legal_name(tool["name"])
            if uses[name] > 1:
                name = legal_name(f"{server.spec.name}__{tool['name']}")
            while name in self._routes:
                name = legal_name(f"_{name}")
            self._routes[name] = server, tool

    @property
    def tools(self) -> list[Object]:
        return [
            {"type": "function", "function": tool | {"name": name}}
            for name, (_, tool) in self._routes.items()
        ]

    def described(self) -> list[ToolServer]:
        return [
            ToolServer(
                name=server.spec.name,
                transport="http" if server.spec.url else "stdio",
                product=server.product,
                tools=[name for name, (owner, _) in self._routes.items() if owner is server],
            )
            for server in self.servers
        ]

    async def use(self, name: str, args: Object) -> ToolResult:
        (server, tool), started = self._routes[name], time.perf_counter()
        answer = await server.call(tool["name"], args)
        return ToolResult(name, args, answer.ok, answer.result, milliseconds_since(started))


@asynccontextmanager
async def open_toolbox(
    specs: list[ServerSpec], workdir: Path, timeout: float
) -> AsyncIterator[Toolbox]:
    """Start every server, and stop them all afterwards. Raises `ServerFailure`."""
    if importlib.util.find_spec("mcp") is None:
        raise errors.InvalidInputError("--mcp needs the MCP SDK: install callproof's mcp extra.")
    from callproof._kinds.judged.mcp_server import Server

    servers = [Server(spec, workdir, timeout) for spec in specs]
    try:
        for server in servers:
            await server.started()
        yield Toolbox(servers)
    finally:
        await asyncio.gather(*(server.aclose() for server in servers))


def legal_name(name: str) -> str:
    """MCP allows dots and 128 characters in a tool's name; chat endpoints do not."""
    legal = re.sub(r"[^A-Za-z0-9_-]", "_", name) or "_"
    if len(legal) <= _MAX_NAME:
        return legal
    return f"{hashlib.sha256(legal.encode()).hexdigest()[:7]}_{legal[8 - _MAX_NAME :]}"


def tools_named(written: str, offered: Iterable[str]) -> set[str]:
    """The tools that a task means by `a` or `a|b`, with or without a server's prefix."""
    names = [legal_name(name.strip()) for name in written.split("|")]
    prefixed = tuple(f"__{name}" for name in names)
    return {tool for tool in offered if tool in names or tool.endswith(prefixed)}
