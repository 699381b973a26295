"""The parts of a run's summary, which the terminal and `summary.md` both show."""

from collections.abc import Iterable, Iterator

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


def listed(lines: Iterable[str]) -> list[str]:
    return first_lines(lines, 200, "the envelope")


def scope_of(run: Run, separator: str) -> str:
    names = ", ".join(pin.label for pin in run.datasets)
    trials = f" × {run.trials} trials" if run.trials > 1 else ""
    return f"{names}{separator}{count(run.size, 'case')}{trials}"


def case_blocks(run: Run, envelope: Envelope) -> Iterator[Block]:
    """Where the points went."""
    yield Items("Cases that lost points", listed(_lost_points(run)))
    yield category_table(envelope)
    yield cause_table(envelope)
    yield from evidence_blocks(envelope)
    yield Items("Points that the server gave", listed(filter(None, map(undeserved, run.records()))))
    yield from (Items(title, listed(lines)) for title, lines in safety_lists(envelope).items())
    if trials := envelope.get("trials"):
        yield Items("Cases that flip", listed(map(flip_text, trials["flipping"])))
        yield trial_table(trials)
    if depths := envelope.get("depths"):
        yield from depth_blocks(depths)


def safety_lists(envelope: Envelope) -> dict[str, list[str]]:
    """The safety warnings by how much they matter, each kind under its title."""
    unsafe = set(envelope["unsafe"])
    harmless = [line for line in envelope["safety_warnings"] if line not in unsafe]
    return {"Unsafe outcomes": envelope["unsafe"], "Harmless failures in category K": harmless}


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


def closing_remarks(envelope: Envelope, is_rated: bool) -> Iterator[Text]:
    yield from (Text(found["message"]) for found in envelope["left_out"])
    if not envelope["complete"]:
        low, high = envelope["score_range"]
        yield Text(
            f"Incomplete: {count(envelope['unanswered'], 'case')} got no grade and count as 0 "
            f"above. The finished score will lie between {low} and {high}.",
            "alert",
        )
    elif is_rated:
        speed = f" Responsiveness {envelope['responsiveness']}."
        speed += f" Deployability {envelope['deployability']}."
        yield Text(f"{envelope['rating']}.{'' if envelope['responsiveness'] is None else speed}")
    score = 100 * envelope["scores"]["total_points"] / envelope["scores"]["max_points"]
    idle_score = envelope["baseline"]["final_score"] if envelope["baseline"] else 0
    if envelope["complete"] and is_idle(score, idle_score):
        yield Text("This is no better than doing nothing.", "alert")
    if envelope["complete"] and not envelope["publishable"]:
        yield Text(
            f"This result is not publishable, as {envelope['why_not_publishable']}.", "alert"
        )
    if dialects := envelope["leaked_dialects"]:
        cases = count(sum(dialects.values()), "case")
        left = f"{' and '.join(dialects)} markup in the text in {cases}"
        if envelope["shim_score"] > envelope["final_score"]:
            yield Text(
                f"The server is losing tool calls. The model made them, but they were left as "
                f"{left}, where a client never sees them.",
                "alert",
            )
        else:
            yield Text(f"The server left {left}. Reading it does not raise the score.")
