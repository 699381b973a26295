"""One API of the server that is examined."""

import asyncio
import shlex
from dataclasses import dataclass, replace

from callproof import errors
from callproof._json_data import Object, dumps
from callproof._model.messages import Prompt, Refusal, Reply
from callproof._model.options import Options
from callproof._model.rules import current_rules
from callproof._play.target import Target
from callproof._wire.discover import is_alive
from callproof._wire.endpoint import Endpoint, Patience
from callproof._wire.failures import Failure
from callproof._wire.keep_alive import keeps_its_word
from callproof._wire.sse import events_in

_PASSING_STATUSES = (401, 402, 403, 408, 429, 502, 503, 504)


@dataclass(frozen=True)
class Response:
    arrived: Reply | Refusal
    status: int | None  # None if nothing came
    events: str | None = None
    may_pass: bool = False  # an error that says nothing of tool calling, such as a rate limit

    @property
    def reply(self) -> Reply | None:
        return self.arrived if isinstance(self.arrived, Reply) else None


class Patient:
    def __init__(self, api: str, target: Target, options: Options) -> None:
        self.api, self.address, self._timeout = api, target.addresses[0], options.timeout
        self.context = options.context_size or target.server.context_size
        self._endpoints: dict[bool, Endpoint] = {}
        adapted: dict[str, str | None] = {}
        for stream in (False, True):
            own = replace(options, api=api, stream=stream, no_evidence=True)
            requests = target.requests(own, current_rules())
            requests.adapted = adapted
            self._endpoints[stream] = Endpoint(self.address, requests, Patience.of(options))
        self.adapted, self.wire, self.profile = adapted, requests.wire, requests.profile

    async def aclose(self) -> None:
        for endpoint in self._endpoints.values():
            await endpoint.aclose()

    def stop_retrying(self) -> None:
        """The puppet would only write the same again."""
        for endpoint in self._endpoints.values():
            endpoint.patience = replace(endpoint.patience, retries=0)

    async def ask(self, prompt: Prompt, stream: bool = False) -> Response:
        try:
            exchange, arrived, _ = await self._endpoints[stream].ask(prompt)
        except Failure as failure:
            may_pass = failure.meant_status in _PASSING_STATUSES
            return Response(Refusal(failure.cause, str(failure)), failure.status, None, may_pass)
        except errors.EndpointError as error:  # which would end a run
            return Response(Refusal("tools_dropped", str(error)), 400)
        return Response(arrived, exchange.status, exchange.events)

    async def is_alive(self) -> bool:
        return await is_alive(self.address, self._timeout)

    def stream_faults(self, response: Response) -> list[str]:
        if not response.events:
            return ["A whole reply came, and no stream."]
        faults = self.wire.stream_faults(events_in(response.events), response.events)
        return list(dict.fromkeys(faults))

    async def keeps_connection(self, prompt: Prompt) -> bool | None:
        request = (self.address, self.wire.route, self._body(prompt, True), self._timeout)
        return await asyncio.to_thread(keeps_its_word, *request)

    def curl(self, prompt: Prompt, stream: bool) -> str:
        """Whatever may be a key is left for the reader to fill in."""
        sent = self._body(prompt, stream)
        body = self._endpoints[stream].redactor.request(sent) | {"model": sent["model"]}
        query = "?FILL-IN" if self.address.query else ""
        headers = dict.fromkeys(self.address.headers, "FILL-IN") | self.wire.headers(None)
        words = ["curl", "-sN", f"{self.address.shown}/{self.wire.route}{query}"]
        for name, value in (headers | {"content-type": "application/json"}).items():
            words += ["-H", f"{name}: {value}"]
        return shlex.join([*words, "-d", dumps(body)])

    def _body(self, prompt: Prompt, stream: bool) -> Object:
        requests = self._endpoints[stream].requests
        return requests.body(requests.own_fields(prompt, 0))
