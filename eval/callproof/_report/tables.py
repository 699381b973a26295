"""The tables that a page and its Markdown share."""

from collections.abc import Callable, Iterator

from callproof._json import Object
from callproof._report.comparison import listed
from callproof._report.content import Entry, Report
from callproof._results import figures
from callproof._results.benchmarks import benchmark_tables
from callproof._results.judged import figure_rows, judge_label
from callproof._results.perf import perf_table
from callproof._results.summary import Block, Items, Table, Text, verdict_blocks

_BREAKDOWNS = ("subjects", "instructions")


def remarks(report: Report) -> Iterator[Text]:
    """What a reader must know before trusting the figures."""
    yield from (Text(warning, "alert") for warning in report.warnings)
    for entry in report.entries:
        lead = report.lead(entry)
        for block in verdict_blocks(entry.head):
            if block.tone == "alert" or not lead:
                yield Text(lead + block.text, block.tone)
        yield from (Text(lead + warning, "alert") for warning in entry.head["warnings"])


def safety_warnings(report: Report) -> list[str]:
    return [
        report.lead(entry) + warning
        for entry in report.entries
        for warning in entry.head["safety_warnings"]
    ]


def fixes(report: Report) -> list[str]:
    causes = (cause for entry in report.entries for cause in entry.head["causes"])
    return list(dict.fromkeys(f"{c['label']}: {c['fix']}" for c in causes if c["fix"]))


def speed_table(report: Report) -> Table:
    def seconds(name: str) -> Callable[[Object], object]:
        return lambda head: (ms := head["latency"][name]) is not None and _duration(ms)

    measures: dict[str, Callable[[Object], object]] = {
        "Median turn": seconds("median_turn_ms"),
        "Median time to first token": seconds("median_ttft_ms"),
        "Responsiveness, of 100": lambda head: head["responsiveness"],
        "Deployability, of 100": lambda head: (
            head["complete"] and "benchmarks" not in head and head["deployability"]
        ),
    }
    rows = []
    for title, measure in measures.items():
        values = [measure(entry.head) for entry in report.entries]
        cells = ["" if value is None or value is False else str(value) for value in values]
        rows += [(title, *cells)] if any(cells) else []
    return Table(("Latency", *(entry.label for entry in report.entries)), rows)


def _duration(ms: float) -> str:
    return f"{ms:.1f} ms" if ms < 100 else f"{ms:.0f} ms" if ms < 1000 else f"{ms / 1000:.1f} s"


def extra_sections(report: Report) -> Iterator[tuple[str, list[Block]]]:
    """The parts that only some runs have, each with its title."""
    for title, blocks_of in _EXTRAS.items():
        blocks: list[Block] = []
        for entry in report.entries:
            if own := list(blocks_of(entry)):
                blocks += [Text(entry.label, "title")] * bool(report.lead(entry)) + own
        if blocks:
            yield title, blocks


def _benchmarks(entry: Entry) -> Iterator[Block]:
    """Without the long tables by subject, which the categories cover."""
    results = {
        name: {key: value for key, value in result.items() if key not in _BREAKDOWNS}
        for name, result in entry.head.get("benchmarks", {}).items()
    }
    if results:
        yield from (Table(*table) for table in reversed(list(benchmark_tables(results))))


def _judged(entry: Entry) -> Iterator[Block]:
    if judged := entry.head.get("judged"):
        yield Table(
            (f"Judge: {judge_label(judged['judge'])}", "Mean or total"), [*figure_rows(judged)]
        )


def _perf(entry: Entry) -> Iterator[Block]:
    if "perf" in entry.head and (table := Table(*perf_table(entry.head["perf"]))).rows:
        yield table


def _trials(entry: Entry) -> Iterator[Block]:
    if trials := entry.head.get("trials"):
        yield Table(*figures.trial_table(trials))
        if flipping := trials["flipping"]:
            yield Items("Cases that flip", listed(map(figures.flip, flipping), len(flipping)))


_EXTRAS: dict[str, Callable[[Entry], Iterator[Block]]] = {
    "Benchmarks": _benchmarks,
    "Judged tasks": _judged,
    "Trials": _trials,
    "Throughput": _perf,
}
