"""Tasks played on the user's own MCP servers, once the user has agreed."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from callproof._events import listener, warn
from callproof._kinds.judged.grading import NO_VERDICT
from callproof._kinds.judged.mcp_file import ServerSpec, read_servers
from callproof._kinds.judged.mcp_results import ServerFailure
from callproof._kinds.judged.mcp_tools import open_toolbox, tools_named
from callproof._kinds.judged.workdir import fill, working_folder
from callproof._model.options import Options
from callproof._model.records import Record
from callproof._model.settings import ToolServer
from callproof._play.episode import Grader, Job
from callproof._play.outside import RealTools
from callproof._play.replay import Replayer, ReplayError
from callproof._play.workers import Played, play_live
from callproof._results.folder import Run
from callproof._text import count, one_line, shortened
from callproof._wire.endpoint import Ask, Endpoint
from callproof.errors import InvalidInputError

_WORK = "work"  # in the run folder: what each task left in its working folder


def tool_servers(options: Options, resumed: Run | None) -> list[ServerSpec]:
    """None are needed for a run that lacks only verdicts."""
    specs = read_servers(Path(options.mcp).expanduser()) if options.mcp else []
    if resumed:
        pending = (r for r in resumed.records() if r.needs_playing(options.retry_failed))
        if all(record.raw.cause == NO_VERDICT for record in pending):
            return []
    if not specs:
        raise InvalidInputError("Tasks run on your own MCP servers: name them with --mcp FILE.")
    return specs


async def agreed_servers(
    specs: list[ServerSpec], options: Options, resumed: Run | None, expected: Mapping[str, str]
) -> list[ToolServer]:
    """List the tools in an empty folder, before anything of the dataset is in reach, and ask."""
    with working_folder("") as folder:
        async with open_toolbox(specs, folder, options.timeout) as toolbox:
            servers, tools = toolbox.described(), toolbox.tools
    if resumed and servers != resumed.setup.mcp:
        raise InvalidInputError(
            f"Cannot resume {resumed.id}: --mcp gives other servers or tools than it had."
        )
    about = {tool["function"]["name"]: tool["function"]["description"] for tool in tools}
    if not about:
        raise InvalidInputError(f"The servers in {options.mcp} offer no tool.")
    if absent := [name for name in expected if not tools_named(name, about)]:
        warn(
            f"No server offers {count(len(absent), 'expected tool')}, so tasks such as "
            f"{expected[absent[0]]} may be impossible: {', '.join(absent[:10])}."
        )
    lines = ["The tasks will let the model call these tools, for real and with your rights:"]
    for spec, server in zip(specs, servers, strict=True):
        lines.append(one_line(f"{spec.name}: {spec.shown}"))
        for name in server.tools:
            first_sentence = one_line(about[name]).split(". ")[0]
            lines.append(f"  {name}: {shortened(first_sentence, 70)}")
    if not options.yes and not listener().agree(lines):
        names = "; ".join(f"{server.name}: {', '.join(server.tools)}" for server in servers)
        raise InvalidInputError(
            f"No task was run. --yes agrees that the model may call these tools: {names}."
        )
    return servers


class TaskPlayer:
    """Plays a task twice: live without the judge, and then from its transcript with the judge.

    The first record is stored in between, so the tools run once whatever befalls the judge.
    """

    def __init__(
        self,
        grader: Grader,
        specs: list[ServerSpec],
        timeout: float,
        judge: Ask,
        resumed: Run | None,
    ) -> None:
        self._grader, self._specs, self._timeout, self._judge = grader, specs, timeout, judge
        stored = resumed.records(transcripts=True) if resumed else ()
        self._unjudged = {(r.index, r.trial): r for r in stored if r.raw.cause == NO_VERDICT}

    async def __call__(self, run: Run, job: Job, endpoint: Endpoint) -> Played:
        record = self._unjudged.pop((job.index, job.trial), None)
        if record is None:
            record, failure = await self._play_on_tools(run, job, endpoint)
            if record.raw.cause != NO_VERDICT:
                return record, failure
            run.journal.append(record)
        return await judged_again(run, job, record, self._grader, self._judge), None

    async def _play_on_tools(self, run: Run, job: Job, endpoint: Endpoint) -> Played:
        """With a folder and server processes of its own."""
        assert job.case.task
        with working_folder(
            job.case.name, run.folder / _WORK / f"{job.index}-{job.trial}"
        ) as folder:
            fill(folder, job.case.task)
            try:
                async with open_toolbox(self._specs, folder, self._timeout) as toolbox:
                    if toolbox.described() != run.setup.mcp:
                        raise ServerFailure("The servers' tools are no longer those agreed to.")
                    date = f"{datetime.now(UTC):%A %Y-%m-%d %H:%M} UTC"
                    tools = RealTools(toolbox.tools, str(folder), date, toolbox.use)
                    return await play_live(job, self._grader, endpoint, tools)
            except ServerFailure as failure:
                record = Record.not_run(job.case, job.index, job.trial)
                return record.without_grade(failure.cause, failure.message, failure.code), None


async def judged_again(
    run: Run, job: Job, record: Record, grader: Grader, judge: Ask | None
) -> Record:
    """The stored play before `judge`. With None, it is left without a verdict."""
    transcript = replace(record.transcript, judge_exchanges=[])
    try:
        return await Replayer(run.settings, grader).replay(job, transcript, judge)
    except ReplayError as error:
        raise InvalidInputError(f"{run.journal.path}: damaged: {record.name}: {error}") from None
