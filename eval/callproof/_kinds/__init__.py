"""The kinds of run: tool calls, accuracy benchmarks and judged tasks.

Only this package tells them apart. Everything else gets a `Kind` here, and calls its methods.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain

from callproof._data.left_out import selected
from callproof._data.select import variants_needed
from callproof._data.suites import DEFAULT_SUITE, open_suite
from callproof._kinds.benchmarks.catalog import BENCHMARKS, benchmark_in, benchmark_of
from callproof._kinds.benchmarks.choose import (
    check_same_benchmarks,
    chosen_benchmarks,
    split_off_benchmarks,
)
from callproof._kinds.benchmarks.kind import Benchmarks
from callproof._kinds.judged.kind import JudgedTasks
from callproof._kinds.kind import Kind
from callproof._model.case import Pin, Suite
from callproof._model.options import Options
from callproof._model.settings import Judge
from callproof._results.folder import Run, RunFacts

# What some kinds add to a row of `callproof history`.
KIND_COLUMNS: dict[str, type] = {"judge": str} | dict.fromkeys(BENCHMARKS, float)


def kind_for(dataset: Pin, judge: Judge | None = None) -> Kind:
    if dataset.benchmark:
        benchmark_of(dataset)  # refuses one that only a later callproof has
        return Benchmarks()
    return JudgedTasks(judge) if judge else Kind()


def kind_of(run: RunFacts) -> Kind:
    return kind_for(run.datasets[0], run.setup.judge)


def runs_for(options: Options) -> list[Options]:
    """The options of each run that they ask for."""
    return split_off_benchmarks(options)


def choose_cases(options: Options, given: Suite | None = None) -> tuple[Kind, list[Suite]]:
    """The cases that the options choose, from `given` if that is set, and their kind."""
    if benchmarks := chosen_benchmarks(options, given):
        return Benchmarks(), benchmarks
    name = options.suite or ("tasks" if options.mcp else DEFAULT_SUITE)
    suite = given or open_suite(name, options.config, options.split, variants_needed(options))
    suite = selected(suite, options)
    first = next(cases := iter(suite.cases))
    kind = JudgedTasks(None) if first.task else Kind()
    return kind, [replace(suite, cases=chain([first], cases))]


def whole_suite(name: str, config: str | None, split: str | None) -> Suite:
    """Every case of whatever `--suite` can name."""
    options = Options(suite=name, config=config, split=split)
    return next(iter(chosen_benchmarks(options, None)), None) or open_suite(name, config, split)


def kind_to_resume(run: Run, options: Options) -> Kind:
    check_same_benchmarks(run, options)
    return kind_of(run)


def history_notes(cells: Mapping[str, object]) -> Iterator[str]:
    for name, value in cells.items():
        yield f"judged by {value}" if name == "judge" else f"{name} {value:.1%}"


def is_benchmark_repo(repo: str) -> bool:
    return benchmark_in(repo) is not None
