"""Judged tasks, and runs behind filler."""

import json
import shutil
from pathlib import Path

import callproof
from support.cards import (
    carded,
    edit,
    edit_journal,
    failing,
    faults,
    published_text,
    ran,
    reproduce,
    results,
)
from support.cli import cli
from support.endpoint import completion, message_of
from support.tasks import Bench, verdict


def test_a_judged_result_is_kept_apart_and_replays_without_tools(serve, hub, tmp_path):
    bench = Bench(serve)
    bench.plays(lambda folder: [{"echo": {"path": f"{folder}/a.txt"}}], "Done.")
    run = tmp_path / "home" / "runs" / bench.run().json["run_id"]
    card = carded(run, "--transcripts", "alice/traces")
    raw, shim = results()
    assert [raw.metric_type, shim.metric_value] == ["judged_task_pass_rate", 1.0]
    assert "judged by arbiter, prompt version 1" in raw.metric_name
    assert json.loads(shim.metric_args["judged"])["accuracy"] == 95
    assert callproof.verify(run)["verified"]
    workdir = json.loads((run / "results.jsonl").read_text().splitlines()[-1])["workdir"]
    edit_journal(run, lambda records: records[-1]["tool_results"][0].update(result="other"))
    assert "is not what the case gives" in faults(run)

    shutil.rmtree(run)
    assert callproof.verify(card)["verified"] and len(bench.logged("call")) == 1
    published = published_text(hub, "alice/traces") + card.read_text()
    assert "a.txt" in published and workdir not in published and "127.0.0.1" not in published

    assert "--mcp FILE" in reproduce(bench.model).err and len(bench.logged("call")) == 1
    bench.judge.answer = lambda request: verdict(accuracy=0)
    result = cli("reproduce", card, *bench.flags(), "--yes", "--json")
    assert (result.code, result.json["results"][0]["metrics"][0]["measured"]) == (1, 0)


def test_context_pressure_is_labelled_replayed_and_run_again(serve):
    def answer(request):
        tokens = sum(len(message["content"].split()) for message in request["messages"])
        step = failing()(request) if "tools" in request else "Hello."
        return completion(message_of(step)) | {"usage": {"prompt_tokens": tokens}}

    endpoint = serve(answer, answers_warm_up=False)
    run = ran(endpoint, "--context-pressure", 0.5, "--context-size", 1000)
    carded(run)
    assert "--context-pressure 0.5" in results()[0].metric_config
    assert callproof.verify(Path("README.md"))["verified"]
    first = [request for request in endpoint.requests if "tools" in request]
    assert reproduce(endpoint).code == 0
    assert [request for request in endpoint.requests if "tools" in request] == first * 2
    edit(run / "run.json", '"sentences": ', '"sentences": 9999999')
    assert "filler is over the limit" in faults(run)
