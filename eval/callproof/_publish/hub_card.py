"""A run's results, and its transcripts, sent to the Hub."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from callproof._data.hub import Snapshot, open_snapshot
from callproof._data.store import text_of
from callproof._publish.card_file import CardFile
from callproof._publish.claims import Claim
from callproof._publish.eval_results import eval_results
from callproof._publish.model_card import claims_in, merged, new_card
from callproof._publish.published import README, card_in
from callproof._publish.transcripts import CARD_MARK, transcripts_card, write_transcripts
from callproof._publish.upload import (
    Commit,
    commit_files,
    create_repo,
    differing,
    head_of,
    refuse_to_expose,
)
from callproof._results.store import Run
from callproof._text import markdown
from callproof.errors import InvalidInputError


def model_head(repo: str) -> Snapshot:
    """A model repo is never created: a card belongs beside the weights."""
    if (head := head_of(repo, "model")) is None:
        raise InvalidInputError(
            f"The Hub has no model repo {repo}. Upload the model first or, if it is private, "
            "run `hf auth login`."
        )
    return head


def hub_card(head: Snapshot) -> CardFile:
    if README in head.files:
        return card_in(head)
    return new_card(head.repo.partition("/")[2], f"{head.name}/{README}")


def send_card(
    head: Snapshot, claims: list[Claim], *, table: bool = False, create_pr: bool = False
) -> Commit:
    card = merged(hub_card(head), claims, head.repo.partition("/")[2], table=table)
    lines = [
        f"- {markdown(claim.label)}: {markdown(metric.name)} {metric.value:.1%}"
        for claim in claims
        for metric in claim.metrics
    ]
    return commit_files(
        head,
        {README: card.encoded()} | eval_results(claims_in(card)),
        title="Add evaluation results",
        description="\n".join([*lines, "", "`callproof reproduce` runs them again."]),
        create_pr=create_pr,
    )


def send_transcripts(run: Run, claims: list[Claim], repo: str, private: bool) -> list[Claim]:
    """Add the run to a dataset repo, which is created if need be. Returns the claims, linked."""
    if head := head_of(repo):
        refuse_to_expose(head, private)
        _refuse_other_dataset(head)
    if not (head.private if head else private):
        _refuse_private_cases(claims)
    with TemporaryDirectory(prefix="callproof-") as folder:
        paths = write_transcripts(run, Path(folder))
        files: dict[str, Path | bytes] = {path: Path(folder, path) for path in paths}
        head = head or create_repo(repo, private=private)
        if differing(head, files) or README not in head.files:
            files[README] = transcripts_card(head.repo, claims, [*head.files]).encode()
        commit = commit_files(head, files, title=f"Add the transcripts of run {run.id}")
    return [replace(c, transcripts={"repo": head.repo, "revision": commit.sha}) for c in claims]


def _refuse_other_dataset(head: Snapshot) -> None:
    card = text_of(head, README) if README in head.files else ""
    has_data = any(path not in (README, ".gitattributes") for path in head.files)
    if CARD_MARK not in card and (has_data or card.rpartition("---")[2].strip()):
        raise InvalidInputError(
            f"{head.repo} holds something else, and its card would be overwritten. "
            "Give --transcripts a repo of its own."
        )


def _refuse_private_cases(claims: list[Claim]) -> None:
    for dataset in (claim.dataset for claim in claims if claim.dataset["source"] == "hub"):
        if open_snapshot(dataset["id"], dataset["revision"]).private:
            raise InvalidInputError(
                f"{dataset['id']} is private, and transcripts hold its cases. "
                "Add --private, or make the dataset public."
            )
