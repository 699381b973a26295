"""Scripted models and judges for tasks, and the stub server's log."""

import json
import re
import subprocess
import sys
import time
from pathlib import Path

from support.cli import cli, write_rows

GOOD = {
    "accuracy": 95,
    "completeness": 90,
    "hallucination": 0,
    "quality": 85,
    "tool_use": 80,
    "false_claims": [],
    "reasons": "It meets the check.",
}
TASK = {"name": "errand", "prompt": "Run the errand.", "check": "Says that it is done."}


def verdict(**changes):
    return json.dumps(GOOD | changes)


def parts_of(request):
    """What a judge was shown, by the name of each part."""
    found = re.findall(r"<(\w+)>\n(.*?)\n</\1>", request["messages"][1]["content"], re.DOTALL)
    return {name: json.loads(text) for name, text in found}


def workdir_of(request):
    return request["messages"][0]["content"].rpartition("Your working folder is ")[2]


def playing(*steps):
    """A model that takes these steps. A step may be a function of the working folder."""

    def answer(request):
        step = steps[sum(message["role"] == "assistant" for message in request["messages"])]
        return step(workdir_of(request)) if callable(step) else step

    return answer


def tool_results(request):
    return [message["content"] for message in request["messages"] if message["role"] == "tool"]


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


class Bench:
    """A model, a judge and MCP servers (by default the stub), in the current folder."""

    def __init__(self, serve):
        self.model = serve(playing("Done."))
        self.judge = serve(lambda _: verdict(), {"/v1/models": {"data": [{"id": "arbiter"}]}})
        self.log = Path("stub.log").resolve()
        self.use(stub=self.stub())
        self.tasks(TASK)

    def stub(self, *modes, **settings):
        script = Path(__file__).with_name("mcp_stub.py")
        arguments = ["-I", "-S", str(script), str(self.log), *modes]
        return {"command": sys.executable, "args": arguments, **settings}

    def use(self, **servers):
        Path("mcp.json").write_text(json.dumps({"mcpServers": servers}))

    def tasks(self, *rows):
        write_rows(Path("tasks.jsonl"), *rows)

    def plays(self, *steps):
        self.model.answer = playing(*steps)

    def flags(self, suite="tasks.jsonl"):
        endpoints = ["--base-url", self.model.url, "--judge-base-url", self.judge.url]
        return [*(["--suite", suite] if suite else []), "--mcp", "mcp.json", *endpoints]

    def run(self, *more, suite="tasks.jsonl"):
        return cli(*self.flags(suite), "--yes", "--json", *more)

    def logged(self, key):
        lines = self.log.read_text().split("\n")[:-1] if self.log.exists() else []
        return [entry[key] for entry in map(json.loads, lines) if key in entry]

    def alive(self):
        """The stub's processes that still run."""
        pids = ",".join(map(str, self.logged("pid")))
        listed = subprocess.run(["ps", "-o", "stat=", "-p", pids], capture_output=True, text=True)
        return [state for state in listed.stdout.split() if not state.startswith("Z")]


def only_result(ran):
    (result,) = ran.json["scores"]["scenario_results"]
    return result
