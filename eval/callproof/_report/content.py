"""What a report holds, whichever form it takes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from callproof._json import Object
from callproof._results.compare import NotComparableError, compare_runs
from callproof._results.envelope import headline
from callproof._results.outcomes import Outcomes, outcomes_of, reading
from callproof._results.settings import labels_of
from callproof._results.store import Run
from callproof._results.summary import dataset_label
from callproof._text import count

_PRIVATE_SETTINGS = ("base_url", "judge.base_url")  # a report is for sharing


@dataclass(frozen=True)
class Entry:
    run: Run
    label: str
    head: Object
    outcomes: Outcomes

    @property
    def scope(self) -> str:
        names = ", ".join(map(dataset_label, self.run.datasets))
        trials = f" × {self.run.trials} trials" if self.run.trials > 1 else ""
        share = self.run.config.get("context_pressure")
        pressure = f", context pressure {share:g}" if share else ""
        return f"{names}, {count(self.run.size, 'case')}{trials}{pressure}"

    @property
    def has_shim(self) -> bool:
        """Accuracy benchmarks offer no tools, so there is nothing for the shim to read."""
        return "benchmarks" not in self.head

    @property
    def sides(self) -> tuple[str, ...]:
        return ("raw", "shim") if self.has_shim else ("raw",)


@dataclass(frozen=True)
class Report:
    entries: list[Entry]
    side: str
    comparison: Object | None
    warnings: list[str]

    @property
    def title(self) -> str:
        labels = [entry.label for entry in self.entries]
        return " vs ".join(labels) if len(labels) <= 2 else f"{len(labels)} runs compared"

    @property
    def scope(self) -> str:
        return "; ".join(dict.fromkeys(entry.scope for entry in self.entries))

    def lead(self, entry: Entry) -> str:
        """What a line about one run starts with."""
        return f"{entry.label}: " if len(self.entries) > 1 else ""


def report_of(runs: Sequence[Run], side: str = "raw", *, overlap: bool = False) -> Report:
    """Runs of different cases are shown side by side, but get no verdict."""
    entries = list(_entries(runs))
    if len(entries) == 1:
        return Report(entries, side, None, [])
    try:
        comparison = compare_runs(runs, [e.outcomes for e in entries], side, overlap=overlap)
    except NotComparableError as error:
        return Report(entries, side, None, [f"The scores are not comparable. {error}"])
    comparison["settings"] = shareable(comparison["settings"])
    return Report(entries, side, comparison, comparison["warnings"])


def shareable(settings: Object) -> Object:
    return {name: values for name, values in settings.items() if name not in _PRIVATE_SETTINGS}


def _entries(runs: Sequence[Run]) -> Iterator[Entry]:
    for run, label in zip(runs, labels_of(runs), strict=True):
        with reading(run):
            entry = Entry(run, label, headline(run), outcomes_of(run))
        yield entry
