"""Someone's model card, read as data: its results, their transcripts, and whether they agree."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from callproof._data.hub import Snapshot, open_snapshot, parse_reference
from callproof._data.hub_calls import RepoMissingError
from callproof._data.store import Folder, Store, text_of
from callproof._json import brief, dumps_line
from callproof._paths import runs_folder
from callproof._publish.card_file import MAX_CARD_BYTES, CardFile, card_path, parse_card, read_card
from callproof._publish.claims import Claim, claims_of
from callproof._publish.eval_results import eval_result_faults
from callproof._publish.foreign import foreign_claims
from callproof._publish.model_index import INDEX, placed_claims
from callproof._publish.replay import differences
from callproof._publish.results_table import table_faults
from callproof._publish.transcripts import RUN_ID, paths_of, unpack
from callproof._publish.verify import Findings, verify_run
from callproof._results.store import SETTINGS, Run
from callproof.errors import CallproofError, InvalidInputError

README = "README.md"
_KIND = re.compile(r"\b(?:raw|shim|strict|loose|judged)\b")  # what a reworded name must keep
_ROUNDING = 5e-7  # a tool may save a card with six decimals


@dataclass(frozen=True)
class Card:
    file: CardFile
    store: Store  # where its `.eval_results/` are
    claims: list[Claim]  # the results that callproof wrote
    faults: list[str]  # one for each such result that cannot be read
    foreign: list[Claim]  # others' tool-call rates
    skipped: list[str]  # one for each remaining metric


class _Beside(Folder):
    def __init__(self, card: Path) -> None:
        super().__init__(card.parent)
        own = self.path.glob(".eval_results/*") if card.name.lower() == README.lower() else ()
        self.files = [f".eval_results/{file.name}" for file in own]


def open_card(name: str) -> Card:
    """A card's file or folder, else a model repo as `owner/repo[@revision]`."""
    path, store = card_path(Path(name)), None
    reference = parse_reference(name.removeprefix("https://huggingface.co/").rstrip("/"))
    if Path(name).expanduser().exists() or not reference or name.lower().endswith(".md"):
        file = read_card(path)
    else:
        try:
            store = open_snapshot(*reference, repo_type="model")
        except RepoMissingError as error:
            raise RepoMissingError(f"{name}: no such file. {error}") from None
        file = card_in(store)
    if not file.opening and file.body.lstrip().startswith(f"{INDEX}:"):  # as `card` prints it
        file = replace(file, metadata=file.body, body="")
    data, faults, skipped = file.data(), list[str](), list[str]()
    claims = [placed.claim for placed in placed_claims(data, file.origin, faults)]
    foreign = list(foreign_claims(data, file.origin, skipped))
    return Card(file, store or _Beside(path), claims, faults, foreign, skipped)


def card_in(snapshot: Snapshot) -> CardFile:
    with snapshot.open(README) as file:
        return parse_card(file.read(MAX_CARD_BYTES + 1), f"{snapshot.name}/{README}")


def has_transcripts(claim: Claim) -> bool:
    return bool(claim.transcripts or _own_run(claim))


def _own_run(claim: Claim) -> Path | None:
    """The run behind a card that was written on this machine."""
    if not RUN_ID.fullmatch(claim.run_id or ""):
        return None
    folder = runs_folder() / str(claim.run_id)
    return folder if (folder / SETTINGS).is_file() else None


@contextmanager
def transcripts_of(claim: Claim) -> Iterator[Run]:
    """The run behind a claim, not yet verified. Published ones come before a local run."""
    if claim.transcripts:
        snapshot = open_snapshot(claim.transcripts["repo"], claim.transcripts["revision"])
        with _downloaded(snapshot, str(claim.run_id)) as run:
            yield run
    elif folder := _own_run(claim):
        yield Run(folder)
    else:
        raise InvalidInputError(
            "The card links no transcripts for this result, so only `reproduce` can check it."
        )


@contextmanager
def _downloaded(snapshot: Snapshot, run_id: str) -> Iterator[Run]:
    settings, rows = paths_of(run_id)
    with TemporaryDirectory(prefix="callproof-") as folder, snapshot.open(rows) as file:
        yield unpack(text_of(snapshot, settings), file, f"{snapshot.name}/{rows}", Path(folder))


def verify_claims(claims: list[Claim], local: str | None = None) -> list[Findings]:
    """For each claim, whether its transcripts bear it out. A run is replayed only once."""
    runs: dict[str, tuple[Findings, list[Claim]]] = {}
    results = []
    for claim in claims:
        if (key := dumps_line([claim.run_id, claim.transcripts])) not in runs:
            runs[key] = _replayed(claim, local)
        shared, backed = runs[key]
        results.append(found := replace(shared, faults=[*shared.faults]))
        if found.verified:
            same = (other for other in backed if other.dataset["id"] == claim.dataset["id"])
            for words in _unbacked(claim, next(same, backed[0])):
                found.fault(f"On the card, {words} as the transcripts give.")
    return results


def _replayed(claim: Claim, local: str | None) -> tuple[Findings, list[Claim]]:
    found, backed = Findings(), []
    try:
        with found.guarding(), transcripts_of(claim) as run:
            checked = verify_run(run, local)
            backed = claims_of(run) if checked.verified else []
            found = checked
            if not claim.transcripts:
                found.notes.append("The transcripts are from this machine; the card links none.")
    except CallproofError as error:  # the Hub failed, which says nothing about the others
        found.fault(str(error))
    return found, backed


def _unbacked(claim: Claim, backed: Claim) -> Iterator[str]:
    """Where what the card says departs from what the transcripts give."""
    stated, true_settings = (vars(replace(c, metrics=(), transcripts={})) for c in (claim, backed))
    yield from (words for _, words in differences(stated, true_settings))
    true = {metric.type: metric for metric in backed.metrics}
    for metric in claim.metrics:
        if not (due := true.get(metric.type)):
            yield f"{metric.type} is {metric.value:.6g}, not absent"
            continue
        if abs(metric.value - due.value) > _ROUNDING:
            yield f"{metric.type} is {metric.value:.6g}, not {due.value:.6g}"
        meant, said = (set(_KIND.findall(m.name.lower())) for m in (due, metric))
        if meant != said:
            yield f"{metric.type} is named {brief(metric.name)}, not {brief(due.name)}"
        changes = differences(metric.details, due.details, metric.type)
        yield from (words for _, words in changes)


def card_faults(card: Card) -> list[str]:
    """Where the card disagrees with itself."""
    if card.faults:
        return card.faults
    return [*table_faults(card.file, card.claims), *eval_result_faults(card.store, card.claims)]


def verify_transcripts(name: str, local: str | None = None) -> dict[str, Findings]:
    """Every run of a transcripts repo, by id. Empty if `name` is no such repo."""
    try:
        reference = parse_reference(name)
        snapshot = open_snapshot(*reference) if reference else None
    except RepoMissingError:
        return {}
    results = {}
    for path in sorted(snapshot.files) if snapshot else ():
        if snapshot and (match := re.fullmatch(rf"runs/({RUN_ID.pattern})/{SETTINGS}", path)):
            results[match[1]] = found = Findings()
            with found.guarding(), _downloaded(snapshot, match[1]) as run:
                results[match[1]] = verify_run(run, local)
    return results
