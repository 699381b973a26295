import pytest

from support import ROOT
from support.cli import cli


def listed(*flags):
    plan = cli("--dry-run", "--json", *flags).json
    assert plan["total_scenarios"] == len(plan["scenarios"])
    return plan["scenarios"]


def names(*flags):
    return [case["id"] for case in listed(*flags)]


def test_the_default_is_one_row_of_each_family_without_hard_mode():
    assert names("--suite", "scenarios@2.0.0") == [f"TC-{number:02d}" for number in range(1, 81)]
    assert len(names("--hardmode")) >= len(names()) + 32 >= 112
    assert names("--short") == names()[:15] == names("--limit", 15)
    assert len(names("--short", "--hardmode")) >= 15 + 32


def test_categories_and_scenarios_take_lists_in_any_letter_case():
    assert {case["category"] for case in listed("--categories", "a", "K", "p")} == set("AKP")
    assert names("--scenarios", "tc-07", "TC-01", "TC-90") == ["TC-01", "TC-07", "TC-90"]
    assert names("--scenarios", "TC-03/4") == ["TC-03/4"]


def test_the_quick_list_of_the_bundled_suite_is_that_of_its_whole_cases():
    everything = ("--hardmode", "--variants", "all")
    assert listed(*everything) == listed(*everything, "--suite", ROOT / "datasets_src/scenarios")


def test_variants():
    one = ("--scenarios", "TC-01", "--variants")
    assert names(*one, 3) == ["TC-01", "TC-01/2", "TC-01/3"]
    assert len(names(*one, "ALL")) == 10
    draws = [names("--short", "--variant-seed", seed) for seed in (1, 1, 2)]
    assert draws[0] == draws[1] != draws[2]
    assert [name.split("/")[0] for name in draws[2]] == names("--short")


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        (["--categories", "A", "Z"], 'no category "Z"'),
        (["--scenarios", "TC-1"], 'no scenario "TC-1"'),
        (["--limit", 1, "--scenarios", "TC-01", "TC-999"], 'no scenario "TC-999"'),
        (["--short", "--scenarios", "TC-01", "TC-50"], "leaves out TC-50"),
        (["--suite", "gate", "--short"], "No case of the suite matches"),
        (["--variants", 0], "--variants takes"),
    ],
)
def test_a_wrong_selection_is_an_error(flags, says):
    result = cli("--dry-run", "--json", *flags)
    assert (result.code, result.error["error"], result.out) == (1, "invalid_input", "")
    assert says in result.error["message"]


def test_past_a_limit_it_still_names_every_flag_that_runs_the_rest():
    told = cli("--suite", "calls", "--limit", 2, "--dry-run").err
    assert "To run them all, add --variants all, and leave out --limit." in told
