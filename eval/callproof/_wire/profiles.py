"""All that callproof knows of each server."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from callproof._json_data import Object
from callproof._model.causes import FIXES

_TEMPLATE_SWITCH: Object = {"chat_template_kwargs": {"enable_thinking": False}}
_EFFORT_SWITCH: Object = {"reasoning_effort": "none"}


@dataclass(frozen=True, kw_only=True)
class Profile:
    name: str
    # A server is recognised by its host, by the `owned_by` of its models, or by its own route.
    host: str | None = None
    owner: str | None = None
    about_route: str | None = None  # where it describes itself
    about_key: str = "version"  # a key that only its answer there has
    # Where that answer holds each fact, as dotted paths. The first one present counts.
    facts: Mapping[str, Sequence[str]] = field(default_factory=lambda: {"build": ["version"]})
    # Request fields. A server that is not recognised gets none that the user did not ask for.
    no_thinking: Object = field(default_factory=lambda: _TEMPLATE_SWITCH | _EFFORT_SWITCH)
    cache_switch: str | None = None  # turns the prompt cache on, with --fast, or off
    timed_fields: Object = field(
        default_factory=dict
    )  # so that a reply is uncached and full length
    fixes: Mapping[str, str] = field(default_factory=dict)  # by cause

    def fix_for(self, cause: str) -> str | None:
        return self.fixes.get(cause) or FIXES.get(cause)


def _tool_choice(fix: str) -> dict[str, str]:
    return {"tool_choice_refused": fix, "tool_choice_ignored": fix}


_VLLM_PARSER = "Start vLLM with --enable-auto-tool-choice and the model's --tool-call-parser."
_REASONING_PARSER = "Check that --reasoning-parser fits the model, or try --no-think."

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
        },
        no_thinking=_TEMPLATE_SWITCH,
        cache_switch="cache_prompt",
        timed_fields={"ignore_eos": True, "cache_prompt": False},
        fixes={
            "markup_unparsed": "Use --jinja without --skip-chat-parsing, and a "
            "--chat-template-file that writes calls exactly as the model does, "
            "whitespace included.",
            "call_in_reasoning": "Try --no-think, or a template that closes the reasoning "
            "before a call.",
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
        no_thinking=_EFFORT_SWITCH,
        fixes={
            "markup_unparsed": "Make the Modelfile's TEMPLATE write calls as the model does, "
            "or set its PARSER.",
            "context_overflow": "Raise OLLAMA_CONTEXT_LENGTH.",
            **_tool_choice("Ollama ignores tool_choice."),
        },
    ),
    Profile(
        name="tgi",
        about_route="/info",
        about_key="max_total_tokens",
        facts={"build": ["version"], "context_size": ["max_total_tokens"]},
        fixes={"context_overflow": "Raise TGI's --max-input-tokens and --max-total-tokens."},
    ),
    Profile(
        name="sglang",
        owner="sglang",
        about_route="/get_server_info",
        about_key="tp_size",
        facts={
            "build": ["version"],
            "template": ["chat_template"],
            "context_size": ["max_total_tokens"],
            "model_path": ["model_path"],
        },
        no_thinking=_TEMPLATE_SWITCH,
        timed_fields={"ignore_eos": True},
        fixes={
            "markup_unparsed": "Start SGLang with the model's --tool-call-parser.",
            "call_in_reasoning": _REASONING_PARSER,
            "context_overflow": "Raise SGLang's --context-length.",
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
            **_tool_choice(
                "LiteLLM forwards tool_choice: look at the upstream server, and at drop_params."
            ),
        },
    ),
    Profile(
        name="vllm",
        owner="vllm",
        about_route="/version",
        no_thinking=_TEMPLATE_SWITCH,
        timed_fields={"ignore_eos": True},
        fixes={
            "markup_unparsed": _VLLM_PARSER,
            "call_in_reasoning": _REASONING_PARSER,
            "context_overflow": "Raise vLLM's --max-model-len.",
            **_tool_choice(_VLLM_PARSER),
        },
    ),
    Profile(
        name="lmstudio",
        owner="organization_owner",
        fixes={
            "context_overflow": "Load the model with a larger context length.",
            **_tool_choice(
                'LM Studio takes only strings, and "required" only on its llama.cpp engine.'
            ),
        },
    ),
    Profile(name="openai", host="api.openai.com", no_thinking=_EFFORT_SWITCH),
    Profile(name="gemini", host="generativelanguage.googleapis.com", no_thinking=_EFFORT_SWITCH),
    Profile(
        name="anthropic", host="api.anthropic.com", no_thinking={"thinking": {"type": "disabled"}}
    ),
)


def profile_named(*names: str | None) -> Profile:
    """The first of the names that is a known server's."""
    known = (profile for name in names for profile in PROFILES if profile.name == name)
    return next(known, UNKNOWN_SERVER)
