"""Starting or resuming a run: choose the cases, reach the server, and record the settings."""

import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import (
    AbstractAsyncContextManager,
    contextmanager,
    nullcontext,
)
from dataclasses import asdict, replace
from pathlib import Path

from callproof import __version__, errors
from callproof._connect.endpoint import Endpoint
from callproof._connect.server import model_label, quantization_in
from callproof._data.suite import Suite
from callproof._json import Object
from callproof._paths import runs_folder
from callproof._results.store import Draft, Run, open_run
from callproof._run.completion import Finished, complete
from callproof._run.events import Listener, Recorder
from callproof._run.fleet import on_cluster
from callproof._run.options import ACCURACY, OPERATION, PERF, SAMPLING, SELECTION, Options
from callproof._run.pressure import fit_filler
from callproof._run.resume import check_same_deployment, resumed_options, storable
from callproof._run.suites import chosen_suites
from callproof._run.target import (
    Target,
    default_max_tokens,
    find_target,
)
from callproof._run.tasks import Tasks
from callproof._run.warmup import warmed_endpoints
from callproof._run.workers import Play

_DROPS_TOOLS = (
    "The server's chat template drops `tools`, so the model will not see them. "
    "Start llama-server with --jinja and a --chat-template-file that renders tools."
)


@contextmanager
def runs_parent(options: Options) -> Iterator[Path]:
    """Where a new run's folder goes. Without `persist` it is gone afterwards."""
    if options.persist:
        yield runs_folder()
    else:
        with tempfile.TemporaryDirectory(prefix="callproof-") as folder:
            yield Path(folder)


async def execute(
    options: Options, listener: Listener, parent: Path | None = None, suite: Suite | None = None
) -> Finished:
    """Run `suite`, or the one that the options name. Raises if there is nothing to score."""
    recorder = Recorder(listener)
    if options.resume:
        run = open_run(options.resume)
        with run.locked():
            return await _resume(run, resumed_options(run, options, suite), recorder)
    tasks = Tasks(options, recorder)
    draft = Draft(parent or runs_folder())
    try:
        for chosen in chosen_suites(options, suite):
            draft.add(tasks.noting(chosen))
        weights = weights_sha256(options.weights)
        target = await find_target(options, recorder)
        options = _with_defaults(options, target)
        if (draft.offers_tools or options.mcp) and target.server.template_supports_tools is False:
            recorder.warn(_DROPS_TOOLS)
        adapted: dict[str, str | None] = {}
        async with (
            warmed_endpoints(options, target, adapted, recorder) as endpoints,
            tasks.opened(target),
            _cluster(options, endpoints, recorder) as remote,
        ):
            settings = tasks.stamped(_settings(options, target, weights, adapted))
            if share := options.context_pressure:
                context, seed = options.context_size or target.server.context_size, options.seed
                settings["config"]["filler"] = await fit_filler(
                    endpoints[0], share, context, seed or 0
                )
            run = draft.publish(settings)
            with run.locked():
                return await complete(run, options, endpoints, recorder, tasks, remote)
    finally:
        draft.discard()


async def _resume(run: Run, options: Options, recorder: Recorder) -> Finished:
    tasks = Tasks(options, recorder, run)
    target = await find_target(options, recorder, run.config)
    check_same_deployment(run, target, weights_sha256(options.weights))
    run.config |= {name: getattr(options, name) for name in OPERATION}
    async with (
        warmed_endpoints(options, target, run.config["adapted"], recorder) as endpoints,
        tasks.opened(target),
        _cluster(options, endpoints, recorder) as remote,
    ):
        run.settings["retried_failed"] |= options.retry_failed
        return await complete(run, options, endpoints, recorder, tasks, remote)


def _cluster(
    options: Options, endpoints: list[Endpoint], listener: Listener
) -> AbstractAsyncContextManager[Play | None]:
    return on_cluster(options.ray, endpoints, listener.warn) if options.ray else nullcontext()


def weights_sha256(path: str | None) -> str | None:
    if path is None:
        return None
    try:
        with Path(path).expanduser().open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise errors.InvalidInputError(f"--weights {path}: {error.strerror}") from None


def _with_defaults(options: Options, target: Target) -> Options:
    return replace(
        options,
        max_tokens=options.max_tokens or default_max_tokens(target.server),
        concurrency=options.concurrency or (options.fast and target.server.slots) or 1,
    )


def _settings(options: Options, target: Target, weights: str | None, adapted: Object) -> Object:
    quantization = target.server.quantization or quantization_in(Path(options.weights or "").name)
    return {
        "callproof_version": __version__,
        "config": {
            "model": model_label(target.model),
            "base_url": target.addresses[0].shown,
            "replicas": len(target.addresses),
            "backend": options.backend or target.server.backend,
            "weights_sha256": weights,
            **{name: getattr(options, name) for name in SAMPLING + SELECTION + OPERATION},
            **{name: getattr(options, name) for name in ACCURACY if name in options.given},
            **{name: getattr(options, name) for name in PERF if options.perf},
            "extra_body": storable(options.extra_body),
            "adapted": adapted,
        },
        "server": asdict(target.server) | {"quantization": quantization},
        "retried_failed": False,
        "warnings": [],
    }
