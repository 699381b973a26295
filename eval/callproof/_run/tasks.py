"""The part of a run that only tasks have: servers, the user's consent, and a judge."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from callproof import errors
from callproof._cases.case import Case
from callproof._connect.endpoint import Endpoint
from callproof._connect.failures import Failure
from callproof._connect.mcp_file import read_servers
from callproof._connect.mcp_tools import ServerFailure, open_toolbox, tools_named
from callproof._data.suite import Suite
from callproof._json import Object
from callproof._results.records import record_head, unanswered
from callproof._results.store import RESULTS, Journal, Run
from callproof._run.events import Listener
from callproof._run.judging import keep_judge, open_judge
from callproof._run.options import Options, flag
from callproof._run.target import Target
from callproof._run.task_episode import Scene, TaskEpisode, no_grade, replay, timed
from callproof._run.workers import Job, Play, ToolsRefused, finished_slots, run_job
from callproof._tasks.workdir import fill, git_program, working_folder
from callproof._text import count

WORK = "work"  # in the run folder: what each task left in its working folder
_FLAGS = ("mcp", "judge_model", "judge_base_url", "judge_max_tokens")


class Tasks:
    """Does nothing in a run of ordinary cases."""

    def __init__(self, options: Options, listener: Listener, resumed: Run | None = None) -> None:
        self._options, self._listener, self._resumed = options, listener, resumed
        self._specs = read_servers(Path(options.mcp).expanduser()) if options.mcp else []
        self._expected: dict[str, str] = {}  # each expected tool, and a task that expects it
        self._is_judged = bool(resumed and "judge" in resumed.config)
        self._has_other_cases = False
        self._servers: list[Object] = resumed.config.get("mcp", []) if resumed else []
        self._unjudged: dict[tuple[int, int], Object] = {}
        self._needs_tools = True
        if resumed and self._is_judged:
            self._unjudged = {(r["index"], r["trial"]): r for r in unjudged_records(resumed)}
            pending = finished_slots(resumed, options.retry_failed).count(0)
            self._needs_tools = pending > len(self._unjudged)
        if resumed:
            self._check_flags()

    def noting(self, suite: Suite) -> Suite:
        """The same suite. Reading it shows whether this is a run of tasks."""

        def cases() -> Iterator[Case]:
            for case in suite.cases:
                self._is_judged |= case.task is not None
                self._has_other_cases |= case.task is None
                if self._is_judged and self._has_other_cases:
                    raise errors.InvalidInputError(
                        f"{case.origin}: tasks and other cases cannot share a run, since a judged "
                        "score and a deterministic one do not add up."
                    )
                for name in (case.task or {}).get("expected_tools", ()):
                    self._expected.setdefault(name, case.name)
                if (case.task or {}).get("commits"):
                    git_program()
                yield case
            self._check_flags()

        return replace(suite, cases=cases())

    def _check_flags(self) -> None:
        if not self._is_judged:
            for name in filter(self._options.given.__contains__, _FLAGS):
                raise errors.InvalidInputError(f"{flag(name)} is for tasks; these cases are not.")
        elif self._needs_tools and not self._specs:
            raise errors.InvalidInputError(
                "Tasks run on your own MCP servers: name them with --mcp FILE."
            )

    @asynccontextmanager
    async def opened(self, target: Target) -> AsyncIterator[None]:
        if not self._is_judged:
            yield
            return
        run, earlier = self._resumed, None
        if run:
            earlier = dict(run.config["judge"])
            if earlier["base_url"] == run.config["base_url"]:
                del earlier["base_url"]  # it moves with the model's server
        async with open_judge(self._options, self._listener, target, earlier) as self._judge:
            if run:
                keep_judge(run, self._judge)
            elif self._judge.endpoint.shape.body["model"] == target.model:
                self._listener.warn("The model is its own judge. --judge-model names another.")
            if self._needs_tools:
                await self._agree()
            yield

    def stamped(self, settings: Object) -> Object:
        if self._is_judged:
            settings["config"] |= {"judge": self._judge.identity, "mcp": self._servers}
        return settings

    async def _agree(self) -> None:
        """List the tools in an empty folder, before anything of the dataset is in reach."""
        with working_folder("") as folder:
            async with open_toolbox(self._specs, folder, self._options.timeout) as toolbox:
                servers, tools = toolbox.described(), toolbox.tools
        if self._resumed and servers != self._servers:
            raise errors.InvalidInputError(
                f"Cannot resume {self._resumed.id}: --mcp gives other servers or tools than it had."
            )
        self._servers = servers
        about = {tool["function"]["name"]: tool["function"]["description"] for tool in tools}
        if not about:
            raise errors.InvalidInputError(f"The servers in {self._options.mcp} offer no tool.")
        if absent := [name for name in self._expected if not tools_named(name, about)]:
            self._listener.warn(
                f"No server offers {count(len(absent), 'expected tool')}, so tasks such as "
                f"{self._expected[absent[0]]} may be impossible: {', '.join(absent[:10])}."
            )
        lines = ["The tasks will let the model call these tools, for real and with your rights:"]
        for spec, server in zip(self._specs, servers, strict=True):
            lines.append(" ".join(f"{spec.name}: {spec.shown}".split()))
            lines += [f"  {name}: {_opening(about[name])}" for name in server["tools"]]
        if not self._options.yes and not self._listener.agree(lines):
            names = "; ".join(
                f"{server['name']}: {', '.join(server['tools'])}" for server in servers
            )
            raise errors.InvalidInputError(
                f"No task was run. --yes agrees that the model may call these tools: {names}."
            )

    def player(self, run: Run, journal: Journal) -> Play:
        async def play(
            job: Job, endpoint: Endpoint, system_prompt: str | None
        ) -> tuple[Object, Failure | None]:
            head = record_head(job.case, job.index, job.trial)
            if stored := self._unjudged.pop((job.index, job.trial), None):
                episode = await replayed(run, job.case, stored)
            else:
                lost: Object = {"exchanges": []}
                try:
                    async with self._staged(run, job, endpoint, system_prompt) as episode:
                        try:
                            await episode.play()
                        finally:
                            lost = episode.transcript()
                except ServerFailure as failure:
                    return head | no_grade(failure.code, str(failure), "mcp_error") | lost, None
                except Failure as failure:
                    if failure.refuses_tools({"tools": True}):
                        message = f"The server refuses tools. {failure}"
                        raise ToolsRefused(failure.code, message) from None
                    return head | unanswered(failure.code, failure.message) | lost, failure
                if episode.needs_verdict:  # whatever befalls the judge, the tools have run once
                    journal.append(head | episode.grades() | episode.transcript())
            await episode.judge(self._judge.endpoint.chat)
            return head | episode.grades() | episode.transcript(), None

        return play if self._is_judged else run_job

    @asynccontextmanager
    async def _staged(
        self, run: Run, job: Job, endpoint: Endpoint, system_prompt: str | None
    ) -> AsyncIterator[TaskEpisode]:
        """The task, ready to play, with a folder and server processes of its own."""
        kept = run.folder / WORK / f"{job.index}-{job.trial}"
        with working_folder(job.case.name, kept) as folder:
            fill(folder, job.case.task or {})
            async with open_toolbox(self._specs, folder, self._options.timeout) as toolbox:
                if toolbox.described() != self._servers:
                    raise ServerFailure("The servers' tools are no longer those agreed to.")
                scene = Scene(
                    toolbox.tools, str(folder), f"{datetime.now(UTC):%A %Y-%m-%d %H:%M} UTC"
                )
                ask, use = job.asker(endpoint), timed(toolbox.call)
                yield TaskEpisode(job.case, ask, system_prompt, scene=scene, use=use)


def _opening(description: str) -> str:
    words = " ".join(description.split()).split(". ")[0]
    return words if len(words) <= 70 else f"{words[:69]}…"


def unjudged_records(run: Run) -> Iterator[Object]:
    """Those whose tools have run, and that lack only a verdict."""
    return (r for r in run.records(exchanges=True) if r["raw"].get("cause") == "judge_error")


async def replayed(run: Run, case: Case, record: Object) -> TaskEpisode:
    try:
        return await replay(case, record, run.config["system_prompt"])
    except (ValueError, LookupError, TypeError) as error:
        raise errors.InvalidInputError(
            f"{run.folder / RESULTS}: damaged: {case.name}: {error}"
        ) from None
