"""`callproof history`."""

from pathlib import Path
from typing import Annotated

import typer

from callproof._cli import output
from callproof._json import Object
from callproof._text import count

_SHOWN = 20


def history(
    export: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the runs to a .csv, .parquet or .sqlite file."),
    ] = None,
    model: Annotated[
        str, typer.Option(metavar="TEXT", help="Only models whose name holds this text.")
    ] = "",
    limit: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, help=f"Only the newest N. The table shows {_SHOWN} by default."
        ),
    ] = None,
    as_json: output.JsonFlag = False,
) -> None:
    """List the stored runs, newest first."""
    from callproof._paths import runs_folder
    from callproof._report.export import writer_for
    from callproof._results.history import history as stored_runs

    write = export and writer_for(export)
    rows = [row for row in stored_runs(output.warn) if model.casefold() in row["model"].casefold()]
    rows = sorted(rows, key=lambda row: row["started"], reverse=True)[:limit]
    if export and write:
        write(export, rows)
    if as_json:
        output.print_json({"runs": rows, "export": export and str(export)})
    elif export:
        output.say(f"Wrote {export}: {count(len(rows), 'run')}.")
    elif rows:
        _show(rows, limit or _SHOWN)
    else:
        wanted = f' of a model named like "{model}"' if model else ""
        output.say(f"There is no run{wanted} in {runs_folder()}.")


def _show(rows: list[Object], limit: int) -> None:
    """Plain columns, so that a run id is never folded and can be copied."""
    from rich.cells import cell_len, set_cell_size

    from callproof._text import printable

    table: list[tuple[str, ...]] = [("Run", "Model", "Dataset", "Cases", "Score (95%)", "Shim", "")]
    table += [tuple(printable(" ".join(c.split())) for c in _cells(row)) for row in rows[:limit]]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    for cells in table:
        output.say("  ".join(map(set_cell_size, cells, widths)).rstrip())
    if len(rows) > limit:
        output.say(f"… and {len(rows) - limit:,} older. --limit {len(rows)} shows them.")


def _cells(row: Object) -> tuple[str, ...]:
    from callproof._results.figures import score
    from callproof._suites.catalog import BENCHMARKS

    cases = f"{row['cases']:,}" + (f"×{row['trials']}" if row["trials"] > 1 else "")
    lead = (row["run_id"], row["model"].removesuffix(".gguf"), row["dataset"], cases)
    if not row["complete"]:
        return (*lead, "", "", f"incomplete: {row['unanswered']:,} unanswered")
    notes = (
        *(f"{name} {row[name]:.1%}" for name in BENCHMARKS if row[name] is not None),
        row["judge"] and f"judged by {row['judge']}",
        row["context_pressure"] and f"context pressure {row['context_pressure']:g}",
        row["safety_warnings"] and count(row["safety_warnings"], "safety warning"),
        "" if row["publishable"] else "not publishable",
    )
    scored = score(row["final_score"], (row["score_low"], row["score_high"]))
    return (*lead, scored, str(row["shim_score"]), ", ".join(filter(None, notes)))
