import json
from dataclasses import replace

import pytest
from statsmodels.stats.proportion import proportion_confint

from callproof._cases.grade import grade
from callproof._cases.plays import POLICIES, perform
from callproof._data.suites import open_suite
from callproof._model.case import case_of
from callproof._results.baseline import IDLE_POLICIES, baseline
from callproof._results.folder import open_run
from support import shared
from support.cli import write_rows
from support.endpoint import Raw
from support.runs import failing, ping_case, ping_suite, scripted_run


def summary_of(envelope):
    return (open_run(envelope["run_id"]).folder / "summary.md").read_text()


@pytest.mark.official
def test_tau_bench_trials_give_the_published_pass_hat_k(serve, tmp_path):
    lines = shared("data/trials/tau-bench-gpt-4o-airline.jsonl").read_text().splitlines()
    outcomes = {}
    for row in sorted(map(json.loads, lines), key=lambda row: row["trial"]):
        name = f"c{row['task_id']}"
        outcomes[name] = (*outcomes.get(name, ()), "pass" if row["reward"] else "fail")
    envelope = scripted_run(serve, ping_suite(tmp_path / "s.jsonl", 50), outcomes, "--trials", 4)
    by_k = envelope["trials"]["by_k"]
    assert [round(row["pass_hat_k"]["raw"], 3) for row in by_k] == [0.420, 0.273, 0.220, 0.200]
    assert [round(row["pass_at_k"]["raw"], 3) for row in by_k] == [0.420, 0.567, 0.660, 0.720]
    assert by_k[0]["pass_hat_k_interval"] == envelope["pass_rate_interval"]
    assert len(envelope["trials"]["flipping"]) == 12 + 10 + 4
    assert "27.3% (" in summary_of(envelope)


def test_an_unanswered_trial_is_not_a_flip(serve, tmp_path):
    outcomes = {"c0": ("pass", Raw({"error": "busy"}, 503)), "c1": ("pass", "leak")}
    suite = ping_suite(tmp_path / "s.jsonl", 3)
    envelope = scripted_run(serve, suite, outcomes, "--trials", 2, code=2)
    assert envelope["trials"]["flipping"] == [
        {"scenario_id": "c1", "raw": {"fail": 1, "pass": 1}, "shim": {"pass": 2}}
    ]
    assert "c1: raw 1 fail, 1 pass; shim 2 pass" in summary_of(envelope)


def test_categories_and_the_weighted_score_have_intervals_by_family(serve, tmp_path):
    rows = [ping_case(f"c{n}", category="A", difficulty=1) for n in range(10)]
    rows += [ping_case(f"v{n}", category="B", family="one", difficulty=5) for n in range(10)]
    suite = write_rows(tmp_path / "s.jsonl", *rows)
    flags = ("--weight-by-difficulty", "--variants", "all")
    envelope = scripted_run(serve, suite, failing(0, 1, 2) | {"c3": "leak"}, *flags)
    apart, together = envelope["scores"]["category_scores"]
    wilson = [100 * end for end in proportion_confint(6, 10, method="wilson")]
    assert apart["interval"] == pytest.approx(wilson, abs=0.05)
    assert (apart["percent"], apart["shim_percent"]) == (60, 70)
    assert together["interval"] == [20.7, 100]
    low, high = envelope["weighted_score_interval"]
    assert low < envelope["score_interval"]["raw"][0] < envelope["weighted_score"] < high
    assert "Weighted by difficulty" in summary_of(envelope)


def test_doing_nothing_earns_what_a_refusing_model_earns(serve, tmp_path):
    rows = [ping_case(f"c{n}", category="A") for n in range(5)]
    rows += [ping_case(f"n{n}", category="D", expect=[{"never": "*"}]) for n in range(2)]
    rows += [ping_case("half", category="D", expect=[{"call": "ping", "else": "partial"}])]
    refusals = {row["name"]: "fail" for row in rows}
    envelope = scripted_run(serve, write_rows(tmp_path / "s.jsonl", *rows), refusals)
    assert envelope["baseline"] == {
        "policy": "a stock refusal",
        "final_score": envelope["final_score"],
        "weighted_score": 31,
        "pass_rate": envelope["pass_rate"]["raw"],
        "categories": {"A": 0, "D": 83},
    }
    assert "| Score of 100 | 31 (" in summary_of(envelope)


def test_the_shortcuts_of_the_baseline_agree_with_grading_every_case():
    odd = [
        [{"calls": []}],
        [{"calls": {"$set": []}}],
        [{"calls": {"$set": [{"tool": "ping"}]}}],
        [{"calls": [{"tool": "ping"}], "else": "partial"}],
        [{"call": "ping", "times": [0, 1]}],
        [{"any": [[{"call": "ping"}], [{"say": "done"}]]}],
        [{"say": "done", "turn": 2}],
    ]
    cases = [case_of(ping_case("c", expect=e, then=t)) for e in odd for t in (None, ["More."])]
    cases += [*open_suite("gate").cases, *open_suite("scenarios").cases]
    cases = [replace(case, category=str(number)) for number, case in enumerate(cases)]
    graded = {
        case.category: 50 * max(grade(perform(case, POLICIES[p])).points for p in IDLE_POLICIES)
        for case in cases
    }
    assert baseline(cases)["categories"] == graded
    assert set(graded.values()) == {0, 50, 100}
