"""The rows of a report's case list: one for each case, with every run's transcripts."""

from dataclasses import dataclass, field

from callproof._model.causes import NO_GRADE, WHOSE, label_of
from callproof._model.records import FULL_POINTS
from callproof._report.content import Report
from callproof._report.pair import change_in
from callproof._report.purposes import purposes
from callproof._report.transcript import ShownTranscript, shown_transcripts
from callproof._results.figures import category_name
from callproof._results.outcomes import CaseKey, CaseResult

# The filters, by their names in a page's address.
FILTERS = {
    "show": "Grade",
    "change": "Change",
    "side": "Whose fault",
    "cause": "Cause",
    "category": "Category",
}
_GRADES = {
    "lost": "Lost points",
    "pass": "Passed",
    "unsafe": "Unsafe",
    "error": "No grade",
    "flips": "Differs between trials",
    "forked": "Raw and shim differ",
}
_CHANGES = {"changed": "Changed", "worse": "Got worse", "better": "Got better", "same": "Same"}


@dataclass
class CaseRow:
    """The lists have an item for each run. Trials with one transcript are listed together."""

    name: str
    results: list[CaseResult | None]
    changes: list[str]  # "worse" or "better" than in the first run, or nothing
    faults: list[str]  # each cause, with whose it is
    values: dict[str, list[str]]  # those under which each filter shows it
    about: str = ""
    transcripts: list[dict[ShownTranscript, list[int]]] = field(default_factory=list)


def case_rows(report: Report, limit: int) -> tuple[list[CaseRow], int]:
    """At most `limit` rows, in dataset order, and how many cases there are in all.

    Cases that changed are kept first, then those that lost points.
    """
    keys = dict.fromkeys(key for entry in report.entries for key in entry.results)
    every = {key: _row(report, key) for key in keys}

    def dullness(key: CaseKey) -> tuple[bool, bool]:
        values = every[key].values
        return "changed" not in values["change"], "lost" not in values["show"]

    kept = set(sorted(every, key=dullness)[:limit])
    rows = {key: row for key, row in every.items() if key in kept}
    for entry in report.entries:
        by_index = {entry.results[k].index: row for k, row in rows.items() if k in entry.results}
        unsaid = {index for index, row in by_index.items() if not row.about}
        for index, about in purposes(entry.run, unsaid).items() if unsaid else ():
            by_index[index].about = about
        shown = shown_transcripts(entry.run, by_index)
        for key, row in rows.items():
            row.transcripts.append(shown[entry.results[key].index] if key in entry.results else {})
    return list(rows.values()), len(every)


def filter_choices(rows: list[CaseRow]) -> dict[str, dict[str, str]]:
    """For each filter, the values that some row has, with their words."""
    found = {name: {value for row in rows for value in row.values[name]} for name in FILTERS}
    words = {
        "show": _GRADES,
        "change": _CHANGES,
        "side": {side: side.title() for side in WHOSE.values()},
        "cause": {cause: label_of(cause) for cause in sorted(found["cause"], key=label_of)},
        "category": {name: category_name(name) for name in sorted(found["category"])},
    }
    return {name: {v: w for v, w in words[name].items() if v in found[name]} for name in FILTERS}


def _row(report: Report, key: CaseKey) -> CaseRow:
    results = [entry.results.get(key) for entry in report.entries]
    present = [result for result in results if result]
    first, side = results[0], report.side
    gains = [change_in(first.on(side), own.on(side)) if first and own else 0 for own in results]
    changes = ["worse" if gain < 0 else "better" if gain > 0 else "" for gain in gains]
    faults = dict.fromkeys(
        (cause, WHOSE[entry.run.settings.rules.whose(cause)])
        for entry, own in zip(report.entries, results, strict=True)
        if own
        for cause, _ in own.on(side).losses or own.raw.losses or own.shim.losses
    )
    is_paired = first and len(present) > 1
    values = {
        "show": _grades_of(present),
        "change": ["changed", *filter(None, changes)]
        if any(gains)
        else ["same"]
        if is_paired
        else [],
        "side": [whose for cause, whose in faults if cause not in NO_GRADE],
        "cause": [cause for cause, _ in faults],
        "category": [present[0].category] if present[0].category else [],
    }
    words = [label_of(c) + ("" if c in NO_GRADE else f" ({whose})") for c, whose in faults]
    return CaseRow(key[0], results, changes, words, values)


def _grades_of(results: list[CaseResult]) -> list[str]:
    both = [side for result in results for side in (result.raw, result.shim)]
    holds = {
        "lost": any(side.points < FULL_POINTS for side in both),
        "pass": all(side.points == FULL_POINTS for side in both),
        "unsafe": any(side.unsafe for side in both),
        "error": any(side.unanswered for side in both),
        "flips": any(len(set(side.statuses) - {"error"}) > 1 for side in both),
        "forked": any(result.raw.statuses != result.shim.statuses for result in results),
    }
    return [grade for grade in _GRADES if holds[grade]]
