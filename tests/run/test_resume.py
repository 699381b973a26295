import json
import os
import random
import resource
import signal
import subprocess
import threading
import time
from collections import Counter

import pytest

from support.cases import ping_case, pings
from support.cli import COMMAND, cli, write_rows
from support.endpoint import Raw

# Five by default; docs/runs.md gives the command for the full measurement.
KILLS = int(os.environ.get("CALLPROOF_TEST_KILLS", "5"))


@pytest.fixture
def suite(tmp_path):
    return write_rows(tmp_path / "s.jsonl", *(ping_case(f"host{number}") for number in range(40)))


def asked(request):
    return request["messages"][-1]["content"]


def mostly_right(request):
    return "No." if asked(request).endswith("3") else pings(request)


def grades(envelope):
    return [(r["scenario_id"], r["status"]) for r in envelope["scores"]["scenario_results"]]


def start(*flags, **keywords):
    """The process, once it has announced its run, and the run's id."""
    arguments = [*COMMAND, "--json", *map(str, flags)]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    process = subprocess.Popen(arguments, **pipes, **keywords)
    events = map(json.loads, process.stderr)
    return process, next(event["run_id"] for event in events if event["event"] == "run_started")


def broken_run(serve, suite, *flags):
    """A run whose case `host5` got no reply. The server has recovered since."""
    server = serve(lambda r: Raw({}, 500) if asked(r) == "host5" else mostly_right(r))
    first = cli("--suite", suite, "--base-url", server.url, "--retries", 0, "--json", *flags)
    server.answer = mostly_right
    server.requests.clear()
    return server, first


def test_resume_runs_only_what_has_no_grade(serve, suite):
    server, first = broken_run(serve, suite, "--temperature", 0.5)
    assert (first.code, first.json["complete"], first.json["score_range"]) == (2, False, [88, 90])
    assert f"--resume {first.json['run_id']}" in first.error["message"]
    suite.unlink()
    second = cli("--resume", first.json["run_id"], "--timeout", 600, "--json")
    assert (second.code, second.json["final_score"], second.json["publishable"]) == (0, 90, True)
    assert [(asked(r), r["temperature"]) for r in server.requests] == [("host5", 0.5)]


def test_retry_failed_marks_the_run(serve, suite):
    server, _ = broken_run(serve, suite)
    server.answer = pings
    again = cli("--resume", "latest", "--retry-failed", "--json").json
    assert (again["final_score"], again["publishable"], len(server.requests)) == (100, False, 5)
    assert not cli("--resume", "latest", "--json").json["publishable"]


def test_resume_refuses_another_measurement(serve, suite, tmp_path):
    server, _ = broken_run(serve, suite)
    other_model = serve(pings, {"/v1/models": {"data": [{"id": "other"}]}})
    other_cases = write_rows(tmp_path / "other.jsonl", ping_case())
    for flags, says in [
        (["--temperature", 1], "--temperature was 0.0"),
        (["--trials", 2], "--trials was 1"),
        (["--suite", other_cases], "other cases"),
        (["--limit", 3], "--limit was null"),
        (["--base-url", other_model.url], 'the model was "fake"'),
    ]:
        refused = cli("--resume", "latest", *flags)
        assert (refused.code, says in refused.err) == (1, True), refused.err
    assert server.requests == other_model.requests == []
    assert cli("--resume", "latest", "--suite", suite, "--temperature", 0).code == 0


def test_a_torn_last_line_is_dropped_and_other_damage_is_named(serve, suite, tmp_path):
    server, _ = broken_run(serve, suite)
    (journal,) = tmp_path.glob("home/runs/*/results.jsonl")
    journal.write_bytes(journal.read_bytes()[:-30])
    assert cli("--resume", "latest", "--json").json["final_score"] == 90
    assert list(map(asked, server.requests)) == ["host5", "host39"]
    journal.write_bytes(b"?" + journal.read_bytes())
    assert "results.jsonl:1: damaged" in cli("--resume", "latest").err


@pytest.mark.parametrize(("sent", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_leaves_a_resumable_run_and_a_second_process_is_refused(serve, suite, sent, code):
    waiting, release = threading.Event(), threading.Event()

    def stall(request):
        if asked(request) == "host9":
            waiting.set()
            release.wait(60)
        return mostly_right(request)

    server = serve(stall)
    process, run_id = start("--suite", suite, "--base-url", server.url)
    with process:
        assert waiting.wait(60)
        assert "Another process" in cli("--resume", run_id).err
        process.send_signal(sent)
        last = json.loads(process.stderr.readlines()[-1])
    release.set()
    assert process.returncode == code and f"--resume {run_id}" in last["message"]
    assert cli("--resume", run_id, "--json").json["final_score"] == 90
    assert len(server.requests) == 41


def test_a_full_disk_leaves_a_resumable_run(serve, suite):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    server = serve(mostly_right)
    process, run_id = start("--suite", suite, "--base-url", server.url, preexec_fn=limit_file_size)
    with process:
        last = json.loads(process.stderr.readlines()[-1])
    assert process.returncode == 1 and f"--resume {run_id}" in last["message"]
    assert cli("--resume", run_id, "--json").json["final_score"] == 90
    assert len(server.requests) == 41


@pytest.mark.parametrize("seed", range(KILLS))
def test_a_run_killed_at_a_random_moment_resumes_to_the_same_grades(serve, suite, seed):
    chance, server = random.Random(seed), serve(mostly_right)
    flags = ("--suite", suite, "--base-url", server.url, "--concurrency", chance.choice([1, 4]))
    clean = cli(*flags, "--json").json
    server.requests.clear()
    process, run_id = start(*flags)
    with process:
        moment = chance.randrange(40)
        while len(server.requests) < moment and process.poll() is None:
            time.sleep(0.001)
        time.sleep(chance.random() / 200)
        process.kill()
        events = [json.loads(line) for line in process.stderr if line.endswith("\n")]
    reported = {event["scenario_id"] for event in events if event["event"] == "scenario_result"}
    assert grades(cli("--resume", run_id, "--json").json) == grades(clean)
    times = Counter(map(asked, server.requests))
    assert all(times[name] == 1 for name in reported)
