"""Tool-call rates that a person or another tool put on a card."""

import re
from collections.abc import Iterator
from typing import Any

from callproof._connect.server import quantization_in
from callproof._json import Object
from callproof._publish.claims import Claim
from callproof._publish.measures import RAW, SHIM, Metric
from callproof._publish.model_index import INDEX, REPO, results_in, run_of
from callproof._suites.catalog import benchmark_in

_TOOL_WORDS = re.compile(r"tool|function|(?<![a-z])gate|pass.?rate", re.IGNORECASE)
_RATE_WORDS = re.compile(r"pass|rate|acc|success|match|raw|shim", re.IGNORECASE)
_SHIM = re.compile(r"shim", re.IGNORECASE)
_NO_SHIM = re.compile(r"(?:no|without|pre|before)[\W_]*(?:the )?shim", re.IGNORECASE)
_NUMBER = r"\s*(\d{1,9}(?:\.\d{1,20})?)\s*"


def foreign_claims(data: Object, origin: str, skipped: list[str]) -> Iterator[Claim]:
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
            rate = Metric(SHIM if is_shim else RAW, title, _rate(metric.get("value")) or 0.0)
            by_quantization.setdefault(quantization, []).append(rate)
        pin = {key: str(shown[key]) for key in ("config", "split", "revision") if shown.get(key)}
        for quantization, rates in by_quantization.items():
            yield Claim(
                model=name,
                dataset={"id": repo, "source": "hub"} | pin,
                metrics=tuple(rates),
                selection={"variants": "all", "hardmode": True},
                server={"quantization": quantization} if quantization else {},
            )


def unpinned(claim: Claim) -> list[str]:
    """What a foreign card leaves open, each with what is assumed instead."""
    assumed = {
        "revision": "the dataset's revision (the latest is used)",
        "config": "its config (the default is used)",
        "split": "its split (the test split, or the only one, is used)",
    }
    left = [words for key, words in assumed.items() if key not in claim.dataset]
    revision = claim.dataset.get("revision")
    if revision and not re.fullmatch(r"[0-9a-f]{7,40}", revision):
        left.append(f'the commit ("{revision}" can be moved)')
    if any(m.type == RAW and not re.search("raw|shim", m.name, re.I) for m in claim.metrics):
        left.append("whether calls left in the text count (they do not here)")
    left += ["the cases chosen (all are run)", "sampling (temperature 0, one trial)"]
    left += [] if claim.server else ["the quantization"]
    return [*left, "the server and its template", "the grader (callproof's is used)"]


def _words(holder: Any, *keys: str) -> str:
    values = (holder.get(key) for key in keys) if isinstance(holder, dict) else ()
    return "".join(f"{str(value)[:200].replace('/', ' ')} " for value in values if value)


def _obstacle(repo: str, metric: Object, words: str, context: str) -> str | None:
    if benchmark_in(repo):
        return "another harness's prompts are not recorded"
    if not _TOOL_WORDS.search(words + context) or not _RATE_WORDS.search(words):
        return "not a tool-call pass rate"
    if not re.fullmatch(REPO, repo):
        return "the dataset is not a Hub repo"
    return "its value is not a rate" if _rate(metric.get("value")) is None else None


def _rate(value: Any) -> float | None:
    """From 0.875, 87.5, "87.5%" or "7/8". A bare 1 is all of them."""
    if not (found := re.fullmatch(rf"{_NUMBER}(?:(%)\s*|/{_NUMBER})?(?:±.*)?", str(value))):
        return None
    part = float(found[1])
    whole = float(found[3]) if found[3] else 100 if found[2] or part > 1 else 1
    return part / whole if whole and part <= whole else None
