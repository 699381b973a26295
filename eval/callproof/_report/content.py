"""What a report holds, whichever form it takes."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from callproof._kinds import kind_of
from callproof._model.outputs import CompareResult
from callproof._model.records import Side
from callproof._report.compare import NotComparableError, compare_runs, edit_warnings
from callproof._report.labels import labels_of
from callproof._report.verdict import Part, Verdict, verdict_of
from callproof._results.folder import Run
from callproof._results.headline import headline
from callproof._results.outcomes import CaseResults, results_to_pair
from callproof._results.summary import scope_of
from callproof._text import listing

_PRIVATE_SETTINGS = ("base_url", "judge.base_url")  # a report is for sharing


class Entry:
    """One run of a report."""

    def __init__(self, run: Run, label: str, results: CaseResults) -> None:
        self.run, self.label, self.kind = run, label, kind_of(run)
        self.envelope, self.results = self.kind.envelope(run), results

    @property
    def title(self) -> str:
        return self.label if self.envelope["complete"] else f"{self.label} (incomplete)"

    @property
    def scope(self) -> str:
        share = self.run.setup.options.context_pressure
        return scope_of(self.run, ", ") + (f", context pressure {share:g}" if share else "")

    @property
    def has_shim(self) -> bool:
        return "shim" in self.kind.sides


class Report:
    """Runs of different cases are shown side by side, but get no verdict."""

    def __init__(self, runs: Sequence[Run], side: Side, *, overlap: bool, by_name: bool) -> None:
        results, edited = results_to_pair(runs, by_name)
        self.entries = [Entry(*own) for own in zip(runs, labels_of(runs), results, strict=True)]
        self.side = side
        self.comparison: CompareResult | None = None
        self.warnings: list[str] = []
        if len(runs) == 1:
            return
        try:
            found = compare_runs(runs, results, side, overlap=overlap)
            found["edited"] = edited
            found["warnings"] += edit_warnings(edited)
            self.comparison = found | {"settings": shareable(found["settings"])}
            self.warnings = found["warnings"]
        except NotComparableError as error:
            self.warnings = [f"The scores are not comparable. {error}"]

    @property
    def title(self) -> str:
        labels = [entry.label for entry in self.entries]
        return " vs ".join(labels) if len(labels) <= 2 else f"{len(labels)} runs compared"

    @property
    def scope(self) -> str:
        return "; ".join(dict.fromkeys(entry.scope for entry in self.entries))

    @property
    def is_of_several(self) -> bool:
        return len(self.entries) > 1

    @cached_property
    def sides_differ(self) -> bool:
        results = (own for entry in self.entries for own in entry.results.values())
        return self.side == "shim" or any(r.raw.statuses != r.shim.statuses for r in results)

    def lead(self, entries: Iterable[Entry]) -> str:
        """What a line about some of the runs starts with."""
        labels = list(dict.fromkeys(entry.label for entry in entries))
        if len(labels) < len(self.entries):
            return f"{listing(labels)}: "
        return "Every run: " if self.is_of_several else ""

    @property
    def verdict(self) -> Verdict | None:
        if self.comparison:
            return verdict_of(self.comparison)
        if self.is_of_several:
            return None
        first, *lines = headline(self.entries[0].envelope, self.side)
        return Verdict(first, [Part(lines)] if lines else [], [])


def shareable(settings: dict[str, list[object]]) -> dict[str, list[object]]:
    return {name: values for name, values in settings.items() if name not in _PRIVATE_SETTINGS}
