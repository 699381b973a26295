"""The sign-flip test: how often would differences of these sizes, signed by coin, add up so far?"""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterable
from math import comb, erfc, exp, frexp, fsum, gcd, ldexp, lgamma, log, sqrt

NEGLIGIBLE = 1e-12  # what floating-point sums leave where two runs agree
_DIVISIBLE = 720720  # by 1 to 16, so that halves, thirds and the like become whole steps
_EXACT_STEPS = 400_000


def sign_flip_p_value(differences: Iterable[float]) -> float:
    """The two-sided p-value. With differences of one size it is the exact McNemar test.

    Sizes are enumerated exactly, largest first, for as long as a fixed budget lasts. The sum of
    any that remain, which are then many and small, is taken as normal.
    """
    steps = _whole_steps(differences)
    # Each step is rounded by up to a half, and a sum that ties with the observed one must count.
    reach = abs(sum(steps)) - len(steps)
    if reach <= 0:
        return 1.0
    sums, remaining = _enumerate_sums(Counter(map(abs, steps)))
    if remaining:
        scale = sqrt(2 * sum(count * size**2 for size, count in remaining))
        reach -= gcd(*steps)  # continuity correction: sums lie two such steps apart
        tail = fsum(chance * erfc((reach - total) / scale) / 2 for total, chance in sums.items())
    else:
        tail = fsum(chance for total, chance in sums.items() if total >= reach)
    return min(1.0, max(2 * tail, sys.float_info.min))


def _whole_steps(differences: Iterable[float]) -> list[int]:
    changed = [difference for difference in differences if abs(difference) > NEGLIGIBLE]
    _, exponent = frexp(max(map(abs, changed), default=1.0))
    return [round(ldexp(difference, 24 - exponent) * _DIVISIBLE) for difference in changed]


def _enumerate_sums(counts: Counter[int]) -> tuple[dict[int, float], list[tuple[int, int]]]:
    """The chance of each signed sum of the largest sizes, and the (size, count)s left over."""
    sums = {0: 1.0}
    remaining = sorted(counts.items())
    budget = _EXACT_STEPS
    while remaining:
        size, count = remaining[-1]
        budget -= len(sums) * (count + 1)
        if budget < 0:
            break
        remaining.pop()
        grown: defaultdict[int, float] = defaultdict(float)
        for heads in range(count + 1):
            shift, share = size * (2 * heads - count), _chance_of_heads(heads, count)
            for total, chance in sums.items():
                grown[total + shift] += chance * share
        sums = grown
    return sums, remaining


def _chance_of_heads(heads: int, tosses: int) -> float:
    if tosses <= 500:  # beyond this, whole numbers get slow
        return ldexp(comb(tosses, heads), -tosses)
    ways = lgamma(tosses + 1) - lgamma(heads + 1) - lgamma(tosses - heads + 1)
    return exp(ways - tosses * log(2))
