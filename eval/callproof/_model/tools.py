"""A tool as any API writes it, and as the OpenAI tool object that is sent."""

from typing import Any

from callproof._json_data import Object

_SCHEMA_KEYS = ("inputSchema", "input_schema")  # MCP's and Anthropic's names for `parameters`


def wrapped(tool: Any) -> Any:
    """A bare function object as a tool object. Anything else is left for validation to name."""
    if isinstance(tool, dict) and "name" in tool and "function" not in tool:
        return {"type": "function", "function": {k: v for k, v in tool.items() if k != "type"}}
    return tool


def usual_function(function: Object) -> Object:
    """One that is in another API's shape loses that API's own keys, such as `annotations`."""
    key = next((key for key in _SCHEMA_KEYS if key in function), None)
    if key is None or "parameters" in function:
        return function
    kept = {name: function[name] for name in ("name", "description", "strict") if name in function}
    return kept | {"parameters": function[key]}
