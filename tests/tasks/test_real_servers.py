"""Servers and a model that we did not write."""

import signal
import subprocess
from pathlib import Path

import pytest

from callproof._data.suites import open_suite
from callproof._results.folder import open_run
from support import mcp_servers
from support.cli import cli
from support.tasks import TASK, only_result, parts_of, tool_results

pytestmark = pytest.mark.real


@pytest.fixture(scope="session")
def servers():
    return mcp_servers.install()


def test_a_bundled_task_reads_a_commit_and_writes_a_file(bench, servers):
    bench.use(**servers)
    bench.plays(
        lambda folder: [
            {"read_text_file": {"path": f"{folder}/build.log"}},
            {"git_log": {"repo_path": folder}},
        ],
        lambda folder: [{"git_show": {"repo_path": folder, "revision": "HEAD~1"}}],
        [{"write_file": {"path": "POSTMORTEM.md", "content": "Tobias renamed to_cents."}}],
        "I wrote it up.",
    )
    ran = bench.run("--scenarios", "what-broke-the-build", suite=None)

    assert ran.code == 0, ran.err
    log, history, commit, _ = tool_results(bench.model.requests[-1])
    assert "ImportError" in log and "Tobias Lindqvist" in history and "+def as_cents" in commit
    left = open_run("latest").folder / "work" / "0-0"
    assert (left / "POSTMORTEM.md").read_text() == "Tobias renamed to_cents."
    counts = only_result(ran)["counts"]
    assert (counts["calls"], counts["failed_calls"], counts["missed_tools"]) == (4, 0, [])
    assert "+def as_cents" in parts_of(bench.judge.requests[0])["transcript"][2]["result"]

    offered = {tool for server in ran.json["config"]["mcp"] for tool in server["tools"]}
    tasks = [case.task for case in open_suite("tasks").cases]
    named = {name for task in tasks for tool in task["expected_tools"] for name in tool.split("|")}
    assert len(tasks) >= 20 and named <= offered


def test_stdio_and_http_serve_one_task(bench, servers, tmp_path):
    history = [{"message": "Start", "files": {"a.txt": "old\n"}}]
    bench.tasks(TASK | {"commits": history, "files": {"a.txt": "new\n"}})
    bench.plays(
        [{"get-sum": {"a": 19, "b": 23}}, {"get-tiny-image": {}}, {"get-sum": {"a": "x"}}],
        lambda folder: [
            {"git_add": {"repo_path": folder, "files": ["a.txt"]}},
            {"git_commit": {"repo_path": folder, "message": "Renew"}},
        ],
        "Done.",
    )
    with mcp_servers.everything_over_http(tmp_path) as (_, url):
        bench.use(git=servers["git"], everything={"type": "http", "url": url})
        ran = bench.run()

    assert ran.code == 0, ran.err
    assert [server["transport"] for server in ran.json["config"]["mcp"]] == ["stdio", "http"]
    total, image, refusal, *_ = tool_results(bench.model.requests[-1])
    assert "42" in total and "[image: image/png" in image and refusal.startswith('{"error"')
    left = open_run("latest").folder / "work" / "0-0"
    log = subprocess.run(["git", "log", "--format=%s"], cwd=left, capture_output=True, text=True)
    assert log.stdout.split() == ["Renew", "Start"]


@pytest.mark.parametrize(
    ("fate", "words"),
    [(signal.SIGKILL, "was lost during echo"), (signal.SIGSTOP, "did not answer")],
)
def test_an_http_server_that_dies_or_hangs_is_an_error(bench, servers, tmp_path, fate, words):
    with mcp_servers.everything_over_http(tmp_path) as (process, url):
        bench.use(everything={"url": url})
        bench.plays(lambda _: process.send_signal(fate) or [{"echo": {"message": "hi"}}])
        ran = bench.run("--timeout", 2)

    assert (ran.code, only_result(ran)["cause"]) == (2, "mcp_error")
    assert words in ran.error["message"] and "--resume" in ran.error["message"]


def test_llama_server_is_both_the_model_and_the_judge(bench, servers, llama):
    bench.use(time=servers["time"])
    task = {"prompt": "What time is it in Tokyo?", "check": "Gives the time from the tool."}
    bench.tasks(TASK | task | {"ignored_tools": ["convert_time"], "max_steps": 3})
    flags = ["--suite", "tasks.jsonl", "--mcp", "mcp.json", "--yes", "--base-url", llama.base_url]
    # So small a model rambles until it is cut off, which would leave nothing to judge.
    flags += ["--extra-body", '{"stop": [".", "\\n"]}']
    ran = cli(*flags, "--max-tokens", 96, "--timeout", 600, "--json")

    assert ran.code == 0, ran.err
    judged, result = ran.json["judged"], only_result(ran)
    assert judged["judge"]["model"] == ran.json["config"]["model"]
    assert judged["judge"]["backend"] == "llamacpp"
    assert judged["verdicts"] == 1, result["summary"]
    assert 0 <= result["verdict"]["accuracy"] <= 100 and result["verdict"]["reasons"]
    assert result["counts"]["prompt_tokens"] > 100
    assert any("its own judge" in warning["message"] for warning in ran.named("warning"))
    assert Path(open_run("latest").folder, "summary.md").read_text().count("Judged") >= 5
