"""Tool-call rates that a person or another tool put on a card."""

import re
from collections.abc import Iterator
from itertools import islice

from callproof._cards.claims import Claim, ClaimedServer
from callproof._cards.model_index import HUB_REPO, INDEX, results_in, run_of
from callproof._data.locate import stored_in
from callproof._data.rows import to_cases
from callproof._hub.snapshot import open_snapshot
from callproof._json_data import Object, dig
from callproof._kinds import is_benchmark_repo
from callproof._kinds.kind import RAW_METRIC, SHIM_METRIC
from callproof._model.case import Pin
from callproof._model.metrics import Metric
from callproof._wire.names import quantization_in
from callproof.errors import InvalidInputError

_TOOL_WORDS = re.compile(r"tool|function|(?<![a-z])gate|pass.?rate", re.IGNORECASE)
_RATE_WORDS = re.compile(r"pass|rate|acc|success|match|raw|shim", re.IGNORECASE)
_SHIM = re.compile(r"shim", re.IGNORECASE)
_NO_SHIM = re.compile(r"(?:no|without|pre|before)[\W_]*(?:the )?shim", re.IGNORECASE)
_NUMBER = r"\s*(\d{1,9}(?:\.\d{1,20})?)\s*"


def third_party_claims(data: Object, origin: str, skipped: list[str]) -> Iterator[Claim]:
    """Those that can be run. `skipped` gets a line for each other result."""
    for model, _, result in results_in(data, origin):
        metrics = [metric for metric in result.get("metrics") or () if not run_of(metric)]
        shown = result["dataset"] if isinstance(result.get("dataset"), dict) else {}
        repo, name = str(shown.get("type")), str(data[INDEX][model].get("name") or "The model")
        by_quantization: dict[str | None, list[Metric]] = {}
        for metric in metrics:
            words = _words(metric, "type", "name", "config")
            context = _words(shown, "type", "name") + _words(result.get("task"), "type", "name")
            if why := _obstacle(repo, metric, words, context):
                skipped.append(f"{metric.get('name') or metric.get('type')} on {repo}: {why}.")
                continue
            is_shim = _SHIM.search(words) and not _NO_SHIM.search(words)
            title = str(metric.get("name") or metric.get("type"))
            quantization = quantization_in(words) or quantization_in(name)
            rate = Metric(
                SHIM_METRIC if is_shim else RAW_METRIC, title, _rate(metric.get("value")) or 0.0
            )
            by_quantization.setdefault(quantization, []).append(rate)
        config, split, revision = (
            str(shown[key]) if shown.get(key) else None for key in ("config", "split", "revision")
        )
        for quantization, rates in by_quantization.items():
            yield Claim(
                model=name,
                dataset=Pin(id=repo, source="hub", config=config, split=split, revision=revision),
                metrics=tuple(rates),
                selection={"variants": "all", "hardmode": True},
                server=ClaimedServer(quantization=quantization),
            )


def why_not_runnable(claim: Claim) -> str | None:
    """Another harness's dataset is seldom one of cases, and its first row shows that."""
    dataset, problems = claim.dataset, list[str]()
    try:
        snapshot = open_snapshot(dataset.id, dataset.revision)
        stored = stored_in(snapshot, dataset.config, dataset.split)
        next(to_cases(islice(stored.rows(problems), 1), problems), None)
    except InvalidInputError as error:
        problems.append(str(error))
    return f"its dataset does not hold callproof's cases ({problems[0]})" if problems else None


def unpinned(claim: Claim) -> list[str]:
    """What someone else's card leaves open, each with what is assumed instead."""
    assumed = {
        "the dataset's revision (the latest is used)": claim.dataset.revision,
        "its config (the default is used)": claim.dataset.config,
        "its split (the test split, or the only one, is used)": claim.dataset.split,
    }
    left = [words for words, stated in assumed.items() if not stated]
    revision = claim.dataset.revision
    if revision and not re.fullmatch(r"[0-9a-f]{7,40}", revision):
        left.append(f'the commit ("{revision}" can be moved)')
    if any(m.type == RAW_METRIC and not re.search("raw|shim", m.name, re.I) for m in claim.metrics):
        left.append("whether calls left in the text count (they do not here)")
    left += ["the cases chosen (all are run)", "sampling (temperature 0, one trial)"]
    if not claim.server.quantization:
        left.append("the quantization")
    return [*left, "the server and its template", "the grader (callproof's is used)"]


def _words(holder: object, *keys: str) -> str:
    values = (dig(holder, key) for key in keys)
    return "".join(f"{str(value)[:200].replace('/', ' ')} " for value in values if value)


def _obstacle(repo: str, metric: Object, words: str, context: str) -> str | None:
    if is_benchmark_repo(repo):
        return "another harness's prompts are not recorded"
    if not _TOOL_WORDS.search(words + context) or not _RATE_WORDS.search(words):
        return "not a tool-call pass rate"
    if not HUB_REPO.fullmatch(repo):
        return "the dataset is not a Hub repo"
    return "its value is not a rate" if _rate(metric.get("value")) is None else None


def _rate(value: object) -> float | None:
    """From 0.875, 87.5, "87.5%" or "7/8". A bare 1 is all of them."""
    if not (found := re.fullmatch(rf"{_NUMBER}(?:(%)\s*|/{_NUMBER})?(?:±.*)?", str(value))):
        return None
    part = float(found[1])
    whole = float(found[3]) if found[3] else 100 if found[2] or part > 1 else 1
    return part / whole if whole and part <= whole else None
