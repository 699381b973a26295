"""The cases that a run's options choose."""

from dataclasses import replace

from callproof._data.load import open_suite
from callproof._data.select import select
from callproof._data.suite import Suite
from callproof._run.benchmarks import chosen_benchmarks
from callproof._run.options import Options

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
