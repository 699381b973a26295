"""`card`: a run's results into a local card or a model repo, and its transcripts to the Hub."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations, product
from pathlib import Path
from tempfile import TemporaryDirectory

from callproof._cards.card_file import CardFile, card_path, parse_card, read_card
from callproof._cards.claims import Claim, claims_of
from callproof._cards.eval_results import eval_results, stale_files
from callproof._cards.merge import claims_in, merged
from callproof._cards.model_index import index_of
from callproof._cards.pins import origin_of
from callproof._cards.published import README, card_in, results_beside
from callproof._cards.results_table import TableWish
from callproof._cards.table_text import row_key
from callproof._cards.transcripts import CARD_MARK, transcripts_card, write_transcripts
from callproof._data.files import text_of
from callproof._events import listener, warn
from callproof._hub.card_rules import check_card
from callproof._hub.snapshot import Snapshot, open_snapshot
from callproof._hub.upload import (
    commit_files,
    create_repo,
    differing,
    latest_snapshot,
    refuse_to_expose,
    wanted_privacy,
)
from callproof._kinds import kind_of
from callproof._model.outputs import CardResult, TranscriptsLink
from callproof._release.dataset_card import render_card
from callproof._results.folder import Run
from callproof._text import markdown, replacing
from callproof.errors import CallproofError, InvalidInputError


@dataclass(frozen=True, kw_only=True)
class Destination:
    readme: Path | None
    repo: str | None
    create_pr: bool
    transcripts: str | None
    private: bool
    public: bool
    table: bool

    def __post_init__(self) -> None:
        if self.create_pr and not self.repo:
            raise InvalidInputError("--create-pr needs --repo.")
        if self.privacy is not None and not self.transcripts:
            flag = "--private" if self.private else "--public"
            raise InvalidInputError(f"{flag} is for the repo of --transcripts.")
        if self.table and not (self.repo or self.readme):
            raise InvalidInputError("--table needs --readme or --repo.")

    @property
    def privacy(self) -> bool | None:
        return wanted_privacy(self.private, self.public)

    def check(self) -> None:
        """Refuse a repo or a card that cannot be read, before there is a run to put on it."""
        if self.repo is not None:
            _model_repo(self.repo)
        if self.readme:
            _local_card(card_path(self.readme), "")


def write_card(runs: list[Run], to: Destination, baseline: Run | None = None) -> CardResult:
    """All the runs go into one commit of each repo."""
    runs = list({run.id: run for run in runs}.values())
    claims = [claim for run in runs for claim in claims_of(run)]
    _check_claims(claims)
    table = TableWish(add=to.table, reference=row_key(claims_of(baseline)[0]) if baseline else None)
    path = card_path(to.readme) if to.readme else None
    model_repo = None if to.repo is None else _model_repo(to.repo)
    cards = [_hub_card(model_repo)] if model_repo else []
    if path:
        cards.append(_local_card(path, claims[0].model))
    for card in cards:  # so that nothing is sent for a card that cannot take the results
        draft = merged(card, claims, table)
        if model_repo and card is cards[0]:
            check_card(model_repo.repo, "model", draft.encoded())
        for warning in card.warnings():
            warn(warning)
    result: CardResult = {}
    if cards:
        replaced = (line for card in cards for line in _replaced(card, claims))
        result["replaced"] = list(dict.fromkeys(replaced))
    if to.transcripts is not None:
        link = result["transcripts"] = _send_transcripts(runs, claims, to.transcripts, to.privacy)
        listener().tell(f"Transcripts: {link['repo']}@{link['revision']}")
        claims = [replace(claim, transcripts=link) for claim in claims]
    if path:
        result |= _write_local(path, claims, table)
    if model_repo:
        result |= _send_card(model_repo, claims, table, to.create_pr)
    return result | {"model-index": index_of(claims)}


def _check_claims(claims: list[Claim]) -> None:
    for one, other in combinations(claims, 2):
        if one.same_setup(other):
            raise InvalidInputError(
                f"Runs {one.run_id} and {other.run_id} are of the same set-up, and a card holds "
                "one result for each. Name one of them."
            )
    for name in dict.fromkeys(c.dataset.id for c in claims if not c.dataset.is_published):
        warn(
            f"{name} is not published, so nobody else can reproduce this result. "
            "Publish it with `callproof push`, and run it from the Hub."
        )
    for dataset in dict.fromkeys(claim.dataset for claim in claims):
        with suppress(CallproofError):  # a local card needs no Hub
            if problem := origin_of(dataset).problem:
                warn(f"{problem} So this result will not verify.")


def _replaced(card: CardFile, claims: list[Claim]) -> Iterator[str]:
    for old, new in product(claims_in(card), claims):
        if old.same_setup(new) and old.run_id != new.run_id:
            before, now = (claim.metrics[0].value for claim in (old, new))
            yield f"{old.label}: {before:.1%} from run {old.run_id}, now {now:.1%}"


def _new_card(model: str, origin: str) -> CardFile:
    return parse_card(render_card("model.md", model=model).encode(), origin)


def _local_card(path: Path, model: str) -> CardFile:
    return read_card(path) if path.exists() else _new_card(model, str(path))


def _write_local(path: Path, claims: list[Claim], table: TableWish) -> CardResult:
    card = merged(_local_card(path, claims[0].model), claims, table)
    results = eval_results(claims_in(card))
    wanted = {path: card.encoded()} | {path.parent / name: results[name] for name in results}
    changed = [file for file in wanted if not file.exists() or file.read_bytes() != wanted[file]]
    for file in changed:
        with replacing(file) as draft:
            draft.buffer.write(wanted[file])
    stale = [path.parent / name for name in stale_files(results_beside(path).files, results)]
    for file in stale:
        file.unlink()
    return {"readme": str(path), "written": [*map(str, changed)], "removed": [*map(str, stale)]}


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


def _send_card(
    base: Snapshot, claims: list[Claim], table: TableWish, create_pr: bool
) -> CardResult:
    card = merged(
        _hub_card(base), claims, replace(table, subject=base.repo), base.repo.partition("/")[2]
    )
    lines = [
        f"- {markdown(claim.label)}: {markdown(metric.name)} {metric.value:.1%}"
        for claim in claims
        for metric in claim.metrics
    ]
    results = eval_results(claims_in(card))
    stale = stale_files(base.files, results)
    commit = commit_files(
        base,
        {README: card.encoded()} | results,
        delete=stale,
        title="Add evaluation results",
        description="\n".join([*lines, "", "`callproof reproduce` runs them again."]),
        create_pr=create_pr,
    )
    return {
        "repo": base.repo,
        "commit": commit.sha,
        "changed": commit.is_new,
        "removed": stale,
        "pr_url": commit.pr_url,
        "pr_revision": commit.pr_revision,
    }


def _send_transcripts(
    runs: list[Run], claims: list[Claim], repo: str, private: bool | None
) -> TranscriptsLink:
    """Add the runs to a dataset repo, which is created if need be."""
    if any(kind_of(run).uses_real_tools for run in runs):
        warn("The transcripts of tasks hold whatever your real tools returned.")
    if base := latest_snapshot(repo):
        refuse_to_expose(base, private)
        _refuse_other_dataset(base)
    if not (base.private if base else private):
        for run in runs:
            _refuse_private_cases(run)
    with TemporaryDirectory(prefix="callproof-") as folder:
        paths = [path for run in runs for path in write_transcripts(run, Path(folder))]
        files: dict[str, Path | bytes] = {path: Path(folder, path) for path in paths}
        base = base or create_repo(repo, private)
        if base.private and not private:
            warn(f"{repo} is private, so only those who may read it can verify the result.")
        if differing(base, files) or README not in base.files:
            first = [claim for claim in claims if claim.run_id == runs[0].id]
            files[README] = transcripts_card(base.repo, first, [*base.files, *paths]).encode()
        subject = f"run {runs[0].id}" if len(runs) == 1 else f"{len(runs)} runs"
        commit = commit_files(base, files, title=f"Add the transcripts of {subject}")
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
        if dataset.source != "hub":
            continue
        repo = open_snapshot(dataset.id, dataset.revision, fresh=True)
        if repo.private or repo.gated:
            raise InvalidInputError(
                f"{dataset.id} is {'private' if repo.private else 'gated'}, and transcripts hold "
                "its cases. Add --private, or open the dataset to everyone."
            )
