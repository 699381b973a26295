"""`callproof check`."""

from dataclasses import asdict
from typing import Annotated

import typer

from callproof._cli import output
from callproof._text import count
from callproof.errors import InvalidInputError


def check(
    paths: Annotated[
        list[str] | None,
        typer.Argument(metavar="PATH...", help="JSONL files, source folders or bundled names."),
    ] = None,
    show: Annotated[
        str | None, typer.Option(metavar="ID", help="Print one case for a reviewer to read.")
    ] = None,
    schema: Annotated[bool, typer.Option("--schema", help="Print a case's JSON Schema.")] = False,
    as_json: output.JsonFlag = False,
) -> None:
    """Validate source cases and prove their graders."""
    from callproof._cases.schema import source_schema
    from callproof._data.check import check_sources
    from callproof._data.source import find_sources, source_path

    if schema:
        output.print_json(source_schema())
        return
    if show:
        _show(show, paths or [], as_json)
        return
    if not paths:
        raise InvalidInputError("Name a JSONL file or a source folder to check.")
    findings = check_sources([s for path in paths for s in find_sources(source_path(path))])
    if as_json:
        output.print_json({"ok": not findings.problems} | asdict(findings))
    else:
        for warning in findings.warnings:
            output.warn(warning)
        for problem in findings.problems:
            output.say(problem)
        if findings.texts:
            output.say(f"{count(findings.texts, 'calibration row')} compared with the cases.")
        output.say(
            f"{count(findings.proved, 'case')} proved by {count(findings.plays, 'play')}, "
            f"{findings.unproved:,} unproved, {count(len(findings.problems), 'problem')}."
        )
    raise typer.Exit(1 if findings.problems else 0)


def _show(name: str, paths: list[str], as_json: bool) -> None:
    from callproof._cases.show import show_case
    from callproof._data.find import find_case

    case = find_case(name, paths)
    if as_json:
        output.print_json(case.row())
        return
    try:
        for line in show_case(case):
            output.say(line)
    except ValueError as error:
        raise InvalidInputError(f"{case.origin}: proof: {error}") from None
