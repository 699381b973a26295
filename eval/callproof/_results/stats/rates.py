"""One run's rates: their 95% interval, pass@k and pass^k."""

from collections.abc import Iterable
from math import comb, fsum, inf, sqrt

ALPHA = 0.05
Z = 1.959963984540054  # the normal quantile that leaves ALPHA in two tails
_LONE_PASS = 0.29  # after one pass in many, the exact one-sided limit over Wilson's


def interval(
    families: Iterable[tuple[float, int]], weights: Iterable[float] | None = None
) -> tuple[float, float]:
    """The 95% interval of a rate, from each family's (sum of its rows' values, rows).

    Values lie in [0, 1]. `weights` gives each family the weight that every one of its rows has
    in the rate. With one pass or failure per family this is Wilson's interval, a little wider
    after a lone pass or failure. Identical trials leave it unchanged. With no rows it is (0, 1).
    """
    means = family_means(families, weights, lowest=0)
    if not means:
        return 0.0, 1.0
    rate = fsum(mean * size for mean, size in means) / fsum(size for _, size in means)
    spread = cautious_mean([((mean - rate) ** 2, size) for mean, size in means])
    count = effective_count(means)
    return _lower_end(rate, spread, count), max(rate, 1 - _lower_end(1 - rate, spread, count))


def wilson(rate: float, cases: int) -> tuple[float, float]:
    """The interval of a rate that is known only as a figure, had each case been its own family."""
    spread = rate * (1 - rate)
    return _lower_end(rate, spread, cases), max(rate, 1 - _lower_end(1 - rate, spread, cases))


def _lower_end(rate: float, spread: float, count: float) -> float:
    """The lowest true rate that a score test accepts.

    The shortfall is put down to families that fail outright and were not drawn, which is the
    cause that is easiest to miss. That makes the variance between families
    (rate - gap) * (gap + spread / rate), and count * gap**2 = Z**2 * variance is a quadratic.
    """
    if rate <= 0:
        return 0.0
    a, b, c = count + Z**2, Z**2 * (rate - spread / rate), Z**2 * spread
    gap = (b + sqrt(b * b + 4 * a * c)) / (2 * a)
    low = max(0.0, rate - gap)
    if rate < 0.5:
        # A score test makes too much of a lone pass: it would rule out 2% after 1 of 8.
        low *= min(1.0, max(_LONE_PASS, rate * count - 1))
    return low


def family_means(
    families: Iterable[tuple[float, int]], weights: Iterable[float] | None, *, lowest: int
) -> list[tuple[float, float]]:
    """Each family's (mean value, weight in the whole), without those that weigh nothing."""
    weighted = (
        ((family, 1.0) for family in families)
        if weights is None
        else zip(families, weights, strict=True)
    )
    means = []
    for (total, rows), weight in weighted:
        if not lowest * rows <= total <= rows:
            raise ValueError(f"{rows} values between {lowest} and 1 cannot add up to {total}")
        if not 0 <= weight < inf:
            raise ValueError(f"a weight must be finite and not negative, not {weight}")
        if rows and weight:
            means.append((total / rows, rows * weight))
    return means


def effective_count(means: list[tuple[float, float]]) -> float:
    """How many families of equal size would say as much as these (Kish's formula)."""
    return fsum(size for _, size in means) ** 2 / fsum(size**2 for _, size in means)


def cautious_mean(squares: list[tuple[float, float]]) -> float:
    """The mean of (square, size) pairs by size or by size squared, whichever is larger.

    The second is the cluster-robust estimate. It rests on the few largest families, and the
    first keeps it from collapsing when those happen to agree.
    """
    return max(
        fsum(square * size**power for square, size in squares)
        / fsum(size**power for _, size in squares)
        for power in (1, 2)
    )


def pass_hat_k(cases: Iterable[tuple[int, int]], k: int) -> float:
    """pass^k: the chance that all of k trials pass, from each case's (passes, trials)."""
    chances = []
    for passes, trials in cases:
        if not 0 <= passes <= trials:
            raise ValueError(f"a case cannot pass {passes} of {trials} trials")
        if not 1 <= k <= trials:
            raise ValueError(f"k must be between 1 and every case's trials ({trials}), not {k}")
        chances.append(comb(passes, k) / comb(trials, k))
    if not chances:
        raise ValueError("there are no cases")
    return fsum(chances) / len(chances)


def pass_at_k(cases: Iterable[tuple[int, int]], k: int) -> float:
    """pass@k: the chance that any of k trials passes, from each case's (passes, trials)."""
    return 1 - pass_hat_k(((trials - passes, trials) for passes, trials in cases), k)
