"""A stored run of tasks before another judge. No model is asked, and no tool runs."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

from callproof import errors
from callproof._events import emit, listener
from callproof._kinds.judged.grading import NO_VERDICT
from callproof._kinds.judged.judge_endpoint import judge_of, open_judge, same_judge
from callproof._kinds.judged.kind import JudgedTasks
from callproof._kinds.judged.session import judged_again
from callproof._kinds.result import Finished, write_result
from callproof._model.options import Options
from callproof._model.records import Record
from callproof._model.settings import Judge
from callproof._paths import runs_folder
from callproof._play.episode import Grader, Job, job_in
from callproof._play.workers import for_each, keep_result
from callproof._results.folder import Draft, Run
from callproof._text import count
from callproof._wire.endpoint import Ask


async def rejudge(source: Run, options: Options, *, resume: bool) -> Finished:
    """Into a new run; or with `resume`, only this run's missing verdicts, from its own judge."""
    earlier: Judge | None = judge_of(source)
    if earlier and not resume:
        earlier = None if options.judge_base_url else replace(earlier, max_tokens=None)
    async with open_judge(options, source.settings.rules, None, earlier) as (judge, endpoint):
        if resume:
            run, source.setup.judge = source, same_judge(source, judge)
        else:
            run = await _copy_without_verdicts(source, judge)
        kind = JudgedTasks(run.setup.judge)
        with run.locked():
            run.save_settings()
            try:
                await _judge_pending(run, kind, endpoint.ask, options.concurrency)
            finally:
                envelope = write_result(run, kind)
    ungraded = next((record for record in run.records() if not record.is_graded), None)
    if ungraded is None:
        return Finished(run, envelope)
    message = f"{count(envelope['unanswered'], 'task')} got no grade. {ungraded.raw.summary}"
    error = errors.EndpointError(ungraded.error or errors.INVALID_RESPONSE, message)
    if ungraded.raw.cause == NO_VERDICT:
        return Finished(run, envelope, error, f"callproof judge {run.id} --resume")
    return Finished(run, envelope, error, f"callproof --resume {run.id} --mcp …")


def _stored_plays(run: Run) -> Iterator[tuple[Job, Record]]:
    for _, case, records in run.by_case(transcripts=True):
        yield from ((job_in(run.settings, r.index, case, r.trial), r) for r in records)


async def _copy_without_verdicts(source: Run, judge: Judge) -> Run:
    kind = JudgedTasks(judge)
    records = [
        # One with no counts never finished, so it has nothing to judge.
        await judged_again(source, job, record, kind, None) if record.counts else record
        for job, record in _stored_plays(source)
    ]
    with closing(Draft(runs_folder())) as draft:
        for suite in source.suites():
            draft.add(suite)
        settings = replace(
            source.settings,
            run_id=draft.id,
            started=draft.started,
            setup=replace(source.setup, judge=judge, played_in=source.id),
            # Some may be about the earlier judge.
            warnings=[f"In run {source.id}: {warning}" for warning in source.settings.warnings],
        )
        run = draft.publish(settings)
    with run.locked(), run.journal.writing():
        for record in records:
            run.journal.append(record)
    return run


async def _judge_pending(run: Run, grader: Grader, judge: Ask, concurrency: int | None) -> None:
    pending = [
        (job, record) for job, record in _stored_plays(run) if record.raw.cause == NO_VERDICT
    ]
    emit("run_started", run_id=run.id, total=run.size * run.trials, pending=len(pending))
    listener().resumable(f"callproof judge {run.id} --resume")

    async def settle(stored: tuple[Job, Record]) -> None:
        keep_result(run, await judged_again(run, *stored, grader, judge))

    with run.journal.writing():
        await for_each(pending, settle, concurrency)
