"""Statistics of results, with the family as the unit. docs/statistics.md has the methods."""

from callproof._results.stats.rates import interval, pass_at_k, pass_hat_k

__all__ = ["interval", "pass_at_k", "pass_hat_k"]
