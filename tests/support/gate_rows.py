"""Small rows in the layouts that other people publish."""

import json


def tool(name, **properties):
    schema = {"type": "object", "properties": properties, "required": list(properties)[:1]}
    function = {"name": name, "description": f"The {name} tool.", "parameters": schema}
    return {"type": "function", "function": function}


FORECAST = tool("forecast", city={"type": "string", "enum": ["Oslo", "2026-01-15"]})
ADD = tool("add", a={"type": "integer", "minimum": 1}, b={"type": "number", "maximum": 0.3})


def row(name, user=None, **fields):
    """A gate row that expects a call to `forecast`."""
    user = user or f"Question {name}?"
    expected = {"expect_tool": "forecast", "expect_keys": ["city"]}
    return {"name": name, "user": user, "tools": [FORECAST]} | expected | fields


ROWS = [
    row("weather", "Will it rain in Oslo?"),
    row("sum", "Add 2 and 0.1.", tools=[ADD, FORECAST], expect_tool="add", expect_keys=["a", "b"]),
    row("greeting", "Good morning.", expect_tool=None, expect_keys=[]),
]
RIGHT = {
    "Will it rain in Oslo?": [{"forecast": {"city": "Oslo"}}],
    "Add 2 and 0.1.": [{"add": {"a": 2, "b": 0.1}}],
    "Good morning.": "Good morning to you.",
}


def jsonl(rows):
    return "".join(json.dumps(item) + "\n" for item in rows)


def answer_rightly(request):
    return RIGHT.get(request["messages"][-1]["content"], [{"forecast": {"city": "Oslo"}}])
