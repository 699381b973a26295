"""Starting or resuming a run: choose the cases, reach the server, and record the settings."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, closing
from dataclasses import replace
from pathlib import Path

from callproof import __version__
from callproof._events import emit, keeping_warnings, warn
from callproof._kinds import choose_cases, kind_to_resume, runs_for
from callproof._kinds.kind import Kind
from callproof._kinds.result import Finished
from callproof._model.case import Suite
from callproof._model.flags import FlagValues, Role
from callproof._model.options import Options
from callproof._model.rules import current_rules
from callproof._model.settings import Settings, Setup, Speed
from callproof._paths import runs_folder
from callproof._play.target import Target, find_target
from callproof._play.workers import Player
from callproof._results.folder import Draft, Run, open_run
from callproof._run.completion import complete
from callproof._run.pressure import fit_filler
from callproof._run.resume import check_same_deployment, resumed_options
from callproof._run.speed import measure_speed
from callproof._run.supervision import Supervision
from callproof._run.weights import check_served, named_weights
from callproof._wire.endpoint import HELLO, Endpoint, Patience
from callproof._wire.failures import Failure
from callproof._wire.names import model_label, quantization_in
from callproof._wire.profile import Profile
from callproof._wire.profiles import profile_named
from callproof._wire.requests import WIRES, RequestMaker, wire_of
from callproof._wire.secrets import without_secrets
from callproof.errors import InvalidInputError

_DROPS_TOOLS = (
    "The server's chat template drops `tools`, so the model will not see them. "
    "Start llama-server with --jinja and a --chat-template-file that renders tools."
)
_CACHE_STAYS_ON = (
    "Over this API a request cannot turn the server's prompt cache off, so replies may vary. "
    "Start llama-server with --no-cache-prompt."
)


async def execute(
    options: Options,
    suite: Suite | None = None,
    parent: Path | None = None,
    supervision: Supervision | None = None,
) -> Finished:
    """Run `suite`, or the one that the options name. Raises if there is nothing to score."""
    wire_of(options)
    own, *later = runs_for(options)
    for after in later:  # a mistake in its flags shows before the first run, not after it
        choose_cases(after)
    finished = await _execute(own, suite, parent, supervision)
    for after in () if finished.error else later:
        finished = finished.followed_by(await _execute(after, None, parent, None))
    return finished


async def _execute(
    options: Options, suite: Suite | None, parent: Path | None, supervision: Supervision | None
) -> Finished:
    copies = Path(options.output_dir).expanduser() if options.output_dir else None
    if copies:
        _make_folder(copies)
    if options.resume:
        run = open_run(options.resume)
        with run.locked(), keeping_warnings(run.settings.warnings):
            finished = await _resume(run, options, suite, supervision)
    else:
        with closing(Draft(parent or runs_folder())) as draft, keeping_warnings([]) as warnings:
            finished = await _start(draft, options, suite, warnings, supervision)
    if copies:
        finished.copy_to(copies)
    return finished


def _make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InvalidInputError(f"--output-dir {path}: {error.strerror}") from None


async def _start(
    draft: Draft,
    options: Options,
    given: Suite | None,
    warnings: list[str],
    supervision: Supervision | None,
) -> Finished:
    kind, suites = choose_cases(options, given)
    for suite in suites:
        draft.add(Suite(suite.pin, map(kind.admit, suite.cases)))
    kind.check_options(options, None)
    weights = supervision.weights if supervision else named_weights(options.weights)
    target = await find_target(options)
    if weights and options.weights:
        check_served(options.weights, weights, target)
    server = replace(target.server, flags=supervision.server_flags if supervision else None)
    if not server.quantization:
        server = replace(server, quantization=quantization_in(Path(options.weights or "").name))
    if (draft.offers_tools or kind.uses_real_tools) and server.template_supports_tools is False:
        warn(_DROPS_TOOLS)
    options = replace(
        options,
        max_tokens=options.max_tokens or target.default_max_tokens,
        concurrency=options.concurrency or (server.slots if options.fast else None) or 1,
    )
    profile = profile_named(server.backend, options.backend)
    options = replace(options, cache=_cache_mode(options, profile))
    setup = Setup(
        model=model_label(target.model),
        base_url=target.addresses[0].shown,
        replicas=len(target.addresses),
        backend=options.backend or server.backend,
        weights_sha256=weights.sha256 if weights else None,
        weights_bytes=weights.bytes if weights else None,
        flags=_recorded_flags(options),
        adapted={},
    )
    settings = Settings(
        run_id=draft.id,
        started=draft.started,
        callproof_version=__version__,
        rules=current_rules(),
        setup=setup,
        server=server,
        retried_failed=False,
        warnings=warnings,
        datasets=draft.datasets,
        label=options.label,
        left_out=[found for suite in suites if (found := suite.left_out())] or None,
        ladder_key=supervision.key if supervision else None,
    )
    async with _connected(kind, options, target, settings, None) as (endpoints, player):
        if share := options.context_pressure:
            context = options.context_size or server.context_size
            setup.filler = await fit_filler(endpoints[0], share, context, options.seed or 0)
        run = draft.publish(settings)
        with run.locked():
            return await complete(run, options, target, endpoints, player, supervision)


async def _resume(
    run: Run, options: Options, given: Suite | None, supervision: Supervision | None
) -> Finished:
    kind = kind_to_resume(run, options)
    options = resumed_options(run, options, given)
    kind.check_options(options, run)
    target = await find_target(options, run.setup)
    check_same_deployment(run, target, named_weights(options.weights))
    run.settings.setup = replace(run.setup, flags=run.setup.flags | options.values(Role.OPERATION))
    async with _connected(kind, options, target, run.settings, run) as (endpoints, player):
        run.settings.retried_failed |= options.retry_failed
        run.settings.label = options.label or run.settings.label
        return await complete(run, options, target, endpoints, player, supervision)


def _cache_mode(options: Options, profile: Profile) -> str | None:
    """A cache that other conversations have filled changes replies. One's own does not."""
    if profile.cache_switch and not wire_of(options).passes_server_fields:
        if not options.fast:
            warn(_CACHE_STAYS_ON)
        return None
    is_own = profile.one_slot and profile.cache_switch not in options.extra_body
    can_cache = is_own and options.concurrency == 1 and not options.fast
    if options.cache == "conversation" and not can_cache:
        warn("--cache conversation needs llama.cpp, --concurrency 1 and no --fast, so it is off.")
    return "conversation" if can_cache and options.cache != "off" else None


def _recorded_flags(options: Options) -> FlagValues:
    flags = options.values(Role.SAMPLING, Role.SELECTION, Role.OPERATION)
    flags |= {n: v for n, v in options.values(Role.BENCHMARKS).items() if n in options.given}
    if options.perf:
        flags |= options.values(Role.SPEED)
    return flags | {"extra_body": without_secrets(options.extra_body)}


@asynccontextmanager
async def _connected(
    kind: Kind, options: Options, target: Target, settings: Settings, resumed: Run | None
) -> AsyncIterator[tuple[list[Endpoint], Player]]:
    """Everything that plays need, shown to work."""
    profile = profile_named(settings.server.backend, settings.setup.backend)
    requests = RequestMaker(target.model, options, profile, settings.rules, settings.setup.adapted)
    endpoints = []
    async with AsyncExitStack() as stack:
        for address in target.addresses:
            endpoint = Endpoint(address, requests, Patience.of(options))
            endpoints.append(await stack.enter_async_context(aclosing(endpoint)))
            if not options.no_warmup:
                await _warm_up(endpoint)
        player = await stack.enter_async_context(
            kind.session(options, target, settings.setup, resumed)
        )
        if options.ray:
            from callproof._run.ray_cluster import on_cluster  # it imports Ray

            player = await stack.enter_async_context(on_cluster(options.ray, endpoints, kind))
        yield endpoints, player


async def _warm_up(endpoint: Endpoint) -> None:
    try:
        await endpoint.ask(HELLO)
    except Failure as failure:
        if await endpoint.is_hopeless(failure):
            route = endpoint.requests.wire.route
            lead = f"The server may not have /{route}. " if failure.status == 404 else ""
            raise failure.fatal(lead if route != WIRES["chat"].route else "") from None
        warn(f"The warm-up request failed. {failure}")


async def measure_alone(options: Options) -> tuple[Target, Speed]:
    """Throughput, with no cases and no run folder."""
    target = await find_target(options)
    requests = target.requests(options, current_rules())
    async with aclosing(Endpoint(target.addresses[0], requests, Patience.of(options))) as endpoint:
        await _warm_up(endpoint)
        emit("perf_started")
        return target, await measure_speed(endpoint, target.server, options)


async def probe(options: Options) -> Target:
    """Raises unless the server lists a model and completes a short request."""
    target = await find_target(options, wait=False)
    requests, patience = target.requests(options, current_rules()), Patience(options.timeout, 0, 0)
    for address in target.addresses:
        async with aclosing(Endpoint(address, requests, patience)) as endpoint:
            endpoint.waits_for_model = False
            try:
                await endpoint.ask(HELLO)
            except Failure as failure:
                raise failure.fatal() from None
    return target
