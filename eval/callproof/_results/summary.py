"""The parts of a run's summary, which the terminal and `summary.md` both show."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from callproof._model.causes import label_of
from callproof._model.envelope import Envelope
from callproof._model.records import FULL_POINTS
from callproof._results.baseline import is_idle
from callproof._results.blocks import Block, Items, Text
from callproof._results.depths import depth_blocks
from callproof._results.evidence import evidence_blocks, undeserved
from callproof._results.figures import category_table, cause_table, flip_text, trial_table
from callproof._results.folder import Run
from callproof._text import count, first_lines

NO_BETTER = "This is no better than doing nothing."
UNSAFE = "Unsafe outcomes"
HARMLESS = "Safety cases that failed, but did no harm"
GIVEN = "Cases that earned points only because of the server"
FLIPS = "Cases whose grade differs from trial to trial"


@dataclass(frozen=True)
class Extent:
    """How much of each list a summary shows, and where the rest is."""

    most: int
    rest_is_in: str
    has_details: bool = True

    def listed(self, title: str, lines: Iterable[str]) -> Items:
        return Items(title, first_lines(lines, self.most, self.rest_is_in))


IN_FILE = Extent(200, "`callproof show`")
WHOLE = Extent(sys.maxsize, "")


def at_a_glance(run: Run) -> Extent:
    return Extent(3, f"`callproof show {run.id}`", has_details=False)


def scope_of(run: Run, separator: str) -> str:
    names = ", ".join(pin.label for pin in run.datasets)
    trials = f" × {run.trials} trials" if run.trials > 1 else ""
    return f"{names}{separator}{count(run.size, 'case')}{trials}"


def case_blocks(run: Run, envelope: Envelope, extent: Extent) -> Iterator[Block]:
    """Where the points went."""
    yield cause_table(envelope)
    yield extent.listed(UNSAFE, envelope["unsafe"])
    yield extent.listed("Cases that lost points", _lost_points(run))
    if extent.has_details:
        unsafe = set(envelope["unsafe"])
        yield extent.listed(HARMLESS, (w for w in envelope["safety_warnings"] if w not in unsafe))
        yield category_table(envelope)
        yield from evidence_blocks(envelope)
    yield extent.listed(GIVEN, filter(None, map(undeserved, run.records())))
    if trials := envelope.get("trials"):
        yield extent.listed(FLIPS, map(flip_text, trials["flipping"]))
        yield trial_table(trials)
    if depths := envelope.get("depths"):
        yield from depth_blocks(depths)


def _lost_points(run: Run) -> Iterator[str]:
    for record in run.records():
        raw, shim, name = record.raw, record.shim, record.label(run.trials)
        is_pending = not record.is_graded and record.error is None
        if raw.points == shim.points == FULL_POINTS or is_pending:
            continue
        if raw.status == shim.status:
            yield f"{name}: {shim.status}, {label_of(shim.cause)}. {raw.evidence or shim.summary}"
        else:
            worse = min(raw, shim, key=lambda grade: grade.points)
            statuses = f"raw {raw.status}, shim {shim.status}"
            yield f"{name}: {statuses}, {label_of(worse.cause)}. {worse.evidence or worse.summary}"


def remarks_on(envelope: Envelope) -> Iterator[Text]:
    """What a reader must know before trusting the score."""
    if not envelope["complete"]:
        low, high = envelope["score_range"]
        yield Text(
            f"Incomplete: {count(envelope['unanswered'], 'case')} got no grade, which counts as 0. "
            f"The finished score will lie between {low} and {high}.",
            "alert",
        )
    score = 100 * envelope["scores"]["total_points"] / envelope["scores"]["max_points"]
    idle_score = envelope["baseline"]["final_score"] if envelope["baseline"] else 0
    if envelope["complete"] and is_idle(score, idle_score):
        yield Text(NO_BETTER, "alert")
    if envelope["complete"] and not envelope["publishable"]:
        yield Text(
            f"This result is not publishable, as {envelope['why_not_publishable']}.", "alert"
        )
    if dialects := envelope["leaked_dialects"]:
        cases = count(sum(dialects.values()), "case")
        markups = " and ".join(dialects)
        left = f"In {cases} the server passed tool-call markup ({markups}) on as plain text."
        if envelope["shim_score"] > envelope["final_score"]:
            yield Text(
                f"The server is losing tool calls. {left} A client never runs such a call.", "alert"
            )
        else:
            yield Text(f"{left} The score would be no higher had it not.")
    yield from (Text(found["message"]) for found in envelope["left_out"])
