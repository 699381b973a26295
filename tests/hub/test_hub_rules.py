"""What the Hub would refuse, and what it would show to everyone."""

from pathlib import Path

import pytest
import yaml
from huggingface_hub import parse_eval_result_entries

import callproof
from support import benchmarks, minihub
from support.cards import GATE, carded, failing, faults, ran
from support.cli import cli, write_rows
from support.gate_rows import ROWS
from support.published import CASES, MODEL, TRACES, model_files, upload_cases


def built(settings=""):
    Path("source").mkdir(exist_ok=True)
    Path("source/dataset.toml").write_text(settings)
    write_rows(Path("source/cases.jsonl"), *ROWS)
    return cli("build", "source", "--out", "out")


def entries():
    files = sorted(Path().glob(".eval_results/*"))
    return [
        e for file in files for e in parse_eval_result_entries(yaml.safe_load(file.read_text()))
    ]


@pytest.mark.parametrize(
    ("owner", "flags", "private"),
    [("private-org", [], True), ("private-org", ["--public"], False), ("alice", [], False)],
)
def test_a_new_repo_has_its_owners_default_unless_told(hub, serve, owner, flags, private):
    built()
    assert cli("push", "out", f"{owner}/cases", *flags).code == 0
    sent = cli("card", ran(serve(failing())), "--transcripts", f"{owner}/runs", *flags)
    assert [repo.private for repo in hub.repos.values()] == [private, private]
    assert ("only those who may read it" in sent.err) == private
    assert "not both" in cli("push", "out", "alice/other", "--public", "--private").err


def test_gated_cases_go_only_into_private_transcripts(hub, serve):
    upload_cases(hub, GATE)
    run = ran(serve(failing()), suite=CASES)
    hub.api().update_repo_settings(CASES, gated="manual", repo_type="dataset")
    assert "is gated" in cli("card", run, "--transcripts", TRACES).err and len(hub.repos) == 1
    assert cli("card", run, "--transcripts", TRACES, "--private").code == 0
    hub.become("bob")
    assert "accept its terms" in cli("--suite", CASES, "--dry-run").err


def test_eval_results_are_only_for_a_benchmarks_own_task(hub, serve):
    upload_cases(hub, GATE)
    endpoint = serve(failing(0))
    carded(whole := ran(endpoint, suite=CASES))
    assert entries() == []
    hub.register(CASES, "tools")
    for flags in (["--limit", 2], ["--system-prompt", "A hint."]):
        said = cli("card", ran(endpoint, *flags, suite=CASES), "--readme", "README.md")
        assert "Left off the Hub's leaderboard" in said.err
    assert [(entry.task_id, entry.value) for entry in entries()] == [("tools", 0.875)]
    assert callproof.verify(".")["verified"]

    (stale := Path(".eval_results/callproof--old.yaml")).write_text("- value: 1\n")
    Path(".eval_results/theirs.yaml").write_text("- {dataset: {id: a/b, task_id: c}, value: 3}\n")
    assert "no result of the card backs 1" in faults(".")
    assert callproof.card(whole, readme="README.md")["removed"] == [str(stale)]
    assert callproof.verify(".")["not_checked"] == ["3 on a/b, in .eval_results/theirs.yaml"]


def test_gsm8k_is_published_as_a_percentage(hub, serve):
    benchmarks.upload_gsm8k(hub, benchmarks.sums(1319))
    hub.register("openai/gsm8k", "gsm8k", config="main")
    hub.upload(MODEL, {"README.md": "# Tiny\n"}, repo_type="model")
    endpoint = serve(lambda request: "#### 18")
    envelope = callproof.evaluate(gsm8k_only=True, gsm8k_limit=0, base_url=endpoint.url)
    callproof.card(envelope, repo=MODEL)
    (listed,) = (text for path, text in model_files(hub).items() if ".eval_results" in path)
    (entry,) = parse_eval_result_entries(yaml.safe_load(listed))
    correct = envelope["benchmarks"]["gsm8k"]["correct"]
    assert correct and (entry.task_id, entry.value) == ("gsm8k", round(100 * correct / 1319, 2))


def test_eval_yaml_is_warned_of_and_cannot_hold_the_data_back(hub, monkeypatch):
    built()
    refused = cli("push", "out", CASES, "--eval-yaml", "--tag", "v1.0.0")
    assert refused.code == 0 and "does not list" in refused.err and "was not" in refused.err
    assert "callproof.json" in hub.files(CASES, "v1.0.0") and "eval.yaml" not in hub.files(CASES)
    monkeypatch.setattr(minihub, "FRAMEWORKS", ["callproof"])
    assert callproof.push("out", CASES, eval_yaml=True, tag="v1.0.0")["uploaded"] == ["eval.yaml"]
    assert "eval.yaml" in hub.files(CASES) and "eval.yaml" not in hub.files(CASES, "v1.0.0")


def test_a_card_that_the_hub_would_refuse_creates_no_repo(hub, serve):
    assert (
        'source/dataset.toml:1: the Hub does not list the licence "CC0"'
        in built('license = "CC0"').err
    )
    assert 'such as "cc0-1.0"' in cli("push", "out", CASES).err
    built('license = "MIT"')
    Path("out/README.md").write_text(Path("out/README.md").read_text().replace(": mit", ": mine"))
    assert "would refuse the card" in cli("push", "out", CASES).err and not hub.repos

    hub.upload(MODEL, {"tiny.gguf": b"weights"}, repo_type="model")
    repo = hub.repos[f"model/{MODEL}"]
    tree = repo.tree("main") | {"README.md": hub.store(b"---\nlicense: CC0\n---\n")}
    repo.add_commit("refs/heads/main", tree, "alice", "From before the rule")
    result = cli("card", ran(serve(failing())), "--repo", MODEL, "--transcripts", TRACES)
    assert "would refuse the card" in result.err and len(hub.repos) == 1


@pytest.mark.parametrize(
    "step", ["validate-yaml", "repos/create", "preupload", "/commit/", "/tag/", "GET /api/datasets"]
)
def test_a_proxys_error_page_is_retried(hub, step):
    built()
    answer, seen = hub.answer, set()

    def fail_every_other(method, target, request):
        if step in f"{method} {target}":
            seen.symmetric_difference_update({target})
            if target in seen:
                hub.fail(".", 502, html=True)
        return answer(method, target, request)

    hub.answer = fail_every_other
    result = cli("push", "out", CASES, "--tag", "v1.0.0")
    assert result.code == 0, result.err
    assert "refs/tags/v1.0.0" in hub.refs(CASES) and any(e["status"] == 502 for e in hub.log)


def test_a_refusal_gets_the_advice_that_fits_it(hub):
    upload_cases(hub, GATE)
    hub.fail("GET .*/resolve/", 403)
    said = cli("--suite", CASES, "--dry-run").err
    assert "a token that may read it" in said and "--create-pr" not in said
    built()
    hub.fail("repos/create", 403)
    assert "may create one there" in cli("push", "out", "acme/cases").err


def test_the_dataset_card_says_how_to_install_and_how_many_rows_run():
    url = "git+https://example.com/team/callproof.git@v1"
    rows = [ROWS[0], ROWS[0] | {"name": "again", "family": "weather"}, ROWS[1] | {"category": "P"}]
    source = write_rows(Path("cases.jsonl"), *rows)
    callproof.build(source, "plain")
    text = " ".join(Path("plain/README.md").read_text().split())
    assert "not on PyPI" in text and "https://" not in text
    assert "That runs 1 of the 3 rows" in text and "`--variants all --hardmode`" in text
    assert "| `call` |" in text
    callproof.build(source, "out", install_url=url)
    callproof.build("out", "out")
    assert f"pip install {url}\n" in Path("out/README.md").read_text()
    assert list(callproof.load("out")[0])[:3] == ["name", "user", "about"]
    for wrong in ("https://me:secret@example.com/x", "https://example.com/x; rm x", "callproof"):
        assert "plain https://" in cli("build", source, "--out", "o", "--install-url", wrong).err
