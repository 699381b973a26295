"""`.eval_results/` files: the Hub's leaderboard format, which takes one number for a task."""

import re
from collections.abc import Iterator

from callproof._cards.card_file import parse_yaml
from callproof._cards.claims import Claim
from callproof._cards.model_index import transcripts_url
from callproof._cards.yaml_edit import dump_yaml
from callproof._data.files import FileSet, place_of, text_of
from callproof._json_data import Object, as_list, brief, dig

_HEADER = "# Written by `callproof card` from the model-index in README.md.\n"


def eval_results(claims: list[Claim]) -> dict[str, bytes]:
    """By path, for all of a card's claims."""
    files: dict[str, list[Object]] = {}
    for entry in _entries(claims):
        name = re.sub(r"[^\w.-]+", "--", "{id}/{task_id}".format(**entry["dataset"]))
        files.setdefault(f".eval_results/callproof--{name.lower()}.yaml", []).append(entry)
    return {path: (_HEADER + dump_yaml(entries)).encode() for path, entries in files.items()}


def _entries(claims: list[Claim]) -> list[Object]:
    """Each entry must name a Hub repo, so some claims have none."""
    return [_entry(claim) for claim in claims if claim.dataset.source == "hub"]


def _entry(claim: Claim) -> Object:
    dataset, (headline, *others) = claim.dataset, claim.metrics
    # A task of its own keeps a subset off the leaderboard of the whole.
    task = f"{dataset.config}{claim.kind.task_suffix}{'_subset' if claim.is_subset else ''}"
    entry: Object = {
        "dataset": {"id": dataset.id, "task_id": task, "revision": dataset.revision},
        "value": headline.value,
        "date": claim.date,
    }
    if claim.transcripts:
        entry["source"] = {
            "url": transcripts_url(claim.transcripts),
            "name": "callproof transcripts",
        }
    rest = "".join(f" {metric.name}: {metric.value:.4g}." for metric in others)
    return entry | {"notes": f"{headline.name}, of {claim.label}.{rest}"}


def eval_result_problems(files: FileSet, claims: list[Claim]) -> Iterator[str]:
    """Entries in our files that no result of the card backs."""
    backed = [(entry["dataset"], entry["value"]) for entry in _entries(claims)]
    for path in files.files:
        if re.fullmatch(r"\.eval_results/callproof--[^/]+\.yaml", path):
            for entry in as_list(parse_yaml(text_of(files, path), place_of(files, path))):
                if (dig(entry, "dataset"), dig(entry, "value")) not in backed:
                    yield f"{path}: no result of the card backs {brief(dig(entry, 'value'))}."
