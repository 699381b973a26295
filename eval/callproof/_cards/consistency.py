"""Whether a card's metadata agrees with itself: each result is written again, and compared.

What is shown of a result follows from the facts in its `args`, and `verify` holds those against
the transcripts. So nothing that a reader sees goes unchecked.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from callproof._cards.claims import Claim
from callproof._cards.model_index import (
    INDEX,
    SOURCE_NAME,
    Placed,
    comparable,
    result_of,
    results_in,
    run_of,
)
from callproof._json_data import Object, brief, dig
from callproof._model.metrics import Metric
from callproof._play.differences import differences

ROUNDING = 5e-7  # a tool may save a card with six decimals


def index_problems(data: Object, origin: str, placed: list[Placed]) -> Iterator[str]:
    by_result = defaultdict[tuple[int, int], list[Placed]](list)
    for item in placed:
        by_result[item.model, item.result].append(item)
    for model, position, result in results_in(data, origin):
        ours, name = by_result[model, position], data[INDEX][model].get("name")
        found = [*_strays(result, ours), *_heading_problems(result, [p.claim for p in ours])]
        for item in ours:
            found += _claim_problems(item.claim, name, [result["metrics"][n] for n in item.metrics])
        yield from (f"{INDEX}[{model}].results[{position}]: {problem}." for problem in found)
    listed = Counter((item.claim.run_id, item.claim.dataset.id) for item in placed)
    yield from (f"Run {run} is on the card twice." for (run, _), n in listed.items() if n > 1)


def _strays(result: Object, ours: list[Placed]) -> Iterator[str]:
    """Figures that a reader would take for callproof's."""
    is_bundled = str(dig(result, "dataset.type")).startswith("callproof-")
    if ours or is_bundled or dig(result, "source.name") == SOURCE_NAME:
        for metric in result.get("metrics") or ():
            if not run_of(metric):
                yield f"no run backs its {brief(metric.get('type'))}, {brief(metric.get('value'))}"


def _heading_problems(result: Object, claims: list[Claim]) -> Iterator[str]:
    """Where the Hub's client has folded several results, it has kept the heading of one."""

    def heading(whole: Object) -> Object:
        return {key: value for key, value in whole.items() if key != "metrics"}

    options = [list(differences(heading(result), heading(result_of(claim)))) for claim in claims]
    nearest = min(options, key=len, default=[])
    yield from map(str, nearest)
    is_hidden = "subset" not in str(dig(result, "dataset.name")).lower()
    if is_hidden and any(claim.is_subset for claim in claims):
        yield "the run was on a subset, and dataset.name hides that"


def _claim_problems(claim: Claim, name: object, shown: list[Object]) -> Iterator[str]:
    if claim.card_format > 1 and str(name) != (claim.listed_as or claim.model):
        yield (
            f"it is listed under {brief(name)}, but was written for "
            f"{brief(claim.listed_as or claim.model)}; `callproof card` writes it anew"
        )
    measures = claim.kind.measures(claim.dataset)
    types, due = [metric.type for metric in claim.metrics], [measure.type for measure in measures]
    if types != due:
        yield f"its metrics are {brief(types)}, not {brief(due)}"
        return
    pairs = zip(claim.metrics, measures, strict=True)
    named = (replace(metric, name=measure.name) for metric, measure in pairs)
    written = result_of(replace(claim, metrics=tuple(named)))["metrics"]
    yield from map(str, differences(comparable(shown), comparable(written), "metrics"))
    yield from filter(None, map(_figure_problem, claim.metrics))
    total, trials = claim.metrics[0].details.get("total"), claim.sampling.get("trials")
    if not isinstance(trials, int) or total != claim.dataset.cases * trials:
        yield f"its total of {brief(total)} is not that of {claim.dataset.cases:,} cases"


def _figure_problem(metric: Metric) -> str | None:
    passed, total = (metric.details.get(name) for name in ("passed", "total"))
    if not (isinstance(passed, int) and isinstance(total, int) and 0 <= passed <= total > 0):
        return f"{metric.type} lacks its counts"
    if abs(metric.value - passed / total) > ROUNDING:
        return f"{metric.type} is {metric.value:.6g}, but its counts are {passed} of {total}"
    return None
