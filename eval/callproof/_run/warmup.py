"""The first request to a server, which shows whether it can serve at all."""

from collections.abc import AsyncIterator
from contextlib import (
    AsyncExitStack,
    aclosing,
    asynccontextmanager,
)
from dataclasses import replace

from callproof._connect.endpoint import Endpoint, RequestShape
from callproof._connect.failures import Failure
from callproof._run.events import Listener
from callproof._run.options import Options
from callproof._run.target import (
    WARM_UP,
    Target,
    endpoint_error,
    find_target,
    request_fields,
)
from callproof._run.workers import is_hopeless


@asynccontextmanager
async def warmed_endpoints(
    options: Options, target: Target, adapted: dict[str, str | None], listener: Listener
) -> AsyncIterator[list[Endpoint]]:
    shape = RequestShape(request_fields(options, target), options.timeout, options.retries, adapted)
    async with AsyncExitStack() as stack:
        endpoints = [
            await stack.enter_async_context(aclosing(Endpoint(address, shape, listener.warn)))
            for address in target.addresses
        ]
        for endpoint in () if options.no_warmup else endpoints:
            try:
                await endpoint.chat(WARM_UP)
            except Failure as failure:
                if await is_hopeless(failure, endpoint):
                    raise endpoint_error(failure) from None
                listener.warn(f"The warm-up request failed. {failure}")
        yield endpoints


async def probe(options: Options, listener: Listener) -> Target:
    """Raises unless the server lists a model and completes a short request."""
    target = await find_target(options, listener, wait=False)
    for address in target.addresses:
        shape = RequestShape(request_fields(options, target), options.timeout, retries=0)
        async with aclosing(Endpoint(address, replace(shape, waits_for_model=False))) as endpoint:
            try:
                await endpoint.chat(WARM_UP)
            except Failure as failure:
                raise endpoint_error(failure) from None
    return target
