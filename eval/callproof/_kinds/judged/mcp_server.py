"""One MCP server, through the official SDK. This is the only module that imports it."""

import asyncio
import logging
import os
import sys
import tempfile
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

import httpx2
from mcp import Client, MCPError, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError

from callproof._json_data import Object, brief
from callproof._kinds.judged.mcp_file import WORKDIR, ServerSpec
from callproof._kinds.judged.mcp_results import ServerFailure, answer_of
from callproof._model.messages import Answer
from callproof._wire.secrets import Secrets

LEAST_START_SECONDS = 20.0
_MAX_TOOLS = 2000
_KEEPER = Path(__file__).with_name("mcp_keeper.py")

for _name in ("mcp", "client"):  # else the SDK's tracebacks would land among the events
    logging.getLogger(_name).addHandler(logging.NullHandler())


class Server:
    """The connection lives in a task of its own, so its failures cannot cancel the caller."""

    def __init__(self, spec: ServerSpec, workdir: Path, timeout: float) -> None:
        self.spec = spec
        self.product: str | None = None
        self.tools: list[Object] = []
        self._workdir, self._timeout = workdir, timeout
        self._secrets = Secrets(spec.secrets)
        self._log = tempfile.TemporaryFile("a+", encoding="utf-8", errors="replace")  # noqa: SIM115
        self._ready: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        self._stop = asyncio.Event()
        self._error: BaseException | None = None
        self._life = asyncio.create_task(self._live())

    async def started(self) -> None:
        await self._unless_lost(self._ready)
        if not self._ready.done():
            raise self._failure("did not start", self._error)

    async def call(self, tool: str, args: Object) -> Answer:
        """Raises `ServerFailure`. A call is never sent again: it may have taken effect."""
        calling = asyncio.create_task(self._ready.result().call_tool(tool, args))
        try:
            await self._unless_lost(calling, self._timeout)
        finally:
            unanswered = calling.cancel()
        if unanswered and not self._life.done():
            hint = "Raise --timeout if it needs longer."
            raise self._failure(f"did not answer {tool} within {self._timeout:g} s", hint)
        error = self._error if unanswered else calling.exception()
        if unanswered or isinstance(error, ConnectionClosedError | SessionNotFoundError):
            raise self._failure(f"was lost during {tool}", error)
        if isinstance(error, MCPError):  # its own refusal, such as of the arguments
            result: Object = {"is_error": True, "content": [{"type": "text", "text": str(error)}]}
        elif error:
            raise self._failure(f"gave no valid result for {tool}", error)
        else:
            result = calling.result().model_dump(mode="json")
        return answer_of(self._secrets.hide_in_error(result))

    async def aclose(self) -> None:
        self._stop.set()
        if not self._ready.done():
            self._life.cancel()
        # An HTTP server that hangs would also hang the request that ends its session.
        _, lingering = await asyncio.wait([self._life], timeout=3 if self.spec.url else None)
        if lingering:
            self._life.cancel()
            await asyncio.wait(lingering)
        self._log.close()

    async def _unless_lost(self, work: asyncio.Future[Any], timeout: float | None = None) -> None:
        await asyncio.wait([work, self._life], timeout=timeout, return_when=asyncio.FIRST_COMPLETED)

    async def _live(self) -> None:
        patience = max(self._timeout, LEAST_START_SECONDS)
        try:
            async with asyncio.timeout(patience) as starting, AsyncExitStack() as stack:
                transport = await self._transport(stack)
                client = await stack.enter_async_context(
                    Client(transport, cache=None, validate_tool_results=False)
                )
                await self._describe(client)
                starting.reschedule(None)
                self._ready.set_result(client)
                await self._stop.wait()
        except TimeoutError:
            self._error = TimeoutError(f"No answer within {patience:g} s (--timeout).")
        except Exception as error:
            self._error = error

    async def _transport(self, stack: AsyncExitStack) -> Any:
        spec = self.spec
        if spec.url:
            http = httpx2.AsyncClient(
                headers={name: self._placed(value) for name, value in spec.headers.items()},
                timeout=None,
                trust_env=not spec.is_loopback,  # a proxy cannot reach it
            )
            await stack.enter_async_context(http)
            return streamable_http_client(spec.url, http_client=http)
        command = [self._placed(word) for word in spec.command]
        if os.name == "posix":  # on Windows the SDK's job object does the keeper's work
            command = [sys.executable, "-I", "-S", str(_KEEPER), str(os.getpid()), *command]
        # Not started in the working folder: `python -m` and `npx` would run code from it.
        parameters = StdioServerParameters(
            command=command[0],
            args=command[1:],
            env={name: self._placed(value) for name, value in spec.env.items()},
            cwd=spec.cwd and Path(self._placed(spec.cwd)).expanduser(),
        )
        return stdio_client(parameters, errlog=self._log)

    def _placed(self, text: str) -> str:
        return text.replace(WORKDIR, str(self._workdir))

    async def _describe(self, client: Client) -> None:
        if info := client.server_info:
            self.product = f"{info.name} {info.version}".strip()[:100]
        if client.server_capabilities.tools is None:
            return
        cursors: list[str | None] = [None]
        while len(self.tools) <= _MAX_TOOLS:
            page = await client.list_tools(cursor=cursors[-1])
            self.tools += [
                {"name": t.name, "description": t.description or "", "parameters": t.input_schema}
                for t in page.tools
            ]
            if not page.next_cursor:
                return
            if page.next_cursor in cursors:
                raise ValueError("Its list of tools goes round in a circle.")
            cursors.append(page.next_cursor)
        raise ValueError(f"It lists more than the limit of {_MAX_TOOLS:,} tools.")

    def _failure(self, what: str, cause: BaseException | str | None) -> ServerFailure:
        while isinstance(cause, BaseExceptionGroup):
            cause = cause.exceptions[0]
        why = " ".join((str(cause or "") or type(cause).__name__).split()) if cause else ""
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 4000))
        written = self._secrets.hide(self._log.read())
        tail = " ".join(" ".join(written.strip().splitlines()[-4:]).split())[-400:]
        message = f"The MCP server {brief(self.spec.name)} {what}."
        message += f" {self._secrets.hide(why)[:300].rstrip('.')}." if why else ""
        return ServerFailure(f"{message} Its last output: {tail}" if tail else message)
