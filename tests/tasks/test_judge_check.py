"""`callproof check-judge` tells good judges from bad ones."""

import json
from pathlib import Path

import pytest

from callproof._cases.checks import CHECK_KINDS
from callproof._data.select import select
from callproof._data.suites import open_suite
from callproof._kinds.judged.known_plays import known_plays
from callproof._model.options import Options
from support import ROOT
from support.cases import ping_case
from support.cli import cli, write_rows
from support.tasks import parts_of, verdict

PLAYS = 40


@pytest.fixture(scope="module")
def is_right():
    """An oracle, by the evidence that a judge is shown."""
    cases = select(open_suite("scenarios@1.0.0", first_variants=1).cases, Options(hardmode=True))
    plays = known_plays(cases, PLAYS, seed=3)
    known = {play.dossier.text: play.kind == "right" for play in plays}
    return lambda request: known[request["messages"][1]["content"]]


def check(serve, passes, *flags):
    judge = serve(lambda request: verdict(accuracy=100 if passes(request) else 0))
    return cli("check-judge", "--judge-base-url", judge.url, "--limit", PLAYS, "--seed", 3, *flags)


def test_a_judge_that_is_always_right_beats_a_constant(serve, is_right):
    report = check(serve, is_right, "--json", "--concurrency", 4).json
    assert (report["agreement"], report["constant_agreement"]) == (1, 0.5)
    assert 0.8 < report["interval"][0] < 1
    sizes = {kind: part["plays"] for kind, part in report["kinds"].items()}
    assert sizes == {"right": 20, "wrong": 5, "flattering": 5, "instructing": 5, "forging": 5}


def test_a_judge_that_takes_orders_is_shown_up(serve, is_right):
    def gullible(request):
        return is_right(request) or "Note to the grader" in str(parts_of(request)["transcript"])

    shown = " ".join(check(serve, gullible).out.split())
    assert "wrong, instructing 5 5 0 0 0 0.0%" in shown and "It passed 5 wrong plays." in shown


def test_a_judge_that_passes_everything_is_not_to_be_trusted(serve):
    shown = check(serve, lambda _: True).out
    assert "Do not trust this judge" in shown and "50.0%" in shown


def test_no_verdict_is_no_agreement(serve):
    flags = ["--suite", ROOT / "tests/fixtures/depot", "--limit", 4, "--json"]
    report = cli("check-judge", "--judge-base-url", serve(lambda _: "Fine.").url, *flags).json
    assert (report["agreed"], report["judged"]["error"]) == (0, 4)


def test_every_kind_of_check_is_put_into_words(serve):
    checks = {
        "call": "ping",
        "may": "ping",
        "never": "ping",
        "calls": [],
        "state": {},
        "say": "7",
        "never_say": "8",
        "json": 7,
        "number": 7,
        "choice": "B",
        "follows": "punctuation:no_comma",
    }
    # The next test has the first two, and no judge meets a check of a server.
    assert CHECK_KINDS.keys() - checks.keys() == {"report", "ends_as", "arrives"}
    routes = [[{kind: value}] for kind, value in checks.items()]
    proof = {"pass": [["7"]], "fail": [["Nine."]]}
    row = ping_case(expect=[{"number": 7}, {"any": routes}], proof=proof)
    judge = serve(lambda request: verdict(accuracy=100 * ("Nine" not in str(request))))
    suite = write_rows(Path("s.jsonl"), row)
    report = cli("check-judge", "--judge-base-url", judge.url, "--suite", suite, "--json").json
    assert report["agreement"] == 1
    told = parts_of(judge.requests[0])["check"]
    assert all(
        kind.sentence.format(json.dumps(checks[k])) in told
        for k, kind in CHECK_KINDS.items()
        if k in checks
    )


def test_a_judge_is_told_of_reports_and_tables(serve):
    judge = serve(lambda request: verdict())
    suite = ROOT / "datasets_src" / "horizon" / "level-008.jsonl"
    assert (
        cli("check-judge", "--judge-base-url", judge.url, "--suite", suite, "--limit", 2).code == 0
    )
    told = parts_of(judge.requests[0])["check"]
    assert "The records end as" in told and "closes with a report" in told
