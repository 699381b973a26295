"""`callproof push`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from callproof._cli import output
from callproof._cli.check import say_changes

if TYPE_CHECKING:
    from callproof._publish.push import Plan
    from callproof._publish.upload import Commit


def push(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder that `build` wrote.")],
    repo: Annotated[str, typer.Argument(metavar="REPO", help="The Hub dataset, as owner/repo.")],
    tag: Annotated[
        str | None, typer.Option(metavar="vX.Y.Z", help="Release this version. Tags never move.")
    ] = None,
    create_pr: Annotated[
        bool, typer.Option("--create-pr", help="Open a pull request; needs no write access.")
    ] = False,
    private: Annotated[bool, typer.Option("--private", help="Create the repo as private.")] = False,
    eval_yaml: Annotated[
        bool, typer.Option("--eval-yaml", help="Add eval.yaml, which registers a Hub benchmark.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would change, and write nothing.")
    ] = False,
    as_json: output.JsonFlag = False,
) -> None:
    """Publish a built dataset on the Hub, in one commit."""
    from callproof._publish.push import Request, carry_out, plan_push

    request = Request(
        folder=folder.expanduser(),
        repo=repo,
        tag=tag,
        create_pr=create_pr,
        private=private,
        eval_yaml=eval_yaml,
    )
    plan = plan_push(request)
    for warning in plan.warnings:
        output.warn(warning)
    uploads = plan.uploads
    if not as_json:
        say_changes(f"{repo}{'' if plan.base else ' (new)'}", plan.changes, is_brief=not dry_run)
        for how, paths in (("upload", uploads), ("delete", plan.delete)):
            for path in paths if dry_run else ():
                output.say(f"  {how:<8} {path}")
    commit = None if dry_run else carry_out(plan)
    if as_json:
        output.print_json(
            {
                "repo": repo,
                "dry_run": dry_run,
                "commit": commit and commit.sha,
                "is_new": commit.is_new if commit else bool(uploads or plan.delete),
                "tag": tag,
                "least_next_tag": plan.release and plan.release.least_next,
                "pr_url": commit and commit.pr_url,
                "pr_revision": commit and commit.pr_revision,
                "digest": plan.record.digest,
                "uploaded": uploads,
                "deleted": plan.delete,
            }
            | asdict(plan.changes)
        )
    else:
        _say_outcome(plan, commit)


def _say_outcome(plan: "Plan", commit: "Commit | None") -> None:
    repo, tag = plan.request.repo, plan.request.tag
    least = plan.release.least_next if plan.release else "v1.0.0"
    if commit is None:
        output.say(
            f"Dry run: nothing was written. The version would be {tag or least + ' or higher'}."
        )
    elif commit.pr_url:
        output.say(f"{'Opened' if commit.is_new else 'Already open:'} {commit.pr_url}")
        output.tell(f"The maintainer checks it with: callproof check {repo}@{commit.pr_revision}")
    else:
        tagged = f", tagged {tag}" if tag else ""
        output.say(f"{'Pushed' if commit.is_new else 'Up to date:'} {repo}@{commit.sha}{tagged}")
        if commit.is_new and not tag:
            output.tell(f"Not tagged. To release it, push again with --tag {least}.")
