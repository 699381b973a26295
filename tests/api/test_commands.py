"""Each function of the API gives what its command prints with --json."""

import logging
from pathlib import Path

import pytest

import callproof
from callproof import api, errors
from support.cards import edit, failing
from support.cases import DEPOT
from support.cli import cli, write_rows


@pytest.fixture
def runs(serve):
    return [callproof.evaluate("gate", base_url=serve(failing(*f)).url) for f in ([], [1, 2])]


def test_every_function_is_in_both_modules():
    names = set(callproof.__all__) - {"__version__"}
    assert len(names) == 13
    assert all(getattr(callproof, name) is getattr(api, name) for name in names)


def test_check_build_and_push(hub):
    assert callproof.check(DEPOT) == cli("check", DEPOT, "--json").json
    assert callproof.build(DEPOT, "out") == cli("build", DEPOT, "--out", "out", "--json").json
    planned = callproof.push("out", "alice/depot", dry_run=True)
    assert planned == cli("push", "out", "alice/depot", "--dry-run", "--json").json
    pushed = callproof.push(Path("out"), "alice/depot", tag="v1.0.0")
    assert hub.refs("alice/depot")["refs/tags/v1.0.0"] == pushed["commit"]


def test_check_returns_the_problems_that_build_raises():
    source = write_rows(Path("bad.jsonl"), {"name": "bare"})
    with pytest.raises(errors.SourceError) as raised:
        callproof.build(source, "out")
    assert callproof.check(source)["problems"] == raised.value.problems != []


def test_a_run_is_an_id_a_folder_or_an_envelope(runs):
    ids = [run["run_id"] for run in runs]
    printed = cli("compare", *ids, "--json").json
    folders = [Path("home", "runs", run_id) for run_id in ids]
    assert [callproof.compare(*given) for given in (ids, folders, runs)] == [printed] * 3
    assert len(api.results_frame(*runs)) == 16
    with pytest.raises(errors.InvalidInputError, match="A run is an id"):
        callproof.compare({}, {})


def test_card_verify_and_report(runs):
    run, run_id = runs[1], runs[1]["run_id"]
    assert callproof.card(run) == cli("card", run_id, "--json").json
    assert callproof.card(run, readme="README.md")["written"] == ["README.md"]
    assert callproof.verify(run) == cli("verify", run_id, "--json").json
    reported = callproof.report(run, markdown="r.md")
    assert reported == cli("report", run_id, "--markdown", "r.md", "--json").json
    assert callproof.report("README.md")["leaderboard"]["rows"][0]["value"] == 0.75


def test_a_failed_check_is_returned_and_not_raised(runs, serve):
    callproof.card(runs[0], readme="README.md")
    assert callproof.reproduce("README.md", base_url=serve(failing()).url)["verdict"] == "exact"
    assert not callproof.reproduce("README.md", base_url=serve(lambda _: "").url)["reproduced"]
    edit("README.md", "value: 1.0", "value: 0.9")
    assert not callproof.verify("README.md")["verified"]


def test_reproduce_takes_no_flag_that_the_card_decides():
    with pytest.raises(errors.InvalidInputError, match="the card decides"):
        callproof.reproduce("README.md", temperature=1)


def test_nothing_is_printed_and_warnings_are_logged(serve, capsys, caplog):
    run = callproof.evaluate(callproof.load("gate"), base_url=serve(failing()).url)
    with caplog.at_level(logging.WARNING, "callproof"):
        callproof.card(run, readme="README.md")
    assert "is not published" in caplog.text
    assert capsys.readouterr().out == ""
