"""`callproof card`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from callproof._cli import output
from callproof._json import Object
from callproof.errors import InvalidInputError

if TYPE_CHECKING:
    from callproof._publish.model_card import Written
    from callproof._publish.upload import Commit


def card(
    name: Annotated[str, typer.Argument(metavar="RUN", help="A run id, a run folder or `latest`.")],
    readme: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Merge into this card, or create it.")
    ] = None,
    repo: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Merge into this model repo's card.")
    ] = None,
    create_pr: Annotated[
        bool, typer.Option("--create-pr", help="With --repo, open a pull request.")
    ] = False,
    transcripts: Annotated[
        str | None, typer.Option(metavar="REPO", help="Publish the run in this dataset repo.")
    ] = None,
    private: Annotated[
        bool, typer.Option("--private", help="Create the transcripts' repo as private.")
    ] = False,
    table: Annotated[
        bool, typer.Option("--table", help="Add a results table to the text.")
    ] = False,
    as_json: output.JsonFlag = False,
) -> None:
    """Write a run's result as model-index YAML: printed, into a local card, or to the Hub."""
    from callproof._publish import model_card, yaml_edit
    from callproof._publish.card_file import card_path
    from callproof._publish.claims import claims_of
    from callproof._publish.model_index import INDEX, index_of
    from callproof._results.store import open_run

    for given, needed, words in (
        (create_pr, repo, "--create-pr needs --repo."),
        (private, transcripts, "--private is for the repo of --transcripts."),
        (table, repo or readme, "--table needs --readme or --repo."),
    ):
        if given and not needed:
            raise InvalidInputError(words)
    if repo is not None or transcripts is not None:
        from callproof._publish import hub_card
    run = open_run(name)
    claims = claims_of(run)
    head = hub_card.model_head(repo) if repo is not None else None
    targets = [hub_card.hub_card(head)] if head else []
    targets += [model_card.local_card(card_path(readme), claims[0].model)] if readme else []
    for target in targets if transcripts else ():  # no transcripts for a card that cannot take them
        model_card.merged(target, claims, table=table)
    for warning in model_card.claim_warnings(claims) + [w for t in targets for w in t.warnings()]:
        output.warn(warning)

    done: Object = {}
    if transcripts is not None:
        if claims[0].judge:
            output.warn("The transcripts of tasks hold whatever your real tools returned.")
        claims = hub_card.send_transcripts(run, claims, transcripts, private)
        done["transcripts"] = claims[0].transcripts
        output.tell("Transcripts: {repo}@{revision}".format(**claims[0].transcripts))
    if readme:
        done |= _written(model_card.write_card(run, readme, table=table, claims=claims))
    if head:
        done |= _sent(head.repo, hub_card.send_card(head, claims, table=table, create_pr=create_pr))
    if as_json:
        output.print_json({INDEX: index_of(claims)} | done)
    elif not targets:
        output.say(yaml_edit.dump({INDEX: index_of(claims)}).rstrip("\n"))


def _written(written: "Written") -> Object:
    if not output.json_mode:
        lines = [f"Wrote {path}" for path in written.changed]
        output.say("\n".join(lines) or f"No change to {written.path}")
    return {"readme": str(written.path), "written": [str(path) for path in written.changed]}


def _sent(repo: str, commit: "Commit") -> Object:
    if not output.json_mode:
        if commit.pr_url:
            output.say(f"{'Opened' if commit.is_new else 'Already proposed in'} {commit.pr_url}")
        else:
            output.say(f"{'Committed' if commit.is_new else 'No change:'} {repo}@{commit.sha}")
    sent = {"repo": repo, "commit": commit.sha, "changed": commit.is_new}
    return sent | {"pr_url": commit.pr_url, "pr_revision": commit.pr_revision}
