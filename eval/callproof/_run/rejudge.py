"""A stored run of tasks before another judge. No model is asked, and no tool runs."""

from collections.abc import Iterator
from dataclasses import fields
from itertools import islice

from callproof import errors
from callproof._cases.case import Case
from callproof._data.suite import Identity, Suite
from callproof._json import Object
from callproof._paths import runs_folder
from callproof._results.records import record_head
from callproof._results.store import Draft, Run
from callproof._run.completion import Finished, write_result
from callproof._run.events import Listener
from callproof._run.judging import Judge, for_each, keep_judge, open_judge
from callproof._run.options import Options
from callproof._run.tasks import replayed
from callproof._text import count


async def rejudge(run: Run, options: Options, listener: Listener, *, resume: bool) -> Finished:
    """Into a new run; or with `resume`, only this run's missing verdicts, from its own judge."""
    if "judge" not in run.config:
        raise errors.InvalidInputError(
            f"Run {run.id} holds no tasks, so it has no use for a judge."
        )
    earlier = run.config["judge"]
    if not resume:
        earlier = None if options.judge_base_url else {k: earlier[k] for k in ("base_url", "model")}
    async with open_judge(options, listener, earlier=earlier) as judge:
        if resume:
            keep_judge(run, judge)
        else:
            run = await _without_verdicts(run, judge)
        with run.locked():
            run.save_settings()
            try:
                await _judge_pending(run, judge, options, listener)
            finally:
                head = write_result(run)
    return Finished(run, head, _why_incomplete(run, head))


def _with_cases(run: Run) -> Iterator[tuple[Case, Object]]:
    records = run.records(exchanges=True)
    for _, case in run.cases():
        yield from ((case, record) for record in islice(records, run.trials))


async def _without_verdicts(source: Run, judge: Judge) -> Run:
    draft = Draft(runs_folder())
    try:
        cases = (case for _, case in source.cases())
        for dataset in source.datasets:
            identity = Identity(**{item.name: dataset[item.name] for item in fields(Identity)})
            draft.add(Suite(identity, islice(cases, dataset["cases"])))
        if draft.datasets != source.datasets:
            raise errors.InvalidInputError(f"The cases of {source.id} have changed since it began.")
        own = ("format", "run_id", "started")
        settings = {name: value for name, value in source.settings.items() if name not in own}
        settings["config"] = source.config | {"judge": judge.identity, "played_in": source.id}
        settings["warnings"] = [w for w in settings["warnings"] if "judge" not in w]
        records = [await _unjudged(source, case, record) for case, record in _with_cases(source)]
        run = draft.publish(settings)
    finally:
        draft.discard()
    with run.locked(), run.journal() as journal:
        for record in records:
            journal.append(record)
    return run


async def _unjudged(source: Run, case: Case, record: Object) -> Object:
    if not record.get("counts"):  # it never finished, so there is nothing to judge
        return record
    episode = await replayed(source, case, record)
    head = record_head(case, record["index"], record["trial"])
    return head | episode.grades() | episode.transcript()


async def _judge_pending(run: Run, judge: Judge, options: Options, listener: Listener) -> None:
    pending = [pair for pair in _with_cases(run) if pair[1]["raw"].get("cause") == "judge_error"]
    listener.event("run_started", run_id=run.id, total=run.size * run.trials, pending=len(pending))

    async def settle(pair: tuple[Case, Object]) -> None:
        case, record = pair
        episode = await replayed(run, case, record)
        await episode.judge(judge.endpoint.chat)
        grades = episode.grades()
        head = record_head(case, record["index"], record["trial"])
        journal.append(head | grades | episode.transcript())
        listener.event(
            "scenario_result",
            scenario_id=case.name,
            trial=record["trial"],
            **{key: grades["raw"][key] for key in ("status", "points")},
            **{f"shim_{key}": grades["shim"][key] for key in ("status", "points")},
        )

    with run.journal() as journal:
        await for_each(pending, settle, options.concurrency)


def _why_incomplete(run: Run, head: Object) -> errors.EndpointError | None:
    for record in run.records():
        if record["raw"]["status"] == "error":
            lacks_verdict = record["raw"]["cause"] == "judge_error"
            how = f"judge {run.id} --resume" if lacks_verdict else f"--resume {run.id} --mcp …"
            return errors.EndpointError(
                record["error"] or errors.INVALID_RESPONSE,
                f"{count(head['unanswered'], 'task')} got no grade. {record['raw']['summary']} "
                f"To finish the run: callproof {how}",
            )
    return None
