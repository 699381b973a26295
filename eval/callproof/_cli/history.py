"""`callproof history`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from callproof._cli import output
from callproof._cli.parameters import JsonFlag, option
from callproof._paths import runs_folder
from callproof._text import count, one_line, printable

if TYPE_CHECKING:
    from callproof._report.history import HistoryRow

_SHOWN = 20


def history(
    export: Annotated[Path | None, option("FILE", "Write a .csv, .parquet or .sqlite.")] = None,
    model: Annotated[str, option("TEXT", "Only models whose name holds this text.")] = "",
    limit: Annotated[int | None, option("N", f"Only the newest N. Shown: {_SHOWN}.", 1)] = None,
    as_json: JsonFlag = False,
) -> None:
    """List the stored runs, newest first."""
    from callproof._report.export import writer_for
    from callproof._report.history import stored_runs

    write = writer_for(export) if export else None
    rows = [row for row in stored_runs() if model.casefold() in row.model.casefold()][:limit]
    if export and write:
        write(export, [row.cells() for row in rows])
    if as_json:
        output.print_json({"runs": [row.cells() for row in rows], "export": export and str(export)})
    elif export:
        output.say(f"Wrote {export}: {count(len(rows), 'run')}.")
    elif rows:
        _show(rows, limit or _SHOWN)
    else:
        wanted = f' of a model named like "{model}"' if model else ""
        output.say(f"There is no run{wanted} in {runs_folder()}.")


def _show(rows: list["HistoryRow"], limit: int) -> None:
    """Plain columns, so that a run id is never folded and can be copied."""
    from rich.cells import cell_len, set_cell_size

    table = [["Run", "Model", "Dataset", "Cases", "Score (95%)", "Shim", ""]]
    table += [[printable(one_line(cell)) for cell in _cells(row)] for row in rows[:limit]]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    for cells in table:
        output.say("  ".join(map(set_cell_size, cells, widths)).rstrip())
    if len(rows) > limit:
        output.say(f"… and {len(rows) - limit:,} older. --limit {len(rows)} shows them.")


def _cells(row: "HistoryRow") -> tuple[str, ...]:
    from callproof._kinds import history_notes
    from callproof._results.figures import score_text

    cases = f"{row.cases:,}×{row.trials}" if row.trials > 1 else f"{row.cases:,}"
    model = row.model.removesuffix(".gguf")
    lead = (row.run_id, f"{row.label} ({model})" if row.label else model, row.dataset, cases)
    if row.running:
        return (*lead, "", "", f"running: {row.unanswered:,} to go")
    if not row.complete:
        way = "ladder --whole" if row.on_ladder else "--resume"
        return (*lead, "", "", f"stopped with {row.unanswered:,} to go; {way} finishes it")
    notes = list(history_notes(row.of_its_kind))
    if row.context_pressure:
        notes.append(f"context pressure {row.context_pressure:g}")
    if row.safety_warnings:
        notes.append(count(row.safety_warnings, "safety warning"))
    if not row.publishable:
        notes.append("not publishable")
    score = score_text(row.final_score, (row.score_low, row.score_high))
    return (*lead, score, str(row.shim_score), ", ".join(notes))
