"""Repeated trials: pass@k, pass^k, and the cases that flip."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from itertools import groupby
from math import fsum

from callproof._json import Object
from callproof._results.records import SIDES
from callproof._results.stats import interval, pass_at_k, pass_hat_k

_EVERY_K_UP_TO = 8
_MEASURES = {"pass_at_k": pass_at_k, "pass_hat_k": pass_hat_k}


def trial_results(records: Iterable[Object], trials: int) -> Object:
    """`records` are in dataset order. An unanswered trial is not a pass, nor is it a flip."""
    passes: dict[str, defaultdict[str, list[int]]] = {side: defaultdict(list) for side in SIDES}
    flipping = []
    for _, group in groupby(records, key=lambda record: record["index"]):
        case = list(group)
        statuses = {side: Counter(record[side]["status"] for record in case) for side in SIDES}
        for side in SIDES:
            passes[side][case[0]["family"]].append(statuses[side]["pass"])
        if any(len(seen.keys() - {"error"}) > 1 for seen in statuses.values()):
            counts = {side: dict(sorted(statuses[side].items())) for side in SIDES}
            flipping.append({"scenario_id": case[0]["name"], **counts})
    by_k = []
    for k in _ks(trials):
        row: Object = {"k": k}
        for name, measure in _MEASURES.items():
            rates = {side: _rate(measure, passes[side].values(), trials, k) for side in SIDES}
            row[name] = {side: rate for side, (rate, _) in rates.items()}
            row[f"{name}_interval"] = {side: ends for side, (_, ends) in rates.items()}
        by_k.append(row)
    return {"count": trials, "by_k": by_k, "flipping": flipping}


def _ks(trials: int) -> list[int]:
    doubling = (2**power for power in range(trials.bit_length()))
    return sorted({*range(1, min(trials, _EVERY_K_UP_TO) + 1), *doubling, trials})


def _rate(
    measure: Callable[[list[tuple[int, int]], int], float],
    families: Iterable[list[int]],
    trials: int,
    k: int,
) -> tuple[float, list[float]]:
    chance = [measure([(passes, trials)], k) for passes in range(trials + 1)]
    totals = [(fsum(chance[passes] for passes in cases), len(cases)) for cases in families]
    rate = fsum(total for total, _ in totals) / sum(cases for _, cases in totals)
    return round(rate, 6), [round(end, 4) for end in interval(totals)]
