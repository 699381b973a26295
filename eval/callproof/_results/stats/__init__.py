"""Statistics of results, with the family as the unit. docs/statistics.md has the methods."""

from callproof._results.stats.claims import CLAIM_RULE, Judgement, judge_claim
from callproof._results.stats.paired import Comparison, compare_paired
from callproof._results.stats.ranking import Standing, rank_runs
from callproof._results.stats.rates import interval, pass_at_k, pass_hat_k, wilson

__all__ = [
    "CLAIM_RULE",
    "Comparison",
    "Judgement",
    "Standing",
    "compare_paired",
    "interval",
    "judge_claim",
    "pass_at_k",
    "pass_hat_k",
    "rank_runs",
    "wilson",
]
