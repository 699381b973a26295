"""`callproof build`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from callproof._cli import output
from callproof._text import count
from callproof.errors import SourceError


def build(
    source: Annotated[
        str,
        typer.Argument(
            metavar="SRC", help="A JSONL file, a source folder, a bundled name or a built folder."
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The dataset folder to write.")],
    as_json: output.JsonFlag = False,
) -> None:
    """Prove source cases, and write them as Parquet with a dataset card."""
    from callproof._publish.build import build as build_dataset

    try:
        result = build_dataset(source, out.expanduser())
    except SourceError as error:
        if as_json:
            output.print_json({"ok": False, "problems": error.problems})
        summary = f"Nothing was built: {count(len(error.problems), 'problem')}."
        raise SourceError([summary, *error.problems]) from None
    record, findings = result.record, result.findings
    for warning in findings.warnings:
        output.warn(warning)
    if as_json:
        output.print_json({"ok": True, "out": str(out)} | asdict(record) | asdict(findings))
        return
    noun = "case" if record.kind == "cases" else "calibration row"
    unproved = f" ({findings.unproved:,} unproved)" if findings.unproved else ""
    output.say(f"Built {out}: {count(record.rows, noun)}{unproved}, {record.digest}")
    output.tell(f"Next: callproof push {out} OWNER/REPO --tag v{record.version or '1.0.0'}")
