import gzip
import json
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

from callproof._results.stats import compare_paired, rank_runs
from support import shared


def flips(gained, lost, cases):
    return [(1, 1)] * gained + [(-1, 1)] * lost + [(0, 1)] * (cases - gained - lost)


@pytest.mark.parametrize(
    ("gained", "lost"), [(0, 0), (1, 0), (0, 5), (6, 0), (3, 3), (9, 2), (20, 41), (900, 1000)]
)
def test_single_rows_get_the_exact_mcnemar_test(gained, lost):
    expected = mcnemar([[0, gained], [lost, 0]], exact=True).pvalue
    assert compare_paired(flips(gained, lost, 2000)).p_value == pytest.approx(expected)


@pytest.mark.parametrize("sizes", [(0.5, 1, 1.5, 4), (1 / 3, 2 / 3, 1), (1 / 17, 2 / 17, 2**0.5)])
def test_sign_flips_agree_with_scipy(sizes):
    rng = Random(0)
    for _ in range(5):
        totals = [rng.choice(sizes) * rng.choice([1, 1, -1]) for _ in range(10)]
        signs = 1 - 2 * (np.arange(1024)[:, None] >> np.arange(10) & 1)
        enumerated = np.mean(abs(signs @ totals) >= abs(sum(totals)) - 1e-9)
        scipy = stats.permutation_test((totals,), np.sum, permutation_type="samples").pvalue
        p_value = compare_paired((total, 4) for total in totals).p_value
        assert p_value == pytest.approx(enumerated)
        if abs(sum(totals)) > 1e-9:  # SciPy's allowance for ties is relative to the sum
            assert p_value == pytest.approx(scipy)


def test_a_suite_too_large_to_enumerate_stays_close_to_exact():
    counts = {1: (1030, 970), 2: (1020, 980), 3: (1025, 975)}
    chances, families = np.ones(1), []
    for size, (gained, lost) in counts.items():
        families += [(size, 3)] * gained + [(-size, 3)] * lost
        spaced = np.zeros(2000 * size + 1)
        spaced[::size] = stats.binom.pmf(np.arange(2001), 2000, 0.5)
        chances = np.convolve(chances, spaced)
    exact = 2 * chances[sum(size * gained for size, (gained, _) in counts.items()) :].sum()
    assert compare_paired(families).p_value == pytest.approx(exact, rel=0.002)


@pytest.mark.parametrize(("gained", "lost", "cases"), [(12, 0, 200), (3, 9, 80), (1, 1, 8)])
def test_single_rows_get_tangos_interval(gained, lost, cases):
    def score(true):
        def unlikelihood(q):
            shares = [q + true, q, 1 - 2 * q - true]
            return -stats.multinomial.logpmf([gained, lost, cases - gained - lost], cases, shares)

        bounds = (max(0, -true), (1 - true) / 2)
        q = optimize.minimize_scalar(unlikelihood, bounds=bounds, options={"xatol": 1e-9}).x
        return (gained - lost - cases * true) / (cases * (2 * q + true - true**2)) ** 0.5

    low, high = compare_paired(flips(gained, lost, cases)).interval
    assert (score(low), score(high)) == pytest.approx((1.96, -1.96), abs=1e-3)


def test_twelve_one_way_flips_in_200_are_significant():
    result = compare_paired(flips(0, 12, 200))
    assert result.difference == pytest.approx(-0.06)
    assert result.p_value < 0.01
    assert result.cases_needed is None


def test_twelve_flips_in_one_family_are_not():
    assert compare_paired([(-12, 12), *flips(0, 0, 188)]).p_value == 1


def test_no_flips_leave_room_for_a_difference():
    result = compare_paired(flips(0, 0, 8))
    assert result.interval == pytest.approx((-0.3244, 0.3244), abs=1e-4)
    assert (result.p_value, result.needed_for, result.cases_needed) == (1, 0.05, 155)


def test_identical_trials_add_nothing():
    once = compare_paired(flips(4, 1, 15))
    repeated = compare_paired([(10 * total, 10) for total, _ in flips(4, 1, 15)], trials=10)
    assert repeated.interval == pytest.approx(once.interval)
    assert (repeated.p_value, repeated.cases_needed) == (once.p_value, once.cases_needed)


def test_weights_count_in_the_difference():
    assert compare_paired([(1, 1), (-1, 1)], [3, 1]).difference == 0.5


@pytest.mark.parametrize(("gained", "lost", "cases"), [(2, 0, 80), (7, 3, 80), (3, 1, 15)])
def test_the_cases_needed_find_the_difference_about_four_times_in_five(gained, lost, cases):
    needed = compare_paired(flips(gained, lost, cases)).cases_needed
    shares = np.array([gained, lost, cases - gained - lost]) / cases
    up, down, _ = np.random.default_rng(0).multinomial(needed, shares, size=4000).T
    found = 2 * stats.binom.cdf(down, up + down, 0.5) < 0.05
    assert 0.72 < found.mean() < 0.88


row_changes = st.lists(st.sampled_from([-1, -0.5, 0, 0.5, 1, 1, 1]), min_size=1, max_size=12)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(row_changes, min_size=1, max_size=25), st.integers(0, 200))
def test_the_interval_never_contradicts_the_verdict(changed, unchanged):
    families = [(sum(rows), len(rows)) for rows in changed] + flips(0, 0, unchanged)
    result = compare_paired(families)
    low, high = result.interval
    assert -1 <= low <= result.difference <= high <= 1
    assert low < high
    assert result.significant == (not low <= 0 <= high) == (result.cases_needed is None)
    mirrored = compare_paired((-total, rows) for total, rows in families)
    assert mirrored.interval == pytest.approx((-high, -low))
    assert mirrored.p_value == result.p_value


@pytest.mark.parametrize("gained", range(9))
def test_the_interval_follows_the_exact_test_where_flips_are_few(gained):
    assert (compare_paired(flips(gained, 0, 80)).interval[0] > 0) == (gained >= 6)


@pytest.mark.official
def test_bfcl_paired_figure():
    def verdicts(model):
        with gzip.open(shared(f"data/bfcl/replies-{model}-FC.jsonl.gz")) as lines:
            return {row["id"]: row["official_valid"] for row in map(json.loads, lines)}

    first, second = verdicts("gpt-4o-2024-08-06"), verdicts("claude-3-5-sonnet-20240620")
    result = compare_paired((second[case] - first[case], 1) for case in first)
    assert result.difference == pytest.approx((44 - 175) / 1240)
    assert f"{result.p_value:.3e}" == "1.096e-19"


def passing(count, cases=100):
    return [(int(case < count), 1) for case in range(cases)]


def test_ranking_shows_ties_as_ties():
    table = rank_runs([passing(50), passing(88), passing(90), passing(50)])
    assert [(row.run, row.rank, row.tied_with) for row in table] == [
        (2, 1, (1,)),
        (1, 1, (2,)),
        (0, 3, (3,)),
        (3, 3, (0,)),
    ]
    assert (table[0].rate, table[0].beats) == (0.9, (0, 3))


def test_ranking_corrects_for_the_number_of_pairs_as_statsmodels_does():
    counts = [90, 84, 77, 75, 60]
    pairs = [(i, j) for i in range(5) for j in range(i + 1, 5)]
    p_values = [stats.binomtest(0, counts[i] - counts[j]).pvalue for i, j in pairs]
    kept = multipletests(p_values, method="holm")[0]
    wins = {(row.run, run) for row in rank_runs(list(map(passing, counts))) for run in row.beats}
    assert wins == {pair for pair, keep in zip(pairs, kept, strict=True) if keep}
    assert p_values[0] < 0.05
    assert (0, 1) not in wins


def test_runs_of_other_families_are_not_ranked():
    with pytest.raises(ValueError, match="same families"):
        rank_runs([passing(5, 8), passing(5, 9)])
