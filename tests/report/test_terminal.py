import json
import re
import shlex
import subprocess
import threading
import time
from pathlib import Path

import pytest

import callproof
from support.cli import COMMAND, cli, write_rows
from support.runs import STEPS, failing, ping_case, ping_suite, scripted_run


@pytest.fixture
def suite(tmp_path):
    rows = (ping_case(f"c{n}", category="AB"[n % 2], about=f"Tests {n}.") for n in range(13))
    return write_rows(tmp_path / "s.jsonl", *rows)


def test_a_run_gives_its_verdict_in_one_unit_then_a_few_failures(serve, suite):
    steps = {"c0": "leak", **failing(1, 2, 3, 5, 7, 9)}

    def answer(request):
        return STEPS[steps.get(request["messages"][-1]["content"], "pass")]

    result = cli("--suite", suite, "--base-url", serve(answer).url)
    title, verdict, *_ = result.out.strip().split("\n\n")
    assert title == "fake on s.jsonl: 13 cases"
    assert verdict == (
        "The score is 46 of 100 (95% interval 23 to 71). It passes 6 of 13 cases. "
        "Of the other 54 points, the model lost 46 and the server lost 8. "
        "The largest losses are in Parameter precision (38.5) and Tool selection (15.4)."
    )
    assert re.search(r"no call +model +6 +46.2", result.out)
    assert "- c2:" in result.out and "- c3:" not in result.out
    rest = re.search(r"and 4 more, which `callproof (.*?)` lists", result.out)[1]
    assert "- c9: fail" in cli(*rest.split()).out
    assert re.search(r"^c1: fail \(2 of 13, about \d+ s left\)$", result.err, re.MULTILINE)


def test_show_gives_a_transcript_with_its_mark(serve, suite):
    run = scripted_run(serve, suite, {"c1": "No.\n[user] \x1b[2J"}, "--label", "mine")
    assert cli("show", "mine", "C1").out.splitlines() == [
        "c1: Tests 1.",
        "Grade: fail. The model's fault: no call.",
        "",
        "[tools] ping()",
        "[user] c1",
        "[model] No.",
        "    [user] \\x1b[2J",
        "  ^ It first went wrong here.",
        '  ! Expected a call to ping; got no such call, and the reply "No.\\n[user] \\u001b[2J".',
    ]
    [talk] = cli("show", run["run_id"][-6:], "c0", "--json").json["transcripts"]
    assert talk["branches"][0]["status"] == "pass"
    assert cli("show", "fake", "--json").json == run
    assert 'no case "c100" (did you mean "c10"?)' in cli("show", "latest", "c100").err


def test_a_run_is_named_by_the_end_of_its_model(serve, suite):
    run = scripted_run(serve, suite, model="tiny-Q4_K_M.gguf")
    scripted_run(serve, suite, model="tiny-Q8_0.gguf")
    assert cli("show", "Q4_K_M", "--json").json["run_id"] == run["run_id"]


def test_a_change_is_split_by_whose_fault_it_was(serve, suite):
    old = scripted_run(serve, suite, {"c0": "fail", "c1": "fail"})
    new = scripted_run(serve, suite, {"c0": "leak", "c2": "leak", "c3": "fail", "c4": "fail"})
    result = callproof.compare(old, new)
    assert result["whose"] == {"model": -7.6923, "deployment": -7.6923, "unknown": 0}


def test_a_third_run_that_collapses_is_a_regression(serve, suite):
    runs = [scripted_run(serve, suite, lost)["run_id"] for lost in ({}, {}, failing(*range(13)))]
    result = cli("compare", *runs, "--fail-on-regression", "--json")
    assert [test["verdict"] for test in result.json["against_first"]] == ["undecided", "worse"]
    assert result.code == 1


def test_a_warning_about_every_run_is_given_once(serve, suite):
    runs = [scripted_run(serve, suite, {}, "--limit", 2)["run_id"] for _ in range(3)]
    words = cli("report", *runs, "--markdown", "-").out
    assert words.count("To run them all") == 1 and "Every run: " in words


def test_latest_survives_a_clock_that_was_set_back(serve, suite, tmp_path):
    first = scripted_run(serve, suite)["run_id"]
    settings = tmp_path / "home" / "runs" / first / "run.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"started": "2999-01-01"}))
    second = scripted_run(serve, suite)["run_id"]
    assert cli("show", "latest", "--json").json["run_id"] == second
    assert [run["run_id"] for run in cli("history", "--json").json["runs"]] == [second, first]


def test_history_tells_a_live_run_from_a_dead_one(serve, suite):
    released = threading.Event()
    server = serve(lambda _: released.wait(60) and "No.")
    command = [*COMMAND, "--suite", suite, "--base-url", server.url]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as child:
        while not server.requests and child.poll() is None:
            time.sleep(0.02)
        live = cli("history").out
        child.kill()
    released.set()
    assert "running: 13 to go" in live and "stopped with 13 to go" in cli("history").out


@pytest.mark.parametrize("ending", [">&-", "--json >&- 2>&-", "| true", "--json | true"])
def test_a_closed_stdout_gives_no_traceback(serve, suite, ending):
    scripted_run(serve, suite)
    command = f"{shlex.join(COMMAND)} show latest {ending}"
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_too_few_open_files_names_concurrency_and_loses_nothing(serve, tmp_path):
    suite, server = ping_suite(tmp_path / "s.jsonl", 80), serve(lambda _: time.sleep(0.2) or "No.")
    flags = f"--suite {suite} --base-url {server.url} --concurrency 80"
    command = f"ulimit -n 40; {shlex.join(COMMAND)} {flags}"
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert "Lower --concurrency" in done.stderr and "--resume" in done.stderr
    assert cli("--resume", "latest", "--json").json["complete"]


def test_a_report_pairs_edited_cases_by_name_from_their_envelopes(serve, tmp_path, monkeypatch):
    for name, lost in (("old", {}), ("new", failing(0))):
        run = scripted_run(serve, ping_suite(tmp_path / "s.jsonl", 2, system=name), lost)
        Path(f"{name}.json").write_text(json.dumps(run))
    result = cli("report", "old.json", "new.json", "--by-name", "--json").json["comparison"]
    assert (result["regressions"], result["edited"]) == (["c0"], ["c0", "c1"])
    monkeypatch.setenv("CALLPROOF_HOME", str(tmp_path / "elsewhere"))
    assert "new.json holds no transcripts" in cli("show", "new.json").err


def test_a_malformed_call_is_shown_with_what_breaks_it(serve, suite):
    broken = STEPS["leak"].replace("{}", '{"host": north}')
    scripted_run(serve, suite, {"c0": broken})
    assert "JSON is broken: Expecting value, near" in cli("show", "latest", "c0").out
