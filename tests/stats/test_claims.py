import pytest

from callproof._results.stats import judge_claim
from callproof.errors import InvalidInputError


def run(passes, cases, trials=1):
    return [(trials * (case < passes), trials) for case in range(cases)]


@pytest.mark.parametrize(
    ("claimed", "passes", "cases", "verdict"),
    [
        (1, 8, 8, "exact"),
        (1, 7, 8, "within_noise"),
        (1, 6, 8, "not_reproduced"),
        (1, 3, 8, "not_reproduced"),
        (3 / 8, 8, 8, "not_reproduced"),
        (1, 0, 1, "not_reproduced"),
        (0.867, 13, 15, "exact"),
        (0.867, 11, 15, "within_noise"),
        (0.9, 13, 15, "within_noise"),
        (0.9, 66, 80, "within_noise"),
        (0.9, 65, 80, "not_reproduced"),
        (0.9, 878, 1000, "within_noise"),
        (0.9, 877, 1000, "not_reproduced"),
        (0.9, 8999, 10_000, "within_noise"),
    ],
)
def test_verdicts_on_a_rate(claimed, passes, cases, verdict):
    assert judge_claim(claimed, run(passes, cases)).verdict == verdict


def test_an_exact_match_with_transcripts_needs_every_case():
    assert judge_claim(7 / 8, run(7, 8), run(7, 8)).verdict == "exact"
    swapped = judge_claim(7 / 8, run(7, 8), run(7, 8)[::-1])
    assert (swapped.verdict, swapped.flipped) == ("within_noise", (0, 7))


def test_transcripts_expose_a_small_one_way_gap():
    assert judge_claim(0.9, run(890, 1000)).reproduced
    assert not judge_claim(0.9, run(890, 1000), run(900, 1000)).reproduced


def test_nothing_on_the_card_widens_the_tolerance():
    plain = judge_claim(0.65, run(40, 80))
    noisy_transcripts = judge_claim(0.65, run(40, 80), run(52, 80)[::-1])
    many_trials = judge_claim(0.65, run(40, 80, trials=50))
    assert noisy_transcripts.p_value > 0.05
    for judgement in (plain, noisy_transcripts, many_trials):
        assert (judgement.tolerance, judgement.verdict) == (6 / 80, "not_reproduced")


@pytest.mark.parametrize("claimed", [float("nan"), float("inf"), -0.1, 87.5])
def test_a_claim_that_is_no_rate_is_refused(claimed):
    with pytest.raises(InvalidInputError, match="between 0 and 1"):
        judge_claim(claimed, run(7, 8))
