"""Starting, using and losing MCP servers."""

import json
import signal
import subprocess
from pathlib import Path

import pytest

from callproof._cli import output
from callproof._results.folder import open_run
from support.cli import COMMAND, cli
from support.tasks import TASK, eventually, only_result, tool_results, workdir_of


def offered(request):
    return [tool["function"]["name"] for tool in request["tools"]]


def test_every_page_is_offered_under_a_legal_name_less_the_ignored(bench):
    bench.use(stub=bench.stub("noisy"))
    bench.tasks(TASK | {"ignored_tools": ["hang", "big"]})
    bench.plays([{"a_b": {}}, {"hang": {}}, {"echo": "{broken"}], "Done.")
    ran = bench.run()
    names = offered(bench.model.requests[0])
    assert len(names) == 8 and names[-1] == "a_b" and "hang" not in names
    assert bench.logged("call") == ["a.b"]
    assert only_result(ran)["counts"]["failed_calls"] == 2
    assert ran.events[-1]["event"] == "benchmark_complete"


def test_clashing_names_reach_their_own_servers(bench):
    bench.use(north=bench.stub("north"), south=bench.stub("south"))
    bench.tasks(TASK | {"expected_tools": ["echo", "north__count"]})
    bench.plays([{"south__echo": {}}, {"south__count": {}}], "Done.")
    counts = only_result(bench.run())["counts"]
    assert bench.logged("modes") == [["south"], ["south"]]
    assert (counts["missed_tools"], counts["unexpected_tools"]) == (
        ["north__count"],
        ["south__count"],
    )


def test_errors_and_other_content_become_text(bench):
    bench.plays([{"fail": {}}, {"refuse": {}}, {"picture": {}}, {"big": {}}], "Done.")
    ran = bench.run()
    failed, refused, picture, big = tool_results(bench.model.requests[-1])
    assert (failed, refused) == ('{"error": "no such order"}', '{"error": "bad arguments"}')
    assert "[image: image/png, 6 bytes, not shown]" in picture and "plan.pdf" in picture
    assert big.endswith("x\n[5 more characters, not shown]")
    assert only_result(ran)["counts"]["failed_calls"] == 2


def test_a_servers_key_is_never_stored_and_ours_never_reaches_it(bench, monkeypatch):
    monkeypatch.setenv("FROM_SHELL", "stub-key-123456")
    monkeypatch.setenv("TOOL_EVAL_API_KEY", "model-key-123456")
    bench.use(stub=bench.stub(env={"STUB_KEY": "${FROM_SHELL}"}))
    bench.plays([{"secret": {}}], "Done.")
    assert bench.run().code == 0
    assert tool_results(bench.model.requests[-1]) == ["key=[redacted] None"]
    assert not any("key-123456" in f.read_text() for f in open_run("latest").folder.glob("*.*"))


def test_each_trial_has_a_fresh_folder_in_which_no_server_starts(bench):
    seen = []

    def look(folder):
        seen.append(sorted(path.name for path in Path(folder).rglob("*")))
        Path(folder, "litter").touch()
        return "Done."

    bench.tasks(TASK | {"files": {"src/{{stem}}.py": "pass"}, "vars": {"stem": "app"}})
    bench.plays(look)
    assert bench.run("--trials", 3, "--concurrency", 2).code == 0
    assert seen == [["app.py", "src"]] * 3
    assert not any(Path(workdir_of(request)).exists() for request in bench.model.requests)
    assert set(bench.logged("cwd")) == {str(Path.cwd())}


def test_nothing_runs_without_consent(bench):
    bench.plays([{"echo": {}}], "Done.")
    ran = cli(*bench.flags(), "--json")
    assert ran.code == 1 and "--yes" in ran.error["message"] and "echo" in ran.error["message"]
    assert not bench.model.requests and not bench.alive()
    assert "no run" in cli("judge", "latest").err


@pytest.mark.parametrize(("typed", "calls"), [("y\n", ["echo"]), ("n\n", []), ("\n", [])])
def test_a_person_sees_the_tools_and_decides(bench, monkeypatch, typed, calls):
    monkeypatch.setattr(output, "is_interactive", lambda: True)
    bench.plays([{"echo": {}}], "Done.")
    ran = cli(*bench.flags(), stdin=typed)
    assert "  echo: Does echo." in ran.err.partition("Go ahead?")[0]
    assert (ran.code, bench.logged("call")) == (0 if calls else 1, calls)


@pytest.mark.parametrize(
    ("tool", "words"), [("flaky", "out of cheese"), ("hang", "did not answer hang within 2 s")]
)
def test_a_server_that_dies_or_hangs_is_resumable_and_leaves_nothing(bench, tool, words):
    bench.tasks(TASK, TASK | {"name": "calm", "prompt": "Echo."})

    def model(request):
        first = tool if request["messages"][1]["content"] == TASK["prompt"] else "echo"
        return "Done." if tool_results(request) else [{first: {}}]

    bench.model.answer = model
    ran = bench.run("--timeout", 2)
    lost, calm = ran.json["scores"]["scenario_results"]
    assert (ran.code, lost["status"], calm["status"]) == (2, "error", "pass")
    assert words in ran.error["message"] and "--mcp" in ran.error["message"]
    assert len(bench.logged("pid")) == 5 and not bench.alive()

    assert "--mcp FILE" in cli("--resume", "latest").err
    Path("mended").touch()
    resumed = cli("--resume", "latest", "--mcp", "mcp.json", "--yes", "--json")
    assert (resumed.code, resumed.json["final_score"]) == (0, 100)
    assert bench.logged("call") == [tool, "echo", tool]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_no_server_outlives_a_run_that_is_stopped(bench, stop, monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    bench.plays([{"hang": {}}])
    with subprocess.Popen([*COMMAND, *bench.flags(), "--yes"], stderr=subprocess.PIPE) as process:
        try:
            assert eventually(lambda: bench.logged("hanging"), 120)
        finally:
            process.send_signal(stop)
        said = process.communicate(timeout=60)[1].decode()
    assert eventually(lambda: not bench.alive())
    assert stop == signal.SIGKILL or ("--resume" in said and "Traceback" not in said)


def test_a_server_that_cannot_start_stops_the_run(bench, closed_port):
    faults = {
        "No such file": {"command": "./not-installed"},
        "circle": bench.stub("circle"),
        "onnect": {"url": f"http://127.0.0.1:{closed_port}/mcp"},
    }
    for words, entry in faults.items():
        bench.use(good=bench.stub(), bad=entry)
        ran = bench.run()
        assert ran.code == 2 and '"bad" did not start' in ran.error["message"]
        assert words in ran.error["message"]
    assert not bench.model.requests and not bench.alive()


def test_resuming_on_other_tools_is_refused(bench):
    bench.plays([{"flaky": {}}])
    bench.run()
    bench.use(stub=bench.stub(), more=bench.stub())
    ran = cli("--resume", "latest", "--mcp", "mcp.json", "--yes")
    assert ran.code == 1 and "other servers or tools" in ran.err


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({}, 'either "command" or "url"'),
        ({"comand": "x"}, 'did you mean "command"'),
        ({"command": "x", "args": "-v"}, "args must be a valid array"),
        ({"command": "x", "env": {"A": 1}}, "env.A must be a valid string"),
        ({"command": "x", "args": ["${NEVER_SET_HERE}"]}, "${NEVER_SET_HERE} is not set"),
        ({"url": "ftp://127.0.0.1"}, "url must look like"),
        ({"url": "http://127.0.0.1", "type": "sse"}, 'not "sse"'),
    ],
)
def test_a_wrong_mcp_file_names_its_line(bench, entry, words):
    text = '{"mcpServers": {\r\n"mine": ' + json.dumps(entry) + "}}"
    Path("mcp.json").write_text(text, encoding="utf-16", newline="")
    message = bench.run().error["message"]
    assert message.startswith('mcp.json:2: server "mine"') and words in message
