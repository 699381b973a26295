import random

import pytest

from callproof._data.parquet import CASE_COLUMNS, case_columns, write_split
from callproof._data.rows import to_cases
from callproof._data.splits import rows_of
from callproof._hub.snapshot import open_snapshot
from support.cli import cli, spawn
from support.gate_rows import ROWS, answer_rightly, jsonl, row
from support.hub import parquet_bytes
from support.minihub import Handler

REPO = "alice/suite"
TRAIN = "data/train-00000-of-00001.parquet"


def listed(suite, *flags):
    result = cli("--suite", suite, "--dry-run", "--json", *flags)
    assert result.code == 0, result.err
    return [item["id"] for item in result.json["scenarios"]]


def refusal(suite, *flags):
    result = cli("--suite", suite, "--dry-run", "--json", *flags)
    assert result.code == 1
    return result.error["message"]


def many(number):
    draw = random.Random(1)
    return [row(f"c{n}", f"Weather at {draw.getrandbits(48):x}?") for n in range(number)]


@pytest.mark.parametrize("files", [{TRAIN: parquet_bytes(ROWS)}, {"eval.10:30.jsonl": jsonl(ROWS)}])
def test_a_run_reports_the_commit_it_read_and_sends_schemas_as_written(hub, serve, files):
    commit = hub.upload(REPO, files, tag="v1.0.0")
    hub.upload(REPO, {**dict.fromkeys(files), "test.jsonl": jsonl([row("later")])})
    server = serve(answer_rightly)
    envelope = cli("--suite", f"{REPO}@v1.0.0", "--base-url", server.url, "--json").json
    assert envelope["pass_rate"] == {"raw": 1, "shim": 1}
    dataset = envelope["dataset"]
    assert (dataset["id"], dataset["revision"], dataset["version"]) == (REPO, commit, "1.0.0")
    assert dataset["split"] == ("train" if TRAIN in files else "test")
    assert [request["tools"] for request in server.requests] == [item["tools"] for item in ROWS]
    assert listed(REPO) == ["later"]


def test_a_push_during_the_read_changes_nothing(hub):
    rows = many(500)
    hub.upload(REPO, {"train.jsonl": jsonl(rows)})
    stream = rows_of(open_snapshot(REPO))
    first = next(stream)
    hub.upload(REPO, {"train.jsonl": jsonl(reversed(rows))})
    assert [item for _, item in (first, *stream)] == rows


CARD = """\ufeff---\r
configs:
- config_name: easy
  data_files:
  - {split: dev, path: easy/dev-*}
  - {split: test, path: [easy/test-1.parquet, easy/test-0.parquet]}
- config_name: hard
  data_dir: hard
---
"""


def test_configs_and_splits(hub):
    names = ["easy/dev-0", "easy/test-0", "easy/test-1", "hard/train", "hard/validation"]
    files = {f"{name}.parquet": parquet_bytes([row(name)]) for name in names}
    hub.upload(REPO, files | {"README.md": CARD, "hard/dataset_infos.json": "{}"})
    assert "several configs. Choose with --config: easy, hard" in refusal(REPO)
    assert 'did you mean "easy"' in refusal(REPO, "--config", "eazy")
    assert listed(REPO, "--config", "easy") == ["easy/test-1", "easy/test-0"]
    assert listed(REPO, "--config", "easy", "--split", "dev") == ["easy/dev-0"]
    assert "--split: train, validation" in refusal(REPO, "--config", "hard")
    assert listed(REPO, "--config", "hard", "--split", "train") == ["hard/train"]


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("../mine.jsonl", "outside the dataset"),
        ("hf://datasets/alice/other@main/a.jsonl", "outside the dataset"),
        ("gone.jsonl", "lacks gone.jsonl"),
        ("a.csv", "only .csv files"),
    ],
)
def test_a_card_names_only_readable_files_of_its_own_commit(hub, path, cause):
    card = f"---\nconfigs:\n- config_name: default\n  data_files: '{path}'\n---\n"
    hub.upload(REPO, {"README.md": card, "a.jsonl": jsonl(ROWS), "a.csv": "name\n"})
    assert cause in refusal(REPO)


def test_names_that_lead_nowhere(hub, tmp_path):
    (tmp_path / "mine" / "cases").mkdir(parents=True)
    assert 'did you mean "gate"' in refusal("gat")
    assert "no such file" in refusal("mine/cases.jsonl")
    assert not hub.log
    message = refusal("mine/casse")
    assert 'did you mean "cases"' in message
    assert "The Hub has no repo mine/casse" in message
    hub.upload(REPO, {"notes.txt": "Soon."})
    assert "no such tag, branch or commit" in refusal(f"{REPO}@v9")
    assert "holds no Parquet or JSONL file" in refusal(REPO)


def test_a_private_repo_needs_its_token(hub):
    hub.upload(REPO, {TRAIN: parquet_bytes(ROWS)}, private=True)
    assert len(listed(REPO)) == 3
    hub.become(None)
    assert "HF_TOKEN" in refusal(REPO)


def test_offline_each_revision_is_the_one_that_was_cached(hub):
    first = hub.upload(REPO, {"a.jsonl": jsonl([row("one")])}, tag="v1.0.0")
    hub.upload(REPO, {"a.jsonl": jsonl([row("two")])}, tag="v2.0.0")
    hub.upload(REPO, {"a.jsonl": jsonl([row("three")])})
    assert (listed(f"{REPO}@v1.0.0"), listed(REPO)) == (["one"], ["three"])
    hub.offline()
    hub.log.clear()
    assert listed(f"{REPO}@v1.0.0") == listed(f"{REPO}@{first}") == ["one"]
    assert listed(REPO) == ["three"]
    assert "HF_HUB_OFFLINE is set. It is not cached" in refusal(f"{REPO}@v2.0.0")
    assert not hub.log


def test_offline_a_part_is_never_taken_for_the_whole(hub):
    hub.upload(REPO, {"a.jsonl": jsonl(many(500))})
    assert len(listed(REPO, "--limit", 3)) == 3
    hub.offline()
    assert len(listed(REPO, "--limit", 3)) == 3
    assert "HF_HUB_OFFLINE" in refusal(REPO)


def test_when_the_hub_is_down_the_cached_commit_is_used_with_a_warning(hub, caplog):
    commit = hub.upload(REPO, {"a.jsonl": jsonl(ROWS)}, tag="v1.0.0")
    listed(REPO)
    hub.fail(".", 503, times=99)
    assert len(listed(REPO)) == 3
    assert f"cached commit {commit}" in caplog.text
    assert "HTTP 503" in refusal(f"{REPO}@v1.0.0")


@pytest.mark.parametrize("status", [429, 500, 503])
def test_passing_faults_are_retried(hub, status):
    hub.upload(REPO, {TRAIN: parquet_bytes(ROWS)})
    hub.fail("GET /api/", status, times=2)
    hub.fail("GET .*/resolve/", status, times=2)
    assert len(listed(REPO)) == 3


def test_a_long_rate_limit_is_reported(hub):
    hub.upload(REPO, {TRAIN: parquet_bytes(ROWS)})
    hub.fail("/resolve/", 429, headers={"Retry-After": "3600"})
    assert "Try again in 3600 s" in refusal(REPO)


@pytest.mark.parametrize("breaks", [2, 99])
@pytest.mark.parametrize("path", [TRAIN, "a.jsonl"])
def test_a_break_in_mid_stream_loses_no_row(hub, serve, monkeypatch, path, breaks):
    rows = many(6000 if path == TRAIN else 300)
    hub.upload(REPO, {path: parquet_bytes(rows) if path == TRAIN else jsonl(rows)})
    downloads = []

    def cut_short(handler):
        downloads.extend([handler.path] * ("/resolve/" in handler.path))
        if not 1 < len(downloads) <= 1 + breaks:
            return handler.respond()
        handler.wfile.write(b"HTTP/1.1 206 OK\r\nContent-Length: 9999\r\n\r\n{")
        handler.close_connection = True

    monkeypatch.setattr(Handler, "do_GET", cut_short)
    if breaks == 2:
        assert listed(REPO) == [item["name"] for item in rows]
        assert len(downloads) > 3
    else:
        server = serve(answer_rightly)
        result = cli("--suite", REPO, "--base-url", server.url, "--json")
        assert result.code == 1
        assert "Could not reach the Hub" in result.error["message"]
        assert not server.requests


@pytest.mark.parametrize("layout", ["built", "converted", "jsonl"])
def test_ten_of_100000_rows_cost_few_of_the_bytes(hub, tmp_path, layout):
    rows = many(100_000)
    if layout == "built":
        stored = case_columns(next(to_cases([("", rows[0])], [])))
        names = ({"name": r["name"], "family": r["name"], "user": r["user"]} for r in rows)
        write_split(tmp_path / "data", "test", CASE_COLUMNS, (stored | own for own in names))
        files = {f"data/{path.name}": path.read_bytes() for path in (tmp_path / "data").iterdir()}
    elif layout == "jsonl":
        files = {"a.jsonl": jsonl(rows)}
    else:
        files = {TRAIN: parquet_bytes(rows, row_group_size=1000)}
    hub.upload(REPO, files)
    size = sum(map(len, files.values()))
    hub.log.clear()
    run = spawn if layout == "converted" else cli  # a half-read file must not hang the exit
    result = run("--suite", REPO, "--limit", 10, "--dry-run", "--json")
    assert (result.code, result.json["total_scenarios"]) == (0, 10)
    fetched = sum(entry["bytes"] for entry in hub.log)
    print(f"{layout}: {fetched:,} of {size:,} bytes in {len(hub.log)} requests")
    if layout == "converted":  # Parquet's footer is read whole, and here it is a tenth of the file
        assert fetched < int.from_bytes(files[TRAIN][-8:-4], "little") + size / 20
    else:
        assert fetched < size / 10


def test_play_and_show_read_the_hub(hub):
    hub.upload(REPO, {TRAIN: parquet_bytes(ROWS)})
    assert "Will it rain in Oslo?" in cli("check", REPO, "--show", "weather").out
    played = cli("play", "greeting", "--suite", REPO, "--step", "Hello.", "--json")
    assert played.json["status"] == "pass"


def test_the_helpers_that_datasets_does_not_export_are_still_there():
    """pyproject.toml caps `datasets` for their sake. This test says whether the cap can rise."""
    from datasets import data_files

    assert data_files.sanitize_patterns("a.jsonl") == {"train": ["a.jsonl"]}
    assert callable(data_files.get_data_patterns) and callable(data_files.resolve_pattern)
