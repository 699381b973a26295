"""From source cases to a stranger's check, on the real llama-server and the loopback Hub."""

import json
import re
from pathlib import Path

import pytest
from huggingface_hub import ModelCard, snapshot_download

from support.cards import GATE
from support.cli import cli, write_rows

CASES, MODEL, TRACES = "alice/tool-cases", "alice/SmolLM2-135M-GGUF", "alice/transcripts"


def succeeds(*arguments):
    result = cli(*arguments, "--json")
    assert result.code == 0, result.out + result.err
    return result.json


@pytest.mark.real
def test_a_stranger_checks_a_published_number(llama, hub, monkeypatch, tmp_path):
    server = ("--base-url", llama.base_url, "--timeout", 300)

    Path("source").mkdir()
    write_rows(Path("source", "cases.jsonl"), *(case.row() for case in (*GATE[:3], GATE[-1])))
    succeeds("build", "source", "--out", "built")
    first = succeeds("push", "built", CASES, "--tag", "v1.0.0")["commit"]
    run = succeeds(
        "--suite", f"{CASES}@v1.0.0", *server, "--max-tokens", 24, "--weights", llama.weights
    )
    hub.upload(MODEL, {"README.md": "# SmolLM2\n"}, repo_type="model")
    succeeds("card", run["run_id"], "--repo", MODEL, "--transcripts", TRACES)
    card = hub.files(MODEL, repo_type="model")["README.md"].decode()
    published = ModelCard(card).data.eval_results
    assert [result.metric_value for result in published] == list(run["pass_rate"].values())
    assert published[0].dataset_revision == first

    hub.become("bob")
    theirs = Path(snapshot_download(CASES, repo_type="dataset", local_dir="theirs"), "source")
    wording = {"name": "tides", "family": "tides", "user": "Brest: high water at what hour today?"}
    added = GATE[0].row() | wording
    with (theirs / "cases.jsonl").open("a") as file:
        file.write(json.dumps(added) + "\n")
    succeeds("build", theirs, "--out", "proposed")
    proposal = succeeds("push", "proposed", CASES, "--create-pr")["pr_revision"]

    hub.become("alice")
    succeeds("check", f"{CASES}@{proposal}")
    hub.api().merge_pull_request(CASES, 1, repo_type="dataset")
    succeeds("push", "proposed", CASES, "--tag", "v1.1.0")
    assert succeeds("--suite", f"{CASES}@v1.1.0", "--dry-run")["total_scenarios"] == 5

    hub.become(None)
    monkeypatch.setenv("CALLPROOF_HOME", str(tmp_path / "stranger"))
    (rerun,) = succeeds("reproduce", MODEL, *server, "--weights", llama.weights)["results"]
    assert (rerun["verdict"], rerun["with_transcripts"], rerun["differences"]) == (
        "exact",
        True,
        [],
    )
    assert (rerun["dataset"]["revision"], rerun["dataset"]["cases"]) == (first, 4)
    assert [metric["measured"] for metric in rerun["metrics"]] == list(run["pass_rate"].values())
    assert succeeds("verify", MODEL)["results"][0]["replayed"] == 4

    assert run["pass_rate"]["raw"] <= 0.5
    inflated = re.sub(r"value: [\d.]+", "value: 1.0", card)
    hub.upload(MODEL, {"README.md": inflated}, repo_type="model")
    assert cli("reproduce", MODEL, *server, "--json").json["verdict"] == "not_reproduced"
    checked = cli("verify", MODEL)
    assert (checked.code, "tool_call_pass_rate is 1, not" in checked.out) == (1, True)
