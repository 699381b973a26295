"""Claims as model-index results, and back. docs/cards.md describes the format."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from callproof._cards.claims import Claim
from callproof._hub.snapshot import COMMIT
from callproof._json_data import Object, brief, dig, dumps, loads, without_blanks
from callproof._kinds import kind_for
from callproof._model.flags import Role, spelled
from callproof._model.metrics import Metric
from callproof._model.options import FLAGS, checked_values, with_role
from callproof._model.outputs import TranscriptsLink
from callproof._model.parsing import parse
from callproof.errors import InvalidInputError

INDEX = "model-index"
SOURCE_NAME = "callproof transcripts"
_CARD_FORMATS = ("1", "2")
_RUN_KEY, _FORMAT_KEY = "callproof_run", "callproof_format"
# A claim rides in a metric's `args`, the one place that the Hub's client keeps. The Hub declares
# `args` as a flat map of strings, so all but these facts are JSON text.
_TEXT_FACTS = ("callproof_version", "date", "model", "listed_as", "weights_sha256")
_JSON_FACTS = (
    "weights_bytes",
    "dataset",
    "selection",
    "sampling",
    "server",
    "judge",
    "transcripts",
)
HUB_REPO = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,95}/[A-Za-z0-9_][A-Za-z0-9_.-]{0,95}")


def transcripts_url(link: TranscriptsLink) -> str:
    # Never HF_ENDPOINT, which may be a private mirror.
    return f"https://huggingface.co/datasets/{link['repo']}/tree/{link['revision']}"


def _shown_dataset(claim: Claim) -> dict[str, str | None]:
    """Only a dataset that was read from the Hub gets the `owner/name` of a repo.

    The Hub's client folds results that agree in these four, so other cases must differ in one.
    """
    dataset = claim.dataset
    split, revision = dataset.split, dataset.revision
    if claim.card_format > 1:
        if not (claim.has_usual_selection and dataset.is_published):
            digest = dataset.digest.partition(":")[2][:8]
            split = f"{split}{'_subset' * claim.is_subset}_{digest}"
        if dataset.source == "bundled" and dataset.version != "1.0.0":
            revision = f"v{dataset.version}"
    types = {"hub": dataset.id, "bundled": f"callproof-{dataset.id}"}
    shown_type = types.get(dataset.source, "callproof-unpublished")
    return {"type": shown_type, "config": dataset.config, "split": split, "revision": revision}


def result_of(claim: Claim) -> Object:
    suffix = f" ({claim.server.quantization})" if claim.server.quantization else ""
    metrics: list[Object] = [
        {
            "type": metric.type,
            "name": metric.name + suffix,
            "value": metric.value,
            **without_blanks({"config": claim.setup_label}),
            "args": {k: dumps(v) for k, v in metric.details.items()} | {_RUN_KEY: claim.run_id},
        }
        for metric in claim.metrics
    ]
    facts = {name: v if name in _TEXT_FACTS else dumps(v) for name, v in claim.facts().items()}
    metrics[0]["args"] |= {_FORMAT_KEY: str(claim.card_format)} | facts
    shown = _shown_dataset(claim)
    dataset = {"type": shown["type"], "name": claim.dataset_label, **shown}
    result: Object = {
        "task": {"type": "text-generation", "name": "Text Generation"},
        "dataset": without_blanks({**dataset, "args": claim.kind.dataset_args(claim.dataset)}),
        "metrics": metrics,
    }
    if claim.transcripts:
        result["source"] = {"name": SOURCE_NAME, "url": transcripts_url(claim.transcripts)}
    return result


def index_of(claims: list[Claim]) -> list[Object]:
    name = claims[0].model
    return [{"name": name, "results": [result_of(listed_as(name, claim)) for claim in claims]}]


def listed_as(name: object, claim: Claim) -> Claim:
    """The claim as it stands under that name of `model-index`."""
    return replace(claim, listed_as=None if name == claim.model else str(name))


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


def _mappings(value: object, place: str) -> list[Object]:
    if value is None:
        return []
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise InvalidInputError(f"{place} must be a list of `key: value` entries")
    return value


def run_of(metric: Object) -> str | None:
    run_id = dig(metric, f"args.{_RUN_KEY}")
    return None if run_id is None else str(run_id)


def placed_claims(data: Object, origin: str, problems: list[str]) -> Iterator[Placed]:
    """The results that callproof wrote. Each one that cannot be read adds to `problems`."""
    for model, position, result in results_in(data, origin):
        by_run: dict[str, list[int]] = {}
        for number, metric in enumerate(result.get("metrics") or ()):
            if run_id := run_of(metric):
                by_run.setdefault(run_id, []).append(number)
        for run_id, numbers in by_run.items():
            try:
                claim = _read_claim(run_id, [result["metrics"][number] for number in numbers])
                _check_claim(claim, result.get("dataset"))
                yield Placed(claim, model, position, numbers)
            except InvalidInputError as error:
                place = f"{origin}: {INDEX}[{model}].results[{position}]"
                problems.append(f"{place}: {str(error).rstrip('.')}.")


def _read_claim(run_id: str, metrics: list[Object]) -> Claim:
    args = next((metric["args"] for metric in metrics if _FORMAT_KEY in metric["args"]), None)
    if args is None:
        raise InvalidInputError("it has lost the metric that held its settings; remove it")
    card_format = str(args[_FORMAT_KEY])
    if card_format not in _CARD_FORMATS:
        raise InvalidInputError(
            f"this callproof reads card formats up to {_CARD_FORMATS[-1]}, "
            f"not {brief(card_format)}; upgrade callproof"
        )
    facts: dict[str, object] = {name: str(args[name]) for name in _TEXT_FACTS if name in args}
    facts |= {name: _decoded(args, name) for name in _JSON_FACTS if name in args}
    claim = parse(Claim, facts, "args.")
    if card_format != "1" and (unknown := claim.sampling.keys() - {*FLAGS, "adapted"}):
        raise InvalidInputError(f"it was run with {spelled(min(unknown))}; upgrade callproof")
    read = tuple(map(_read_metric, metrics))
    return replace(claim, run_id=run_id, metrics=read, card_format=int(card_format))


def _check_claim(claim: Claim, shown: object) -> None:
    """`shown` is the result's `dataset`, which is what the Hub displays."""
    dataset = claim.dataset
    checked_values(with_role(claim.sampling | claim.selection, *Role))
    if dataset.cases < 1 or not dataset.digest:
        raise InvalidInputError("args.dataset names no cases")
    pinned = [(dataset.id, dataset.revision)] if dataset.source == "hub" else []
    if claim.transcripts:
        pinned.append((claim.transcripts["repo"], claim.transcripts["revision"]))
    for repo, revision in pinned:
        if not HUB_REPO.fullmatch(repo) or not COMMIT.fullmatch(revision or ""):
            raise InvalidInputError(f"{brief(repo)} is not a Hub repo at a commit")
    kind_for(dataset)
    for name, recorded in _shown_dataset(claim).items():
        if (said := dig(shown, name)) != recorded:
            raise InvalidInputError(
                f"dataset.{name} is {brief(said)}, but the run was on {brief(recorded)}"
            )


def comparable(metrics: list[Object]) -> list[Object]:
    """With the JSON text in their `args` read, as spacing and key order show nowhere."""

    def read(metric: Object) -> Object:
        args, texts = metric["args"], (_RUN_KEY, _FORMAT_KEY, *_TEXT_FACTS)
        values = {name: str(args[name]) if name in texts else _decoded(args, name) for name in args}
        return metric | {"args": values}

    return list(map(read, metrics))


def _decoded(args: Object, name: str) -> object:
    try:
        return loads(str(args[name]))
    except ValueError as error:
        raise InvalidInputError(f"args.{name} is not JSON: {error}") from None


def _read_metric(metric: Object) -> Metric:
    metric_type, value, args = str(metric.get("type")), metric.get("value"), metric["args"]
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 1:
        raise InvalidInputError(f"{metric_type} is {brief(value)}, not a rate from 0 to 1")
    of_the_claim = (_RUN_KEY, _FORMAT_KEY, *_TEXT_FACTS, *_JSON_FACTS)
    details = {name: _decoded(args, name) for name in args if name not in of_the_claim}
    name = re.sub(r" \(\w+\)$", "", str(metric.get("name") or metric_type))  # less the quantization
    return Metric(metric_type, name, float(value), details)
