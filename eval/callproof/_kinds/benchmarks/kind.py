"""A run of one or more accuracy benchmarks."""

from collections.abc import Iterator, Sequence

from callproof._kinds.benchmarks.catalog import BENCHMARKS, benchmark_in, benchmark_of
from callproof._kinds.benchmarks.figures import (
    benchmark_figures,
    breakdown_tables,
    headline_table,
    set_apart_table,
)
from callproof._kinds.benchmarks.sample import open_benchmark
from callproof._kinds.kind import Kind, Measure, Rate, counted_metric
from callproof._model.case import Pin, Suite
from callproof._model.envelope import BenchmarkFigures, Envelope
from callproof._model.flags import FlagValues
from callproof._model.metrics import Metric
from callproof._model.settings import Setup
from callproof._results.blocks import Block
from callproof._results.folder import Run
from callproof._results.summary import Extent
from callproof.errors import InvalidInputError


class Benchmarks(Kind):
    sides = ("raw",)  # no tools are offered, so there is nothing for the shim to read
    offers_tools = False
    measure_name = "Accuracy"
    leaderboard_scale = 100  # as others publish these

    def envelope(self, run: Run) -> Envelope:
        return super().envelope(run) | {"benchmarks": benchmark_figures(run)}

    def summary(self, run: Run, envelope: Envelope, extent: Extent) -> Iterator[Block]:
        yield headline_table(envelope["benchmarks"])
        yield set_apart_table(envelope["benchmarks"])
        if extent.has_details:
            yield from breakdown_tables(envelope["benchmarks"])

    def report_section(self, envelope: Envelope) -> tuple[str, list[Block]]:
        """Without the long tables by subject, which a report's categories cover."""
        results = envelope["benchmarks"]
        return "Benchmarks", [headline_table(results), set_apart_table(results)]

    def rates(self, envelope: Envelope) -> list[Rate]:
        rates = []
        for name, figures in envelope["benchmarks"].items():
            value = figures["correct"] / figures["total"]
            ends = figures["intervals"][next(iter(BENCHMARKS[name].measures))]
            rates.append(Rate(BENCHMARKS[name].label, "raw", value, ends))
        return rates

    def history_cells(self, envelope: Envelope) -> dict[str, object]:
        return {name: own["correct"] / own["total"] for name, own in envelope["benchmarks"].items()}

    def part_name(self, dataset: Pin) -> str | None:
        return dataset.benchmark

    def measures(self, dataset: Pin) -> Sequence[Measure]:
        return list(benchmark_of(dataset).measures.values())

    def metrics(self, run: Run) -> list[tuple[Metric, ...]]:
        def metrics_in(name: str, figures: BenchmarkFigures) -> Iterator[Metric]:
            for key, measure in BENCHMARKS[name].measures.items():
                passed, total = figures["counts"][key]
                yield counted_metric(measure, passed, total, figures["intervals"][key])

        return [tuple(metrics_in(*item)) for item in benchmark_figures(run).items()]

    def selection(self, dataset: Pin, setup: Setup) -> FlagValues:
        return {"limit": dataset.cases} if dataset.cases < benchmark_of(dataset).size else {}

    def published_suite(self, dataset: Pin) -> Suite:
        if benchmark_in(dataset.id) is not (benchmark := benchmark_of(dataset)):
            raise InvalidInputError(f"{dataset.id} does not hold the benchmark {benchmark.label}.")
        return open_benchmark(benchmark, dataset.cases, dataset.revision)

    def dataset_title(self, dataset: Pin) -> str:
        return benchmark_of(dataset).title

    def dataset_args(self, dataset: Pin) -> dict[str, object]:
        return {"num_few_shot": benchmark_of(dataset).shots}
