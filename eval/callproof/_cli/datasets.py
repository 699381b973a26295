"""`callproof check`, `build` and `push`."""

from pathlib import Path
from typing import Annotated

import typer

from callproof import api
from callproof._cli import output
from callproof._cli.parameters import JsonFlag, argument, option, switch
from callproof._events import warn
from callproof._model.case import Case
from callproof._model.outputs import Changes, CheckResult, Edit
from callproof._text import count
from callproof.errors import InvalidInputError, SourceError


def check(
    paths: Annotated[
        list[str] | None,
        argument("PATH...", "Files, folders, bundled names or owner/repo[@revision]."),
    ] = None,
    show: Annotated[str | None, option("ID", "Print one case for a reviewer to read.")] = None,
    schema: Annotated[bool, switch("--schema", "Print a case's JSON Schema.")] = False,
    config: Annotated[str | None, option("NAME", "A dataset's config.")] = None,
    split: Annotated[str | None, option("NAME", "A dataset's split.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Validate cases and prove their graders.

    A built dataset must also follow from its source. For owner/repo@refs/pr/N, it lists the cases
    that the pull request changes.
    """
    from callproof._cases.schema import source_schema
    from callproof._data.suites import find_case

    if schema:
        return output.print_json(source_schema())
    if show:
        return _show_case(find_case(show, paths or [], config, split))
    result = api.check(*paths or (), config=config, split=split)
    if as_json:
        output.print_json(result)
    else:
        _say_findings(result)
    raise typer.Exit(0 if result["ok"] else 1)


def _show_case(case: Case) -> None:
    from callproof._cases.show import show_case

    if output.json_mode:
        return output.print_json(case.row())
    try:
        for line in show_case(case):
            output.say(line)
    except ValueError as error:
        raise InvalidInputError(f"{case.origin}: proof: {error}") from None


def _say_findings(result: CheckResult) -> None:
    for warning in result["warnings"]:
        warn(warning)
    for request in result["pull_requests"]:
        _say_changes(
            f"{request['name']} ({request['commit'][:8]}) beside main",
            request["changes"],
            request["edits"],
        )
        for path in request["other_files"]:
            output.say(f"  also changes {path}, which no check covers")
        if request["least_next"]:
            output.say(f"Once merged, it needs {request['least_next']} or higher.")
    for problem in result["problems"]:
        output.say(problem)
    if result["texts"]:
        output.say(f"{count(result['texts'], 'calibration row')} compared with the cases.")
    output.say(
        f"{count(result['proved'], 'case')} proved by {count(result['plays'], 'play')}, "
        f"{result['unproved']:,} unproved, {count(len(result['problems']), 'problem')}."
    )


def _say_changes(subject: str, changes: Changes, edits: list[Edit], most: int = 1000) -> None:
    from callproof._release.changes import changed_names, changes_summary
    from callproof._release.edits import edit_lines

    output.say(f"{subject}: {changes_summary(changes)}.")
    for way, name in changed_names(changes, most):
        output.say(f"  {way:<8} {name}")
    for line in edit_lines(edits, most):
        output.say(f"  {line}")


def build(
    source: Annotated[
        str, argument("SRC", "A JSONL file, a source or built folder, or a bundled NAME[@VERSION].")
    ],
    out: Annotated[Path, option("DIR", "The dataset folder to write.")],
    install_url: Annotated[
        str | None, option("URL", "Where readers of the card get callproof.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Prove source cases, and write them as Parquet with a dataset card."""
    try:
        result = api.build(source, out, install_url=install_url)
    except SourceError as error:
        if as_json:
            output.print_json({"ok": False, "problems": error.problems})
        summary = f"Nothing was built: {count(len(error.problems), 'problem')}."
        raise SourceError([summary, *error.problems]) from None
    for warning in result["warnings"]:
        warn(warning)
    if as_json:
        return output.print_json(result)
    rows = count(result["rows"], "case" if result["kind"] == "cases" else "calibration row")
    unproved = f" ({result['unproved']:,} unproved)" if result["unproved"] else ""
    output.say(f"Built {out}: {rows}{unproved}, {result['digest']}")
    output.tell(f"Next: callproof push {out} OWNER/REPO --tag v{result['version'] or '1.0.0'}")


def push(
    folder: Annotated[Path, argument("DIR", "A folder that `build` wrote.")],
    repo: Annotated[str, argument("REPO", "The Hub dataset, as owner/repo.")],
    tag: Annotated[str | None, option("vX.Y.Z", "Release this version. Tags never move.")] = None,
    create_pr: Annotated[
        bool, switch("--create-pr", "Open a pull request; needs no write access.")
    ] = False,
    private: Annotated[bool, switch("--private", "Create the repo as private.")] = False,
    public: Annotated[bool, switch("--public", "Create the repo as public.")] = False,
    eval_yaml: Annotated[bool, switch("--eval-yaml", "Register it as a Hub benchmark.")] = False,
    dry_run: Annotated[bool, switch("--dry-run", "Only show what would change.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Publish a built dataset on the Hub, in one commit."""
    result = api.push(
        folder,
        repo,
        tag=tag,
        create_pr=create_pr,
        private=private,
        public=public,
        eval_yaml=eval_yaml,
        dry_run=dry_run,
    )
    if as_json:
        return output.print_json(result)
    subject = f"{repo} (new)" if result["is_new_repo"] else repo
    _say_changes(subject, result, result["edits"], 1000 if dry_run else 10)
    least, is_new = result["least_next_tag"] or "v1.0.0", result["is_new"]
    if dry_run:
        for way, paths in (("upload", result["uploaded"]), ("delete", result["deleted"])):
            for path in paths:
                output.say(f"  {way:<8} {path}")
        version = tag or f"{least} or higher"
        output.say(f"Dry run: nothing was written. The version would be {version}.")
    elif result["pr_url"]:
        output.say(f"{'Opened' if is_new else 'Already open:'} {result['pr_url']}")
        output.tell(
            f"The maintainer checks it with: callproof check {repo}@{result['pr_revision']}"
        )
    else:
        tagged = f", tagged {tag}" if tag else ""
        output.say(f"{'Pushed' if is_new else 'Up to date:'} {repo}@{result['commit']}{tagged}")
        if is_new and not tag:
            output.tell(f"Not tagged. To release it, push again with --tag {least}.")
