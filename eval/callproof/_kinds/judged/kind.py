"""A run of judged tasks."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from dataclasses import replace

from callproof._events import warn
from callproof._kinds.judged.figures import judged_figures, judged_rows, overuse_lines
from callproof._kinds.judged.grading import judged_record, staged_task
from callproof._kinds.judged.judge_endpoint import judge_of, open_judge, same_judge
from callproof._kinds.judged.session import TaskPlayer, agreed_servers, tool_servers
from callproof._kinds.judged.workdir import git_program
from callproof._kinds.kind import Kind
from callproof._model.case import Case
from callproof._model.envelope import Envelope
from callproof._model.flags import spelled
from callproof._model.metrics import ClaimedJudge, Metric
from callproof._model.options import Options
from callproof._model.records import Record
from callproof._model.rules import current_rules
from callproof._model.settings import Judge, Setup
from callproof._play.episode import Episode
from callproof._play.outside import Outside
from callproof._play.target import Target
from callproof._play.workers import Player
from callproof._results.blocks import Block, Table, Text
from callproof._results.envelope import common_envelope
from callproof._results.folder import Run
from callproof._results.summary import Extent
from callproof.errors import InvalidInputError


class JudgedTasks(Kind):
    uses_real_tools = True
    metric_types = ("judged_task_pass_rate", "judged_task_pass_rate_shim")
    task_suffix = "_judged"

    def __init__(self, judge: Judge | None) -> None:
        """A new run's judge is not known until its session opens."""
        self.judge = judge
        if judge:
            self.measure_name = (
                f"Task pass rate as judged by {judge.model}, prompt version {judge.prompt_version}"
            )
        self._expected_tools: dict[str, str] = {}  # each with a task that expects it

    def check_options(self, options: Options, resumed: Run | None) -> None:
        for name in ("ray", "context_pressure"):
            if getattr(options, name):
                raise InvalidInputError(f"{spelled(name)} does not combine with --mcp.")
        tool_servers(options, resumed)

    def admit(self, case: Case) -> Case:
        if case.task:
            for tool in case.task.get("expected_tools", ()):
                self._expected_tools.setdefault(tool, case.name)
            if case.task.get("commits"):
                git_program()  # a missing git should show before anything has run
        return super().admit(case)

    @asynccontextmanager
    async def session(
        self, options: Options, target: Target, setup: Setup, resumed: Run | None
    ) -> AsyncIterator[Player]:
        earlier = setup.judge
        if earlier and earlier.base_url == setup.base_url:
            earlier = replace(earlier, base_url=None)  # it moves with the model's server
        rules = resumed.settings.rules if resumed else current_rules()
        async with open_judge(options, rules, target, earlier) as (judge, endpoint):
            if not resumed and endpoint.requests.model == target.model:
                warn("The model is its own judge. --judge-model names another.")
            setup.judge = same_judge(resumed, judge) if resumed else judge
            if specs := tool_servers(options, resumed):
                setup.mcp = await agreed_servers(specs, options, resumed, self._expected_tools)
            yield TaskPlayer(self, specs, options.timeout, endpoint.ask, resumed)

    def staged(self, case: Case, outside: Outside) -> Case:
        return staged_task(case, outside.tools) if outside.tools else case

    async def graded(self, record: Record, episode: Episode) -> Record:
        return await judged_record(record, episode)

    def envelope(self, run: Run) -> Envelope:
        return common_envelope(run) | {"judged": judged_figures(run)}

    def summary(self, run: Run, envelope: Envelope, extent: Extent) -> Iterator[Block]:
        yield Text(f"Grades are the opinion of the judge, {judge_of(run).label}.")
        yield from super().summary(run, envelope, extent)
        yield extent.listed("Over-use of tools", overuse_lines(run))
        yield Table(("Mean scores and totals", ""), self.figure_rows(envelope))

    def report_section(self, envelope: Envelope) -> tuple[str, list[Block]]:
        header = (f"Judge: {self.judge and self.judge.label}", "Mean or total")
        return "Judged tasks", [Table(header, self.figure_rows(envelope))]

    def figure_rows(self, envelope: Envelope) -> list[tuple[str, str]]:
        return judged_rows(envelope["judged"])

    def history_cells(self, envelope: Envelope) -> dict[str, object]:
        return {"judge": self.judge and self.judge.model}

    def frame_cells(self, record: Record) -> dict[str, object]:
        return {
            "judge": self.judge and self.judge.model,
            **(record.verdict or {}),
            **(record.counts or {}),
        }

    def metrics(self, run: Run) -> list[tuple[Metric, ...]]:
        ((raw, shim),) = super().metrics(run)
        shim.details["judged"] = judged_figures(run)["scores"]
        return [(raw, shim)]

    def claimed_judge(self, setup: Setup) -> ClaimedJudge:
        """With the MCP servers, by what they call themselves."""
        servers = [server.product or server.name for server in setup.mcp or ()]
        return ClaimedJudge(**vars(setup.judge), mcp_servers=servers)
