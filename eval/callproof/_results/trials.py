"""Repeated trials: pass@k, pass^k, and the cases that flip."""

from collections import Counter
from collections.abc import Callable
from itertools import groupby

from callproof._model.envelope import BySide, Flip, Interval, PassK, Trials
from callproof._model.records import SIDES
from callproof._results.folder import Run
from callproof._results.stats import pass_at_k, pass_hat_k
from callproof._results.tally import Tally

_EVERY_K_UP_TO = 8
_Chance = Callable[[list[tuple[int, int]], int], float]


def trial_results(run: Run) -> Trials:
    """An unanswered trial is not a pass, nor is it a flip."""
    passes: BySide[list[tuple[str, int]]] = {side: [] for side in SIDES}  # each with its family
    flipping = []
    for _, group in groupby(run.records(), key=lambda record: record.index):
        records = list(group)
        seen = {side: Counter(record.on(side).status for record in records) for side in SIDES}
        for side in SIDES:
            passes[side].append((records[0].family, seen[side]["pass"]))
        if any(len(statuses.keys() - {"error"}) > 1 for statuses in seen.values()):
            raw, shim = (dict(sorted(seen[side].items())) for side in SIDES)
            flipping.append(Flip(scenario_id=records[0].name, raw=raw, shim=shim))

    def figures(chance_of: _Chance, k: int) -> tuple[BySide[float], BySide[Interval]]:
        chance = [chance_of([(passed, run.trials)], k) for passed in range(run.trials + 1)]
        tallies = {side: Tally((f, chance[passed]) for f, passed in passes[side]) for side in SIDES}
        rates = {side: round(tally.rate, 6) for side, tally in tallies.items()}
        return rates, {side: tally.interval() for side, tally in tallies.items()}

    def row(k: int) -> PassK:
        (any_rate, any_ends), (all_rate, all_ends) = figures(pass_at_k, k), figures(pass_hat_k, k)
        return PassK(
            k=k,
            pass_at_k=any_rate,
            pass_at_k_interval=any_ends,
            pass_hat_k=all_rate,
            pass_hat_k_interval=all_ends,
        )

    doubling = (2**power for power in range(run.trials.bit_length()))
    ks = sorted({*range(1, min(run.trials, _EVERY_K_UP_TO) + 1), *doubling, run.trials})
    return Trials(count=run.trials, by_k=[row(k) for k in ks], flipping=flipping)
