"""From options to the server, model and request shape that a run will use."""

from dataclasses import dataclass

from callproof import errors
from callproof._connect.address import Address, parse_address, read_defaults
from callproof._connect.discover import Listing, describe, find_server, list_models
from callproof._connect.failures import Failure
from callproof._connect.secrets import REDACTED
from callproof._connect.server import ServerInfo, model_label
from callproof._json import Object
from callproof._run.events import Listener
from callproof._run.options import Options

DEFAULT_MAX_TOKENS = 4096
WARM_UP: Object = {"messages": [{"role": "user", "content": "Say hello."}], "max_tokens": 8}
_TEMPLATE_SWITCH = {"chat_template_kwargs": {"enable_thinking": False}}
_EFFORT_SWITCH = {"reasoning_effort": "none"}
_NO_THINKING: dict[str, Object] = {
    **dict.fromkeys(("llamacpp", "vllm", "sglang"), _TEMPLATE_SWITCH),
    **dict.fromkeys(("ollama", "openai", "gemini"), _EFFORT_SWITCH),
    "anthropic": {"thinking": {"type": "disabled"}},
}


@dataclass(frozen=True)
class Target:
    addresses: list[Address]  # replicas of one deployment
    model: str
    server: ServerInfo


async def find_target(
    options: Options, listener: Listener, earlier: Object | None = None, *, wait: bool = True
) -> Target:
    """`earlier` is the config of the run being resumed, whose URL and model are defaults."""
    defaults = read_defaults(listener.warn)
    key, named = options.api_key or defaults.api_key, options.model or defaults.model
    urls = options.base_url or [url for url in (defaults.base_url,) if url]
    urls = urls or ([earlier["base_url"]] if earlier else [])
    addresses = [parse_address(url, key, options.header) for url in urls]
    if earlier and not options.base_url:
        _check_same_address(addresses[0], earlier["base_url"])
    listings = [
        await _listing(address, options, named, listener, wait, resuming=bool(earlier))
        for address in addresses or [await find_server(key, options.header)]
    ]
    model = _choose_model(listings[0], named, (earlier or {}).get("model"), listener)
    servers = [await describe(listing, model) for listing in listings]
    if not addresses:
        backend = options.backend or servers[0].backend
        listener.event("server_discovered", base_url=listings[0].address.shown, backend=backend)
    if not named:
        listener.event("model_auto_selected", model=model_label(model))
    _check_replicas(listings, servers, model)
    return Target([listing.address for listing in listings], model, servers[0])


def _check_same_address(address: Address, earlier: str) -> None:
    """Two servers may give their models one name, so only --base-url can move a run."""
    if REDACTED in address.path:
        raise errors.InvalidInputError(
            "Part of the run's URL may be a key, and is not stored. Repeat --base-url."
        )
    if address.shown.removesuffix("/v1") != earlier.removesuffix("/v1"):
        raise errors.InvalidInputError(
            f"The run used {earlier}, but TOOL_EVAL_* variables now give {address.shown}. "
            "Say which with --base-url."
        )


async def _listing(
    address: Address,
    options: Options,
    model: str | None,
    listener: Listener,
    wait: bool,
    resuming: bool,
) -> Listing:
    try:
        warn = listener.warn if wait else None
        return await list_models(address, options.timeout, options.retries, warn)
    except Failure as failure:
        knows_model = model or (resuming and not failure.retryable)
        if knows_model and wait and failure.status is not None and not failure.is_loading:
            return Listing(address, {})  # some gateways only chat; the first request will tell
        raise endpoint_error(failure) from None


def endpoint_error(failure: Failure) -> errors.EndpointError:
    hint = " Check --api-key." if failure.status == 401 else ""
    return errors.EndpointError(failure.code, failure.message + hint)


def _choose_model(
    listing: Listing, named: str | None, earlier: str | None, listener: Listener
) -> str:
    by_label = {model_label(model): model for model in listing.models}
    if named:
        if by_label and named not in listing.models and named not in by_label:
            listener.warn(
                f'The server does not list "{model_label(named)}", and may answer with another '
                f"model. It lists {', '.join(list(by_label)[:10])}."
            )
        return named if named in listing.models else by_label.get(named, named)
    if earlier and not by_label:
        return earlier
    if not by_label:
        message = f"{listing.address.shown} serves no model. Load one, or name it with --model."
        raise errors.EndpointError(errors.NO_MODELS, message)
    if earlier in by_label:
        return by_label[earlier]
    first = next(iter(listing.models))
    if len(listing.models) == 1:
        return first
    if chosen := listener.choose_model(list(listing.models)):
        return chosen
    listener.warn(
        f"The server lists {len(listing.models)} models. Taking the first, "
        f"{model_label(first)}; --model names another."
    )
    return first


def _check_replicas(listings: list[Listing], servers: list[ServerInfo], model: str) -> None:
    for listing, server in zip(listings[1:], servers[1:], strict=True):
        lacks_model = model in listings[0].models and model not in listing.models
        differs = [k for k, v in vars(server).items() if k != "slots" and v != vars(servers[0])[k]]
        if lacks_model or differs:
            raise errors.InvalidInputError(
                f"{listing.address.shown} is no replica of {listings[0].address.shown}: "
                f"its {'model' if lacks_model else differs[0].replace('_', ' ')} differs."
            )


def default_max_tokens(server: ServerInfo) -> int:
    """Leave the prompt at least half of a small context."""
    return max(1, min(DEFAULT_MAX_TOKENS, (server.context_size or 2 * DEFAULT_MAX_TOKENS) // 2))


def trial_fields(shared: Object, trial: int) -> Object:
    """What a trial changes in `request_fields`. With one seed, all trials would be copies."""
    seed = shared.get("seed")
    return {"seed": seed + trial} if isinstance(seed, int) and seed >= 0 else {}


def request_fields(options: Options, target: Target) -> Object:
    """What each request carries besides the case. Optional fields go only on request."""
    backend = target.server.backend if target.server.backend != "unknown" else options.backend
    body: Object = {
        "model": target.model,
        "temperature": options.temperature,
        "max_tokens": options.max_tokens or default_max_tokens(target.server),
        "seed": options.seed,
    }
    if backend == "llamacpp":
        body["cache_prompt"] = options.fast
    if options.stream:
        body |= {"stream": True, "stream_options": {"include_usage": True}}
    if options.no_think:
        body |= _NO_THINKING.get(backend or "", _TEMPLATE_SWITCH | _EFFORT_SWITCH)
    if "max_completion_tokens" in options.extra_body:
        body["max_tokens"] = None
    for name, value in options.extra_body.items():
        mergeable = isinstance(value, dict) and isinstance(body.get(name), dict)
        body[name] = body[name] | value if mergeable else value
    return body
