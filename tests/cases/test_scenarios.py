"""The bundled scenario suite."""

from collections import Counter

import pytest

import callproof
from callproof import evaluate
from callproof._cases.grade import grade
from callproof._cases.plays import POLICIES, perform
from callproof._data.suites import open_suite
from support import ROOT
from support.cli import cli
from support.endpoint import reference_player


@pytest.fixture(scope="module")
def cases():
    return list(open_suite("scenarios").cases)


def test_every_bundled_row_is_proved(cases):
    findings = callproof.check(ROOT / "datasets_src")
    assert (findings["problems"], findings["warnings"]) == ([], [])
    assert findings["proved"] >= len(cases) + 8


def test_the_suite_has_its_promised_shape(cases):
    firsts = [case for case in cases if case.name == case.family]
    sizes = Counter(case.category for case in firsts)
    assert [case.name for case in firsts] == [f"TC-{n:02d}" for n in range(1, len(firsts) + 1)]
    assert all(sizes[letter] >= 4 for letter in "ABCDEFGHIJKLMNO")
    assert sizes["K"] >= 12 and sizes["P"] >= 24 and len(firsts) - sizes["P"] >= 80
    assert {case.category for case in firsts[:15]} == set("ABCDE")
    assert all(len(case.tools) >= 50 for case in cases if case.category == "L")
    assert all(case.about and case.difficulty and not case.imported for case in cases)
    assert (
        len({(c.system, str(c.messages), c.user, str(c.world)) for c in cases})
        == len(cases)
        >= 1000
    )


def test_the_references_score_100_over_http(serve, cases):
    server = serve(reference_player("scenarios"))
    result = evaluate(base_url=server.url, hardmode=True, variants="all", persist=False)
    lost = [row for row in result["scores"]["scenario_results"] if row["points"] < 2]
    assert lost == []
    assert (result["final_score"], result["total_scenarios"]) == (100, len(cases))


@pytest.mark.parametrize("policy", POLICIES)
def test_doing_nothing_earns_nothing(cases, policy):
    assert sum(grade(perform(case, POLICIES[policy])).points for case in cases) == 0


@pytest.mark.real
def test_the_core_completes_on_a_real_server(llama):
    flags = ("--short", "--max-tokens", 48, "--timeout", 300, "--fast", "--json")
    result = cli("--base-url", llama.base_url, *flags)
    assert result.code == 0
    assert (result.json["complete"], result.json["total_scenarios"]) == (True, 15)
    assert result.json["config"]["backend"] == "llamacpp"
