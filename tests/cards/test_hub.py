import io
import json
import re
import socket
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml
from huggingface_hub import ModelCard, parse_eval_result_entries

import callproof
from support import benchmarks
from support.cards import (
    GATE,
    carded,
    failing,
    faults,
    llamacpp,
    published_text,
    ran,
    reproduce,
    results,
)
from support.cli import cli
from support.endpoint import Raw, completion, message_of
from support.published import (
    CASES,
    MODEL,
    README,
    TRACES,
    as_a_stranger,
    model_files,
    publish,
    upload_cases,
)

# Only `datasets`: importing callproof fails.
PLAIN = "import sys; sys.modules['callproof'] = None\n"


def test_a_commit_holds_the_card_and_eval_results_and_is_made_once(hub, pinned, serve):
    run = ran(serve(failing(0), llamacpp("Q8_0")), suite=CASES)
    hub.register(CASES, "tools")
    sent, files = publish(run), model_files(hub)
    text, traces = files["README.md"].decode(), hub.refs(TRACES)["refs/heads/main"]
    raw = ModelCard(text).data.eval_results[0]
    assert (raw.dataset_type, raw.dataset_revision, raw.metric_value) == (CASES, pinned, 0.875)
    assert (raw.dataset_config, raw.dataset_split) == ("default", "test")
    assert raw.source_url == f"https://huggingface.co/datasets/{TRACES}/tree/{traces}"
    assert "license: mit  # keep" in text and text.endswith("# Tiny\n") and "tiny.gguf" in files
    (listed,) = (content for path, content in files.items() if path.startswith(".eval_results/"))
    (entry,) = parse_eval_result_entries(yaml.safe_load(listed))
    assert (entry.dataset_id, entry.task_id, entry.dataset_revision) == (CASES, "tools", pinned)
    assert (entry.value, entry.source_url) == (0.875, raw.source_url)
    assert publish(run) == sent | {"changed": False}
    assert not callproof.card(run, repo=MODEL)["changed"]  # the link stays


def test_two_runs_share_a_transcripts_repo(hub, pinned, serve):
    for quantization in ("Q8_0", "Q4_0"):
        publish(ran(serve(failing(0), llamacpp(quantization)), suite=CASES))
    as_a_stranger(hub)
    for repo in (MODEL, TRACES):
        result = cli("verify", repo, "--json")
        assert (result.code, [found["replayed"] for found in result.json["results"]]) == (0, [8, 8])


def test_someone_without_write_access_opens_a_pull_request(hub, pinned, perfect):
    run = ran(perfect, suite=CASES)
    hub.become("bob")
    assert cli("card", run, "--repo", MODEL).code == 1
    flags = ("--repo", MODEL, "--create-pr", "--transcripts", "bob/traces", "--json")
    first, again = (cli("card", run, *flags).json for _ in range(2))
    assert first["pr_revision"] == again["pr_revision"] == "refs/pr/1"
    assert model_files(hub)["README.md"].decode() == README
    as_a_stranger(hub)
    assert callproof.verify(f"{MODEL}@refs/pr/1")["verified"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--repo", "alice/typo", "--transcripts", TRACES], "no model repo alice/typo"),
        (["--transcripts", CASES], "holds something else"),
        (["--transcripts", "traces"], "write owner/repo"),
        (["--readme", "bad.md", "--transcripts", TRACES], "no closing"),
        (["--create-pr"], "needs --repo"),
    ],
)
def test_a_mistake_publishes_nothing(hub, pinned, perfect, flags, message):
    Path("bad.md").write_text("---\na: b\n")
    result = cli("card", ran(perfect, suite=CASES), *flags)
    assert (result.code, message in result.err) == (1, True)
    assert len(hub.repos) == 2 and hub.refs(CASES)["refs/heads/main"] == pinned


def test_private_cases_go_only_into_private_transcripts(hub, perfect):
    hub.upload(CASES, {"test.jsonl": json.dumps(GATE[0].row())}, private=True)
    run = ran(perfect, suite=CASES)
    assert "is private" in cli("card", run, "--transcripts", TRACES).err
    assert cli("card", run, "--transcripts", TRACES, "--private", "--readme", "README.md").code == 0
    assert hub.api().dataset_info(TRACES).private
    as_a_stranger(hub)
    assert TRACES in faults("README.md")


def test_transcripts_hold_nothing_private_and_still_verify(hub, pinned, serve):
    def answer(request):
        if request["messages"][-1]["content"] == GATE[0].user:
            words = (
                f"context_length_exceeded at http://gpu7:9000 ({socket.gethostname()}), /srv/m/x"
            )
            return Raw({"error": {"message": words}}, 400)
        step = failing()(request)
        reply = message_of(
            f"{step} From {endpoint.url} in {Path.home()}/x." if step == str(step) else step
        )
        return completion(reply) | {"__verbose": {"model": "/srv/models/tiny.gguf"}}

    endpoint = serve(answer, llamacpp("Q8_0"))
    body = json.dumps({"api_key": "sk-inner-9", "api_base": "http://gpu7:9000", "top_k": 3})
    flags = ["--api-key", "sk-outer-7", "--extra-body", body, "--model", "unlisted"]
    run = ran(endpoint, *flags, "--system-prompt", "Docs: wiki.corp.internal", suite=CASES)
    assert json.loads((run / "run.json").read_text())["warnings"]
    publish(run)
    text = published_text(hub, TRACES) + model_files(hub)["README.md"].decode()
    private = ("sk-inner", "sk-outer", "127.0.0.1", "gpu7", "/srv/m", "wiki.corp", "does not list")
    assert [word for word in (*private, f"{Path.home()}/x", str(run)) if word in text] == []
    assert f"({socket.gethostname()})" not in text and GATE[1].user in text
    as_a_stranger(hub)
    assert callproof.verify(MODEL)["verified"]


def test_plain_datasets_reads_transcripts_and_the_cards_code_gives_the_rate(hub, pinned, serve):
    publish(ran(serve(failing()), suite=CASES))
    sent = publish(ran(serve(failing(0, 5)), "--trials", 2, suite=CASES))
    card = hub.files(TRACES)["README.md"].decode()
    code = re.search(r"```python\n(.*?)```", card, re.DOTALL)[1]
    code += f"""
for streaming in (False, True):
    rows = list(load_dataset("{TRACES}", revision="{sent["transcripts"]["revision"]}",
                             split="test", streaming=streaming))
    print(len(rows), __import__("json").loads(rows[0]["exchanges"])[0]["request"]["messages"])
"""
    setup = PLAIN + "import datasets; datasets.config.USE_PARQUET_EXPORT = False\n"
    hub.become(None)
    done = subprocess.run([sys.executable, "-c", setup + code], capture_output=True, text=True)
    first = f"16 {[{'role': 'user', 'content': GATE[0].user}]}"
    expected = [f"{CASES} status 0.75", f"{CASES} shim_status 0.75", first, first]
    assert done.stdout.splitlines() == expected, done.stderr


def _passed(rows):
    grades = json.loads(rows[0]["grades"])
    grades["raw"] |= {"status": "pass", "points": 2}
    rows[0] |= {"status": "pass", "points": 2, "grades": json.dumps(grades)}


FORGERIES = {
    "but was graded as": lambda rows: rows[0].update(status="pass"),
    "raw.status is": _passed,
    "dropped or repeated": lambda rows: rows.__setitem__(0, rows[1]),
    "has 7 rows": lambda rows: rows.pop(),
    "not those the run began with": lambda rows: rows[0].update(case=rows[1]["case"]),
    "damaged": lambda rows: rows[0].update(exchanges="{"),
}


@pytest.mark.parametrize("message", FORGERIES)
def test_forged_transcripts_fail(hub, pinned, serve, message):
    run = ran(serve(failing(0)), suite=CASES)
    honest = publish(run, "--readme", "README.md")["transcripts"]["revision"]
    path = f"runs/{run.name}/transcripts.parquet"
    table = pq.read_table(io.BytesIO(hub.files(TRACES)[path]))
    FORGERIES[message](rows := table.to_pylist())
    pq.write_table(pa.Table.from_pylist(rows, table.schema), forged := io.BytesIO())
    commit = hub.upload(TRACES, {path: forged.getvalue()})
    assert callproof.verify("README.md")["verified"]  # it reads the commit that it pins
    Path("README.md").write_text(Path("README.md").read_text().replace(honest, commit))
    assert message in faults("README.md")


def test_another_dataset_revision_fails(hub, pinned, perfect):
    publish(run := ran(perfect, suite=CASES), "--readme", "README.md")
    other = upload_cases(hub, GATE[::-1])
    assert callproof.verify(run)["verified"] and reproduce(perfect).code == 0
    for file in (Path("README.md"), run / "run.json", run / "envelope.json"):
        file.write_text(file.read_text().replace(pinned, other))
    assert "dataset.revision is" in faults("README.md")
    assert "holds other cases" in faults(run) and "holds other cases" in reproduce(perfect).err


def test_without_its_transcripts_a_claim_is_judged_by_its_rate(hub, pinned, perfect):
    publish(ran(perfect, suite=CASES))
    as_a_stranger(hub)
    hub.fail(TRACES, status=404, times=99)
    result = reproduce(perfect, card=MODEL)
    assert (result.code, "transcripts were not used" in result.out) == (0, True)


def test_accuracy_benchmarks_go_through_card_verify_and_reproduce(hub, serve):
    commits = benchmarks.upload_all(hub)
    endpoint = serve(lambda request: "the answer is 18, or (A)")
    flags = [
        f for name in ("gsm8k", "mmlu", "ifeval") for f in (f"--{name}-only", f"--{name}-limit=9")
    ]
    envelope = cli("--base-url", endpoint.url, "--json", *flags).json
    carded("latest", "--transcripts", TRACES, "--table")
    figures, read = envelope["benchmarks"], results()
    assert [(r.dataset_type, r.dataset_revision) for r in read[:3]] == list(
        zip(("openai/gsm8k", "cais/mmlu", "google/IFEval"), commits, strict=True)
    )
    assert [(r.metric_type, r.metric_value) for r in read] == [
        ("accuracy", figures["gsm8k"]["accuracy"]),
        ("accuracy", figures["mmlu"]["accuracy"]),
        ("prompt_level_strict_acc", figures["ifeval"]["prompt_strict"]),
        ("inst_level_strict_acc", figures["ifeval"]["instruction_strict"]),
        ("prompt_level_loose_acc", figures["ifeval"]["prompt_loose"]),
        ("inst_level_loose_acc", figures["ifeval"]["instruction_loose"]),
    ]
    assert read[0].dataset_name == "GSM8K (8-shot), subset: 9 cases"
    benchmarks.upload_gsm8k(hub, benchmarks.sums(20))  # `main` moves on
    as_a_stranger(hub)
    assert callproof.verify("README.md")["verified"]
    result = reproduce(endpoint, "--json").json
    assert [judged["verdict"] for judged in result["results"]] == ["exact"] * 3
    assert all(judged["with_transcripts"] for judged in result["results"])
