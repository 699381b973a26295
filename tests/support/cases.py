"""Small cases for tests to adjust."""

from support import ROOT

DEPOT = ROOT / "tests" / "fixtures" / "depot"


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


def pings(request):
    """Answers a `ping_case` rightly."""
    return [{"ping": {"host": request["messages"][-1]["content"]}}]
