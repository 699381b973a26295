"""What is counted, not judged."""

import json
from collections.abc import Iterable

from callproof._cases.conversation import Conversation
from callproof._connect.exchange import Exchange
from callproof._connect.mcp_tools import tools_named
from callproof._json import Object


def call_counts(talk: Conversation) -> Object:
    """A figure is None where the task sets no limit, or does not say which tools it expects."""
    task, offered, attempts = talk.case.task or {}, talk.case.schemas, talk.attempts
    used = {attempt.tool for attempt in attempts if attempt.flaw != "markup"}
    # The same call with a new result, as after a write, has told the model something.
    distinct = {json.dumps([a.tool, a.args, a.answer.result], sort_keys=True) for a in attempts}
    limit, expected = task.get("max_tool_calls"), task.get("expected_tools")
    meant = {name: tools_named(name, offered) for name in expected or ()}
    missed = [name for name, tools in meant.items() if tools and not tools & used]
    return {
        "calls": len(attempts),
        "failed_calls": sum(not attempt.answer.ok for attempt in attempts),
        "repeated_calls": len(attempts) - len(distinct),
        "calls_past_limit": None if limit is None else max(0, len(attempts) - limit),
        "missed_tools": None if expected is None else missed,
        "unexpected_tools": None if expected is None else sorted(used.difference(*meant.values())),
    }


def token_counts(exchanges: Iterable[Exchange]) -> Object:
    """None unless the server reported the figure for every reply."""
    usages = [exchange.response.get("usage") for exchange in exchanges if exchange.reply]
    totals: Object = {}
    for name in ("prompt_tokens", "completion_tokens"):
        told = [usage.get(name) if isinstance(usage, dict) else None for usage in usages]
        known = [number for number in told if isinstance(number, int)]
        totals[name] = sum(known) if len(known) == len(told) else None
    return totals
