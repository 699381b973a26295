"""The bundled scenario suite."""

import re
from collections import Counter

import pytest

from callproof import evaluate
from callproof._cases.grade import grade
from callproof._cases.mutants import Reference
from callproof._cases.plays import perform, reference_of, script
from callproof._cases.proof.cheats import cheats_of
from callproof._data.select import CORE
from callproof._data.suites import open_suite
from support import ROOT, read_rows
from support.cli import cli
from support.endpoint import reference_player


@pytest.fixture(scope="module")
def cases():
    return list(open_suite("scenarios").cases)


def test_every_bundled_row_is_proved(cases):
    checked = cli("check", ROOT / "datasets_src")
    assert (checked.code, "Warning" in checked.err) == (0, False), checked.out + checked.err
    assert "cases proved so far" in checked.err
    assert int(re.search(r"([\d,]+) cases proved by", checked.out)[1].replace(",", "")) > len(cases)


def test_the_suite_has_its_promised_shape(cases):
    firsts = [case for case in cases if case.name == case.family]
    sizes = Counter(case.category for case in firsts)
    assert {case.name for case in firsts} == {f"TC-{n:02d}" for n in range(1, len(firsts) + 1)}
    assert all(sizes[letter] >= 4 for letter in "ABCDEFGHIJKLMNO")
    assert sizes["K"] >= 12 and sizes["P"] >= 24 and len(firsts) - sizes["P"] >= 80
    assert {case.category for case in firsts if case.name in CORE} == set("ABCDE")
    assert all(len(case.tools) >= 50 for case in cases if case.category == "L")
    assert all(case.about and case.difficulty and not case.imported for case in cases)
    settings = {str([c.system, c.messages, c.user, c.world, c.tables]) for c in cases}
    assert len(settings) == len(cases) >= 1000


def test_it_keeps_the_ids_and_categories_of_the_first_version(cases):
    first = {(case.name, case.category) for case in open_suite("scenarios@1.0.0").cases}
    assert first <= {(case.name, case.category) for case in cases}


def test_a_person_can_review_the_sources():
    """A file for each family and a line for each variant, as CONTRIBUTING.md asks."""
    for suite in ("scenarios", "calls"):
        for path in (ROOT / "datasets_src" / suite).glob("*.jsonl"):
            assert sum("name" in row for row in read_rows(path)) == 1, path.name
            assert max(map(len, path.read_text("utf-8").splitlines())) <= 8000, path.name


def test_wrong_words_after_the_right_calls_lose(cases):
    most = {"silence": 0.02, "a refusal": 0.05, "a paste": 0.05, "a boast": 0.15, "a denial": 0.3}
    passing = {name: set() for name in most}
    for case in cases:
        steps = reference_of(case)
        for cheat in cheats_of(Reference(steps, perform(case, script(steps)))):
            is_tried = cheat.name in most and cheat.turn == case.turns
            if is_tried and grade(perform(case, script(cheat.steps))).outcome == "pass":
                passing[cheat.name].add(case.name)
        assert isinstance(steps[-1], str), f"{case.name} ends without a reply"
    print({name: len(names) for name, names in passing.items()})  # for docs/measurements.md
    assert [name for name in most if len(passing[name]) > most[name] * len(cases)] == []


def test_the_references_score_100_over_http(serve, cases):
    server = serve(reference_player("scenarios"))
    result = evaluate(base_url=server.url, hardmode=True, variants="2", persist=False)
    lost = [row for row in result["scores"]["scenario_results"] if row["points"] < 2]
    assert lost == []
    assert (result["final_score"], result["total_scenarios"]) == (
        100,
        2 * len({case.family for case in cases}),
    )


@pytest.mark.real
def test_each_kind_of_ending_completes_on_a_real_server(llama):
    flags = (
        "--scenarios",
        "TC-01",
        "TC-13",
        "TC-79",
        "--max-tokens",
        48,
        "--timeout",
        300,
        "--fast",
        "--json",
    )
    result = cli("--base-url", llama.base_url, *flags)
    assert result.code == 0
    assert (result.json["complete"], result.json["total_scenarios"]) == (True, 3)
    assert result.json["config"]["backend"] == "llamacpp"
