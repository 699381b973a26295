"""A run folder taken to its end: work through what is pending, then write the result."""

from contextlib import suppress
from dataclasses import dataclass

from callproof import errors
from callproof._connect.endpoint import Endpoint
from callproof._connect.server import ServerInfo
from callproof._json import Object
from callproof._results.envelope import headline, write_envelope
from callproof._results.store import ENVELOPE, SUMMARY, Run
from callproof._results.summary import as_markdown, summary_blocks
from callproof._run.events import Recorder
from callproof._run.options import Options
from callproof._run.perf import measure
from callproof._run.tasks import Tasks
from callproof._run.workers import Job, Play, finished_slots, pending_jobs, work
from callproof._text import count, replacing, write_text


@dataclass(frozen=True)
class Finished:
    run: Run
    head: Object  # the envelope, less the per-case results
    error: errors.EndpointError | None  # why the run is incomplete


async def complete(
    run: Run,
    options: Options,
    endpoints: list[Endpoint],
    recorder: Recorder,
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


def _save_settings(run: Run, recorder: Recorder) -> None:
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
