import json
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom
from statsmodels.stats.proportion import proportion_confint

from callproof._results.stats import interval, pass_at_k, pass_hat_k
from support import shared


def rows(passes, count):
    return [(1, 1)] * passes + [(0, 1)] * (count - passes)


@pytest.mark.parametrize("count", [1, 2, 8, 15, 80])
def test_independent_rows_get_wilsons_interval(count):
    for passes in range(count + 1):
        wilson = proportion_confint(passes, count, method="wilson")
        low, high = interval(rows(passes, count))
        assert high - low <= 1.1 * (wilson[1] - wilson[0])
        if passes not in (1, count - 1):
            assert (low, high) == pytest.approx(wilson, abs=1e-12)


@pytest.mark.parametrize("count", [8, 15, 80])
def test_a_lone_failure_gets_the_exact_one_sided_limit(count):
    exact = proportion_confint(count - 1, count, alpha=0.1, method="beta")[1]
    assert interval(rows(count - 1, count))[1] == pytest.approx(exact, abs=2e-4)


@pytest.mark.parametrize("count", [8, 15, 80])
def test_exact_coverage_on_independent_rows(count):
    ends = [interval(rows(passes, count)) for passes in range(count + 1)]
    covered = [
        binom.pmf([k for k, (low, high) in enumerate(ends) if low <= rate <= high], count, rate)
        for rate in (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98)
    ]
    assert sum(map(sum, covered)) / len(covered) >= 0.94


@pytest.mark.parametrize("values", [[1] * 8, [0] * 8, [0.5] * 8, [1, 1, 0.5, 0, 1], [1], [0.5]])
def test_identical_trials_add_nothing(values):
    low, high = interval((value, 1) for value in values)
    assert interval((10 * value, 10) for value in values) == pytest.approx((low, high))
    assert high - low > 0.3


def test_trials_that_vary_narrow_the_interval():
    low, high = interval([(3, 4)] * 20)
    whole_low, whole_high = interval([(4, 4)] * 15 + [(0, 4)] * 5)
    assert whole_low < low < 0.75 < high < whole_high


def test_one_more_failure_never_raises_the_lower_end():
    passes, lows = [10] * 8, []
    for failure in range(80):
        lows.append(interval((each, 10) for each in passes)[0])
        passes[failure % 8] -= 1
    assert lows == sorted(lows, reverse=True)


def test_weights_move_the_interval_and_their_scale_does_not():
    families, weights = rows(10, 20), [1] * 10 + [4] * 10
    kish = sum(weights) ** 2 / sum(weight**2 for weight in weights)
    low, high = interval(families, weights)
    wilson_low, wilson_high = proportion_confint(0.2 * kish, kish, method="wilson")
    assert (low, high) == pytest.approx((wilson_low, wilson_high))
    assert interval(families, [7 * weight for weight in weights]) == pytest.approx((low, high))


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(st.sampled_from([0, 0.5, 1]), min_size=1), min_size=1))
def test_the_interval_holds_the_rate_and_has_width(families):
    low, high = interval((sum(values), len(values)) for values in families)
    rate = sum(map(sum, families)) / sum(map(len, families))
    assert 0 <= low <= rate <= high <= 1
    assert low < high


def test_no_rows_say_nothing():
    assert interval([]) == interval([(0, 0)]) == (0, 1)


@pytest.mark.parametrize("family", [(2, 1), (-1, 1), (float("nan"), 1), (0, -1)])
def test_impossible_sums_are_refused(family):
    with pytest.raises(ValueError, match="cannot add up"):
        interval([family])


@pytest.mark.official
def test_tau_bench_figures():
    passes, trials = Counter(), Counter()
    for line in shared("data/trials/tau-bench-gpt-4o-airline.jsonl").read_text().splitlines():
        row = json.loads(line)
        passes[row["task_id"]] += int(row["reward"])
        trials[row["task_id"]] += 1
    cases = [(passes[task], trials[task]) for task in trials]
    assert [round(pass_hat_k(cases, k), 3) for k in (1, 2, 3, 4)] == [0.420, 0.273, 0.220, 0.200]
    assert [round(pass_at_k(cases, k), 3) for k in (1, 2, 3, 4)] == [0.420, 0.567, 0.660, 0.720]
    low, high = interval(cases)
    assert (high - low) / 2 == pytest.approx(1.96 * 0.0522, rel=0.05)


def test_k_beyond_a_cases_trials_is_refused():
    with pytest.raises(ValueError, match="k must be"):
        pass_at_k([(1, 4), (1, 2)], 3)
