"""Cases flow from the run folder through the endpoints and into the journal."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass

from callproof import errors
from callproof._cases.case import Case
from callproof._connect.discover import is_alive
from callproof._connect.endpoint import Endpoint
from callproof._connect.failures import Failure
from callproof._json import Object, dumps_line
from callproof._results.records import record_head, unanswered
from callproof._results.store import Run
from callproof._run.episode import Ask, Episode
from callproof._run.filler import behind_filler
from callproof._run.target import endpoint_error, trial_fields


@dataclass(frozen=True)
class Job:
    index: int
    trial: int
    case: Case

    def asker(self, endpoint: Endpoint) -> Ask:
        own = trial_fields(endpoint.shape.body, self.trial)
        return lambda request: endpoint.chat(request | own)


Play = Callable[[Job, Endpoint, str | None], Awaitable[tuple[Object, Failure | None]]]


class ToolsRefused(errors.EndpointError):
    """The server takes no tools at all, so there is nothing to score."""


def finished_slots(run: Run, retry_failed: bool) -> bytearray:
    """A 1 for each case and trial that needs no further request."""
    kept = ("pass",) if retry_failed else ("pass", "partial", "fail")
    finished = bytearray(run.size * run.trials)
    for _, record in run.lines():
        finished[record["index"] * run.trials + record["trial"]] = record["raw"]["status"] in kept
    return finished


def pending_jobs(run: Run, finished: bytearray, *, by_prefix: bool) -> Iterator[Job]:
    for index, stored in run.cases(_prefix_order(run) if by_prefix else None):
        case = behind_filler(stored, run.config.get("filler"))
        for trial in range(run.trials):
            if not finished[index * run.trials + trial]:
                yield Job(index, trial, case)


def _prefix_order(run: Run) -> list[int]:
    """Cases that open alike follow each other, so that a prompt cache can serve them."""
    keys = [
        (hash(dumps_line(case.tools)), hash(case.system), hash(dumps_line(case.messages)))
        for _, case in run.cases()
    ]
    first_seen: dict[tuple[int, ...], int] = {}
    for index, key in enumerate(keys):
        for length in (1, 2, 3):
            first_seen.setdefault(key[:length], index)
    return sorted(range(len(keys)), key=lambda i: [first_seen[keys[i][:n]] for n in (1, 2, 3)])


async def run_job(
    job: Job, endpoint: Endpoint, system_prompt: str | None
) -> tuple[Object, Failure | None]:
    """The job's record, and the failure if the endpoint did not answer."""
    episode = Episode(job.case, job.asker(endpoint), system_prompt)
    failure = None
    try:
        await episode.play()
        grades = episode.grades()
    except Failure as error:
        if error.refuses_tools({"tools": job.case.tools} if job.case.tools else {}):
            raise ToolsRefused(error.code, f"The server refuses tools. {error}") from None
        failure, grades = error, unanswered(error.code, error.message)
    head = record_head(job.case, job.index, job.trial)
    return head | grades | {"exchanges": episode.stored_exchanges()}, failure


async def is_hopeless(failure: Failure, endpoint: Endpoint) -> bool:
    """Whether every further case would fail in the same way."""
    if failure.status == 401 or (failure.status in (402, 403, 404) and not endpoint.has_answered):
        return True
    if failure.code != errors.CONNECTION_FAILED:
        return False
    return not await is_alive(endpoint.client.address, endpoint.shape.timeout)


async def work(
    jobs: Iterator[Job],
    endpoints: list[Endpoint],
    concurrency: int,
    system_prompt: str | None,
    started: Callable[[Job], None],
    finished: Callable[[Object], None],
    play: Play = run_job,
) -> errors.EndpointError | None:
    """Run the jobs, `concurrency` at a time on each endpoint. Returns what stopped it early."""
    given_up: dict[int, Failure] = {}

    async def worker(number: int, endpoint: Endpoint) -> None:
        while number not in given_up and (job := next(jobs, None)):
            started(job)
            record, failure = await play(job, endpoint, system_prompt)
            finished(record)
            if failure and number not in given_up and await is_hopeless(failure, endpoint):
                given_up[number] = failure

    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(concurrency):
                for number, endpoint in enumerate(endpoints):
                    group.create_task(worker(number, endpoint))
    except ExceptionGroup as raised:
        raise raised.exceptions[0] from None
    return endpoint_error(next(iter(given_up.values()))) if given_up else None
