"""Whether a rerun of the same cases bears out a claimed rate."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import fsum, isqrt
from typing import Literal

from callproof._results.stats.rates import family_means
from callproof._results.stats.signflip import NEGLIGIBLE, sign_flip_p_value
from callproof.errors import InvalidInputError

CLAIM_RULE = (
    "A claim is an exact match when the rerun gives the same rate, and within run-to-run noise "
    "when the two differ by at most 0.7 times the square root of the number of cases rerun "
    "(1 case of 8, 6 of 80, 22 of 1,000). With transcripts, an exact match also needs the same "
    "result on every case, and the claim fails if the cases that flipped lean one way (p < 0.01)."
)

_ONE_WAY = 0.01
_ROUNDING = 0.0005  # of a rate written as a percentage with one decimal

Verdict = Literal["exact", "within_noise", "not_reproduced"]


@dataclass(frozen=True)
class Judgement:
    """The verdict on a claim. `difference` (measured minus claimed) and `tolerance` are rates.

    With transcripts, `flipped` holds the positions of the cases whose result changed, and
    `p_value` tells whether they lean one way.
    """

    verdict: Verdict
    measured: float
    difference: float
    tolerance: float
    flipped: tuple[int, ...] | None
    p_value: float | None

    @property
    def reproduced(self) -> bool:
        return self.verdict != "not_reproduced"


def judge_claim(
    claimed: float,
    measured: Sequence[tuple[float, int]],
    published: Sequence[tuple[float, int]] | None = None,
) -> Judgement:
    """Judge a claimed rate by `CLAIM_RULE`, from each rerun case's (passes, trials).

    `published` holds the same for the card's transcripts, in the same order. The tolerance
    follows from the number of cases rerun alone, and transcripts can only tighten the verdict.
    """
    if not 0 <= claimed <= 1:
        raise InvalidInputError(f"the claimed rate must be between 0 and 1, not {claimed}")
    now = _case_rates(measured)
    rows = sum(trials for _, trials in measured)
    rate = fsum(passes for passes, _ in measured) / rows
    tolerance = isqrt(49 * len(now)) // 10 / len(now)  # 0.7 * sqrt(cases), in whole cases
    # Rounding on the card is forgiven, but never so far that it could hide a row.
    gap = abs(rate - claimed) - min(_ROUNDING, 0.4 / rows) - NEGLIGIBLE

    flipped = p_value = None
    if published is not None:
        changes = [new - old for new, old in zip(now, _case_rates(published), strict=True)]
        flipped = tuple(case for case, change in enumerate(changes) if abs(change) > NEGLIGIBLE)
        p_value = sign_flip_p_value(changes)

    verdict: Verdict = "within_noise"
    if gap > tolerance or (p_value is not None and p_value < _ONE_WAY):
        verdict = "not_reproduced"
    elif gap <= 0 and not flipped:
        verdict = "exact"
    return Judgement(verdict, rate, rate - claimed, tolerance, flipped, p_value)


def _case_rates(cases: Sequence[tuple[float, int]]) -> list[float]:
    rates = [mean for mean, _ in family_means(cases, None, lowest=0)]
    if not rates or len(rates) != len(cases):
        raise ValueError("a claim is judged on at least one case, each with at least one trial")
    return rates
