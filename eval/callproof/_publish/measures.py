"""The figures that a card gives for each kind of dataset."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice

from callproof._cases.case import Case
from callproof._json import Object
from callproof._results.benchmarks import benchmark_results, instruction_verdicts
from callproof._results.judged import judged_figures
from callproof._results.records import SIDES
from callproof._results.scores import Tally
from callproof._results.store import Run
from callproof._suites.catalog import BENCHMARKS

RAW, SHIM = "tool_call_pass_rate", "tool_call_pass_rate_shim"
JUDGED = ("judged_task_pass_rate", "judged_task_pass_rate_shim")


@dataclass(frozen=True)
class Metric:
    type: str
    name: str
    value: float  # a rate from 0 to 1
    details: Object = field(default_factory=dict)  # the counts and interval behind it


def metrics_of(run: Run) -> list[tuple[Metric, ...]]:
    """For each dataset, from the same sums as the envelope's."""
    if benchmarks := benchmark_results(run):
        return [_accuracies(name, result) for name, result in benchmarks.items()]
    records = run.records()
    tallies = (Tally(islice(records, d["cases"] * run.trials)) for d in run.datasets)
    if not (judge := run.config.get("judge")):
        return [_pass_rates(tally, (RAW, SHIM), "Tool-call pass rate") for tally in tallies]
    name = f"Task pass rate as judged by {judge['model']}, prompt version {judge['prompt_version']}"
    scores = judged_figures(judge, run.records())["scores"]
    rates = (_pass_rates(tally, JUDGED, name) for tally in tallies)
    return [(raw, replace(shim, details=shim.details | {"judged": scores})) for raw, shim in rates]


def _counted(kind: str, name: str, passed: int, total: int, **more: object) -> Metric:
    return Metric(kind, name, passed / total, {"passed": passed, "total": total, **more})


def _pass_rates(tally: Tally, types: tuple[str, str], name: str) -> tuple[Metric, ...]:
    return tuple(
        _counted(
            kind,
            f"{name}, {side}",
            tally.passes(side),
            tally.rows,
            interval=tally.pass_interval(side),
            score=tally.score(side),
        )
        for side, kind in zip(SIDES, types, strict=True)
    )


def _accuracies(benchmark: str, result: Object) -> tuple[Metric, ...]:
    return tuple(
        _counted(m.type, m.name, *result["counts"][m.key], interval=result["intervals"][m.key])
        for m in BENCHMARKS[benchmark].metrics
    )


def metric_types(dataset: Object, is_judged: bool) -> list[str]:
    if name := dataset.get("benchmark"):
        return [metric.type for metric in BENCHMARKS[name].metrics]
    return [*JUDGED] if is_judged else [RAW, SHIM]


@dataclass(frozen=True)
class Outcomes:
    """One dataset of a run, case by case: for each metric, its (passes, tries)."""

    names: list[str]
    by_metric: dict[str, list[tuple[float, int]]]


def outcomes_of(run: Run, position: int) -> Outcomes:
    dataset = run.datasets[position]
    start = sum(earlier["cases"] for earlier in run.datasets[:position])
    outcomes = Outcomes([], {kind: [] for kind in metric_types(dataset, "judge" in run.config)})
    for case, records in islice(_by_case(run), start, start + dataset["cases"]):
        outcomes.names.append(case.name)
        trials = [_verdicts(dataset, case, record) for record in records]
        for number, column in enumerate(outcomes.by_metric.values()):
            verdicts = [verdict for trial in trials for verdict in trial[number]]
            column.append((sum(verdicts), len(verdicts)))
    return outcomes


def _by_case(run: Run) -> Iterator[tuple[Case, list[Object]]]:
    records = run.records()
    for _, case in run.cases():
        yield case, list(islice(records, run.trials))


def _verdicts(dataset: Object, case: Case, record: Object) -> list[list[bool]]:
    """In the order of `metric_types`."""
    if dataset.get("benchmark") == "ifeval":
        strict, loose = instruction_verdicts(record["raw"], len(case.expect))
        return [[all(strict)], strict, [all(loose)], loose]
    return [[record[side]["status"] == "pass"] for side in SIDES]
