"""Why points were lost: by the model, by the deployment around it, or by who knows which."""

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
    "false_success": "false claim of success",
    "bad_report": "report not in the form asked for",
    "needless_question": "needless question",
    "no_answer": "no answer found",
    "instruction_missed": "instruction not followed",
    "instruction_loose": "instruction followed only loosely",
    "empty_reply": "empty reply",
    "out_of_steps": "never finished",
    "unfinished": "stopped early",
    "judged_short": "judged to fall short",
    "looped": "repeated itself",
    "gibberish": "gibberish",
    "stray_markup": "stray markup beside a call",
}
DEPLOYMENT_CAUSES = {
    "markup_unparsed": "markup left unparsed",
    "call_in_reasoning": "call left in reasoning",
    "call_swallowed": "call swallowed",
    "call_changed": "call changed",
    "call_renamed": "call renamed",
    "call_forced": "call forced by a grammar",
    "text_swallowed": "text swallowed",
    "tools_dropped": "tools left out of the prompt",
    "schema_dropped": "schema left out of the prompt",
    "prompt_truncated": "prompt truncated",
    "cut_off": "cut off",
    "context_overflow": "context overflow",
    "tool_choice_refused": "tool_choice refused",
    "tool_choice_ignored": "tool_choice ignored",
    "response_format_refused": "response_format refused",
    "response_format_ignored": "response_format ignored",
    "schema_refused": "tool schema refused",
    "history_refused": "history refused",
    "server_parse_error": "server's parse error",
    "endpoint_error": "no reply",
    "mcp_error": "MCP server failed",
    "judge_error": "no verdict",
}
UNKNOWN_CAUSES = {
    "tokens_lost": "tokens that went nowhere",
    "unknown_finish": "unknown finish reason",
    "unknown_markup": "call in an unknown markup",
    "unclear_text": "model's own text unclear",
    "doubtful_text": "cut off in doubtful text",
    "request_refused": "request refused",
    "retried": "answered only after a retry",
}

# What the envelope calls each side, and what a reader is told.
WHOSE = {"model": "model", "deployment": "server", "unknown": "unknown"}
NO_GRADE = ("endpoint_error", "mcp_error", "judge_error")  # these leave a case to be played again

_NO_TOOL_CHOICE = "This server does not honour tool_choice; clients cannot force or forbid a call."
_PARSER = "Check that the server's tool-call parser and template fit the model, or upgrade it."
_LARGER_CONTEXT = "Serve the model with a larger context."
_STRUCTURED_OUTPUT = "Turn on the server's structured output, or upgrade it."
# For any server. A server's profile may know better.
FIXES = {
    "markup_unparsed": "Give the server a tool-call parser for this markup, "
    "or put the shim in front of it.",
    "call_in_reasoning": "Try --no-think, and check that the server's reasoning parser "
    "fits the model.",
    "call_swallowed": _PARSER,
    "call_changed": _PARSER,
    "call_renamed": _PARSER,
    "call_forced": "The server's grammar allows less than the schema does. "
    "Turn it off, or upgrade the server.",
    "text_swallowed": _PARSER,
    "tools_dropped": "Use a chat template that renders tools.",
    "schema_dropped": "Say in the argument's description what its schema demands.",
    "prompt_truncated": f"{_LARGER_CONTEXT} Check that its template renders every role.",
    "cut_off": "Raise --max-tokens, or try --no-think.",
    "context_overflow": _LARGER_CONTEXT,
    "tool_choice_refused": _NO_TOOL_CHOICE,
    "tool_choice_ignored": _NO_TOOL_CHOICE,
    "response_format_refused": _STRUCTURED_OUTPUT,
    "response_format_ignored": _STRUCTURED_OUTPUT,
    "schema_refused": "The server cannot use a tool's JSON Schema; its message names why.",
    "history_refused": "Use a chat template that renders any history, parallel calls included.",
    "server_parse_error": "The server could not parse the model's output. "
    "Check its template, or upgrade it.",
    "endpoint_error": "Mend the endpoint, then finish the run with --resume.",
    "mcp_error": "Mend the server. --resume then starts those tasks again from scratch.",
    "judge_error": "--resume asks the judge again, and `callproof judge` asks another.",
    "tokens_lost": "Look in the server's log for a call that it could not parse.",
    "unknown_finish": "Look the finish reason up in the server's docs.",
    "unknown_markup": "If the model's template writes calls so, the server needs a parser for it.",
    "unclear_text": "Run at --temperature 0, where the model's own text can be asked for.",
    "doubtful_text": "Read the reply. If it makes sense, raise --max-tokens.",
    "request_refused": "The server's message names why.",
}
_LABELS = MODEL_CAUSES | DEPLOYMENT_CAUSES | UNKNOWN_CAUSES


def label_of(cause: str | None) -> str:
    return _LABELS.get(cause or "", cause or "")
