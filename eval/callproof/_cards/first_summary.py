"""The tables of a `summary.md` as the first release wrote them, for `verify` to compare."""

from collections.abc import Sequence

from callproof._model.envelope import Envelope
from callproof._results.blocks import Table
from callproof._results.figures import RUNNABLE


def as_first_written(table: Table, envelope: Envelope) -> Table:
    """It counted 2 points a case, where readers now get passes and points of 100."""
    rows: Sequence[Sequence[str]] = [row for row in table.rows if row[0] != RUNNABLE]
    if table.header[0] == "Cause":
        causes = envelope["causes"]
        rows = [(c["label"], c["side"], str(c["cases"]), str(c["points"])) for c in causes]
    elif table.header[0] == "Category":
        scores = zip(rows, envelope["scores"]["category_scores"], strict=False)
        rows = [(row[0], f"{own['earned']}/{own['max']}", *row[2:]) for row, own in scores]
    return Table(table.header, rows)
