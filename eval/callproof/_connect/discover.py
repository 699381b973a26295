"""Find a server, list its models, and learn what it is."""

import asyncio
import hashlib
import os
import re
import time
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any

from callproof import errors
from callproof._connect.address import Address, parse_address
from callproof._connect.client import Client, Received
from callproof._connect.failures import Failure
from callproof._connect.secrets import Secrets
from callproof._connect.server import ServerInfo, quantization_in
from callproof._json import Object, brief

_PORTS = "8000,8080,8081,8082,30000,4000,3000,11434,5000"
_GLANCE = 3.0  # seconds for a question whose answer we can do without
_BY_HOST = {
    "api.openai.com": "openai",
    "api.anthropic.com": "anthropic",
    "generativelanguage.googleapis.com": "gemini",
}
_BY_OWNER = {
    "llamacpp": "llamacpp",
    "vllm": "vllm",
    "sglang": "sglang",
    "library": "ollama",
    "organization_owner": "lmstudio",
}
# The route on which each server describes itself, and a key that only its answer has.
_SELF_DESCRIPTIONS = {
    "llamacpp": ("/props", "default_generation_settings"),
    "ollama": ("/api/version", "version"),
    "tgi": ("/info", "max_total_tokens"),
    "sglang": ("/get_server_info", "tp_size"),
    "litellm": ("/health/readiness", "db"),
    "vllm": ("/version", "version"),
}


@dataclass(frozen=True)
class Listing:
    address: Address  # where the list was found
    models: dict[str, Object]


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
        await _list_once(address, _GLANCE)
    except Failure as failure:
        return failure.is_loading or (failure.status == 401 and isinstance(failure.body, dict))
    return True


async def is_alive(address: Address, timeout: float) -> bool:
    """Whether anything at all still answers there."""
    try:
        await list_models(address, min(timeout, 10), retries=1, warn=lambda _: None)
    except Failure as failure:
        return failure.status is not None
    return True


async def list_models(
    address: Address, patience: float, retries: int, warn: Callable[[str], None] | None
) -> Listing:
    """With `warn`, wait up to `patience` seconds for a loading model. Raises `Failure`."""
    deadline, tries, warned = time.monotonic() + patience, 0, False
    while True:
        try:
            return await _list_once(address, patience)
        except Failure as error:
            failure = error
        failure.message = Secrets(address.secrets).hide(failure.message)[:500]
        if warn and failure.is_loading and not warned:
            warned = True
            warn(f"The server is loading its model. Waiting up to {patience:g} s (--timeout).")
        tries += not failure.is_loading
        wait = max(failure.retry_after or 0, 0.25 * (tries or 2))
        if (
            not (warn and failure.retryable)
            or tries > retries
            or time.monotonic() + wait > deadline
        ):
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


def _model_id(entry: Any) -> str:
    name = (entry.get("id") or entry.get("name")) if isinstance(entry, dict) else None
    return name if isinstance(name, str) else ""


async def _get(address: Address, route: str, timeout: float) -> Received:
    try:
        async with aclosing(Client(address)) as client, asyncio.timeout(timeout):
            return await client.send(route)
    except TimeoutError:
        message = f"{address.shown} did not answer within {timeout:g} s (--timeout)."
        raise Failure(errors.CONNECTION_FAILED, message) from None


async def describe(listing: Listing, model: str) -> ServerInfo:
    address, entry = listing.address, listing.models.get(model, {})
    backend = _BY_HOST.get(address.host) or _BY_OWNER.get(str(entry.get("owned_by")))
    asked = [name for name in _SELF_DESCRIPTIONS if backend in (None, name)]
    answers = await asyncio.gather(*(_self_description(address, name) for name in asked))
    found = ((name, told) for name, told in zip(asked, answers, strict=True) if told)
    backend, told = next(found, (backend or "unknown", {}))
    template = _first(str, told.get("chat_template_tool_use"), told.get("chat_template"))
    build = _first(str, *map(told.get, ("build_info", "version", "litellm_version")))
    return ServerInfo(
        backend=backend,
        build=build if build and re.fullmatch(r"[\w.+ -]{1,60}", build) else None,
        template_sha256=template and hashlib.sha256(template.encode(errors="replace")).hexdigest(),
        template_supports_tools=_first(bool, _inside(told, "chat_template_caps", "supports_tools")),
        context_size=_first(
            int,
            _inside(told, "default_generation_settings", "n_ctx") or None,
            told.get("max_total_tokens"),
            entry.get("max_model_len"),
            _inside(entry, "meta", "n_ctx"),
        ),
        slots=_first(int, told.get("total_slots")),
        quantization=quantization_in(str(told.get("model_path", ""))) or quantization_in(model),
    )


async def _self_description(address: Address, backend: str) -> Object:
    route, key = _SELF_DESCRIPTIONS[backend]
    for _ in range(3):  # a passing fault must not hide which server this is
        try:
            body = (await _get(address, route, _GLANCE)).body
        except Failure as failure:
            if not failure.retryable or failure.status == 200:
                break
        else:
            return body if isinstance(body, dict) and key in body else {}
    return {}


def _inside(holder: Object, outer: str, inner: str) -> Any:
    return holder[outer].get(inner) if isinstance(holder.get(outer), dict) else None


def _first(kind: type, *values: Any) -> Any:
    return next((value for value in values if type(value) is kind), None)
