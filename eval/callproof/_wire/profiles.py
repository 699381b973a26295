"""All that callproof knows of each server."""

from callproof._json_data import Object
from callproof._wire.profile import EFFORT_SWITCH, TEMPLATE_SWITCH, Lookup, Profile, Sources

# An Azure deployment has its model in the URL, no `/v1`, and its key in a header of its own.
DEPLOYMENT_PATH = r"/openai/deployments/([^/]+)"
DEPLOYMENT_KEY_HEADER = "api-key"

_TEMPLATE_INPUTS = ("model", "messages", "tools", "chat_template_kwargs", "reasoning_effort")
_NOT_SAMPLING = (
    *_TEMPLATE_INPUTS[1:],
    *("tool_choice", "response_format", "logprobs", "top_logprobs", "stream", "stream_options"),
)


def _only(request: Object, *names: str) -> Object:
    return {name: request[name] for name in names if name in request}


def _model(request: Object) -> Object:
    return _only(request, "model")


def _tokens(request: Object) -> Object:
    return _only(request, "model", "tokens")


def _template_inputs(request: Object) -> Object:
    return _only(request, *_TEMPLATE_INPUTS)


def _llama_completion(request: Object) -> Object:
    """Its text leaves out special tokens, so we take the ids. The prompt is still in the cache."""
    sampling = {name: value for name, value in request.items() if name not in _NOT_SAMPLING}
    return sampling | {"return_tokens": True, "cache_prompt": True}


def _ollama_generation(request: Object) -> Object:
    options = _only(request, "temperature", "seed", "stop", "presence_penalty", "frequency_penalty")
    options["num_predict"] = request.get("max_tokens", -1)
    return _only(request, "model", "prompt") | {"raw": True, "stream": False, "options": options}


def _tool_choice(fix: str) -> dict[str, str]:
    return {"tool_choice_refused": fix, "tool_choice_ignored": fix}


def _parser(fix: str) -> dict[str, str]:
    causes = ("markup_unparsed", "call_swallowed", "call_changed", "server_parse_error")
    return dict.fromkeys(causes, fix)


def _context(fix: str) -> dict[str, str]:
    return {"context_overflow": fix, "prompt_truncated": fix}


_VLLM_PARSER = "Start vLLM with --enable-auto-tool-choice and the model's --tool-call-parser."
_REASONING_PARSER = "Check that --reasoning-parser fits the model, or try --no-think."
_CONTENT_FILTER = {"cut_off": "Raise --max-tokens or try --no-think, unless a filter ended it."}
_PIN_OPENROUTER = """Name a provider: --extra-body '{"provider": {"only": ["NAME"]}}'."""
_PIN_ROUTER = "Try another provider: --model MODEL:PROVIDER."

UNKNOWN_SERVER = Profile(name="unknown")
# Where several routes answer, the earlier profile wins.
PROFILES = (
    Profile(
        name="llamacpp",
        owner="llamacpp",
        about_route="/props",
        about_key="default_generation_settings",
        facts={
            "build": ["build_info"],
            "template": ["chat_template_tool_use", "chat_template"],
            "supports_tools": ["chat_template_caps.supports_tools"],
            "context_size": ["default_generation_settings.n_ctx"],
            "slots": ["total_slots"],
            "model_path": ["model_path"],
            "sampler": ["default_generation_settings.params"],
        },
        no_thinking=TEMPLATE_SWITCH,
        cache_switch="cache_prompt",
        one_slot={"id_slot": 0},
        timed_fields={"ignore_eos": True, "cache_prompt": False},
        sources=Sources(
            fields={"logprobs": True, "top_logprobs": 1},
            in_streams=False,
            render=Lookup("/apply-template", dict, "prompt"),
            generate=Lookup("/completion", _llama_completion, "tokens"),
            limit_reached=("stop_type", "limit"),
            detokenize=Lookup("/detokenize", _tokens, "content"),
            has_grammar=True,
        ),
        fixes={
            "markup_unparsed": "Use --jinja without --skip-chat-parsing, and a "
            "--chat-template-file that writes calls exactly as the model does, "
            "whitespace included.",
            "call_in_reasoning": "Try --no-think, or a template that closes the reasoning "
            "before a call.",
            "call_forced": "llama.cpp's grammar wants arguments in the schema's order and numbers "
            "of up to 16 digits, and allows no call under response_format.",
            "tools_dropped": "Use --jinja and a --chat-template-file that renders tools.",
            "context_overflow": "Raise llama-server's -c, or lower -np: slots share the context.",
            "server_parse_error": "Check the chat template; --skip-chat-parsing shows what the "
            "model wrote.",
            **_tool_choice(
                'llama.cpp takes only "auto", "none" and "required", and lets prose come first.'
            ),
        },
    ),
    Profile(
        name="ollama",
        owner="library",
        about_route="/api/version",
        about_model=(
            Lookup("/api/generate", _model),  # loads it, as only then is its context known
            Lookup("/api/show", _model),
            Lookup("/api/ps"),
        ),
        facts={
            "build": ["version"],
            "template": ["renderer", "template"],
            "context_size": ["context_length"],
            "quantization": ["details.quantization_level"],
            "sampler": ["parameters"],
        },
        sampler_defaults={"repeat_penalty": 1.1, "top_k": 40},
        no_thinking=EFFORT_SWITCH,
        sources=Sources(
            fields={"logprobs": True},
            render=Lookup(
                "chat/completions",
                lambda request: _template_inputs(request) | {"_debug_render_only": True},
                "_debug_info.rendered_template",
            ),
            generate=Lookup("/api/generate", _ollama_generation, "response"),
            limit_reached=("done_reason", "length"),
        ),
        fixes={
            **_parser(
                "Make the Modelfile's TEMPLATE write calls as the model does, or set its PARSER."
            ),
            "call_changed": "Ollama rounds integers over 2^53, so pass long ids as strings. "
            "For other changes, check the Modelfile's TEMPLATE and PARSER.",
            "call_forced": "Ollama allows no call under response_format.",
            "text_swallowed": "Ollama drops all that follows its call tag, even in prose.",
            "tools_dropped": "Give the Modelfile a TEMPLATE that renders .Tools.",
            "schema_dropped": "Ollama keeps only a schema's types, enums and descriptions. "
            "Say the rest in the argument's description.",
            **_context("Raise OLLAMA_CONTEXT_LENGTH."),
            **_tool_choice("Ollama ignores tool_choice."),
        },
    ),
    Profile(
        name="tgi",
        about_route="/info",
        about_key="max_total_tokens",
        facts={"build": ["version"], "context_size": ["max_total_tokens"]},
        fixes=_context("Raise TGI's --max-input-tokens and --max-total-tokens."),
    ),
    Profile(
        name="sglang",
        owner="sglang",
        about_route="/get_server_info",
        about_key="tp_size",
        facts={
            "build": ["version"],
            "template": ["chat_template"],
            "model_path": ["model_path"],
            "quantization": ["quantization"],
        },
        no_thinking=TEMPLATE_SWITCH,
        timed_fields={"ignore_eos": True},
        sources=Sources(
            fields={"return_token_ids": True},
            in_streams=False,
            render=Lookup("/tokenize", _template_inputs, "tokens"),
            detokenize=Lookup(
                "/detokenize",
                lambda request: _tokens(request) | {"skip_special_tokens": False},
                "text",
            ),
        ),
        fixes={
            **_parser("Start SGLang with the model's --tool-call-parser."),
            "call_in_reasoning": _REASONING_PARSER,
            **_context("Raise SGLang's --context-length."),
        },
    ),
    Profile(
        name="litellm",
        about_route="/health/readiness",
        about_key="db",
        facts={"build": ["litellm_version"]},
        fixes={
            "markup_unparsed": "Fix the upstream server's parser, "
            "or add callproof.shim.litellm's callback.",
            "tokens_lost": "Run against the upstream server, whose evidence LiteLLM hides.",
            **_tool_choice(
                "LiteLLM forwards tool_choice: look at the upstream server, and at drop_params."
            ),
        },
    ),
    Profile(
        name="vllm",
        owner="vllm",
        about_route="/version",
        facts={"build": ["version"], "model_path": ["root"]},
        no_thinking=TEMPLATE_SWITCH,
        timed_fields={"ignore_eos": True},
        sources=Sources(
            fields={"return_token_ids": True},
            render=Lookup("/tokenize", _template_inputs, "tokens"),
            detokenize=Lookup("/detokenize", _tokens, "prompt"),
        ),
        fixes={
            **_parser(_VLLM_PARSER),
            "call_in_reasoning": _REASONING_PARSER,
            **_context("Raise vLLM's --max-model-len."),
            **_tool_choice(_VLLM_PARSER),
        },
    ),
    Profile(
        name="transformers",
        owner="local",
        about_route="/health",
        about_key="status",
        entry_keys=frozenset({"id", "object", "created", "owned_by", "status"}),
        no_thinking=TEMPLATE_SWITCH,
        crashes_on_replies=True,
        fixes={
            "request_refused": "transformers serve answers 500 to a call with no arguments. "
            "Its log names the cause.",
            "response_format_ignored": "transformers serve ignores response_format.",
            **_tool_choice("transformers serve ignores tool_choice."),
        },
    ),
    Profile(
        name="mlx",
        about_route="/health",
        about_key="status",
        entry_keys=frozenset({"id", "object", "created"}),
        no_thinking=TEMPLATE_SWITCH,
        fixes={
            **dict.fromkeys(
                ("call_swallowed", "tokens_lost"),
                "mlx-lm drops a call that it cannot parse. Its log shows the text.",
            ),
            "response_format_ignored": "mlx-lm ignores response_format.",
            **_tool_choice("mlx-lm ignores tool_choice."),
        },
    ),
    Profile(
        name="lmstudio",
        owner="organization_owner",
        about_model=(Lookup("/api/v0/models"),),
        facts={"context_size": ["loaded_context_length"], "quantization": ["quantization"]},
        fixes={
            **_context("Load the model with a larger context length."),
            **_tool_choice(
                'LM Studio takes only strings, and "required" only on its llama.cpp engine.'
            ),
        },
    ),
    Profile(
        name="openai",
        url=r"api\.openai\.com/",
        key_variable="OPENAI_API_KEY",
        no_thinking=EFFORT_SWITCH,
        fixes=_CONTENT_FILTER,
    ),
    Profile(
        name="azure",
        url=rf"[^/]+\.(openai|cognitiveservices|services\.ai)\.azure\.com/|.*{DEPLOYMENT_PATH}",
        no_thinking=EFFORT_SWITCH,
        fixes=_CONTENT_FILTER
        | {"request_refused": "Azure's content filter may take a safety case for an attack."},
    ),
    Profile(
        name="openrouter",
        url=r"openrouter\.ai/",
        no_thinking=EFFORT_SWITCH,
        fixes={**_parser(_PIN_OPENROUTER), **_tool_choice(_PIN_OPENROUTER)},
    ),
    Profile(
        name="huggingface",
        url=r"router\.huggingface\.co/",
        key_variable="HF_TOKEN",
        fixes={**_parser(_PIN_ROUTER), **_tool_choice(_PIN_ROUTER)},
    ),
    Profile(name="gemini", url=r"generativelanguage\.googleapis\.com/", no_thinking=EFFORT_SWITCH),
    Profile(
        name="anthropic",
        url=r"api\.anthropic\.com/",
        key_variable="ANTHROPIC_API_KEY",
        no_thinking={"thinking": {"type": "disabled"}},
        fixes={"response_format_ignored": "Anthropic's OpenAI layer ignores response_format."},
    ),
)


def profile_named(*names: str | None) -> Profile:
    """The first of the names that is a known server's."""
    known = (profile for name in names for profile in PROFILES if profile.name == name)
    return next(known, UNKNOWN_SERVER)


def profile_at(host: str, path: str) -> Profile | None:
    return next((profile for profile in PROFILES if profile.is_at(host, path)), None)
