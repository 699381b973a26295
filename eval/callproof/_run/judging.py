"""Reaching the judge: its own endpoint, model and key."""

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass, replace
from typing import TypeVar

from callproof import errors
from callproof._connect.address import Address, parse_address
from callproof._connect.discover import Listing, describe, list_models
from callproof._connect.endpoint import Endpoint, RequestShape
from callproof._connect.failures import Failure
from callproof._connect.server import model_label
from callproof._json import Object
from callproof._results.store import Run
from callproof._run.events import Listener
from callproof._run.options import Options
from callproof._run.target import Target, request_fields
from callproof._run.workers import is_hopeless
from callproof._tasks.verdict import PROMPT_VERSION

KEY_VARIABLE = "CALLPROOF_JUDGE_API_KEY"
_HELLO = {"messages": [{"role": "user", "content": "Say hello."}], "max_tokens": 8}
_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Judge:
    endpoint: Endpoint
    identity: Object  # a run's `config.judge`


@asynccontextmanager
async def open_judge(
    options: Options, listener: Listener, model: Target | None = None, earlier: Object | None = None
) -> AsyncIterator[Judge]:
    """The judge that the options name, else the `earlier` one, else the `model` under test."""
    earlier = earlier or {}
    address = _address(options, model, earlier.get("base_url"))
    name = options.judge_model or earlier.get("model")
    if not name and model and not options.judge_base_url:
        name = model.model
    listing = await _listing(address, options, name, listener)
    name = _chosen(listing, name, listener)
    target = Target([listing.address], name, await describe(listing, name))
    sampling = Options(max_tokens=options.judge_max_tokens or earlier.get("max_tokens"))
    shape = RequestShape(request_fields(sampling, target), options.timeout, options.retries)
    identity = {
        "model": model_label(name),
        "prompt_version": PROMPT_VERSION,
        "base_url": listing.address.shown,
        "backend": target.server.backend,
        "quantization": target.server.quantization,
        "max_tokens": shape.body["max_tokens"],
    }
    async with aclosing(Endpoint(listing.address, shape, listener.warn)) as endpoint:
        try:  # a wrong key or name should show before any tool has run
            await endpoint.chat(_HELLO)
        except Failure as failure:
            if await is_hopeless(failure, endpoint):
                raise _unreachable(failure) from None
        yield Judge(endpoint, identity)


def _address(options: Options, model: Target | None, earlier_url: str | None) -> Address:
    """The model's key and headers go only to the model's own scheme, host and port."""
    key = options.judge_api_key or os.environ.get(KEY_VARIABLE)
    own = model.addresses[0] if model else None
    if url := options.judge_base_url or earlier_url:
        address = parse_address(url, key)
    elif own:
        address = parse_address(own.url("chat/completions"), key) if key else own
    else:
        raise errors.InvalidInputError("Name the judge's endpoint with --judge-base-url.")
    if own and own.origin == address.origin and not key and not address.headers:
        secrets = own.secrets + address.secrets
        query = address.query or own.query
        return replace(address, query=query, headers=own.headers, secrets=secrets)
    return address


async def _listing(
    address: Address, options: Options, name: str | None, listener: Listener
) -> Listing:
    try:
        return await list_models(address, options.timeout, options.retries, listener.warn)
    except Failure as failure:
        if name and failure.status is not None:
            return Listing(address, {})  # some gateways only chat
        raise _unreachable(failure) from None


def _chosen(listing: Listing, name: str | None, listener: Listener) -> str:
    by_label = {model_label(model): model for model in listing.models}
    listed = ", ".join(list(by_label)[:10]) or "no model"
    if not name and len(by_label) != 1:
        raise errors.InvalidInputError(
            f"Name the judge with --judge-model. Its server lists {listed}."
        )
    if not name:
        return next(iter(listing.models))
    if by_label and model_label(name) not in by_label:
        listener.warn(
            f'The judge\'s server does not list "{model_label(name)}", and may answer with '
            f"another model. It lists {listed}."
        )
    return name if name in listing.models else by_label.get(name, name)


def _unreachable(failure: Failure) -> errors.EndpointError:
    hint = f" Set {KEY_VARIABLE} or --judge-api-key." if failure.status == 401 else ""
    return errors.EndpointError(failure.code, f"The judge cannot be used. {failure}{hint}")


def keep_judge(run: Run, judge: Judge) -> None:
    """A resumed run has one judge, which may have moved or been given more tokens."""
    before, now = run.config["judge"], judge.identity
    for key in ("model", "prompt_version", "quantization"):
        if before.get(key) and now[key] and before[key] != now[key]:
            raise errors.InvalidInputError(
                f"Cannot resume {run.id}: the judge's {key.replace('_', ' ')} was {before[key]}, "
                f"and is now {now[key]}. `callproof judge {run.id}` gives it another judge."
            )
    before |= {key: now[key] for key in ("base_url", "max_tokens")}


async def for_each(
    items: Iterable[_Item], act: Callable[[_Item], Awaitable[None]], concurrency: int | None
) -> None:
    remaining = iter(items)

    async def worker() -> None:
        for item in remaining:
            await act(item)

    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(concurrency or 1):
                group.create_task(worker())
    except ExceptionGroup as raised:
        raise raised.exceptions[0] from None
