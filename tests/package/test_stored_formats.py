"""Files of each format, as users stored them. They must open whole in every later version.

Never regenerate them: add a folder for a new format instead.
"""

import json
import re
import shutil
from pathlib import Path

import pytest

import callproof
from support import ROOT
from support.cli import cli
from support.endpoint import reference_player
from support.tasks import Bench

STORED = ROOT / "tests" / "fixtures" / "format-1"
RUNS = sorted(path.name for path in (STORED / "runs").iterdir())
SECOND = STORED.with_name("format-2")


@pytest.fixture
def run_id(tmp_path):
    name = json.loads((STORED / "run" / "run.json").read_text())["run_id"]
    shutil.copytree(STORED / "run", tmp_path / "home" / "runs" / name)
    return name


def test_a_run_verifies_against_its_built_dataset_and_its_source(run_id):
    for cases in (STORED / "dataset", STORED / "dataset" / "source"):
        result = cli("verify", run_id, "--suite", cases)
        assert result.code == 0, result.out + result.err


def test_a_run_reports_its_scores(run_id):
    (envelope,) = callproof.report(run_id)["runs"]
    assert envelope["pass_rate"] == {"raw": 0.6, "shim": 0.8}


def test_a_card_verifies(run_id):
    result = cli("verify", STORED / "card.md")
    assert result.code == 0, result.out + result.err


def stored_run(name, stored=STORED):
    """A copy in the runs folder."""
    run_id = json.loads((stored / "runs" / name / "run.json").read_text())["run_id"]
    return shutil.copytree(stored / "runs" / name, Path("home", "runs", run_id).resolve())


def repin(paths, old, new):
    """The loopback Hub gives the same files another commit each time."""
    for path in paths:
        path.write_text(path.read_text().replace(old, new).replace(old[:8], new[:8]))


def holds(fresh, stored):
    """Whether everything stored is still there. Later versions may add keys, and advise anew."""
    if isinstance(stored, dict):
        return all(k in fresh and (k == "fix" or holds(fresh[k], v)) for k, v in stored.items())
    if isinstance(stored, list):
        return len(fresh) == len(stored) and all(map(holds, fresh, stored))
    return fresh == stored


@pytest.mark.parametrize(
    "name", ["granite-gate-Q2_K", "granite-short-Q4_K_M", "judged", "pressure", "streamed"]
)
def test_each_finished_run_verifies(name):
    result = cli("verify", stored_run(name))
    assert result.code == 0, result.out + result.err


def test_a_run_of_benchmarks_verifies(hub):
    run = stored_run("benchmarks")
    for pin in json.loads((run / "run.json").read_text())["datasets"]:
        commit = hub.upload(pin["id"], STORED / "benchmark-rows" / pin["id"])
        repin(
            [run / "run.json", run / "envelope.json", run / "summary.md"], pin["revision"], commit
        )
    result = cli("verify", run)
    assert result.code == 0, result.out + result.err


@pytest.mark.parametrize("name", RUNS)
def test_each_run_gives_its_figures_and_every_report(name):
    run = stored_run(name)
    stored = json.loads((run / "envelope.json").read_text())
    cases = [result["scenario_id"] for result in stored["scores"].pop("scenario_results")]
    files = ["--html", "r.html", "--markdown", "r.md", "--svg", "r.svg", "--junit", "r.xml"]
    (fresh,) = cli("report", run, *files, "--json").json["runs"]
    assert holds(fresh, stored)
    for page in ("r.html", "r.xml"):
        assert all(case in Path(page).read_text() for case in cases)
    (listed,) = cli("history", "--json").json["runs"]
    assert listed["final_score"] == stored["final_score"]


@pytest.mark.parametrize("name", RUNS)
def test_each_run_compares_with_itself(name):
    run = stored_run(name)
    result = callproof.compare(run, run)
    assert (result["difference"], result["changes"]) == (0, [])
    assert result["verdict"] == ("incomplete" if name.startswith("un") else "undecided")


def test_an_unfinished_run_resumes_and_then_verifies(serve):
    run = stored_run("unfinished")
    before = (run / "results.jsonl").read_bytes()
    server = serve(reference_player(STORED / "dataset"))
    result = cli("--resume", run.name, "--base-url", server.url, "--json")
    assert (result.code, result.json["final_score"]) == (0, 100)
    assert (run / "results.jsonl").read_bytes().startswith(before)
    assert callproof.verify(run, suite=STORED / "dataset")["verified"]


def test_a_run_that_lacks_a_verdict_gets_it_and_then_verifies(serve):
    run = stored_run("unjudged")
    judge = Bench(serve).judge
    assert cli("judge", run, "--resume", "--judge-base-url", judge.url).code == 0
    assert len(judge.requests) == 1
    assert callproof.verify(run)["verified"]


def test_a_judged_run_goes_before_another_judge(serve):
    judge = Bench(serve).judge
    result = cli("judge", stored_run("judged"), "--judge-base-url", judge.url, "--json")
    assert result.json["passed"] == {"raw": 2, "shim": 3}
    assert callproof.verify(result.json["run_id"])["verified"]


@pytest.mark.parametrize("name", ["judged", "streamed"])
def test_published_transcripts_bear_out_their_card(hub, name):
    card = Path(shutil.copy(STORED / "published" / name / "card.md", "README.md"))
    commit = hub.upload(f"alice/{name}-transcripts", STORED / "published" / name / "transcripts")
    repin([card], re.search(r"/tree/(\w{40})", card.read_text())[1], commit)
    for subject in (card, f"alice/{name}-transcripts"):
        result = cli("verify", subject)
        assert result.code == 0, result.out + result.err


def test_a_source_saved_as_utf_16_gives_the_same_cases():
    built = callproof.build(STORED / "utf-16", "built")
    record = json.loads((STORED / "dataset" / "callproof.json").read_text())
    assert (built["digest"], built["rows"]) == (record["digest"], record["rows"])


@pytest.mark.parametrize("name", ["granite-gate", "messages", "responses"])
def test_a_run_of_format_2_verifies_and_is_shown(name):
    run = stored_run(name, SECOND)
    result = cli("verify", run)
    assert result.code == 0, result.out + result.err
    assert holds(cli("show", run, "--json").json, json.loads((run / "envelope.json").read_text()))


def test_a_card_of_format_2_verifies():
    stored_run("granite-gate", SECOND)
    result = cli("verify", SECOND / "card.md")
    assert result.code == 0, result.out + result.err
