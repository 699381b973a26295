"""Find a server, list its models, and learn what it is."""

import asyncio
import hashlib
import os
import re
import time
from contextlib import aclosing
from dataclasses import dataclass
from typing import TypeVar

from callproof import errors
from callproof._events import warn
from callproof._json_data import Object, brief, dig
from callproof._model.settings import ServerInfo
from callproof._wire.address import Address, parse_address
from callproof._wire.failures import Failure
from callproof._wire.http import HttpClient, Received
from callproof._wire.names import model_label, quantization_in
from callproof._wire.profiles import PROFILES, UNKNOWN_SERVER, Profile
from callproof._wire.secrets import Secrets

_PORTS = "8000,8080,8081,8082,30000,4000,3000,11434,5000"
_OPTIONAL_SECONDS = 3.0  # for a question whose answer we can do without
_Fact = TypeVar("_Fact")


@dataclass(frozen=True)
class Listing:
    address: Address  # where the list was found
    models: dict[str, Object]

    @property
    def labels(self) -> str:
        return ", ".join(list(map(model_label, self.models))[:10]) or "no model"

    def find(self, name: str) -> str | None:
        """The listed id that a name means. It may be the label of an id that is a path."""
        if name in self.models:
            return name
        return next((model for model in self.models if model_label(model) == name), None)


async def find_server(api_key: str | None, headers: list[str]) -> Address:
    """The first of the usual local ports on which a model server answers."""
    ports = _discovery_ports()
    # No key is offered to whatever else may be listening on these ports.
    answers = await asyncio.gather(*(_is_server(parse_address(_local(p))) for p in ports))
    for port, found in zip(ports, answers, strict=True):
        if found:
            return parse_address(_local(port), api_key, headers)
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
        await _list_once(address, _OPTIONAL_SECONDS)
    except Failure as failure:
        return failure.is_loading or (failure.status == 401 and isinstance(failure.body, dict))
    return True


async def is_alive(address: Address, timeout: float) -> bool:
    """Whether anything at all still answers there."""
    try:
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
    try:
        body = (await _get(address, "models", timeout)).body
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


async def _get(address: Address, route: str, timeout: float) -> Received:
    try:
        async with aclosing(HttpClient(address)) as client, asyncio.timeout(timeout):
            return await client.send(route)
    except TimeoutError:
        message = f"{address.shown} did not answer within {timeout:g} s (--timeout)."
        raise Failure(errors.CONNECTION_FAILED, message) from None


async def describe(listing: Listing, model: str) -> ServerInfo:
    entry = listing.models.get(model, {})
    profile, about = await _recognise(listing.address, str(entry.get("owned_by")))

    def fact(name: str, kind: type[_Fact]) -> _Fact | None:
        return _first(kind, *(dig(about, path) for path in profile.facts.get(name, ())))

    build, template = fact("build", str), fact("template", str)
    listed_context = _first(int, entry.get("max_model_len"), dig(entry, "meta.n_ctx"))
    return ServerInfo(
        backend=profile.name,
        build=build if build and re.fullmatch(r"[\w.+ -]{1,60}", build) else None,
        template_sha256=template and hashlib.sha256(template.encode(errors="replace")).hexdigest(),
        template_supports_tools=fact("supports_tools", bool),
        context_size=fact("context_size", int) or listed_context,
        slots=fact("slots", int),
        quantization=quantization_in(fact("model_path", str) or "") or quantization_in(model),
    )


async def _recognise(address: Address, owner: str) -> tuple[Profile, Object]:
    """The server's profile, and what it says about itself."""
    known = [p for p in PROFILES if p.host == address.host]
    known = known or [p for p in PROFILES if p.owner == owner]
    candidates = known or PROFILES
    answers = await asyncio.gather(*(_about(address, profile) for profile in candidates))
    found = (pair for pair in zip(candidates, answers, strict=True) if pair[1])
    return next(found, (known[0] if known else UNKNOWN_SERVER, {}))


async def _about(address: Address, profile: Profile) -> Object:
    if not profile.about_route:
        return {}
    for _ in range(3):  # a passing failure must not hide which server this is
        try:
            body = (await _get(address, profile.about_route, _OPTIONAL_SECONDS)).body
            return body if isinstance(body, dict) and profile.about_key in body else {}
        except Failure as failure:
            if not failure.retryable or failure.status == 200:
                break
    return {}


def _first(kind: type[_Fact], *values: object) -> _Fact | None:
    return next((value for value in values if type(value) is kind), None)
