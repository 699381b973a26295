"""The rows of a report's case list: one for each case, with every run's transcripts."""

from dataclasses import dataclass, field

from callproof._report.compare import change_in
from callproof._report.content import Report
from callproof._report.transcript import ShownTranscript, shown_transcript
from callproof._results.outcomes import CaseKey, CaseResult

FILTERS = {
    "lost": "Lost points",
    "changed": "Differ between runs",
    "worse": "Got worse",
    "better": "Got better",
    "forked": "Raw and shim differ",
    "flips": "Flip between trials",
    "unsafe": "Unsafe",
    "error": "Unanswered",
    "pass": "Passed",
}


@dataclass
class CaseRow:
    """The lists have an item for each run. Trials with one transcript are listed together."""

    name: str
    results: list[CaseResult | None]
    tags: list[str]
    transcripts: list[dict[ShownTranscript, list[int]]] = field(default_factory=list)

    @property
    def present(self) -> list[CaseResult]:
        return [result for result in self.results if result]


def case_rows(report: Report, limit: int) -> tuple[list[CaseRow], int]:
    """At most `limit` rows, in dataset order, and how many cases there are in all.

    Cases that changed are kept first, then those that lost points.
    """
    keys = dict.fromkeys(key for entry in report.entries for key in entry.results)
    every = {key: _row(report, key) for key in keys}
    urgent = sorted(every, key=lambda k: [tag not in every[k].tags for tag in ("changed", "lost")])
    kept = set(urgent[:limit])
    rows = {key: row for key, row in every.items() if key in kept}
    for at, entry in enumerate(report.entries):
        by_index = {entry.results[k].index: row for k, row in rows.items() if k in entry.results}
        for row in rows.values():
            row.transcripts.append({})
        for record in entry.run.records(transcripts=True):
            if own := by_index.get(record.index):
                shown = shown_transcript(entry.run, record)
                own.transcripts[at].setdefault(shown, []).append(record.trial)
    return list(rows.values()), len(every)


def _row(report: Report, key: CaseKey) -> CaseRow:
    row = CaseRow(key[0], [entry.results.get(key) for entry in report.entries], [])
    earned = [result.on(report.side) for result in row.present]
    both = [side for result in row.present for side in (result.raw, result.shim)]
    changes = [change_in(earned[0], other) for other in earned[1:]]
    is_pair = len(report.entries) == len(earned) == 2
    holds = {
        "lost": any(side.points < 2 for side in both),
        "changed": any(changes),
        "worse": is_pair and changes[0] < 0,
        "better": is_pair and changes[0] > 0,
        "forked": any(result.raw.statuses != result.shim.statuses for result in row.present),
        "flips": any(len(set(side.statuses) - {"error"}) > 1 for side in both),
        "unsafe": any(side.unsafe for side in both),
        "error": any(side.unanswered for side in both),
        "pass": all(side.points == 2 for side in both),
    }
    row.tags = [tag for tag in FILTERS if holds[tag]]
    return row
