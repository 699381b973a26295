"""Find a server, and list its models."""

import asyncio
import os
import time
from contextlib import aclosing
from dataclasses import dataclass

from callproof import errors
from callproof._events import warn
from callproof._json_data import Object, brief
from callproof._wire.address import Address, parse_address
from callproof._wire.failures import Failure
from callproof._wire.http import HttpClient
from callproof._wire.names import model_label
from callproof._wire.secrets import Secrets
from callproof._wire.wire import Wire

_PORTS = "8000,8080,8081,8082,30000,4000,3000,11434,5000"
OPTIONAL_SECONDS = 3.0  # for a question whose answer we can do without


@dataclass(frozen=True)
class Listing:
    address: Address  # where the list was found
    models: dict[str, Object]

    @property
    def labels(self) -> str:
        return ", ".join(list(map(model_label, self.models))[:10]) or "no model"

    def find(self, name: str) -> str | None:
        """What to ask for, if the server has this model. A path may be named by its label."""
        if self.entry(name) is not None:
            return name
        return next((model for model in self.models if model_label(model) == name), None)

    def entry(self, name: str) -> Object | None:
        """A name may lack the tag `:latest`, or add a router's `:provider`."""
        ids = (name, f"{name}:latest", name.rpartition(":")[0])
        return next((self.models[model] for model in ids if model in self.models), None)


async def find_server(api_key: str | None, headers: list[str], wire: Wire) -> Address:
    """The first of the usual local ports on which a model server answers."""
    ports = _discovery_ports()
    # No key is offered to whatever else may be listening on these ports.
    answers = await asyncio.gather(*(_is_server(parse_address(_local(p))) for p in ports))
    for port, found in zip(ports, answers, strict=True):
        if found:
            return parse_address(_local(port), api_key, headers, wire)
    raise errors.EndpointError(
        errors.NO_SERVER,
        f"No model server answers on localhost port {', '.join(map(str, ports))}. "
        "Start one and pass --base-url, or try `callproof demo`.",
    )


def _local(port: int) -> str:
    return f"http://localhost:{port}/v1"


def _discovery_ports() -> list[int]:
    words = os.environ.get("CALLPROOF_DISCOVERY_PORTS", _PORTS).replace(",", " ").split()
    if not all(word.isdecimal() and 0 < int(word) < 65536 for word in words):
        raise errors.InvalidInputError("CALLPROOF_DISCOVERY_PORTS takes ports, such as 8000,8080.")
    return [int(word) for word in words]


async def _is_server(address: Address) -> bool:
    try:
        await _list_once(address, OPTIONAL_SECONDS)
    except Failure as failure:
        return failure.is_loading or (failure.status == 401 and isinstance(failure.body, dict))
    return True


async def is_alive(address: Address, timeout: float) -> bool:
    """Whether anything at all still answers there."""
    try:
        if address.deployment:
            await fetch(address, "models", min(timeout, 10))
        await list_models(address, min(timeout, 10), retries=1, quietly=True)
    except Failure as failure:
        return failure.status is not None
    return True


async def list_models(
    address: Address, timeout: float, retries: int | None, *, quietly: bool = False
) -> Listing:
    """Waits for a model that is loading, unless `retries` is None. Raises `Failure`."""
    deadline, tries = time.monotonic() + timeout, 0
    while True:
        try:
            return await _list_once(address, timeout)
        except Failure as error:
            failure = error
        failure.message = Secrets(address.secrets).hide(failure.message)[:500]
        if retries is None or not failure.retryable:
            raise failure
        if not failure.is_loading:
            tries += 1
        elif not quietly:
            warn(f"The server is loading its model. Waiting up to {timeout:g} s (--timeout).")
            quietly = True
        wait = max(failure.retry_after or 0, 0.25 * (tries or 2))
        if tries > retries or time.monotonic() + wait > deadline:
            raise failure
        await asyncio.sleep(wait)


async def _list_once(address: Address, timeout: float) -> Listing:
    if address.deployment:  # which has no list of its own
        return Listing(address, {address.deployment: {}})
    try:
        body = await fetch(address, "models", timeout)
    except Failure as failure:
        if failure.status != 404 or address.path_as_given is None:
            raise
        try:
            return await _list_once(address.without_v1(), timeout)
        except Failure:
            raise failure from None
    entries = body.get("data", body.get("models")) if isinstance(body, dict) else body
    if entries is None and isinstance(body, dict) and "data" in body:
        entries = []  # Ollama with nothing pulled
    if not isinstance(entries, list) or not all(map(_model_id, entries)):
        message = f"{address.shown}/models is not a list of models: {brief(body, 100_000)}"
        raise Failure(errors.DETECTION_FAILED, message, 200)
    return Listing(address, {_model_id(entry): entry for entry in entries})


def _model_id(entry: object) -> str:
    name = (entry.get("id") or entry.get("name")) if isinstance(entry, dict) else None
    return name if isinstance(name, str) else ""


async def fetch(address: Address, route: str, timeout: float, body: Object | None = None) -> object:
    """One request on a connection of its own. Raises `Failure`."""
    try:
        async with aclosing(HttpClient(address)) as client, asyncio.timeout(timeout):
            return (await client.send(route, body)).body
    except TimeoutError:
        message = f"{address.shown} did not answer within {timeout:g} s (--timeout)."
        raise Failure(errors.CONNECTION_FAILED, message) from None
