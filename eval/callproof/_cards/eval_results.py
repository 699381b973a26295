"""`.eval_results/` files: the Hub's leaderboard format, which takes one number for a task."""

import re
from collections.abc import Iterable, Iterator

from callproof._cards.card_file import parse_yaml
from callproof._cards.claims import Claim
from callproof._cards.model_index import SOURCE_NAME, transcripts_url
from callproof._cards.pins import origin_of
from callproof._cards.yaml_edit import dump_yaml
from callproof._data.files import FileSet, place_of, text_of
from callproof._events import listener, warn
from callproof._hub.snapshot import open_snapshot
from callproof._json_data import Object, as_list, brief, dig
from callproof._model.case import Pin
from callproof._play.differences import differences
from callproof._release.benchmark_file import EVAL_YAML
from callproof.errors import CallproofError

_HEADER = "# Written by `callproof card` from the model-index in README.md.\n"
_ANY_FILE = re.compile(r"\.eval_results/[^/]+\.ya?ml")
_OUR_FILE = re.compile(r"\.eval_results/callproof--[^/]+\.yaml")


def eval_results(claims: list[Claim]) -> dict[str, bytes]:
    """By path, for those of a card's claims that belong on a leaderboard."""
    files: dict[str, list[Object]] = {}
    for claim in claims:
        try:
            task = _task_of(claim.dataset)
            why = task and _why_left_off(claim)
        except CallproofError as error:
            warn(f"No .eval_results entry for {claim.label}. {error}")
            continue
        if why:
            listener().tell(f"Left off the Hub's leaderboard, as {why}: {claim.label}")
        elif task:
            name = re.sub(r"[^\w.-]+", "--", f"{claim.dataset.id}/{task}").lower()
            entry = _entry(claim, task, claim.kind.leaderboard_scale)
            files.setdefault(f".eval_results/callproof--{name}.yaml", []).append(entry)
    return {path: (_HEADER + dump_yaml(entries)).encode() for path, entries in files.items()}


def stale_files(held: Iterable[str], wanted: Iterable[str]) -> list[str]:
    return sorted(set(filter(_OUR_FILE.fullmatch, held)) - set(wanted))


def _task_of(dataset: Pin) -> str | None:
    """The task for this config and split. A dataset may get its `eval.yaml` after the cases."""
    for revision in (dataset.revision, None) if dataset.source == "hub" else ():
        if EVAL_YAML in (repo := open_snapshot(dataset.id, revision)).files:
            benchmark = parse_yaml(text_of(repo, EVAL_YAML), place_of(repo, EVAL_YAML))
            for task in as_list(dig(benchmark, "tasks")):
                place = dig(task, "config") or "default", dig(task, "split") or "test"
                if place == (dataset.config, dataset.split) and dig(task, "id"):
                    return str(task["id"])
    return None


def _why_left_off(claim: Claim) -> str | None:
    """A leaderboard sets the number beside others, with no room to say how it differs."""
    if claim.is_subset or "variant_seed" in claim.selection:
        return "it is on a subset"
    if claim.changed_prompt:
        return "its prompt was changed"
    return "its cases are not the owner's" if origin_of(claim.dataset).problem else None


def _entry(claim: Claim, task: str, scale: int) -> Object:
    dataset, (headline, *others) = claim.dataset, claim.metrics
    entry: Object = {
        "dataset": {"id": dataset.id, "task_id": task, "revision": dataset.revision},
        "value": headline.value if scale == 1 else round(scale * headline.value, 2),
        "date": claim.date,
    }
    if claim.transcripts:
        entry["source"] = {"url": transcripts_url(claim.transcripts), "name": SOURCE_NAME}
    rest = "".join(f" {metric.name}: {scale * metric.value:.4g}." for metric in others)
    return entry | {"notes": f"{headline.name}, of {claim.label}.{rest}"}


def _backed(claims: list[Claim]) -> Iterator[Object]:
    for claim in claims:
        if (task := _task_of(claim.dataset)) and not _why_left_off(claim):
            yield _entry(claim, task, claim.kind.leaderboard_scale)
        if claim.card_format == 1 and claim.dataset.source == "hub":  # it named tasks itself
            suffix = claim.kind.task_suffix + "_subset" * claim.is_subset
            yield _entry(claim, f"{claim.dataset.config}{suffix}", 1)


def entries_in(files: FileSet) -> Iterator[tuple[str, object, bool]]:
    """Each entry with its path, and whether a reader would take it for callproof's."""
    for path in filter(_ANY_FILE.fullmatch, files.files):
        is_our_file = bool(_OUR_FILE.fullmatch(path))
        try:
            entries = parse_yaml(text_of(files, path), place_of(files, path))
        except CallproofError:
            if is_our_file:
                raise
            entries = "unreadable"
        for entry in as_list(entries or []):
            yield path, entry, is_our_file or dig(entry, "source.name") == SOURCE_NAME


def eval_result_problems(files: FileSet, claims: list[Claim]) -> Iterator[str]:
    """Entries that are not, in every field, what a result of the card gives."""
    ours = [(path, entry) for path, entry, is_ours in entries_in(files) if is_ours]
    backed = list(_backed(claims)) if ours else []
    for path, entry in ours:
        if entry in backed:
            backed.remove(entry)
            continue
        nearest = min((list(differences(entry, other)) for other in backed), key=len, default=[])
        detail = f": {nearest[0]}" if nearest else ""
        yield f"{path}: no result of the card backs {brief(dig(entry, 'value'))}{detail}."
