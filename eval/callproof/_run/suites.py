"""The cases that a run's options choose."""

from collections.abc import Iterator
from dataclasses import replace

from callproof._cases.case import Case
from callproof._data.load import open_suite
from callproof._data.select import select
from callproof._data.source import open_source, source_path
from callproof._data.suite import Suite
from callproof._run.benchmarks import chosen_benchmarks
from callproof._run.options import ACCURACY, Options

DEFAULT_SUITE = "scenarios"


def chosen_suites(options: Options, given: Suite | None = None) -> list[Suite]:
    if benchmarks := chosen_benchmarks(options, given):
        return benchmarks
    selection = options.selection
    default = "tasks" if options.mcp else DEFAULT_SUITE
    suite = given or open_suite(
        options.suite or default, options.config, options.split, selection.first_variants
    )
    return [replace(suite, cases=select(suite.cases, selection))]


def listed_cases(options: Options) -> Iterator[Case]:
    """What `--dry-run` lists. Only the labels of these cases can be relied on."""
    names_more = options.given.intersection(("mcp", "config", "split", *ACCURACY))
    if options.suite in (None, DEFAULT_SUITE) and not names_more:
        return select(open_source(source_path(DEFAULT_SUITE)).outline(), options.selection)
    return (case for suite in chosen_suites(options) for case in suite.cases)
