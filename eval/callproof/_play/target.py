"""From options to the server and the model that a run will use."""

from dataclasses import dataclass, replace

from callproof import errors
from callproof._events import emit, listener, warn
from callproof._model.options import Options
from callproof._model.rules import Rules
from callproof._model.settings import ServerInfo, Setup
from callproof._wire.address import Address, parse_address
from callproof._wire.discover import Listing, find_server, list_models
from callproof._wire.environment import read_defaults
from callproof._wire.failures import Failure
from callproof._wire.identity import describe
from callproof._wire.names import model_label
from callproof._wire.profiles import profile_named
from callproof._wire.requests import RequestMaker, wire_of
from callproof._wire.secrets import REDACTED
from callproof.errors import InvalidInputError

_DEFAULT_MAX_TOKENS = 4096


@dataclass(frozen=True)
class Target:
    addresses: list[Address]  # replicas of one deployment
    model: str
    server: ServerInfo
    model_path: str | None = None

    @property
    def default_max_tokens(self) -> int:
        """Leaves the prompt at least half of a small context."""
        context = self.server.context_size or 2 * _DEFAULT_MAX_TOKENS
        return max(1, min(_DEFAULT_MAX_TOKENS, context // 2))

    def requests(self, options: Options, rules: Rules) -> RequestMaker:
        options = replace(options, max_tokens=options.max_tokens or self.default_max_tokens)
        profile = profile_named(self.server.backend, options.backend)
        return RequestMaker(self.model, options, profile, rules)


async def find_target(
    options: Options, earlier: Setup | None = None, *, wait: bool = True
) -> Target:
    """`earlier` is the set-up of the run being resumed, whose URL and model are defaults."""
    defaults = read_defaults()
    key, named = options.api_key or defaults.api_key, options.model or defaults.model
    earlier_url = earlier and earlier.base_url
    default_url = defaults.base_url or earlier_url
    urls = options.base_url or ([default_url] if default_url else [])
    wire = wire_of(options)
    addresses = [parse_address(url, key, options.header, wire) for url in urls]
    if earlier_url and not options.base_url:
        _check_same_address(addresses[0], earlier_url)

    async def listing_at(address: Address) -> Listing:
        try:
            return await list_models(address, options.timeout, options.retries if wait else None)
        except Failure as failure:
            knows_model = named or (earlier and not failure.retryable)
            if knows_model and wait and failure.status is not None and not failure.is_loading:
                return Listing(address, {})  # some gateways only chat; the first request will tell
            raise failure.fatal() from None

    found = addresses or [await find_server(key, options.header, wire)]
    listings = [await listing_at(address) for address in found]
    model = _choose_model(listings[0], named, earlier.model if earlier else None)
    described = [await describe(listing, model, options.timeout) for listing in listings]
    servers = [own.server for own in described]
    if not addresses:
        backend = options.backend or servers[0].backend
        emit("server_discovered", base_url=listings[0].address.shown, backend=backend)
    if not named:
        emit("model_auto_selected", model=model_label(model))
    _check_replicas(listings, servers, model)
    return Target([listing.address for listing in listings], model, *described[0])


def _check_same_address(address: Address, earlier: str) -> None:
    """Two servers may give their models one name, so only --base-url can move a run."""
    if REDACTED in address.path:
        raise InvalidInputError(
            "Part of the run's URL may be a key, and is not stored. Repeat --base-url."
        )
    if address.shown.removesuffix("/v1") != earlier.removesuffix("/v1"):
        raise InvalidInputError(
            f"The run used {earlier}, but TOOL_EVAL_* variables now give {address.shown}. "
            "Say which with --base-url."
        )


def named_model(listing: Listing, name: str, server: str = "The server") -> str:
    found = listing.find(name)
    if listing.models and not found and not listing.address.deployment:
        warn(
            f'{server} does not list "{model_label(name)}", and may answer with another model. '
            f"It lists {listing.labels}."
        )
    return found or name


def _choose_model(listing: Listing, named: str | None, earlier: str | None) -> str:
    if named:
        return named_model(listing, named)
    if earlier and (not listing.models or listing.find(earlier)):
        return listing.find(earlier) or earlier
    if not listing.models:
        message = f"{listing.address.shown} serves no model. Load one, or name it with --model."
        raise errors.EndpointError(errors.NO_MODELS, message)
    first, *others = listing.models
    if not others:
        return first
    if chosen := listener().choose_model(list(listing.models)):
        return chosen
    warn(
        f"The server lists {len(listing.models)} models. Taking the first, "
        f"{model_label(first)}; --model names another."
    )
    return first


def _check_replicas(listings: list[Listing], servers: list[ServerInfo], model: str) -> None:
    for listing, server in zip(listings[1:], servers[1:], strict=True):
        differing = [
            k for k, v in vars(server).items() if k != "slots" and v != vars(servers[0])[k]
        ]
        if model in listings[0].models and model not in listing.models:
            differing.insert(0, "model")
        if differing:
            raise InvalidInputError(
                f"{listing.address.shown} is no replica of {listings[0].address.shown}: "
                f"its {differing[0].replace('_', ' ')} differs."
            )
