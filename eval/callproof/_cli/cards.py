"""`callproof card` and `verify`."""

from pathlib import Path
from typing import Annotated

from callproof import api, errors
from callproof._cli import output
from callproof._cli.parameters import JsonFlag, argument, option, switch
from callproof._model.outputs import CardResult, Verified
from callproof._text import count, first_lines, one_line
from callproof.errors import CallproofError

OwnCopy = Annotated[str | None, option("PATH", "Your copy of cases that are unpublished.")]


def card(
    names: Annotated[list[str], argument("RUN…", "Run ids, run folders or `latest`.")],
    readme: Annotated[Path | None, option("PATH", "Merge into this card, or create it.")] = None,
    repo: Annotated[str | None, option("MODEL", "Merge into this model repo's card.")] = None,
    create_pr: Annotated[bool, switch("--create-pr", "With --repo, open a pull request.")] = False,
    transcripts: Annotated[str | None, option("REPO", "Publish the run in this dataset.")] = None,
    private: Annotated[bool, switch("--private", "Make the transcripts' repo private.")] = False,
    public: Annotated[bool, switch("--public", "Make the transcripts' repo public.")] = False,
    table: Annotated[bool, switch("--table", "Add a results table to the text.")] = False,
    baseline: Annotated[
        str | None, option("RUN", "The table's reference. Default: the largest file.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Write runs' results as model-index YAML: printed, into a local card, or to the Hub."""
    result = api.card(
        *names,
        readme=readme,
        repo=repo,
        create_pr=create_pr,
        transcripts=transcripts,
        private=private,
        public=public,
        table=table,
        baseline=baseline,
    )
    return output.print_json(result) if as_json else say_card(result)


def say_card(result: CardResult) -> None:
    from callproof._cards.yaml_edit import dump_yaml

    for line in result.get("replaced", ()):
        output.say(one_line(f"Replaced: {line}"))
    for path in result.get("removed", ()):
        output.say(one_line(f"Removed {path}, which no result of the card belongs in."))
    if "readme" in result:
        lines = [f"Wrote {path}" for path in result["written"]]
        output.say("\n".join(lines) or f"No change to {result['readme']}")
    if url := result.get("pr_url"):
        output.say(f"{'Opened' if result['changed'] else 'Already proposed in'} {url}")
    elif "repo" in result:
        lead = "Committed" if result["changed"] else "No change:"
        output.say(f"{lead} {result['repo']}@{result['commit']}")
    elif "readme" not in result:
        output.say(dump_yaml({"model-index": result["model-index"]}).rstrip("\n"))


def verify(
    name: Annotated[
        str, argument("RUN_OR_CARD", "A run, a model card's path, or a model or transcripts repo.")
    ],
    suite: OwnCopy = None,
    as_json: JsonFlag = False,
) -> None:
    """Regrade stored transcripts, with no model, and check the numbers against them."""
    result = api.verify(name, suite=suite)
    if as_json:
        output.print_json(result)
    else:
        for found in result["results"]:
            _say_verified(found)
        if others := result["not_checked"]:
            output.say(f"Not checked: {count(len(others), 'figure')} that others wrote.")
            for line in first_lines(others, 10, "--json"):
                output.say(f"- {one_line(line)}")
        if result["verified"]:
            output.say(f"\nThe numbers follow from the transcripts. {result['cannot_prove']}")
    if not result["verified"]:
        raise CallproofError(f"{name} does not verify.", code=errors.NOT_VERIFIED)


def _say_verified(found: Verified) -> None:
    replayed = f" ({count(found['replayed'], 'transcript')} replayed)" if found["replayed"] else ""
    output.say(
        one_line(f"{'Verified' if found['verified'] else 'Failed'}: {found['result']}{replayed}")
    )
    lines = list(found["faults"])
    if more := found["fault_count"] - len(lines):
        lines.append(f"… and {more:,} more.")
    for line in lines + found["notes"]:
        output.say(f"- {one_line(line)}")
