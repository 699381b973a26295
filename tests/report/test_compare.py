import gzip
import json

import pytest
from scipy.stats import binomtest

import callproof
from callproof._results.folder import open_run
from support import shared
from support.cli import cli, write_rows
from support.endpoint import Raw
from support.runs import failing, ping_case, ping_suite, scripted_run

BUSY = Raw({"error": "busy"}, 503)


@pytest.fixture
def run(serve, tmp_path):
    """`run(outcomes, flags…)` gives the id of a run of 20 cases, or of another `suite`."""
    usual = ping_suite(tmp_path / "suite.jsonl", 20, category="A")

    def start(outcomes=None, *flags, suite=usual, **keywords):
        return scripted_run(serve, suite, outcomes, *flags, **keywords)["run_id"]

    return start


def test_a_real_drop_is_found_named_and_fails_the_gate(run):
    old, new = run(failing(19), model="m-Q8_0"), run(failing(*range(10)), model="m-Q4_0")
    result = callproof.compare(old, "latest")
    assert result["difference"] == -45
    assert result["interval"][0] < -45 < result["interval"][1] < 0
    assert result["p_value"] == pytest.approx(binomtest(1, 11).pvalue)
    assert result["regressions"] == [f"c{n}" for n in range(10)]
    assert result["improvements"] == ["c19"]
    assert result["categories"][0]["difference"] == -45
    assert result["settings"]["server.quantization"] == ["Q8_0", "Q4_0"]

    gated = cli("compare", old, new, "--fail-on-regression")
    assert gated.code == 1
    assert "m-Q4_0 is worse than m-Q8_0." in gated.out
    assert "c0: pass → fail, no call." in gated.out
    reverse = cli("compare", new, old, "--fail-on-regression")
    assert (reverse.code, "m-Q8_0 is better than m-Q4_0." in reverse.out) == (0, True)


def test_a_small_drop_is_undecided_and_says_how_many_cases_would_tell(run):
    runs = run(), run(failing(0) | {"c1": "partial"}, "--temperature", 0.5)
    result = cli("compare", *runs, "--json", "--fail-on-regression")
    assert (result.code, result.json["verdict"], result.json["difference"]) == (
        0,
        "undecided",
        -7.5,
    )
    assert result.json["regressions"] == ["c0", "c1"]
    assert result.json["cases_needed"] > 20
    words = cli("compare", *runs).out
    assert "cannot tell fake (temperature 0.5) from fake (temperature 0.0)" in words
    assert "That does not show them equal." in words


def test_a_run_equals_itself(run):
    result = callproof.compare((same := run(failing(3))), same)
    assert (result["difference"], result["p_value"], result["settings"]) == (0, 1, {})
    assert result["interval"][0] < 0 < result["interval"][1]


def test_variants_and_trials_add_no_false_confidence(run, tmp_path):
    rows = [ping_case(f"c{n}", family=f"f{n // 10}") for n in range(20)]
    suite, flags = write_rows(tmp_path / "f.jsonl", *rows), ("--variants", "all")
    old = run({}, *flags, suite=suite)
    new = run(failing(*range(10)), *flags, "--trials", 3, suite=suite)
    result = cli("compare", old, new, "--json")
    assert (result.json["difference"], result.json["p_value"]) == (-50, 1)
    assert "different numbers of trials" in result.named("warning")[0]["message"]


def test_a_drop_that_the_server_causes_is_told_from_one_in_the_model(run):
    runs = run(), run({f"c{n}": "leak" for n in range(8)})
    assert "the server for -40.0 and" in cli("compare", *runs).out
    shim = cli("compare", *runs, "--shim", "--json", "--fail-on-regression")
    assert (shim.code, shim.json["difference"], shim.json["regressions"]) == (0, 0, [])


def test_other_content_under_the_same_names_is_refused_unless_overlap(run, tmp_path):
    rows = [ping_case(f"c{n}", category="A", about="Not scored.") for n in range(19, 1, -1)]
    rows[0]["system"] = "Be brief."
    runs = run(failing(0, 19)), run(failing(5), suite=write_rows(tmp_path / "e.jsonl", *rows))
    refused = cli("compare", *runs, "--json")
    assert (refused.code, refused.out, refused.error["error"]) == (1, "", "invalid_input")
    assert "17 are in common. Same name, other content: c19." in refused.error["message"]
    result = callproof.compare(*runs, overlap=True)
    assert (result["cases"], result["regressions"], result["improvements"]) == (17, ["c5"], [])
    assert [each["left_out"] for each in result["runs"]] == [3, 1]

    apart = run(suite=write_rows(tmp_path / "o.jsonl", ping_case("other")))
    assert "0 are in common" in cli("compare", runs[0], apart, "--overlap").err


def test_an_incomplete_run_gets_no_verdict(run):
    old, new = run(), run(failing(*range(8)) | {f"c{n}": BUSY for n in range(8, 16)}, code=2)
    result = callproof.compare(old, new)
    assert (result["verdict"], result["p_value"], result["complete"]) == ("incomplete", None, False)
    assert result["interval"][0] < -80 and result["interval"][1] >= 0
    assert len(result["regressions"]) == 8
    gated = cli("compare", new, old, "--fail-on-regression")
    assert (gated.code, "No verdict" in gated.out, f"--resume {new}" in gated.err) == (
        1,
        True,
        True,
    )
    ranking = callproof.compare(new, old, old)["ranking"]
    assert [(row["run"], row["rank"]) for row in ranking] == [(1, 1), (2, 1), (0, None)]


def test_three_runs_are_ranked_with_ties(run):
    close, best = run(failing(0), model="close"), run(model="best")
    poor = run(failing(*range(15)), model="poor")
    result = cli("compare", close, poor, best, "--fail-on-regression")
    table = [line.split()[:2] for line in result.out.splitlines() if line[:1].isdigit()]
    assert table == [["1=", "best"], ["1=", "close"], ["3", "poor"]]
    assert (result.code, "poor is worse than close" in result.err) == (1, True)
    assert cli("compare", poor, close, best, "--fail-on-regression").code == 0


def test_wrong_arguments_and_damaged_folders_are_named(run):
    folder = open_run(good := run()).folder
    assert "two or more" in cli("compare", good).err
    assert '"nope" is neither' in cli("compare", good, "nope").err
    results = folder / "results.jsonl"
    results.write_text(results.read_text().replace('"points"', '"pts"'))
    for command in ("compare", "report"):
        result = cli(command, good, good)
        assert (result.code, f"{results}:1: damaged: raw.points is missing" in result.err) == (
            1,
            True,
        )


@pytest.mark.official
def test_bfcl_replies_give_the_published_paired_figure(serve, tmp_path):
    """Imported, replayed and graded here: nothing is taken from the official verdicts."""
    source = tmp_path / "bfcl"
    source.mkdir()
    (source / "possible_answer").mkdir()
    for category in ("simple_python", "multiple", "parallel", "parallel_multiple", "irrelevance"):
        for name in (f"BFCL_v4_{category}.json", f"possible_answer/BFCL_v4_{category}.json"):
            if (path := shared("data/bfcl") / name).exists():
                (source / name).write_bytes(path.read_bytes())
    assert cli("import", "bfcl", source, "--out", "suite").code == 0
    order = [row["id"] for row in cli("--suite", "suite", "--dry-run", "--json").json["scenarios"]]

    for model in ("gpt-4o-2024-08-06-FC", "claude-3-5-sonnet-20240620-FC"):
        with gzip.open(shared(f"data/bfcl/replies-{model}.jsonl.gz")) as file:
            replies = {row["id"]: row for row in map(json.loads, file)}
        steps = (
            [{call["name"]: call["arguments"]} for call in reply["calls"]] or reply["text"]
            for reply in map(replies.get, order)
        )
        url = serve(lambda request, steps=steps: next(steps)).url
        assert cli("--suite", "suite", "--base-url", url, "--json").code == 0

    new, old = (row["run_id"] for row in cli("history", "--json").json["runs"])
    result = callproof.compare(old, new)
    assert result["cases"] == 1240
    assert (len(result["regressions"]), len(result["improvements"])) == (175, 44)
    assert f"{result['p_value']:.3e}" == "1.096e-19"
