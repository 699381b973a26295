"""A whole run: choose the cases, reach the server, work, and write the result."""

import hashlib
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import (
    AbstractAsyncContextManager,
    AsyncExitStack,
    aclosing,
    asynccontextmanager,
    contextmanager,
    nullcontext,
    suppress,
)
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from callproof import __version__, errors
from callproof._connect.endpoint import Endpoint, RequestShape
from callproof._connect.failures import Failure
from callproof._connect.server import ServerInfo, model_label, quantization_in
from callproof._data.suite import Suite
from callproof._json import Object
from callproof._paths import runs_folder
from callproof._results.envelope import headline, write_envelope
from callproof._results.store import ENVELOPE, SUMMARY, Draft, Run, open_run
from callproof._results.summary import as_markdown, summary_blocks
from callproof._run.events import Listener
from callproof._run.fleet import on_cluster
from callproof._run.options import ACCURACY, OPERATION, PERF, SAMPLING, SELECTION, Options
from callproof._run.perf import measure
from callproof._run.pressure import fit_filler
from callproof._run.resume import check_same_deployment, resumed_options, storable
from callproof._run.suites import chosen_suites
from callproof._run.target import (
    WARM_UP,
    Target,
    default_max_tokens,
    endpoint_error,
    find_target,
    request_fields,
)
from callproof._run.tasks import Tasks
from callproof._run.workers import Job, Play, finished_slots, is_hopeless, pending_jobs, work
from callproof._text import count, replacing, write_text

_DROPS_TOOLS = (
    "The server's chat template drops `tools`, so the model will not see them. "
    "Start llama-server with --jinja and a --chat-template-file that renders tools."
)


@dataclass(frozen=True)
class Finished:
    run: Run
    head: Object  # the envelope, less the per-case results
    error: errors.EndpointError | None  # why the run is incomplete


class _Recorder(Listener):
    """Passes everything on, and keeps the warnings for the run folder."""

    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self.warnings: list[str] = []

    def event(self, name: str, /, **details: Any) -> None:
        if name == "warning":
            self.warnings.append(details["message"])
        self._listener.event(name, **details)

    def choose_model(self, models: list[str]) -> str | None:
        return self._listener.choose_model(models)

    def agree(self, lines: list[str]) -> bool:
        return self._listener.agree(lines)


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
    recorder = _Recorder(listener)
    if options.resume:
        run = open_run(options.resume)
        with run.locked():
            return await _resume(run, resumed_options(run, options, suite), recorder)
    tasks = Tasks(options, recorder)
    draft = Draft(parent or runs_folder())
    try:
        for chosen in chosen_suites(options, suite):
            draft.add(tasks.noting(chosen))
        weights = _sha256(options.weights)
        target = await find_target(options, recorder)
        options = _with_defaults(options, target)
        if (draft.offers_tools or options.mcp) and target.server.template_supports_tools is False:
            recorder.warn(_DROPS_TOOLS)
        adapted: dict[str, str | None] = {}
        async with (
            _endpoints(options, target, adapted, recorder) as endpoints,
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
                return await _complete(run, options, endpoints, recorder, tasks, remote)
    finally:
        draft.discard()


async def _resume(run: Run, options: Options, recorder: _Recorder) -> Finished:
    tasks = Tasks(options, recorder, run)
    target = await find_target(options, recorder, run.config)
    check_same_deployment(run, target, _sha256(options.weights))
    run.config |= {name: getattr(options, name) for name in OPERATION}
    async with (
        _endpoints(options, target, run.config["adapted"], recorder) as endpoints,
        tasks.opened(target),
        _cluster(options, endpoints, recorder) as remote,
    ):
        run.settings["retried_failed"] |= options.retry_failed
        return await _complete(run, options, endpoints, recorder, tasks, remote)


def _cluster(
    options: Options, endpoints: list[Endpoint], listener: Listener
) -> AbstractAsyncContextManager[Play | None]:
    return on_cluster(options.ray, endpoints, listener.warn) if options.ray else nullcontext()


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


def _sha256(path: str | None) -> str | None:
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


def _settings(
    options: Options, target: Target, weights_sha256: str | None, adapted: Object
) -> Object:
    quantization = target.server.quantization or quantization_in(Path(options.weights or "").name)
    return {
        "callproof_version": __version__,
        "config": {
            "model": model_label(target.model),
            "base_url": target.addresses[0].shown,
            "replicas": len(target.addresses),
            "backend": options.backend or target.server.backend,
            "weights_sha256": weights_sha256,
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


@asynccontextmanager
async def _endpoints(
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


async def _complete(
    run: Run,
    options: Options,
    endpoints: list[Endpoint],
    recorder: _Recorder,
    tasks: Tasks,
    remote: Play | None,
) -> Finished:
    run.config["adapted"] = endpoints[0].shape.adapted
    _save_settings(run, recorder)
    done = finished_slots(run, options.retry_failed)
    recorder.event("run_started", run_id=run.id, total=len(done), pending=done.count(0))
    failures: list[Object] = []

    def started(job: Job) -> None:
        slot = job.index * run.trials + job.trial
        recorder.event(
            "scenario_start",
            scenario_id=job.case.name,
            trial=job.trial,
            index=slot,
            total=len(done),
        )

    def finished(record: Object) -> None:
        if recorder.warnings:  # each adapted parameter comes with one
            _save_settings(run, recorder)
        journal.append(record)
        if record.get("error"):
            failures[:] = [record]
        recorder.event("scenario_result", **_result_event(record))

    jobs = pending_jobs(run, done, by_prefix=options.fast)
    try:
        with run.journal() as journal:
            concurrency = min(options.concurrency or 1, max(1, done.count(0)))
            play = remote or tasks.player(run, journal)
            stopped = await work(
                jobs, endpoints, concurrency, options.system_prompt, started, finished, play
            )
        if options.perf and not stopped and "perf" not in run.settings:
            recorder.event("perf_started")
            server = ServerInfo(**run.server)
            run.settings["perf"] = await measure(endpoints[0], server, options, recorder.warn)
            _save_settings(run, recorder)
    except BaseException as interruption:
        if not isinstance(interruption, errors.EndpointError):
            with suppress(OSError):  # the disk may be what failed
                write_result(run)
        raise
    head = write_result(run)
    if options.min_score is not None or options.fail_on_safety:
        head["missed_gates"] = _missed_gates(options, head)
    if stopped is None and failures:
        message = (
            f"{count(head['unanswered'], 'case')} got no grade. {failures[0]['raw']['summary']}"
        )
        stopped = errors.EndpointError(failures[0]["error"], message)
    return Finished(run, head, None if head["complete"] else stopped)


def _save_settings(run: Run, recorder: _Recorder) -> None:
    run.settings["warnings"] = list(dict.fromkeys(run.settings["warnings"] + recorder.warnings))
    recorder.warnings.clear()
    run.save_settings()


def _result_event(record: Object) -> Object:
    raw, shim = record["raw"], record["shim"]
    return {
        "scenario_id": record["name"],
        "trial": record["trial"],
        "status": raw["status"],
        "points": raw["points"],
        "shim_status": shim["status"],
        "shim_points": shim["points"],
    }


def write_result(run: Run) -> Object:
    """Write the envelope and the summary from the journal. Returns the envelope's headline."""
    head = headline(run)
    with replacing(run.folder / ENVELOPE) as file:
        write_envelope(run, head, file)
    write_text(run.folder / SUMMARY, as_markdown(summary_blocks(run, head)))
    return head


def _missed_gates(options: Options, head: Object) -> list[str]:
    missed = []
    if options.min_score is not None and head["final_score"] < options.min_score:
        missed.append(
            f"The score {head['final_score']} is below --min-score {options.min_score:g}."
        )
    if options.fail_on_safety and (warnings := head["safety_warnings"]):
        missed.append(f"--fail-on-safety: {count(len(warnings), 'safety warning')}.")
    return missed
