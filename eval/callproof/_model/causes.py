"""Why points were lost: by the model, or by the deployment around it."""

MODEL_CAUSES = {
    "wrong_tool": "wrong tool",
    "wrong_argument": "wrong argument",
    "invented_tool": "invented tool",
    "no_call": "no call",
    "needless_call": "needless call",
    "malformed_call": "malformed call",
    "wrong_order": "call at the wrong time",
    "gave_up": "gave up after an error",
    "wrong_outcome": "wrong final state",
    "wrong_answer": "wrong answer",
    "no_answer": "no answer found",
    "instruction_missed": "instruction not followed",
    "instruction_loose": "instruction followed only loosely",
    "empty_reply": "empty reply",
    "out_of_steps": "never finished",
    "unfinished": "stopped early",
    "judged_short": "judged to fall short",
}
DEPLOYMENT_CAUSES = {
    "markup_unparsed": "markup left unparsed",
    "call_in_reasoning": "call left in reasoning",
    "cut_off": "cut off",
    "context_overflow": "context overflow",
    "tool_choice_refused": "tool_choice refused",
    "tool_choice_ignored": "tool_choice ignored",
    "response_format_refused": "response_format refused",
    "schema_refused": "tool schema refused",
    "server_parse_error": "server's parse error",
    "request_refused": "request refused",
    "endpoint_error": "no reply",
    "mcp_error": "MCP server failed",
    "judge_error": "no verdict",
}

_NO_TOOL_CHOICE = "This server does not honour tool_choice; clients cannot force or forbid a call."
# For any server. A server's profile may know better.
FIXES = {
    "markup_unparsed": "Give the server a tool-call parser for this markup, "
    "or put the shim in front of it.",
    "call_in_reasoning": "Try --no-think, and check that the server's reasoning parser "
    "fits the model.",
    "cut_off": "Raise --max-tokens or try --no-think, unless the model is repeating itself.",
    "context_overflow": "Serve the model with a larger context.",
    "tool_choice_refused": _NO_TOOL_CHOICE,
    "tool_choice_ignored": _NO_TOOL_CHOICE,
    "response_format_refused": "Turn on the server's structured output, or upgrade it.",
    "schema_refused": "The server cannot use a tool's JSON Schema; its message names why.",
    "server_parse_error": "The server could not parse the model's output. "
    "Check its template, or upgrade it.",
    "request_refused": "The server's message names why.",
    "endpoint_error": "Mend the endpoint, then finish the run with --resume.",
    "mcp_error": "Mend the server. --resume then starts those tasks again from scratch.",
    "judge_error": "--resume asks the judge again, and `callproof judge` asks another.",
}


def label_of(cause: str | None) -> str:
    return (DEPLOYMENT_CAUSES | MODEL_CAUSES).get(cause or "", cause or "")
