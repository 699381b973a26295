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

_TOOL_CHOICE = {
    "": "This server does not honour tool_choice; clients cannot force or forbid a call.",
    "llamacpp": 'llama.cpp takes only "auto", "none" and "required", and lets prose come first.',
    "vllm": "Start vLLM with --enable-auto-tool-choice and the model's --tool-call-parser.",
    "ollama": "Ollama ignores tool_choice.",
    "lmstudio": 'LM Studio takes only strings, and "required" only on its llama.cpp engine.',
    "litellm": "LiteLLM forwards tool_choice: look at the upstream server, and at drop_params.",
}
# By cause, then by backend; "" is for any other.
_FIXES = {
    "markup_unparsed": {
        "": "Give the server a tool-call parser for this markup, or put the shim in front of it.",
        "llamacpp": "Use --jinja without --skip-chat-parsing, and a --chat-template-file that "
        "writes calls exactly as the model does, whitespace included.",
        "vllm": "Start vLLM with --enable-auto-tool-choice and the model's --tool-call-parser.",
        "sglang": "Start SGLang with the model's --tool-call-parser.",
        "ollama": "Make the Modelfile's TEMPLATE write calls as the model does, or set its PARSER.",
        "litellm": "Fix the upstream server's parser, or add callproof.shim.litellm's callback.",
    },
    "call_in_reasoning": {
        "": "Try --no-think, and check that the server's reasoning parser fits the model.",
        "llamacpp": "Try --no-think, or a template that closes the reasoning before a call.",
        "vllm": "Check that --reasoning-parser fits the model, or try --no-think.",
        "sglang": "Check that --reasoning-parser fits the model, or try --no-think.",
    },
    "cut_off": {"": "Raise --max-tokens or try --no-think, unless the model is repeating itself."},
    "context_overflow": {
        "": "Serve the model with a larger context.",
        "llamacpp": "Raise llama-server's -c, or lower -np: slots share the context.",
        "vllm": "Raise vLLM's --max-model-len.",
        "sglang": "Raise SGLang's --context-length.",
        "ollama": "Raise OLLAMA_CONTEXT_LENGTH.",
        "tgi": "Raise TGI's --max-input-tokens and --max-total-tokens.",
        "lmstudio": "Load the model with a larger context length.",
    },
    "tool_choice_refused": _TOOL_CHOICE,
    "tool_choice_ignored": _TOOL_CHOICE,
    "response_format_refused": {"": "Turn on the server's structured output, or upgrade it."},
    "schema_refused": {"": "The server cannot use a tool's JSON Schema; its message names why."},
    "server_parse_error": {
        "": "The server could not parse the model's output. Check its template, or upgrade it.",
        "llamacpp": "Check the chat template; --skip-chat-parsing shows what the model wrote.",
    },
    "request_refused": {"": "The server's message names why."},
    "endpoint_error": {"": "Mend the endpoint, then finish the run with --resume."},
    "mcp_error": {"": "Mend the server. --resume then starts those tasks again from scratch."},
    "judge_error": {"": "--resume asks the judge again, and `callproof judge` asks another."},
}


def label_of(cause: str) -> str:
    return DEPLOYMENT_CAUSES.get(cause) or MODEL_CAUSES.get(cause) or cause


def side_of(cause: str) -> str:
    return "deployment" if cause in DEPLOYMENT_CAUSES else "model"


def fix_for(cause: str, backend: str) -> str | None:
    fixes = _FIXES.get(cause, {})
    return fixes.get(backend) or fixes.get("")
