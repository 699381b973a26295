"""The shell steps of the GitHub workflows, against the loopback Hub."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

from support import ROOT
from support.cli import write_rows
from support.gate_rows import ROWS


def run_last_step(workflow, **variables):
    (job,) = yaml.safe_load((ROOT / ".github/workflows" / workflow).read_text())["jobs"].values()
    script = f'callproof() {{ python -m callproof "$@"; }}\n{job["steps"][-1]["run"]}'
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "NAMESPACE": "alice"} | variables
    return subprocess.run(["bash", "-ec", script], env=env, capture_output=True, text=True)


def test_a_tag_publishes_and_a_pull_request_must_raise_the_version(hub):
    (source := Path("datasets_src/tiny")).mkdir(parents=True)
    (source / "dataset.toml").write_text('version = "1.0.0"\n')
    write_rows(source / "cases.jsonl", *ROWS)
    shutil.copytree(source, "datasets_src/released/tiny@1.0.0")
    assert run_last_step("publish.yml", GITHUB_REF_NAME="tiny-v1.0.1").returncode == 1
    assert run_last_step("publish.yml", GITHUB_REF_NAME="tiny-v1.0.0").returncode == 0
    assert "refs/tags/v1.0.0" in hub.refs("alice/callproof-tiny")
    write_rows(source / "cases.jsonl", *ROWS[1:])
    refused = run_last_step("cases.yml", HF_TOKEN="")
    assert refused.returncode == 1
    assert "Use --tag v2.0.0" in refused.stderr
