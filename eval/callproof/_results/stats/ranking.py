"""Several runs of the same cases, in order, with ties shown as ties."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import fsum

from callproof._results.stats.rates import ALPHA, family_means
from callproof._results.stats.signflip import sign_flip_p_value


@dataclass(frozen=True)
class Standing:
    """One run's place. `run`, `beats` and `tied_with` are positions in the list of runs given.

    `rank` is one more than the number of runs shown to be better. Ties need not chain: A may
    beat C while B ties with both, which `tied_with` tells.
    """

    run: int
    rate: float
    rank: int
    beats: tuple[int, ...]
    tied_with: tuple[int, ...]


def rank_runs(
    runs: Sequence[Sequence[tuple[float, int]]], weights: Sequence[float] | None = None
) -> list[Standing]:
    """Rank runs, best first, from each family's (sum of values, rows), in one order for all.

    Every pair is tested, with Holm's correction, so equal models are set apart anywhere in the
    table at most 5% of the time. `weights` is as for `interval`.
    """
    if len({tuple(rows for _, rows in run) for run in runs}) > 1:
        raise ValueError("the runs must have the same families, with the same rows in each")
    means = [family_means(run, weights, lowest=0) for run in runs]
    if not all(means):
        raise ValueError("there are no cases to rank")
    totals = [[mean * size for mean, size in run] for run in means]
    rates = [fsum(run) / fsum(size for _, size in means[0]) for run in totals]
    order = sorted(range(len(runs)), key=lambda run: -rates[run])
    wins = _holm(
        (sign_flip_p_value(a - b for a, b in zip(totals[i], totals[j], strict=True)), (i, j))
        for i, j in combinations(order, 2)
    )
    standings = [
        Standing(
            run=run,
            rate=rates[run],
            rank=1 + sum((other, run) in wins for other in order),
            beats=tuple(other for other in order if (run, other) in wins),
            tied_with=tuple(
                other
                for other in order
                if other != run and wins.isdisjoint({(run, other), (other, run)})
            ),
        )
        for run in order
    ]
    return sorted(standings, key=lambda standing: standing.rank)


def _holm(tests: Iterable[tuple[float, tuple[int, int]]]) -> set[tuple[int, int]]:
    """The pairs whose p-values stay significant under Holm's step-down correction."""
    ordered = sorted(tests)
    significant = set()
    for position, (p_value, pair) in enumerate(ordered):
        if p_value * (len(ordered) - position) >= ALPHA:
            break
        significant.add(pair)
    return significant
