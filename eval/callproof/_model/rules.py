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
    echoes_replies: bool  # whether null content and all reasoning go back as they came
    reads_odd_replies: bool  # such as a legacy call, a rare finish reason or an unknown refusal
    reads_any_tool: bool  # whether MCP's and Anthropic's shapes and `nullable` are understood
    shim_edition: int  # of the markups and reasoning tags that are read
    uses_evidence: bool  # whether blame rests on what the model wrote and was shown
    excuses_reads: bool  # whether a read on the way to a missing call is no wrong tool
    explains: bool  # whether a miss is put in words, at the first reply that went wrong
    text_edition: int  # of how `$has` reads fractions, emphasis and percent escapes
    trims_category: bool  # whether "K " counts as K
    deployment_causes: frozenset[str]
    unknown_causes: frozenset[str]  # every other cause is the model's
    wording: int  # of envelopes and summaries; in an earlier one `verify` compares only figures
    judge_prompt: int  # of the judge's instructions, schema and thresholds; cards name it
    keeps_profile: bool  # whether a resumed run keeps the server profile that it began with

    def category(self, written: str | None) -> str | None:
        letter = (written or "").strip().upper()
        return letter if self.trims_category and len(letter) == 1 else written

    def whose(self, cause: str | None) -> str:
        if cause in self.unknown_causes:
            return "unknown"
        return "deployment" if cause in self.deployment_causes else "model"


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# A run that records no rules was played under these.
_FIRST = Rules(
    number=1,
    run_format=1,
    unreadable_arguments="{}",
    echoes_replies=False,
    reads_odd_replies=False,
    reads_any_tool=False,
    shim_edition=1,
    uses_evidence=False,
    excuses_reads=False,
    explains=False,
    text_edition=1,
    trims_category=False,
    deployment_causes=_names(
        "markup_unparsed call_in_reasoning cut_off context_overflow tool_choice_refused "
        "tool_choice_ignored response_format_refused schema_refused server_parse_error "
        "request_refused endpoint_error mcp_error judge_error"
    ),
    unknown_causes=frozenset(),
    wording=1,
    judge_prompt=1,
    keeps_profile=False,
)
_SECOND = replace(_FIRST, number=2, keeps_profile=True)
_THIRD = replace(
    _SECOND,
    number=3,
    run_format=2,
    echoes_replies=True,
    reads_odd_replies=True,
    reads_any_tool=True,
    shim_edition=2,
    uses_evidence=True,
    excuses_reads=True,
    explains=True,
    text_edition=2,
    trims_category=True,
    deployment_causes=_SECOND.deployment_causes - {"request_refused"}
    | _names(
        "call_swallowed call_changed call_renamed call_forced text_swallowed tools_dropped "
        "schema_dropped prompt_truncated response_format_ignored history_refused"
    ),
    unknown_causes=_names(
        "tokens_lost unknown_finish unknown_markup unclear_text doubtful_text request_refused "
        "retried"
    ),
    wording=2,
)
RULE_SETS = {rules.number: rules for rules in (_FIRST, _SECOND, _THIRD)}


def current_rules() -> Rules:
    return RULE_SETS[max(RULE_SETS)]
