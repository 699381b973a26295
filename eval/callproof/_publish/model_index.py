"""Claims as model-index results, and back. docs/cards.md describes the format."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import jsonschema_rs

from callproof._json import Object, brief, dumps, loads
from callproof._publish.claims import Claim
from callproof._publish.measures import Metric
from callproof._suites.catalog import BENCHMARKS
from callproof.errors import InvalidInputError

FORMAT = "1"
INDEX = "model-index"
_WORDS = ("callproof_version", "date", "model", "weights_sha256")
_OBJECTS = ("dataset", "selection", "sampling", "server", "judge", "transcripts")
_RUN, _FORMAT = "callproof_run", "callproof_format"

_TEXT = {"type": "string", "maxLength": 1000}
_COUNT = {"type": "integer", "minimum": 1}
_COMMIT = {"type": "string", "pattern": "^[0-9a-f]{40}$"}
REPO = r"^[A-Za-z0-9][A-Za-z0-9_-]{0,95}/[A-Za-z0-9_][A-Za-z0-9_.-]{0,95}$"


def _fields(required: Object, optional: Object | None = None, others: Any = True) -> Object:
    return {
        "type": "object",
        "required": list(required),
        "properties": required | (optional or {}),
        "additionalProperties": others,
    }


_SETTING = {"type": ["string", "number", "boolean", "array"], "items": _TEXT}
_RECORD = _fields(
    {
        "model": _TEXT,
        "dataset": _fields(
            {
                "id": _TEXT,
                "source": {"enum": ["bundled", "hub", "file", "rows"]},
                "config": _TEXT,
                "split": _TEXT,
                "digest": _TEXT,
                "cases": _COUNT,
            },
            {"revision": _COMMIT, "version": _TEXT, "benchmark": _TEXT},
        ),
        "sampling": _fields({"trials": _COUNT}, {"extra_body": {"type": "object"}}, _SETTING),
    },
    {
        "date": _TEXT,
        "callproof_version": _TEXT,
        "selection": _fields({}, {"limit": _COUNT}, others=_SETTING),
        "server": _fields({}, {"context_size": {"type": "integer"}}, others=_TEXT),
        "weights_sha256": _TEXT,
        "judge": _fields({}, others=_SETTING),
        "transcripts": _fields({"repo": {"type": "string", "pattern": REPO}, "revision": _COMMIT}),
    },
)


def hub_url(repo: str, revision: str) -> str:
    # Never HF_ENDPOINT, which may be a private mirror.
    return f"https://huggingface.co/datasets/{repo}/tree/{revision}"


def _dataset_type(dataset: Object) -> str:
    """Only a dataset that was read from the Hub gets the `owner/name` of a repo."""
    if dataset["source"] == "hub":
        return str(dataset["id"])
    return f"callproof-{dataset['id'] if dataset['source'] == 'bundled' else 'unpublished'}"


def _pin(dataset: Object) -> Object:
    pin = {name: dataset[name] for name in ("config", "split", "revision") if name in dataset}
    return {"type": _dataset_type(dataset)} | pin


def result_of(claim: Claim) -> Object:
    """The record rides in a metric's `args`, the one place that the Hub's client keeps.

    The Hub declares `args` as a flat map of strings, so structured values are JSON text.
    """
    record = {name: value for name in _WORDS if (value := getattr(claim, name))}
    record |= {name: dumps(value) for name in _OBJECTS if (value := getattr(claim, name))}
    quantization = claim.server.get("quantization")
    metrics: list[Object] = [
        {
            "type": metric.type,
            "name": metric.name + (f" ({quantization})" if quantization else ""),
            "value": metric.value,
            **({"config": claim.setup_label} if claim.setup_label else {}),
            "args": {k: dumps(v) for k, v in metric.details.items()} | {_RUN: claim.run_id},
        }
        for metric in claim.metrics
    ]
    metrics[0]["args"] |= {_FORMAT: FORMAT} | record
    pin = _pin(claim.dataset)
    result: Object = {
        "task": {"type": "text-generation", "name": "Text Generation"},
        "dataset": {"type": pin["type"], "name": claim.dataset_label} | pin,
        "metrics": metrics,
    }
    if known := BENCHMARKS.get(claim.dataset.get("benchmark", "")):
        result["dataset"]["args"] = {"num_few_shot": known.shots}
    if claim.transcripts:
        link = hub_url(claim.transcripts["repo"], claim.transcripts["revision"])
        result["source"] = {"name": "callproof transcripts", "url": link}
    return result


def index_of(claims: list[Claim], name: str | None = None) -> list[Object]:
    return [{"name": name or claims[0].model, "results": [result_of(claim) for claim in claims]}]


@dataclass(frozen=True)
class Placed:
    """A claim, and where its metrics stand. The Hub's client folds several into one result."""

    claim: Claim
    model: int
    result: int
    metrics: list[int]


def results_in(data: Object, origin: str) -> Iterator[tuple[int, int, Object]]:
    """Every result of a card's metadata, ours or not, with its model's and its own position."""
    for model, entry in enumerate(_mappings(data.get(INDEX), f"{origin}: {INDEX}")):
        place = f"{origin}: {INDEX}[{model}].results"
        for position, result in enumerate(_mappings(entry.get("results"), place)):
            _mappings(result.get("metrics"), f"{place}[{position}].metrics")
            yield model, position, result


def _mappings(value: Any, place: str) -> list[Object]:
    if value is None:
        return []
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise InvalidInputError(f"{place} must be a list of `key: value` entries")
    return value


def run_of(metric: Object) -> str | None:
    args = metric.get("args")
    return str(args[_RUN]) if isinstance(args, dict) and _RUN in args else None


def placed_claims(data: Object, origin: str, faults: list[str]) -> Iterator[Placed]:
    """The results that callproof wrote. Each one that cannot be read adds to `faults`."""
    for model, position, result in results_in(data, origin):
        by_run: dict[str, list[int]] = {}
        for number, metric in enumerate(result.get("metrics") or ()):
            if run_id := run_of(metric):
                by_run.setdefault(run_id, []).append(number)
        for run_id, numbers in by_run.items():
            metrics = [result["metrics"][number] for number in numbers]
            place = f"{origin}: {INDEX}[{model}].results[{position}]"
            try:
                yield Placed(_claim(run_id, result, metrics, place), model, position, numbers)
            except InvalidInputError as error:
                faults.append(f"{error}.")


def _claim(run_id: str, result: Object, metrics: list[Object], place: str) -> Claim:
    args = next((metric["args"] for metric in metrics if _FORMAT in metric["args"]), None)
    if args is None:
        raise InvalidInputError(f"{place} has lost the metric that held its settings; remove it")
    if str(args[_FORMAT]) != FORMAT:
        raise InvalidInputError(
            f"{place}: this callproof reads card format {FORMAT}, not {brief(args[_FORMAT])}; "
            "upgrade callproof"
        )
    record: Object = {name: str(args[name]) for name in _WORDS if name in args}
    record |= {name: _decoded(args, name, place) for name in _OBJECTS if name in args}
    _validate(record, place)
    dataset, shown = record["dataset"], result.get("dataset")
    if dataset["source"] == "hub" and not (
        re.fullmatch(REPO, dataset["id"]) and "revision" in dataset
    ):
        raise InvalidInputError(f"{place}: {brief(dataset['id'])} is not a Hub repo at a commit")
    if dataset.get("benchmark") and dataset["benchmark"] not in BENCHMARKS:
        raise InvalidInputError(f"{place}: no benchmark {brief(dataset['benchmark'])}; upgrade")
    for name in ("type", "config", "split", "revision"):
        said = shown.get(name) if isinstance(shown, dict) else None
        if said != (recorded := _pin(dataset).get(name)):
            raise InvalidInputError(
                f"{place}: dataset.{name} is {brief(said)}, but the run was on {brief(recorded)}"
            )
    claim = Claim(run_id=run_id, metrics=tuple(_metric(m, place) for m in metrics), **record)
    if claim.is_subset and "subset" not in str(result["dataset"].get("name")).lower():
        raise InvalidInputError(f"{place}: the run was on a subset, and dataset.name hides that")
    return claim


def _decoded(args: Object, name: str, place: str) -> Any:
    try:
        return loads(str(args[name]))
    except ValueError as error:
        raise InvalidInputError(f"{place}: args.{name} is not JSON: {error}") from None


def _validate(record: Object, place: str) -> None:
    try:
        jsonschema_rs.validate(_RECORD, record)
    except jsonschema_rs.ValidationError as error:
        field = ".".join(map(str, ("args", *error.instance_path)))
        raise InvalidInputError(f"{place}: {field}: {error.message[:200]}") from None
    except ValueError as error:
        raise InvalidInputError(f"{place}: its args are damaged: {error}") from None


def _metric(metric: Object, place: str) -> Metric:
    kind, value = str(metric.get("type")), metric.get("value")
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 1:
        raise InvalidInputError(f"{place}: {kind} is {brief(value)}, not a rate from 0 to 1")
    args, record = metric["args"], (_RUN, _FORMAT, *_WORDS, *_OBJECTS)
    details = {name: _decoded(args, name, place) for name in args if name not in record}
    return Metric(
        kind, re.sub(r" \(\w+\)$", "", str(metric.get("name") or kind)), float(value), details
    )
