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
from callproof._json_data import Object, dumps
from callproof._kinds.judged.mcp_file import ServerSpec
from callproof._model.messages import Answer
from callproof._model.records import ToolResult
from callproof._model.settings import ToolServer
from callproof._wire.endpoint import milliseconds_since
from callproof._wire.failures import Failure

if TYPE_CHECKING:
    from callproof._kinds.judged.mcp_server import Server

MAX_RESULT = 100_000
_MAX_NAME = 64


class ServerFailure(Failure):
    """A server that did not start, died or hung."""

    cause = "mcp_error"

    def __init__(self, message: str) -> None:
        super().__init__(errors.CONNECTION_FAILED, message)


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


def answer_of(result: Object) -> Answer:
    """A tool's result as the text that a chat message can carry. Omissions are spelled out."""
    parts = [_text_of(block) for block in result["content"]]
    structured = result.get("structured_content")
    if structured is not None and not any(block.get("text") for block in result["content"]):
        parts.append(dumps(structured))
    text = "\n".join(parts)
    if len(text) > MAX_RESULT:
        text = f"{text[:MAX_RESULT]}\n[{len(text) - MAX_RESULT:,} more characters, not shown]"
    return Answer.error(text) if result.get("is_error") else Answer(text)


def _text_of(block: Object) -> str:
    if block["type"] == "resource_link":
        return f"[link to the resource {block['uri']}: {block['name']}]"
    inner = block.get("resource") or block
    if isinstance(inner.get("text"), str):
        return str(inner["text"])
    size = len((inner.get("data") or inner.get("blob") or "").rstrip("=")) * 3 // 4
    details = filter(None, (inner.get("uri"), inner.get("mime_type"), f"{size:,} bytes"))
    return f"[{block['type']}: {', '.join(details)}, not shown]"
