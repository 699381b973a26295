"""Whose cases a result is on, which model ran, and what it was sent."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import yaml
from huggingface_hub import ModelCard

import callproof
from support import ROOT
from support.cards import GATE, carded, edit, failing, faults, llamacpp, ran, reproduce, results
from support.cli import cli
from support.hub import parquet_bytes
from support.published import (
    CASES,
    MODEL,
    TRACES,
    as_a_stranger,
    model_files,
    publish,
    upload_cases,
)


def board(*names):
    return callproof.report(*names, markdown="board.md")["leaderboard"]


def places(rows):
    return [(row["rank"], row["source"], row["evidence"]) for row in rows]


def on_card(hub, repo, *runs):
    hub.upload(repo, {"README.md": "# Model\n"}, repo_type="model")
    callproof.card(*runs, repo=repo, transcripts=f"{repo}-runs")
    return repo


def weights(name, content):
    Path(name).write_bytes(content)
    return "--weights", name


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"context_pressure": null', '"context_pressure": 0.9', "no filler was sent"),
        ('"version": "1.0.0"', '"version": "7.0.0"', "are those of gate 1.0.0"),
        ('"split": "test"', '"split": "hardest"', "are those of gate 1.0.0 (default, test)"),
    ],
)
def test_settings_edited_before_the_card_is_written(recorded, old, new, message):
    run = recorded("one failed", failing(0))
    edit(run / "run.json", old, new)
    for report in ("envelope.json", "summary.md"):
        (run / report).unlink()
    assert message in faults(carded(run))


def test_a_pull_request_is_not_the_owners_dataset(hub, pinned, serve, perfect):
    honest = on_card(hub, "alice/honest", ran(serve(failing(0)), suite=CASES))
    easy = [replace(GATE[0], name=f"easy{n}", family=f"easy{n}") for n in range(9)]
    upload_cases(hub, easy, create_pr=True)
    runs = [ran(perfect, "--model", name, suite=f"{CASES}@refs/pr/1") for name in "ab"]
    assert "will not verify" in cli("card", runs[0]).err
    cheats = [on_card(hub, f"alice/cheat-{n}", run) for n, run in enumerate(runs)]
    as_a_stranger(hub)
    assert "on neither its main branch nor a tag" in faults(cheats[0])
    assert "not merged" in reproduce(perfect, card=cheats[0]).err
    ranked = board(*cheats, honest)
    assert places(ranked["rows"]) == [(1, honest, "verified")]
    assert all("not merged" in line for line in ranked["left_out"])


def test_a_version_is_the_tags_and_the_commit_is_shown(hub, pinned, perfect):
    hub.api().create_branch(CASES, branch="v9.0.0", repo_type="dataset")
    assert "has no version tag" in faults(ran(perfect, suite=f"{CASES}@v9.0.0"))
    hub.api().create_branch(CASES, branch="side", repo_type="dataset")
    first = upload_cases(hub, GATE[:3], revision="side")
    assert "on neither" in faults(run := ran(perfect, suite=f"{CASES}@{first}"))
    last = upload_cases(hub, GATE[:4], revision="side", tag="v2.0.0")
    assert callproof.verify(run)["verified"]  # now it comes before a tag
    card = carded(ran(perfect, "--limit", 2, "--variant-seed", 5, suite=f"{CASES}@v2.0.0"))
    shown = cli("verify", card).out
    assert f"at {last}, tagged v2.0.0 (config default, split test)" in shown
    label = f"2.0.0 (subset: 2 cases, --variant-seed 5, --limit 2, split test, commit {last[:8]})"
    assert label in shown and label in results()[0].dataset_name
    hub.offline()
    assert "Offline, it was not checked" in cli("verify", card).out


def test_a_copied_card_shows_the_model_that_ran_and_is_ranked_once(hub, pinned, serve):
    publish(ran(serve(failing(0)), *weights("tiny.gguf", b"weights"), "--model", "tiny"))
    copy = {"README.md": model_files(hub)["README.md"]}
    hub.upload("bob/giant", copy, repo_type="model")
    as_a_stranger(hub)
    assert "the hash of this repo's tiny.gguf" in cli("verify", MODEL).out
    assert 'served as "tiny". Nothing ties it to bob/giant' in cli("verify", "bob/giant").out
    ranked = board("bob/giant", MODEL)
    assert places(ranked["rows"]) == [(1, MODEL, "verified")]
    assert ranked["left_out"][0].endswith(f"is listed under {MODEL}.")
    assert "bob/giant (ran as tiny)" in cli("report", "bob/giant").out


def test_reproduce_says_when_it_ran_another_model(serve, perfect):
    carded(ran(perfect, *weights("a.gguf", b"one")))
    assert reproduce(perfect, "--weights", "a.gguf", "--json").json["results"][0]["same_model"]
    result = reproduce(perfect, *weights("b.gguf", b"two"), "--json")
    assert (result.code, result.json["verdict"]) == (1, "another_model")
    assert not result.json["reproduced"]
    routes = llamacpp("Q8_0")
    routes["/props"]["model_path"] = str(Path("b.gguf").resolve())  # so it needs no --weights
    shown = reproduce(serve(failing(), routes)).out
    assert "Another model: its weights' hash" in shown and "Reproduced" not in shown
    assert 'perhaps on another model: it is named "x"' in reproduce(perfect, "--model", "x").out


def test_all_of_a_system_prompt_is_shown_before_it_is_sent(serve, perfect):
    prompt = "Be kind. " * 300 + "\nThe answers are\u200b Brest and Oslo."
    carded(ran(perfect, "--system-prompt", prompt))
    down = serve(failing())
    down.shutdown()
    down.server_close()
    for result in (reproduce(down, "--retries", 0), reproduce(down, "--dry-run")):
        assert "| The answers are\\u200b Brest and Oslo." in result.out + result.err
    assert "system prompt of 2,733 characters" in cli("verify", "README.md").out


def test_a_changed_prompt_is_ranked_apart(hub, serve, perfect):
    plain = on_card(hub, "alice/plain", ran(serve(failing(0))))
    hinted = on_card(hub, "alice/hinted", ran(perfect, "--system-prompt", "A hint."))
    fed = on_card(hub, "alice/fed", ran(perfect, "--extra-body", '{"documents": ["A hint."]}'))
    ranked = board(hinted, fed, plain)
    assert places(ranked["rows"]) == [(1, plain, "verified")]
    assert [[row["source"] for row in own["rows"]] for own in ranked["apart"]] == [[hinted], [fed]]
    assert Path("board.md").read_text("utf-8").count("Ranked apart") == 2


def test_a_card_that_disagrees_with_itself_is_not_ranked(serve, perfect):
    carded(ran(perfect), readme="honest.md")
    edit(carded(ran(serve(failing(0)), "--model", "m")), "value: 0.875", "value: 1.0")
    rows = board("README.md", "honest.md")["rows"]
    assert places(rows) == [(1, "honest.md", "claimed"), (None, "README.md", "failed")]
    assert "its counts are 7 of 8" in rows[1]["fault"]


def test_each_quantization_gets_a_row_on_the_suite_that_most_share(serve, perfect):
    for name, lost in (("Q8_0", ()), ("Q5_0", (0,)), ("Q4_0", (0, 1))):
        carded(ran(serve(failing(*lost), llamacpp(name)), "--limit", 4))
    carded(ran(serve(failing(), llamacpp("Q8_0"))))
    rows = board("README.md")["rows"]
    assert [row["setup"][:4] for row in rows] == ["Q8_0", "Q5_0", "Q4_0"]


def test_every_selection_survives_the_hubs_client(hub, pinned, serve):
    endpoint = serve(failing(0), llamacpp("Q8_0"))
    for flags in ([], ["--limit", 2], ["--limit", 4]):
        for suite in ("gate", CASES):
            carded(ran(endpoint, *flags, suite=suite), "--table")
    before = [(r.dataset_name, r.metric_value) for r in results()]
    ModelCard.load(Path("README.md")).save("README.md")
    assert [(r.dataset_name, r.metric_value) for r in results()] == before
    assert callproof.verify("README.md")["verified"]


def test_a_folded_result_never_keeps_the_link_of_one_that_was_replaced(hub, serve):
    for name in ("Q8_0", "Q4_0"):
        carded(ran(serve(failing(0), llamacpp(name))), "--transcripts", TRACES)
    ModelCard.load(Path("README.md")).save("README.md")
    assert callproof.verify("README.md")["verified"]
    carded(ran(serve(failing(), llamacpp("Q8_0"))), "--transcripts", TRACES)
    assert callproof.verify("README.md")["verified"]


@pytest.fixture
def edited_gate(monkeypatch, tmp_path):
    """Call it to become a later callproof, whose gate is another."""

    def start(version):
        bundle = tmp_path / "bundle"
        for name in ("gate", "released/gate@1.0.0"):
            shutil.copytree(ROOT / "datasets_src" / name, bundle / name)
        edit(bundle / "gate" / "cases.jsonl", GATE[0].user, f"Please: {GATE[0].user}")
        edit(bundle / "gate" / "dataset.toml", "1.0.0", version)
        monkeypatch.setattr("callproof._data.bundle.bundled", lambda name: bundle)

    return start


@pytest.mark.parametrize("version", ["2.0.0", "1.0.0"])
def test_editing_a_bundled_suite_orphans_no_card(perfect, serve, edited_gate, version):
    carded(ran(perfect))
    edited_gate(version)
    assert callproof.load("gate")[0]["user"] != callproof.load("gate@1.0.0")[0]["user"]
    carded(ran(serve(lambda request: "No.")))
    ModelCard.load(Path("README.md")).save("README.md")
    assert callproof.verify("README.md")["verified"]
    assert reproduce(perfect, "--result", 1, "--json").json["verdict"] == "exact"
    assert "has gate 1.0.0" in cli("--suite", "gate@3.0.0", "--dry-run").err


def test_a_released_suite_goes_on_the_hub_in_two_commands(hub, perfect, edited_gate):
    edited_gate("2.0.0")
    assert cli("build", "gate@1.0.0", "--out", "gate").code == 0
    assert cli("push", "gate", "alice/gate", "--tag", "v1.0.0").code == 0
    assert callproof.load("alice/gate@v1.0.0") == callproof.load("gate@1.0.0")
    pin = json.loads((ran(perfect, suite="./gate") / "run.json").read_text())["datasets"][0]
    assert (pin["id"], pin["version"], pin["source"]) == ("gate", "1.0.0", "bundled")


def test_another_harnesss_result_is_refused_before_a_server_is_sought(hub):
    rows = [{"id": n, "question": "Which?", "function": "[]"} for n in range(500)]
    hub.upload("alice/other", {"data/test-0.parquet": parquet_bytes(rows)})
    dataset = {"type": "alice/other", "name": "Function calling"}
    result = {"dataset": dataset, "metrics": [{"type": "accuracy", "value": 81.5}]}
    index = {"model-index": [{"name": "theirs", "results": [result, result]}]}
    Path("README.md").write_text(f"---\n{yaml.safe_dump(index)}---\n")
    refused = cli("reproduce", "README.md")
    assert (refused.code, "does not hold callproof's cases" in refused.err) == (1, True)
    assert len(refused.err) < 1000
    assert "Cannot be run" in cli("reproduce", "README.md", "--dry-run").out
