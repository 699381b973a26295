"""Someone's model card, read as data, and the transcripts that it links."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from callproof._cards.card_file import MAX_CARD_BYTES, CardFile, card_path, parse_card, read_card
from callproof._cards.claims import Claim
from callproof._cards.consistency import index_problems
from callproof._cards.eval_results import entries_in, eval_result_problems
from callproof._cards.model_index import INDEX, Placed, placed_claims
from callproof._cards.results_table import table_problems
from callproof._cards.third_party import third_party_claims
from callproof._cards.transcripts import RUN_ID, downloaded_run
from callproof._data.files import FileSet, Folder
from callproof._hub.calls import RepoMissingError
from callproof._hub.snapshot import Snapshot, open_snapshot, parse_reference
from callproof._json_data import brief, dig
from callproof._paths import runs_folder
from callproof._results.folder import Run, find_run
from callproof.errors import InvalidInputError

README = "README.md"


@dataclass(frozen=True)
class Card:
    file: CardFile
    beside: FileSet  # where its `.eval_results/` are
    placed: list[Placed]  # the results that callproof wrote
    unreadable: list[str]  # a problem for each such result that cannot be read
    third_party: list[Claim]  # others' tool-call rates
    skipped: list[str]  # a line for each remaining metric

    @property
    def claims(self) -> list[Claim]:
        return [placed.claim for placed in self.placed]

    def problems(self) -> list[str]:
        """Where the card disagrees with itself."""
        return self.unreadable or [
            *index_problems(self.file.data(), self.file.origin, self.placed),
            *table_problems(self.file, self.claims),
            *eval_result_problems(self.beside, self.claims),
        ]

    def others_figures(self) -> list[str]:
        rates = [f"{m.name} on {c.dataset.id}" for c in self.third_party for m in c.metrics]
        entries = [
            f"{brief(dig(entry, 'value'), 40)} on {dig(entry, 'dataset.id')}, in {path}"
            for path, entry, is_ours in entries_in(self.beside)
            if not is_ours
        ]
        return rates + self.skipped + entries

    def weights_file(self, claim: Claim) -> str | None:
        """The file of the card's own repo that has the hash of the weights that ran."""
        files = self.beside.files if isinstance(self.beside, Snapshot) else {}
        return next((path for path, (_, oid) in files.items() if oid == claim.weights_sha256), None)


def model_reference(name: str) -> tuple[str, str | None] | None:
    return parse_reference(name.removeprefix("https://huggingface.co/").rstrip("/"))


def open_card(name: str) -> Card:
    """A card's file or folder, else a model repo as `owner/repo[@revision]`."""
    path, reference = card_path(Path(name)), model_reference(name)
    beside: FileSet
    if Path(name).expanduser().exists() or not reference or name.lower().endswith(".md"):
        beside, file = results_beside(path), read_card(path)
    else:
        try:
            beside = open_snapshot(*reference, repo_type="model")
        except RepoMissingError as error:
            raise RepoMissingError(f"{name}: no such file. {error}") from None
        file = card_in(beside)
    if not file.opening and file.body.lstrip().startswith(f"{INDEX}:"):  # as `card` prints it
        file = replace(file, metadata=file.body, body="")
    data, unreadable, skipped = file.data(), list[str](), list[str]()
    placed = list(placed_claims(data, file.origin, unreadable))
    others = list(third_party_claims(data, file.origin, skipped))
    return Card(file, beside, placed, unreadable, others, skipped)


def results_beside(card: Path) -> Folder:
    """The files of `.eval_results/`, which belong to a folder's README alone."""
    results = card.parent.glob(".eval_results/*") if card.name.lower() == "readme.md" else ()
    return Folder(card.parent, sorted(f".eval_results/{result.name}" for result in results))


def card_in(repo: FileSet) -> CardFile:
    with repo.open(README) as file:
        return parse_card(file.read(MAX_CARD_BYTES + 1), f"{repo.name}/{README}")


def own_run(claim: Claim) -> Path | None:
    """The run behind a card that was written on this machine."""
    is_id = claim.run_id and RUN_ID.fullmatch(claim.run_id)
    return find_run(runs_folder() / str(claim.run_id)) if is_id else None


@contextmanager
def transcripts_of(claim: Claim) -> Iterator[Run]:
    """The run behind a claim, not yet verified. Published ones come before a local run."""
    if claim.transcripts:
        snapshot = open_snapshot(claim.transcripts["repo"], claim.transcripts["revision"])
        with downloaded_run(snapshot, str(claim.run_id)) as run:
            yield run
    elif folder := own_run(claim):
        yield Run(folder)
    else:
        raise InvalidInputError(
            "The card links no transcripts for this result, so only `reproduce` can check it."
        )
