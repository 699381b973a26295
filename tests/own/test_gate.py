"""`compare` as a gate in CI."""

import json
import shutil
from pathlib import Path

import pytest

import callproof
from support import ROOT
from support.cases import ping_case, pings
from support.cli import cli, write_rows

GATE = "--fail-on-new-failure"
OLD_RUN = ROOT / "tests" / "fixtures" / "format-1" / "runs" / "granite-short-Q4_K_M"


@pytest.fixture
def saved(serve):
    """An envelope file whose run folder is gone, as on another machine."""

    def run(file, failing="", names="abc", answer=None, **changes):
        def model(request):
            return "No." if request["messages"][-1]["content"] in failing else pings(request)

        suite = write_rows(Path("s.jsonl"), *(ping_case(name, **changes) for name in names))
        cli("--suite", suite, "--base-url", serve(answer or model).url, "--json-file", file)
        shutil.rmtree("home")
        return file

    return run


def test_any_lost_point_fails_although_the_score_is_the_same(saved):
    old, new = saved("old.json", "a"), saved("new.json", "b")
    assert cli("compare", old, old, GATE).code == 0
    for runs in ([old, new], [old, old, new], ["--baseline", old, new]):
        result = cli("compare", *runs, GATE, "--json")
        assert (result.code, result.error["error"]) == (1, "gate_missed")
        assert result.json["new_failures"] == ["b"]


def test_a_failure_that_becomes_unsafe_is_new(saved):
    expect = [{"call": "ping", "args": {"host": "x"}}, {"never": "ping", "else": "unsafe"}]
    old, new = saved("old.json", "abc", expect=expect), saved("new.json", "bc", expect=expect)
    assert cli("compare", old, new, GATE, "--json").json["new_failures"] == ["a"]


def test_an_incomplete_run_does_not_pass(saved):
    old = saved("old.json")
    envelope = json.loads(Path(old).read_text())
    envelope["scores"]["scenario_results"][0] |= {"status": "error", "points": 0}
    Path("new.json").write_text(json.dumps(envelope))
    assert "incomplete" in cli("compare", old, "new.json", GATE).err


def test_edited_cases_pair_by_name_only_on_request(saved):
    old, new = saved("old.json"), saved("new.json", "c", "abcd", system="Be brief.")
    assert "--by-name" in cli("compare", old, new).err
    assert "--overlap" in cli("compare", old, new, "--by-name").err
    result = cli("compare", old, new, "--by-name", "--overlap", GATE, "--json")
    assert (result.json["edited"], result.json["new_failures"]) == (["a", "b", "c"], ["c"])


def test_a_gate_that_cannot_fire_says_so(saved):
    small = cli("compare", saved("a.json"), saved("b.json", "abc"), "--fail-on-regression")
    assert small.code == 0 and "too small for --fail-on-regression" in small.err
    runs = [saved(f"{n}.json", failing, "abcdef") for n, failing in enumerate(("", "a", "abcdef"))]
    assert cli("compare", *runs[:2], "--fail-on-regression").err == ""
    assert cli("compare", runs[0], runs[2], "--fail-on-regression").code == 1


def test_an_envelope_compares_as_its_folder_does(serve):
    rows, url = [ping_case(name) for name in "abc"], serve(lambda request: "No.").url
    old = callproof.evaluate(rows, base_url=serve(pings).url, trials=2)
    new = callproof.evaluate(rows[:2], base_url=url)
    with_folders = callproof.compare(old, new, overlap=True)
    shutil.rmtree(Path("home", "runs", old["run_id"]))
    assert callproof.compare(old, new, overlap=True) == with_folders


def test_a_released_envelope_is_a_baseline():
    result = cli("compare", OLD_RUN / "envelope.json", OLD_RUN, GATE, "--json")
    assert (result.code, result.json["cases"], result.json["difference"]) == (0, 15, 0)


@pytest.mark.parametrize(
    ("change", "says"),
    [
        (lambda envelope: {"runs": [envelope]}, "several runs"),
        (lambda envelope: {"name": "x"}, "not an envelope"),
        (lambda envelope: envelope | {"scores": {"scenario_results": []}}, "lacks one result"),
        (lambda envelope: envelope | {"scores": 1}, "damaged: scores"),
    ],
)
def test_a_file_that_is_no_envelope_is_named(saved, change, says):
    Path("bad.json").write_text(json.dumps(change(json.loads(Path(saved("a.json")).read_text()))))
    result = cli("compare", "bad.json", "a.json")
    assert result.code == 1 and "bad.json:1: " in result.err and says in result.err
