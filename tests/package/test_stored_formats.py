"""Files of format 1, as users stored them. They must open whole in every later version.

Never regenerate them: add a folder for a new format instead.
"""

import json
import shutil

import pytest

from support import ROOT
from support.cli import cli

STORED = ROOT / "tests" / "fixtures" / "format-1"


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
    (envelope,) = cli("report", run_id, "--json").json["runs"]
    assert envelope["pass_rate"] == {"raw": 0.6, "shim": 0.8}


def test_a_card_verifies(run_id):
    result = cli("verify", STORED / "card.md")
    assert result.code == 0, result.out + result.err
