import importlib.util
import json
import os
import shutil
import subprocess
import sys

import pytest

from support import ROOT, unavailable
from support.cases import pings
from support.cli import Result, spawn

# Ray looks for cloud metadata addresses, so it gets a network with nothing but loopback.
# The PID namespace ends every Ray process with the story.
NAMESPACES = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
NAMESPACES += [] if getattr(os, "geteuid", int)() == 0 else ["--map-root-user"]


@pytest.fixture(autouse=True)
def ray_is_installed():
    if not importlib.util.find_spec("ray"):
        unavailable("needs the ray extra")


@pytest.mark.real
def test_a_two_node_run_with_one_node_killed_grades_like_a_local_one(tmp_path):
    if not (shutil.which("unshare") and shutil.which("ip")) or subprocess.call(
        [*NAMESPACES, "true"]
    ):
        unavailable("needs unshare, ip and the right to make namespaces")
    paths = os.pathsep.join(str(ROOT / folder) for folder in ("tests", "eval"))
    done = subprocess.run(
        [*NAMESPACES, sys.executable, ROOT / "tests" / "run" / "ray_story.py"],
        env=os.environ | {"PYTHONPATH": paths},
        capture_output=True,
        text=True,
        timeout=400,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    story = json.loads(done.stdout)
    local, fleet = Result(**story["local"]), Result(**story["fleet"])
    assert fleet.code == 0, fleet.err[-3000:]
    assert story["killed"] and story["extra"] > 0
    assert 0 < local.json["final_score"] < 100
    scores = [run.json["scores"] for run in (local, fleet)]
    for result in (result for own in scores for result in own["scenario_results"]):
        del result["duration_seconds"], result["turn_latencies_ms"]
    assert scores[0] == scores[1]
    assert len(fleet.named("scenario_result")) == 25
    journal = tmp_path / "home" / "runs" / fleet.json["run_id"] / "results.jsonl"
    assert len(journal.read_text().splitlines()) == 25


def test_a_cluster_that_is_not_there_is_named(serve, closed_port):
    flags = ("--suite", "gate", "--base-url", serve(pings).url, "--json")
    result = spawn(*flags, "--ray", f"127.0.0.1:{closed_port}")
    assert result.code == 1 and "Cannot join the Ray cluster" in result.error["message"]
