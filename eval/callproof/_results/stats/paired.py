"""Two runs of the same cases: is the difference real?"""

from collections.abc import Iterable
from dataclasses import dataclass
from math import ceil, fsum, sqrt
from statistics import NormalDist

from callproof._results.stats.rates import ALPHA, Z, cautious_mean, effective_count, family_means
from callproof._results.stats.signflip import NEGLIGIBLE, sign_flip_p_value

_Z_POWER = NormalDist().inv_cdf(0.8)
_FEWEST_FLIPS = 6  # five, all one way, still have p = 1/16
_DIFFERENCE_OF_INTEREST = 0.05


@dataclass(frozen=True)
class Comparison:
    """A difference between two rates, from -1 to 1.

    The 95% `interval` leaves out zero exactly when the difference is `significant`. When it is
    not, about `cases_needed` cases like these would show a true difference of `needed_for` four
    times in five: the observed one, or at most five points where that is zero.
    """

    difference: float
    interval: tuple[float, float]
    p_value: float
    cases_needed: int | None = None
    needed_for: float | None = None

    @property
    def significant(self) -> bool:
        return self.p_value < ALPHA


@dataclass(frozen=True)
class _Movement:
    """The mean and mean square, over all families, of their gains (or of their losses)."""

    mean: float
    square: float

    def square_at(self, mean: float) -> float:
        """The mean square if the mean were another; unseen movement is by whole families."""
        if mean >= self.mean:
            return self.square + mean - self.mean
        return self.square * mean / self.mean


def compare_paired(
    families: Iterable[tuple[float, int]],
    weights: Iterable[float] | None = None,
    *,
    trials: int = 1,
) -> Comparison:
    """Compare two runs from each family's (sum of second minus first over its rows, rows).

    Include the families that did not change. `weights` is as for `interval`. `trials` is how
    many rows one case takes, so that `cases_needed` counts cases.
    """
    families = list(families)
    means = family_means(families, weights, lowest=-1)
    if not means:
        raise ValueError("there are no cases to compare")
    gains, losses = _movement(means, +1), _movement(means, -1)
    difference = gains.mean - losses.mean
    if abs(difference) < NEGLIGIBLE:
        difference = 0.0
    count = effective_count(means)
    p_value = sign_flip_p_value(mean * size for mean, size in means)
    low = _agree_with_test(_lower_end(gains, losses, count), difference, p_value)
    high = 0.0 - _agree_with_test(_lower_end(losses, gains, count), -difference, p_value)
    if p_value < ALPHA:
        return Comparison(difference, (low, high), p_value)
    target = abs(difference) or min(_DIFFERENCE_OF_INTEREST, high)
    cases = sum(rows for _, rows in families) / trials
    growth = _families_needed(gains, losses, target) / count
    needed = ceil(max(cases * growth, cases + 1))
    return Comparison(difference, (low, high), p_value, needed, target)


def _movement(means: list[tuple[float, float]], sign: int) -> _Movement:
    moves = [(max(0.0, sign * mean), size) for mean, size in means]
    return _Movement(
        mean=fsum(move * size for move, size in moves) / fsum(size for _, size in moves),
        square=cautious_mean([(move**2, size) for move, size in moves]),
    )


def _lower_end(gains: _Movement, losses: _Movement, count: float) -> float:
    """The lowest true difference that Tango's score test accepts, found by bisection."""
    observed = gains.mean - losses.mean
    rejected, accepted = -1.0, observed
    for _ in range(50):
        true = (rejected + accepted) / 2
        # The likeliest share of losses, given this true difference, solves a quadratic.
        b = gains.mean + losses.mean - true * (2 - observed)
        lost = (b + sqrt(max(0.0, b * b + 8 * losses.mean * true * (1 - true)))) / 4
        square = gains.square_at(max(0.0, lost + true)) + losses.square_at(max(0.0, lost))
        if count * (observed - true) ** 2 > Z**2 * (square - true**2):
            rejected = true
        else:
            accepted = true
    return accepted


def _agree_with_test(low: float, difference: float, p_value: float) -> float:
    """Move a lower end across zero where the exact test, which decides, says otherwise."""
    if p_value >= ALPHA:
        return min(low, 0.0)
    if low <= 0 < difference:
        return difference * (1 + Z / NormalDist().inv_cdf(p_value / 2))  # the test-based limit
    return low


def _families_needed(gains: _Movement, losses: _Movement, target: float) -> float:
    """Connor's sample size for a paired test, but never too few for the exact test to pass."""
    moved, square = gains.mean + losses.mean, gains.square + losses.square
    if moved < target:
        moved = square = target
    spread = Z * sqrt(square) + _Z_POWER * sqrt(max(0.0, square - target**2))
    flipping = min(1.0, moved**2 / square)
    return max((spread / target) ** 2, _FEWEST_FLIPS / flipping)
