"""All that differs between kinds of run. As it stands here, it is the kind for tool calls."""

from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import NamedTuple

from callproof._json_data import without_blanks
from callproof._model.case import Case, Pin, Suite
from callproof._model.envelope import Envelope, Interval
from callproof._model.flags import FlagValues, Role, spelled
from callproof._model.metrics import ClaimedJudge, Metric
from callproof._model.options import Options, with_role
from callproof._model.records import SIDES, Record, Side
from callproof._model.settings import Judge, Setup
from callproof._play.episode import Episode
from callproof._play.outside import Outside
from callproof._play.target import Target
from callproof._play.workers import Player, play_live
from callproof._results.baseline import baseline
from callproof._results.blocks import Block
from callproof._results.depths import depth_results
from callproof._results.envelope import common_envelope
from callproof._results.figures import pass_rate_on, rate_table, score_on
from callproof._results.folder import Run
from callproof._results.summary import Extent, case_blocks
from callproof.errors import InvalidInputError

RAW_METRIC, SHIM_METRIC = "tool_call_pass_rate", "tool_call_pass_rate_shim"


@dataclass(frozen=True)
class Measure:
    """One of the rates that a card gives for a dataset."""

    type: str  # in model-index
    name: str
    successes: Callable[[Case, Record], list[bool]]  # one for each thing that a trial had to do
    side: Side = "raw"


def passes_on(side: Side) -> Callable[[Case, Record], list[bool]]:
    return lambda case, record: [record.on(side).status == "pass"]


class Rate(NamedTuple):
    """A headline rate, for a chart."""

    label: str
    side: Side
    value: float
    interval: Interval
    idle: float | None = None  # what doing nothing earns


class Kind:
    sides: tuple[Side, ...] = SIDES
    offers_tools = True
    uses_real_tools = False
    measure_name = "Tool-call pass rate"
    judge: Judge | None = None  # whose opinion the grades are, if they are not by rule
    metric_types = (RAW_METRIC, SHIM_METRIC)
    task_suffix = ""  # of its task in the `.eval_results` of card format 1
    leaderboard_scale = 1  # a rate is multiplied by this for the Hub's leaderboards

    # Running.

    def check_options(self, options: Options, resumed: Run | None) -> None:
        """Refuse flags that do not fit, before any server is asked."""
        for name in ("mcp", "judge_model", "judge_base_url", "judge_max_tokens"):
            if name in options.given:
                raise InvalidInputError(f"{spelled(name)} is for tasks; these cases are not.")

    def admit(self, case: Case) -> Case:
        """Each case of a new run passes through here."""
        self.check_case(case)
        return case

    def check_case(self, case: Case) -> None:
        """Refuse a case that this kind cannot grade."""
        if case.puppet:
            raise InvalidInputError(
                f"{case.origin}: {case.name} tests a server, not a model. Use `callproof doctor`."
            )
        if bool(case.task) != self.uses_real_tools:
            raise InvalidInputError(
                f"{case.origin}: tasks and other cases cannot share a run, since a judged "
                "score and a deterministic one do not add up."
            )

    @asynccontextmanager
    async def session(
        self, options: Options, target: Target, setup: Setup, resumed: Run | None
    ) -> AsyncIterator[Player]:
        """Hold open whatever plays need besides the model, and note it in `setup`."""
        yield lambda run, job, endpoint: play_live(job, self, endpoint)

    def staged(self, case: Case, outside: Outside) -> Case:
        return case

    async def graded(self, record: Record, episode: Episode) -> Record:
        return record

    # Results.

    def envelope(self, run: Run) -> Envelope:
        depth_of: dict[int, int] = {}

        def cases() -> Iterator[Case]:  # one pass serves both, as a run may have a million
            for index, case in run.cases():
                if case.depth:
                    depth_of[index] = case.depth
                yield case

        envelope = common_envelope(run) | {"baseline": baseline(cases(), run.settings.rules)}
        if depth_of:
            envelope["depths"] = depth_results(run.records(), depth_of)
        return envelope

    def idle_score(self, run: Run) -> int:
        """What doing nothing earns. With a judge that is unknown, and taken to be nothing."""
        return (
            0 if self.uses_real_tools else baseline(case for _, case in run.cases())["final_score"]
        )

    def summary(self, run: Run, envelope: Envelope, extent: Extent) -> Iterator[Block]:
        yield rate_table(envelope)
        yield from case_blocks(run, envelope, extent)

    def report_section(self, envelope: Envelope) -> tuple[str, list[Block]] | None:
        """What it adds to a report, with a title."""
        return None

    def rates(self, envelope: Envelope) -> list[Rate]:
        idle = envelope["baseline"]["pass_rate"] if envelope["baseline"] else None
        return [Rate(side.title(), side, *pass_rate_on(envelope, side), idle) for side in SIDES]

    def figure_rows(self, envelope: Envelope) -> list[tuple[str, str]]:
        """What it adds to a table of several models."""
        return []

    def history_cells(self, envelope: Envelope) -> dict[str, object]:
        return {}

    def frame_cells(self, record: Record) -> dict[str, object]:
        """What it adds to a row of `results_frame`."""
        return {}

    def part_name(self, dataset: Pin) -> str | None:
        """The dataset's short name, if a run of this kind can hold several."""
        return None

    # Cards.

    def measures(self, dataset: Pin) -> Sequence[Measure]:
        """The first is the headline."""
        return [
            Measure(metric_type, f"{self.measure_name}, {side}", passes_on(side), side)
            for side, metric_type in zip(SIDES, self.metric_types, strict=True)
        ]

    def metrics(self, run: Run) -> list[tuple[Metric, ...]]:
        """For each dataset, from the envelope's own sums."""
        envelope, metrics = common_envelope(run), []
        for measure in self.measures(run.datasets[0]):
            passed, ends = (
                envelope["passed"][measure.side],
                envelope["pass_rate_interval"][measure.side],
            )
            metrics.append(counted_metric(measure, passed, run.size * run.trials, ends))
            metrics[-1].details["score"] = score_on(envelope, measure.side)[0]
        if seen := envelope.get("evidence"):  # on which the shim's rate rests
            metrics[-1].details.update(replies=seen["replies"], texts_seen=seen["texts"])
        return [tuple(metrics)]

    def selection(self, dataset: Pin, setup: Setup) -> FlagValues:
        """The flags that choose these cases from the whole dataset."""
        return without_blanks(with_role(setup.flags, Role.SELECTION))

    def published_suite(self, dataset: Pin) -> Suite | None:
        """The pinned cases, if they are not read as any other dataset's are."""
        return None

    def dataset_title(self, dataset: Pin) -> str | None:
        """The dataset's name on a card, if it has a well-known one."""
        return None

    def dataset_args(self, dataset: Pin) -> dict[str, object]:
        """For the dataset's entry in model-index."""
        return {}

    def claimed_judge(self, setup: Setup) -> ClaimedJudge | None:
        return None


def counted_metric(measure: Measure, passed: int, total: int, ends: Interval) -> Metric:
    details = {"passed": passed, "total": total, "interval": ends}
    return Metric(measure.type, measure.name, passed / total, details)
