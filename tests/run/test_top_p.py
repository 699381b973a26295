"""A flag that is newer than run format 1."""

import json
import shutil
from pathlib import Path

import callproof
from support import ROOT
from support.cards import edit, failing
from support.cli import cli
from support.endpoint import Raw, reference_player

STORED = ROOT / "tests" / "fixtures" / "format-1"


def format_of(run):
    return json.loads(Path("home", "runs", run["run_id"], "run.json").read_text())["format"]


def test_it_is_sent_recorded_claimed_and_reproduced(serve):
    server = serve(failing(1))
    run = cli("--suite", "gate", "--base-url", server.url, "--top-p", 0.9, "--json").json
    assert (run["config"]["top_p"], format_of(run)) == (0.9, 2)
    callproof.card(run, readme="README.md")
    assert "--top-p 0.9" in Path("README.md").read_text()
    assert 'callproof_format: "2"' in Path("README.md").read_text()
    assert callproof.verify("README.md")["verified"]
    assert callproof.reproduce("README.md", base_url=server.url)["verdict"] == "exact"
    assert [request["top_p"] for request in server.requests] == [0.9] * 16


def test_a_card_with_a_flag_of_a_later_version_is_not_rerun_without_it(serve):
    server = serve(failing())
    callproof.card(callproof.evaluate("gate", base_url=server.url, top_p=0.9), readme="README.md")
    edit("README.md", '"top_p"', '"top_q"')
    result = cli("reproduce", "README.md", "--base-url", server.url)
    assert result.code == 1 and "run with --top-q; upgrade callproof" in result.err
    assert len(server.requests) == 8


def test_without_it_nothing_is_sent(serve):
    server = serve(failing())
    callproof.card(callproof.evaluate("gate", base_url=server.url), readme="README.md")
    assert "top_p" not in Path("README.md").read_text()
    assert not any("top_p" in request for request in server.requests)


def test_its_bounds_hold():
    assert "--top-p must be at most 1" in cli("--top-p", 1.5).err


def test_a_resumed_run_keeps_it(serve):
    server = serve(lambda _: Raw({"error": "busy"}, 500))
    callproof.evaluate("gate", base_url=server.url, top_p=0.5, retries=0)
    server.answer = failing()
    assert "--top-p was 0.5, and is now 0.6" in cli("--resume", "latest", "--top-p", 0.6).err
    assert callproof.evaluate(resume="latest")["complete"] and server.requests[-1]["top_p"] == 0.5


def test_a_run_from_before_it_resumes_only_without_it(serve):
    run = shutil.copytree(STORED / "runs" / "unfinished", Path("old"))
    server = serve(reference_player(STORED / "dataset"))
    flags = ("--resume", run, "--base-url", server.url)
    assert "--top-p was null, and is now 0.9" in cli(*flags, "--top-p", 0.9).err
    assert cli(*flags).code == 0 and "top_p" not in server.requests[-1]
