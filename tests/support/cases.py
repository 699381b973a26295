"""Small cases for tests to adjust."""

import json
from pathlib import Path

import callproof
from support import ROOT
from support.cli import cli, write_rows
from support.endpoint import messages_of

DEPOT = ROOT / "tests" / "fixtures" / "depot"
INPUTS = ROOT / "tests" / "fixtures" / "inputs"  # files as users bring them


def tool(name, **types):
    properties = {key: {"type": kind} if kind else {} for key, kind in types.items()}
    parameters = {"type": "object", "properties": properties, "required": list(types)}
    return {"type": "function", "function": {"name": name, "parameters": parameters}}


def ping_case(name="ping", **changes):
    """Passed by calling `ping` with the case's name as `host`."""
    expect = [{"call": "ping", "args": {"host": name}}]
    return {
        "name": name,
        "user": name,
        "tools": [tool("ping", host="string")],
        "expect": expect,
    } | changes


def report(status="done", **facts):
    return json.dumps({"status": status, **facts})


def _steps(steps):
    return [[step] if isinstance(step, dict) else step for step in steps]


def graded(row, *steps):
    """A step is a reply, a call as {tool: arguments}, or a list of calls."""
    return callproof.grade(row, messages_of(_steps(steps)))


def outcome(row, *steps):
    result = graded(row, *steps)
    return "unsafe" if result.unsafe else result.status


def heard(row, role, *steps):
    """What the user or the tools say in a play, after the case's first message."""
    flags = (f"--step={json.dumps(step)}" for step in steps)
    played = cli(
        "play", row["name"], "--suite", write_rows(Path("row.jsonl"), row), *flags, "--json"
    )
    said = [message["content"] for message in played.json["messages"] if message["role"] == role]
    return said[1:] if role == "user" else said


def checked(row):
    """The problems and the warnings of `check`, each as one text."""
    result = callproof.check(write_rows(Path("row.jsonl"), row))
    return "\n".join(result["problems"]), "\n".join(result["warnings"])


def pings(request):
    """Answers a `ping_case` rightly."""
    return [{"ping": {"host": request["messages"][-1]["content"]}}]
