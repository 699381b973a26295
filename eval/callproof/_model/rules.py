"""The rules that runs are played under, and all the differences between them.

`verify` plays a stored run again and expects the same requests and grades. So whatever changes
those must not reach a run that is already stored. To make such a change, give `Rules` a field
for it, add a rule set below, and read the field where the behaviour differs.
"""

from dataclasses import dataclass, replace


@dataclass(frozen=True, kw_only=True)
class Rules:
    number: int
    run_format: int  # the oldest format whose readers replay such a run rightly
    unreadable_arguments: str  # sent back in the history, as servers reject what is not JSON
    markups: frozenset[str]  # the dialects that the shim reads
    deployment_causes: frozenset[str]  # every other cause is the model's
    wording: int  # of summaries and reports; `verify` compares them only in the current wording
    judge_prompt: int  # of the judge's instructions, schema and thresholds; cards name it
    keeps_profile: bool  # whether a resumed run keeps the server profile that it began with

    def whose(self, cause: str | None) -> str:
        return "deployment" if cause in self.deployment_causes else "model"


# A run that records no rules was played under these.
_FIRST = Rules(
    number=1,
    run_format=1,
    unreadable_arguments="{}",
    markups=frozenset(
        "deepseek_dsml deepseek_v3 deepseek_v31 functiongemma gemma3 gemma4 gemma4_stripped glm "  # noqa: SIM905
        "granite3 harmony hermes kimi_k2 lfm2 llama3 minimax_m2 mistral_new mistral_old phi4mini "
        "pythonic qwen3_coder smollm2".split()
    ),
    deployment_causes=frozenset(
        "markup_unparsed call_in_reasoning cut_off context_overflow tool_choice_refused "  # noqa: SIM905
        "tool_choice_ignored response_format_refused schema_refused server_parse_error "
        "request_refused endpoint_error mcp_error judge_error".split()
    ),
    wording=1,
    judge_prompt=1,
    keeps_profile=False,
)
RULE_SETS = {1: _FIRST, 2: replace(_FIRST, number=2, keeps_profile=True)}


def current_rules() -> Rules:
    return RULE_SETS[max(RULE_SETS)]
