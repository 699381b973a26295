import itertools
import json
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

import callproof
from callproof._data.splits import rows_of
from callproof._hub.snapshot import open_snapshot
from support import ROOT
from support.cli import COMMAND, cli, write_rows
from support.gate_rows import ROWS, jsonl, row
from support.hub import parquet_bytes

REPO = "alice/suite"
PARQUET = "data/test-00000-of-00001.parquet"
ADDED = [*ROWS, row("wind", "How hard does it blow in Oslo?")]


def built(rows=ROWS, out="out"):
    assert cli("build", write_rows(Path("cases.jsonl"), *rows), "--out", out).code == 0
    return Path(out)


def push(folder, *flags):
    result = cli("push", folder, REPO, "--json", *flags)
    assert result.code == 0, result.err
    return result.json


def refusal(folder, *flags):
    result = cli("push", folder, REPO, "--json", *flags)
    assert result.code == 1
    return result.error["message"]


def writes(hub):
    sent = (entry["path"] for entry in hub.log if entry["method"] not in ("GET", "HEAD"))
    return [path for path in sent if path != "/api/validate-yaml"]


def names(revision=None):
    return [stored["name"] for _, stored in rows_of(open_snapshot(REPO, revision))]


def test_one_commit_then_a_tag_and_nothing_the_second_time(hub):
    commit = push(built(), "--tag", "v1.0.0")["commit"]
    assert hub.refs(REPO) == {"refs/heads/main": commit, "refs/tags/v1.0.0": commit}
    assert sum("/commit/" in path for path in writes(hub)) == 1
    files = hub.files(REPO)
    assert files["source/cases.jsonl"].decode() == jsonl(ROWS)
    assert f'load_dataset("{REPO}"' in files["README.md"].decode()
    assert "eval.yaml" not in files
    hub.log.clear()
    for flags in (["--tag", "v1.0.0"], []):
        again = push(built(), *flags)
        assert (again["commit"], again["is_new"]) == (commit, False)
    assert not writes(hub)


def test_the_same_rows_from_another_pyarrow_change_nothing(hub):
    import pyarrow.parquet

    commit = push(folder := built(), "--tag", "v1.0.0")["commit"]
    pyarrow.parquet.write_table(pyarrow.parquet.read_table(folder / PARQUET), folder / PARQUET)
    assert (folder / PARQUET).read_bytes() != hub.files(REPO)[PARQUET]
    assert push(folder, "--tag", "v1.0.0")["commit"] == commit


def test_stale_parquet_goes_and_other_files_stay(hub):
    theirs = {"LICENSE": "Theirs.", "extra/table.parquet": b"x", "source/notes.md": "Notes."}
    theirs["eval.yaml"] = "evaluation_framework: mteb"
    hub.upload(REPO, theirs | {"data/train-0.parquet": parquet_bytes([row("old")])})
    (built() / "secret.env").write_text("KEY=1")
    result = push("out")
    assert (result["deleted"], result["removed"]) == (["data/train-0.parquet"], ["old"])
    push(built(ADDED))
    ours = {"README.md", "callproof.json", PARQUET, "source/cases.jsonl", "source/dataset.toml"}
    assert set(hub.files(REPO)) == {".gitattributes", *theirs, *ours}


@pytest.mark.parametrize(
    ("rows", "hiding", "honest"),
    [
        (ADDED, ["v1.2.3", "v1.2.4", "v0.9.0"], "v1.3.0"),
        (ROWS[1:], ["v1.2.4", "v1.3.0"], "v2.0.0"),
        ([ROWS[0] | {"expect_keys": []}, *ADDED[1:]], ["v1.3.0"], "v2.0.0"),
        ([ROWS[0] | {"about": "Explained."}, *ROWS[1:]], ["v1.2.3"], "v1.2.4"),
    ],
)
def test_a_tag_may_not_hide_a_change(hub, rows, hiding, honest):
    first = push(built(), "--tag", "v1.2.3")["commit"]
    folder = built(rows)
    for is_on_main in (False, True):  # an untagged push does not launder the change
        before = hub.refs(REPO)
        for tag in hiding:
            assert f"Use --tag {honest}" in refusal(folder, "--tag", tag)
        assert hub.refs(REPO) == before
        push(folder, *["--tag", honest] * is_on_main)
    assert hub.refs(REPO)["refs/tags/v1.2.3"] == first != hub.refs(REPO)[f"refs/tags/{honest}"]


def test_a_dry_run_lists_the_changes_and_writes_nothing(hub):
    assert push(built(), "--dry-run")["added"] == ["weather", "sum", "greeting"]
    assert not hub.repos
    push("out", "--tag", "v1.0.0")
    hub.log.clear()
    folder = built([ROWS[0] | {"user": "Snow in Oslo?"}, *ADDED[2:]])
    shown = " ".join(cli("push", folder, REPO, "--dry-run").out.split())
    assert "added wind changed weather removed sum" in shown
    assert "v2.0.0" in shown
    assert not writes(hub)


def test_a_review_shows_each_field_that_changed(hub):
    words = "Please look, if you have a moment to spare, at the weather in {{city}} for %s."
    family = ROWS[0] | {"vary": [{"id": 1, "city": "Oslo"}, {"id": 2, "city": "Graz"}]}
    push(built([family | {"user": words % "today", "system": "Be brief."}]), "--tag", "v1.0.0")
    folder = built([family | {"user": words % "Monday", "tags": ["<b>"]}])
    dry_run = cli("push", folder, REPO, "--dry-run").out
    edits = push(folder, "--create-pr")["edits"]
    assert {
        "names": ["weather", "weather/2"],
        "field": "tags",
        "before": None,
        "after": '["<b>"]',
    } in edits
    for shown in (dry_run, cli("check", f"{REPO}@refs/pr/1").out):
        assert 'weather and 1 more row: system: "Be brief." → nothing' in shown
        assert 'weather/2: user: …e, at the weather in Graz for today." → …' in shown
        assert 'in Graz for Monday."' in shown
    (discussion,) = hub.repos[f"dataset/{REPO}"].discussions
    assert "&lt;b&gt;" in discussion["events"][0]["data"]["latest"]["raw"]


def test_a_concurrent_push_is_a_conflict(hub, monkeypatch):
    push(built(), "--tag", "v1.0.0")
    answer, repo = hub.answer, hub.repos[f"dataset/{REPO}"]

    def someone_is_quicker(method, target, request):
        if "/commit/" in target:
            repo.add_commit("refs/heads/main", repo.tree("main"), "alice", "Theirs")
        return answer(method, target, request)

    monkeypatch.setattr(hub, "answer", someone_is_quicker)
    assert "Conflict: someone else pushed" in refusal(built(ADDED), "--tag", "v1.1.0")
    assert "refs/tags/v1.1.0" not in hub.refs(REPO)
    assert len(names()) == 3


@pytest.mark.parametrize("is_first_push", [True, False])
@pytest.mark.parametrize("reached_the_hub", [True, False])
def test_a_push_killed_at_any_request_is_finished_by_the_next(
    hub, monkeypatch, is_first_push, reached_the_hub
):
    from huggingface_hub import get_session

    class Killed(BaseException):
        """Like a signal, it passes every `except Exception`, and no later request is sent."""

    def send(request, **options):
        nonlocal left
        left -= 1
        if left >= 0 or (left == -1 and reached_the_hub):
            response = really_send(request, **options)
        if left < 0:
            raise Killed
        return response

    old, new, left = built(out="old"), built(ADDED, "new"), 10**9
    really_send = get_session().send
    monkeypatch.setattr(get_session(), "send", send)
    if not is_first_push:
        push(old, "--tag", "v1.0.0")
    start = shutil.copy(hub.state, "start.json") if hub.repos else None
    for fatal in itertools.count():
        saved = json.loads(Path(start).read_text()) if start else {}
        hub.repos = {key: type(hub.repos[key])(**value) for key, value in saved.items()}
        for blob in hub.blobs.iterdir():
            if blob.read_bytes() == (new / PARQUET).read_bytes():
                blob.unlink()
        before = hub.files(REPO) if start else {}
        hub.become("alice")
        left = fatal
        try:
            push(new, "--tag", "v1.1.0")
            break
        except Killed:
            left = 10**9
        after_kill = hub.files(REPO) if hub.repos else {}
        commit = push(new, "--tag", "v1.1.0")["commit"]
        assert hub.refs(REPO)["refs/heads/main"] == hub.refs(REPO)["refs/tags/v1.1.0"] == commit
        assert after_kill in (before, hub.files(REPO)) or set(after_kill) == {".gitattributes"}
        assert hub.files(REPO)[PARQUET] == (new / PARQUET).read_bytes()
        assert not start or hub.files(REPO, "v1.0.0") == before
    print(f"killed at each of {fatal} requests")
    assert fatal >= 8


def test_a_process_killed_between_commit_and_tag(hub, monkeypatch):
    answer = hub.answer

    def kill_after_the_commit(method, target, request):
        reply = answer(method, target, request)
        if "/commit/" in target:
            process.kill()
        return reply

    monkeypatch.setattr(hub, "answer", kill_after_the_commit)
    process = subprocess.Popen([*COMMAND, "push", built(), REPO, "--tag", "v1.0.0"])
    assert process.wait() == -signal.SIGKILL
    (commit,) = hub.refs(REPO).values()
    assert push("out", "--tag", "v1.0.0")["commit"] == hub.refs(REPO)["refs/tags/v1.0.0"] == commit


@pytest.mark.parametrize("step", ["/commit/", "/tag/", "/repos/create"])
@pytest.mark.parametrize("after", [True, False])
def test_a_failed_reply_is_retried_without_a_second_commit(hub, step, after):
    hub.fail(f"POST .*{step}", 503, after=after)
    commit = push(built(), "--tag", "v1.0.0")["commit"]
    assert hub.refs(REPO)["refs/tags/v1.0.0"] == commit
    assert len(hub.repos[f"dataset/{REPO}"].commits) == 2  # the repo's first, and ours


def test_private_is_kept_or_refused(hub):
    hub.upload(REPO, {"LICENSE": "Theirs."})
    assert "is public" in refusal(built(), "--private")
    assert cli("push", "out", "alice/hidden", "--private").code == 0
    assert hub.repos["dataset/alice/hidden"].private


def test_mistakes_are_named_before_anything_is_written(hub, tmp_path):
    folder = built()
    assert "not a built dataset" in refusal(tmp_path)
    assert "like v1.0.0" in refusal(folder, "--tag", "1.0")
    assert "takes no --tag" in refusal(folder, "--tag", "v1.0.0", "--create-pr")
    assert "no repo alice/suite" in refusal(folder, "--create-pr")
    assert "owner/repo" in cli("push", folder, "suite").err
    hub.become(None)
    assert "HF_TOKEN" in refusal(folder)
    (folder / "source/cases.jsonl").write_text(jsonl(ADDED))
    assert "wind is in the source JSONL but not in the Parquet" in refusal(folder)
    assert not writes(hub)


def test_a_contribution_is_proposed_checked_merged_and_tagged(hub):
    depot = ROOT / "tests/fixtures/depot"
    assert cli("build", depot, "--out", "out").code == 0
    push("out", "--tag", "v1.0.0")
    hub.become("bob")
    copy = Path(hub.api("bob").snapshot_download(REPO, repo_type="dataset", local_dir="copy"))
    case = json.loads((depot / "cases.jsonl").read_text().splitlines()[1])
    write_rows(copy / "source/more.jsonl", case | {"name": "<b>again</b>"})
    assert cli("build", copy, "--out", copy).code == 0
    assert "--create-pr" in refusal(copy)
    hub.fail("POST .*/commit/", 500, after=True)
    opened = push(copy, "--create-pr")
    assert (opened["pr_revision"], opened["is_new"]) == ("refs/pr/1", True)
    assert push(copy, "--create-pr") == opened | {"is_new": False}
    (discussion,) = hub.repos[f"dataset/{REPO}"].discussions
    text = discussion["events"][0]["data"]["latest"]["raw"]
    assert "- added: &lt;b&gt;again&lt;/b&gt;" in text
    assert "7 cases proved by" in text
    assert "Warning: source/more.jsonl:1" in text

    hub.become("alice")
    checked = cli("check", f"{REPO}@refs/pr/1")
    assert checked.code == 0
    assert "1 added, 0 changed, 0 removed" in checked.out
    assert "needs v1.1.0" in checked.out
    assert "near-duplicate of reroute-open-parcel" in checked.err
    hub.api().merge_pull_request(REPO, 1, repo_type="dataset")
    merged = hub.api().snapshot_download(REPO, repo_type="dataset", local_dir="merged")
    assert push(merged, "--tag", "v1.1.0")["is_new"] is False
    assert names("v1.1.0") == [*names("v1.0.0"), "<b>again</b>"]


def other_card(path):
    return f"---\nconfigs:\n- config_name: default\n  data_files:\n    test: {path}\n---\n"


@pytest.mark.parametrize(
    ("edits", "cause"),
    [
        ({PARQUET: "eased"}, "weather in the Parquet differs from the source JSONL"),
        ({"data/test-1.parquet": parquet_bytes([row("x")])}, "x is in the Parquet but not in"),
        ({"source/cases.jsonl": jsonl(ADDED)}, "wind is in the source JSONL but not in"),
        ({"source/cases.jsonl": jsonl(ROWS[::-1])}, "not in the source JSONL's order"),
        ({"source/cases.jsonl": jsonl(ROWS) + "{\n"}, "/source/cases.jsonl:4: bad JSON"),
        ({"source/cases.jsonl": None}, "the source JSONL is missing"),
        (
            dict.fromkeys(["source/cases.jsonl", "source/dataset.toml", "callproof.json"]),
            "the source JSONL is missing",
        ),
        ({"callproof.json": None}, "callproof.json:1: the file is missing"),
        ({"callproof.json": "eased"}, "wrong digest"),
        ({"README.md": other_card("b.jsonl"), "b.jsonl": jsonl(ROWS)}, "`load_dataset` would read"),
    ],
)
def test_check_fails_a_pull_request_that_does_not_follow_from_its_source(hub, edits, cause):
    push(built())
    eased = built([ROWS[0] | {"expect_keys": []}, *ROWS[1:]], "eased")
    edits = {p: (eased / p).read_bytes() if new == "eased" else new for p, new in edits.items()}
    hub.upload(REPO, edits, create_pr=True)
    assert callproof.check(REPO)["ok"]
    result = cli("check", f"{REPO}@refs/pr/1")
    assert result.code == 1
    assert cause in result.out
    assert "/tmp" not in result.out
