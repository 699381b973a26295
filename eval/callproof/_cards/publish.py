"""`card`: a run's results into a local card or a model repo, and its transcripts to the Hub."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from callproof._cards.card_file import CardFile, card_path, parse_card, read_card
from callproof._cards.claims import Claim, claims_of
from callproof._cards.eval_results import eval_results
from callproof._cards.merge import claims_in, merged
from callproof._cards.model_index import index_of
from callproof._cards.published import README, card_in
from callproof._cards.transcripts import CARD_MARK, transcripts_card, write_transcripts
from callproof._data.files import text_of
from callproof._events import listener, warn
from callproof._hub.snapshot import Snapshot, open_snapshot
from callproof._hub.upload import (
    commit_files,
    create_repo,
    differing,
    latest_snapshot,
    refuse_to_expose,
)
from callproof._kinds import kind_of
from callproof._model.outputs import CardResult, TranscriptsLink
from callproof._release.dataset_card import render_card
from callproof._results.folder import Run
from callproof._text import markdown, replacing
from callproof.errors import InvalidInputError


def write_card(
    run: Run,
    *,
    readme: Path | None,
    repo: str | None,
    create_pr: bool,
    transcripts: str | None,
    private: bool,
    table: bool,
) -> CardResult:
    if create_pr and not repo:
        raise InvalidInputError("--create-pr needs --repo.")
    if private and not transcripts:
        raise InvalidInputError("--private is for the repo of --transcripts.")
    if table and not (repo or readme):
        raise InvalidInputError("--table needs --readme or --repo.")
    claims, path = claims_of(run), card_path(readme) if readme else None
    model_repo = None if repo is None else _model_repo(repo)
    cards = [_hub_card(model_repo)] if model_repo else []
    if path:
        cards.append(_local_card(path, claims[0].model))
    for claim in claims:
        if not claim.dataset.is_published:
            warn(
                f"{claim.dataset.id} is not published, so nobody else can reproduce this result. "
                "Publish it with `callproof push`, and run it from the Hub."
            )
    for card in cards:
        merged(card, claims, table=table)  # so that nothing is sent for a card that cannot take it
        for warning in card.warnings():
            warn(warning)
    result: CardResult = {}
    if transcripts is not None:
        link = result["transcripts"] = _send_transcripts(run, claims, transcripts, private)
        listener().tell(f"Transcripts: {link['repo']}@{link['revision']}")
        claims = [replace(claim, transcripts=link) for claim in claims]
    if path:
        result |= _write_local(path, claims, table)
    if model_repo:
        result |= _send_card(model_repo, claims, table, create_pr)
    return result | {"model-index": index_of(claims)}


def _new_card(model: str, origin: str) -> CardFile:
    return parse_card(render_card("model.md", model=model).encode(), origin)


def _local_card(path: Path, model: str) -> CardFile:
    return read_card(path) if path.exists() else _new_card(model, str(path))


def _write_local(path: Path, claims: list[Claim], table: bool) -> CardResult:
    card = merged(_local_card(path, claims[0].model), claims, table=table)
    wanted = {path: card.encoded()}
    wanted |= {path.parent / name: text for name, text in eval_results(claims_in(card)).items()}
    changed = [file for file in wanted if not file.exists() or file.read_bytes() != wanted[file]]
    for file in changed:
        with replacing(file) as draft:
            draft.buffer.write(wanted[file])
    return {"readme": str(path), "written": [str(file) for file in changed]}


def _model_repo(repo: str) -> Snapshot:
    """A model repo is never created: a card belongs beside the weights."""
    if (snapshot := latest_snapshot(repo, "model")) is None:
        raise InvalidInputError(
            f"The Hub has no model repo {repo}. Upload the model first or, if it is private, "
            "run `hf auth login`."
        )
    return snapshot


def _hub_card(repo: Snapshot) -> CardFile:
    if README in repo.files:
        return card_in(repo)
    return _new_card(repo.repo.partition("/")[2], f"{repo.name}/{README}")


def _send_card(base: Snapshot, claims: list[Claim], table: bool, create_pr: bool) -> CardResult:
    card = merged(_hub_card(base), claims, base.repo.partition("/")[2], table=table)
    lines = [
        f"- {markdown(claim.label)}: {markdown(metric.name)} {metric.value:.1%}"
        for claim in claims
        for metric in claim.metrics
    ]
    commit = commit_files(
        base,
        {README: card.encoded()} | eval_results(claims_in(card)),
        title="Add evaluation results",
        description="\n".join([*lines, "", "`callproof reproduce` runs them again."]),
        create_pr=create_pr,
    )
    return {
        "repo": base.repo,
        "commit": commit.sha,
        "changed": commit.is_new,
        "pr_url": commit.pr_url,
        "pr_revision": commit.pr_revision,
    }


def _send_transcripts(run: Run, claims: list[Claim], repo: str, private: bool) -> TranscriptsLink:
    """Add the run to a dataset repo, which is created if need be."""
    if kind_of(run).uses_real_tools:
        warn("The transcripts of tasks hold whatever your real tools returned.")
    if base := latest_snapshot(repo):
        refuse_to_expose(base, private)
        _refuse_other_dataset(base)
    if not (base.private if base else private):
        _refuse_private_cases(run)
    with TemporaryDirectory(prefix="callproof-") as folder:
        paths = write_transcripts(run, Path(folder))
        files: dict[str, Path | bytes] = {path: Path(folder, path) for path in paths}
        base = base or create_repo(repo, private=private)
        if differing(base, files) or README not in base.files:
            files[README] = transcripts_card(base.repo, claims, base.files).encode()
        commit = commit_files(base, files, title=f"Add the transcripts of run {run.id}")
    return TranscriptsLink(repo=base.repo, revision=commit.sha)


def _refuse_other_dataset(base: Snapshot) -> None:
    card = text_of(base, README) if README in base.files else ""
    has_data = any(path not in (README, ".gitattributes") for path in base.files)
    if CARD_MARK not in card and (has_data or card.rpartition("---")[2].strip()):
        raise InvalidInputError(
            f"{base.repo} holds something else, and its card would be overwritten. "
            "Give --transcripts a repo of its own."
        )


def _refuse_private_cases(run: Run) -> None:
    for dataset in run.datasets:
        if dataset.source == "hub" and open_snapshot(dataset.id, dataset.revision).private:
            raise InvalidInputError(
                f"{dataset.id} is private, and transcripts hold its cases. "
                "Add --private, or make the dataset public."
            )
