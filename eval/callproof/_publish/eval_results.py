"""`.eval_results/` files: the Hub's leaderboard format, which takes one number for a task."""

import re
from collections.abc import Iterator

from callproof._data.store import Store, place, text_of
from callproof._json import Object, brief
from callproof._publish import yaml_edit
from callproof._publish.card_file import parse_yaml
from callproof._publish.claims import Claim
from callproof._publish.model_index import hub_url

_HEADER = "# Written by `callproof card` from the model-index in README.md.\n"


def eval_results(claims: list[Claim]) -> dict[str, bytes]:
    """By path, for all of a card's claims. Each entry must name a Hub repo, so some have none."""
    return {
        path: (_HEADER + yaml_edit.dump(entries)).encode()
        for path, entries in _entries(claims).items()
    }


def _entries(claims: list[Claim]) -> dict[str, list[Object]]:
    files: dict[str, list[Object]] = {}
    for claim in claims:
        if claim.dataset["source"] == "hub":
            entry = _entry(claim)
            name = re.sub(r"[^\w.-]+", "--", "{id}/{task_id}".format(**entry["dataset"]))
            files.setdefault(f".eval_results/callproof--{name.lower()}.yaml", []).append(entry)
    return files


def _entry(claim: Claim) -> Object:
    dataset, (headline, *others) = claim.dataset, claim.metrics
    # A task of its own keeps a subset off the leaderboard of the whole.
    task = dataset["config"] + "_judged" * bool(claim.judge) + "_subset" * claim.is_subset
    entry: Object = {
        "dataset": {"id": dataset["id"], "task_id": task, "revision": dataset["revision"]},
        "value": headline.value,
        "date": claim.date,
    }
    if claim.transcripts:
        link = hub_url(claim.transcripts["repo"], claim.transcripts["revision"])
        entry["source"] = {"url": link, "name": "callproof transcripts"}
    rest = "".join(f" {metric.name}: {metric.value:.4g}." for metric in others)
    return entry | {"notes": f"{headline.name}, of {claim.label}.{rest}"}


def eval_result_faults(store: Store, claims: list[Claim]) -> Iterator[str]:
    """Entries in our files that no result of the card backs."""
    backed = [(e["dataset"], e["value"]) for entries in _entries(claims).values() for e in entries]
    for path in store.files:
        if re.fullmatch(r"\.eval_results/callproof--[^/]+\.yaml", path):
            entries = parse_yaml(text_of(store, path), place(store, path))
            for entry in entries if isinstance(entries, list) else [entries]:
                said = entry if isinstance(entry, dict) else {}
                if (said.get("dataset"), said.get("value")) not in backed:
                    yield f"{path}: no result of the card backs {brief(said.get('value'))}."
