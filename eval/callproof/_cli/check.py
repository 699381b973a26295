"""`callproof check`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from callproof._cli import output
from callproof._text import count
from callproof.errors import InvalidInputError

if TYPE_CHECKING:
    from callproof._cases.case import Case
    from callproof._publish.changes import Changes


def check(
    paths: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="PATH...", help="Files, folders, bundled names or owner/repo[@revision]."
        ),
    ] = None,
    show: Annotated[
        str | None, typer.Option(metavar="ID", help="Print one case for a reviewer to read.")
    ] = None,
    schema: Annotated[bool, typer.Option("--schema", help="Print a case's JSON Schema.")] = False,
    config: Annotated[str | None, typer.Option(metavar="NAME", help="A dataset's config.")] = None,
    split: Annotated[str | None, typer.Option(metavar="NAME", help="A dataset's split.")] = None,
    as_json: output.JsonFlag = False,
) -> None:
    """Validate cases and prove their graders.

    A built dataset must also follow from its source. For owner/repo@refs/pr/N, it lists the cases
    that the pull request changes.
    """
    from callproof._cases.schema import source_schema
    from callproof._data.find import find_case
    from callproof._publish.review import review

    if schema:
        output.print_json(source_schema())
        return
    if show:
        _show(find_case(show, paths or [], config, split), as_json)
        return
    if not paths:
        raise InvalidInputError("Name a JSONL file or a source folder to check.")
    result = review(paths, config, split)
    findings = result.findings
    if as_json:
        proposals = {"pull_requests": [asdict(proposal) for proposal in result.proposals]}
        output.print_json({"ok": not findings.problems} | asdict(findings) | proposals)
    else:
        for warning in findings.warnings:
            output.warn(warning)
        for proposal in result.proposals:
            say_changes(f"{proposal.name} ({proposal.commit[:8]}) beside main", proposal.changes)
            for path in proposal.other_files:
                output.say(f"  also changes {path}, which no check covers")
            if proposal.least_next:
                output.say(f"Once merged, it needs {proposal.least_next} or higher.")
        for problem in findings.problems:
            output.say(problem)
        if findings.texts:
            output.say(f"{count(findings.texts, 'calibration row')} compared with the cases.")
        output.say(
            f"{count(findings.proved, 'case')} proved by {count(findings.plays, 'play')}, "
            f"{findings.unproved:,} unproved, {count(len(findings.problems), 'problem')}."
        )
    raise typer.Exit(1 if findings.problems else 0)


def say_changes(subject: str, changes: "Changes", is_brief: bool = False) -> None:
    output.say(f"{subject}: {changes.summary}.")
    for how, name in changes.listed(10 if is_brief else 1000):
        output.say(f"  {how:<8} {name}")


def _show(case: "Case", as_json: bool) -> None:
    from callproof._cases.show import show_case

    if as_json:
        output.print_json(case.row())
        return
    try:
        for line in show_case(case):
            output.say(line)
    except ValueError as error:
        raise InvalidInputError(f"{case.origin}: proof: {error}") from None
