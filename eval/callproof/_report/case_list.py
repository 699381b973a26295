"""The rows of a report's case list: one for each case, with every run's transcripts."""

from dataclasses import dataclass, field

from callproof._report.content import Report
from callproof._report.transcript import Transcript, transcript_of
from callproof._results.compare import change_in
from callproof._results.outcomes import Key, Outcome, reading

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
    outcomes: list[Outcome | None]
    tags: list[str]
    transcripts: list[dict[Transcript, list[int]]] = field(default_factory=list)

    @property
    def present(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome]


def case_rows(report: Report, limit: int) -> tuple[list[CaseRow], int]:
    """At most `limit` rows, in dataset order, and how many cases there are in all.

    Cases that changed are kept first, then those that lost points.
    """
    keys = dict.fromkeys(key for entry in report.entries for key in entry.outcomes)
    every = {key: _row(report, key) for key in keys}
    urgent = sorted(every, key=lambda k: [tag not in every[k].tags for tag in ("changed", "lost")])
    kept = set(urgent[:limit])
    rows = {key: row for key, row in every.items() if key in kept}
    for at, entry in enumerate(report.entries):
        by_index = {entry.outcomes[k].index: row for k, row in rows.items() if k in entry.outcomes}
        for row in rows.values():
            row.transcripts.append({})
        with reading(entry.run):
            for record in entry.run.records(exchanges=True):
                if own := by_index.get(record["index"]):
                    transcript = transcript_of(record, entry.run.config.get("filler"))
                    own.transcripts[at].setdefault(transcript, []).append(record["trial"])
    return list(rows.values()), len(every)


def _row(report: Report, key: Key) -> CaseRow:
    row = CaseRow(key[0], [entry.outcomes.get(key) for entry in report.entries], [])
    earned = [outcome.on(report.side) for outcome in row.present]
    both = [side for outcome in row.present for side in (outcome.raw, outcome.shim)]
    changes = [change_in(earned[0], other) for other in earned[1:]]
    is_pair = len(report.entries) == len(earned) == 2
    holds = {
        "lost": any(side.points < 2 for side in both),
        "changed": any(changes),
        "worse": is_pair and changes[0] < 0,
        "better": is_pair and changes[0] > 0,
        "forked": any(outcome.raw.statuses != outcome.shim.statuses for outcome in row.present),
        "flips": any(len(set(side.statuses) - {"error"}) > 1 for side in both),
        "unsafe": any(side.unsafe for side in both),
        "error": any(side.unanswered for side in both),
        "pass": all(side.points == 2 for side in both),
    }
    row.tags = [tag for tag in FILTERS if holds[tag]]
    return row
