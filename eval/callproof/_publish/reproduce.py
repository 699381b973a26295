"""From a card's claim to a rerun, and from the rerun to a verdict.

A card is a stranger's data. It chooses published cases and sampling, and nothing else.
"""

import re
from dataclasses import asdict, dataclass, replace
from typing import Any

from callproof._connect.secrets import REDACTED
from callproof._connect.server import ServerInfo
from callproof._data.suite import Suite
from callproof._json import Object, brief, dumps
from callproof._publish.claims import Claim, claims_of
from callproof._publish.foreign import unpinned
from callproof._publish.measures import Metric, Outcomes, metric_types, outcomes_of
from callproof._publish.pinned import open_pinned, pin_fault, read_pinned, selection_options
from callproof._publish.published import has_transcripts, transcripts_of
from callproof._publish.verify import Findings
from callproof._results.stats import judge_claim
from callproof._results.store import Run
from callproof._run.options import SAMPLING, SELECTION, Options, parse_options
from callproof.errors import CallproofError, InvalidInputError

MOST_CONVERSATIONS = 20_000  # without --yes
MOST_TOKENS = 32_768
TASK_FLAGS = ("mcp", "yes", "judge_model", "judge_base_url", "judge_api_key")
_MOST_CASES = 1_000_000
_MOST_PROMPT_CHARACTERS = 100_000
# Other request fields can make a gateway call another host, or a server load a template or file.
_SAMPLING_FIELD = re.compile(
    r"temperature|seed|top_[pk]|min_p|typical_p|top_n_sigma|stop|cache_prompt|parallel_tool_calls"
    r"|(repeat|repetition|presence|frequency)_penalty|repeat_last_n|(mirostat|dry|xtc)(_[a-z_]+)?"
    r"|max_(completion_)?tokens|reasoning(_effort)?|thinking|chat_template_kwargs|verbosity"
)
_WORD = re.compile(r"[\w-]{0,32}", re.ASCII)
_SEVERITY = ("exact", "within_noise", "not_reproduced")


@dataclass(frozen=True)
class Plan:
    claim: Claim
    dataset: Object  # as read just now
    options: Options
    local: str | None
    notes: list[str]

    @property
    def conversations(self) -> int:
        return int(self.dataset["cases"] * self.options.trials)

    @property
    def reply_tokens(self) -> int | None:
        """None where the card leaves it to the run's default."""
        named = map(self.options.extra_body.get, ("max_tokens", "max_completion_tokens"))
        limits = [n for n in (self.options.max_tokens, *named) if isinstance(n, int | float)]
        return int(max(limits)) if limits else None

    @property
    def filler_tokens(self) -> int:
        """0 also where the user's own server decides."""
        return int((self.options.context_pressure or 0) * (self.options.context_size or 0))

    def suite(self) -> Suite:
        return open_pinned(self.dataset, self.claim.selection, self.local)


def served(claims: list[Claim], model: str, server: ServerInfo, weights: str | None) -> list[int]:
    """The positions of the claims that are about what the server has loaded."""

    def likeness(claim: Claim) -> list[int]:
        pairs = (
            (claim.weights_sha256, weights),
            (claim.server.get("quantization"), server.quantization),
            (claim.model, model),
        )
        return [(1 if said == found else -1) if said and found else 0 for said, found in pairs]

    def deployment(claim: Claim) -> tuple[bool, bool]:
        same_template = claim.server.get("template_sha256") == server.template_sha256
        return same_template, claim.server.get("backend") == server.backend

    chosen = []
    best = max(map(likeness, claims))
    alike = [(n, claim) for n, claim in enumerate(claims) if likeness(claim) == best]
    for number, claim in alike:
        rivals = (other for _, other in alike if other.dataset == claim.dataset)
        if deployment(claim) == max(map(deployment, rivals)):
            chosen.append(number)
    if len({claims[number].server.get("quantization") for number in chosen} - {None}) > 1:
        raise InvalidInputError(
            "The card has results for several quantizations, and the server does not show that "
            "it has loaded one of them. Choose with --result N; --dry-run lists them."
        )
    return chosen


def plan_for(claim: Claim, flags: Object, local: str | None = None) -> Plan:
    """`flags` are the user's own, and win. Raises unless the cases are the ones claimed."""
    known = metric_types(claim.dataset, bool(claim.judge))
    if unknown := [metric.type for metric in claim.metrics if metric.type not in known]:
        raise InvalidInputError(f"This callproof cannot measure {brief(unknown[0])}.")
    if not claim.judge:
        flags = {name: value for name, value in flags.items() if name not in TASK_FLAGS}
    elif not flags.get("mcp"):
        raise InvalidInputError(
            "These tasks run on real tools, which a card cannot choose. Name your own servers "
            "with --mcp FILE, and a judge with --judge-model. "
            f"The card had {brief(claim.judge, 500)}."
        )
    notes: list[str] = []
    try:
        options = _options(claim, flags, notes)
    except InvalidInputError as error:
        raise InvalidInputError(f"The card's settings cannot be used: {error}") from None
    if claim.run_id is None:
        dataset = read_pinned(claim.dataset, claim.selection, _MOST_CASES, local)
    else:
        dataset = claim.dataset
    if dataset["cases"] > _MOST_CASES:
        raise InvalidInputError(f"The result is over the limit of {_MOST_CASES:,} cases.")
    if claim.run_id and (fault := pin_fault(dataset, claim.selection, local)):
        raise InvalidInputError(fault)
    return Plan(claim, dataset, options, local, notes)


def _options(claim: Claim, flags: Object, notes: list[str]) -> Options:
    recorded = {name: claim.sampling[name] for name in SAMPLING if name in claim.sampling}
    if unknown := sorted(claim.sampling.keys() - {*SAMPLING, "adapted"}):
        notes.append(f"Ignored, as this callproof has no such settings: {brief(unknown)}.")
    own = {name: value for name, value in flags.items() if value is not None}
    body = recorded.get("extra_body", {})
    recorded["extra_body"] = {k: v for k, v in body.items() if _is_sampling(k, v)}
    withheld = [name for name in body if name not in recorded["extra_body"]]
    if withheld and "extra_body" not in own:
        notes.append(
            f"Not sent, as a card may set only sampling: the request fields {brief(withheld)}. "
            "If you trust them, pass them with --extra-body."
        )
    if prompt := "system_prompt" not in own and str(recorded.get("system_prompt", "")):
        if len(prompt) > _MOST_PROMPT_CHARACTERS:
            raise InvalidInputError(f"its system prompt is over {_MOST_PROMPT_CHARACTERS:,} long.")
        hidden = " An address or path in it was blanked out." if REDACTED in prompt else ""
        notes.append(f"The card sets a system prompt: {brief(prompt, 2000)}.{hidden}")
    selected = selection_options(claim.dataset, claim.selection)
    return parse_options({name: getattr(selected, name) for name in SELECTION} | recorded | own)


def _is_sampling(name: str, value: Any) -> bool:
    if not _SAMPLING_FIELD.fullmatch(name) or REDACTED in dumps(value):
        return False
    if name == "stop":
        return len(dumps(value)) <= 1000
    if isinstance(value, dict):  # a template's own switches, never a template
        return "chat_template" not in value and all(map(_is_simple, [*value, *value.values()]))
    return _is_simple(value) and not (name.startswith("max_") and isinstance(value, str))


def _is_simple(value: Any) -> bool:
    if isinstance(value, str):
        return bool(_WORD.fullmatch(value))
    return value is None or isinstance(value, int | float)


def judged(plan: Plan, rerun: Run) -> Object:
    """Claimed beside measured, with the verdict, the flipped cases and the settings that differ."""
    if rerun.datasets[0]["digest"] != plan.dataset["digest"]:
        raise CallproofError(f"The cases of {plan.dataset['id']} changed during the rerun.")
    claim, now = plan.claim, outcomes_of(rerun, 0)
    before, problem = _published_outcomes(claim) if has_transcripts(claim) else (None, None)
    metrics = [_judged_metric(metric, now, before) for metric in claim.metrics]
    verdict = max((metric["verdict"] for metric in metrics), key=_SEVERITY.index)
    return {
        "result": claim.label,
        "verdict": verdict,
        "reproduced": verdict != "not_reproduced",
        "run_id": rerun.id,
        "dataset": rerun.datasets[0],
        "metrics": metrics,
        "with_transcripts": before is not None,
        "differences": _differences(claim, claims_of(rerun)[0]),
        "unpinned": [] if claim.run_id else unpinned(claim),
        "transcripts_problem": problem,
        "warnings": plan.notes,
    }


def _published_outcomes(claim: Claim) -> tuple[Outcomes | None, str | None]:
    """Else why not. Transcripts can only tighten a verdict, so they are not verified first."""
    found = Findings()
    try:
        with found.guarding(), transcripts_of(claim) as run:
            digests = [dataset["digest"] for dataset in run.datasets]
            if claim.dataset["digest"] in digests:
                outcomes = outcomes_of(run, digests.index(claim.dataset["digest"]))
                if len(outcomes.names) == claim.dataset["cases"]:
                    return outcomes, None
            found.fault("They are of other cases.")
    except CallproofError as error:
        found.fault(str(error))
    return None, found.faults[0]


def _judged_metric(metric: Metric, now: Outcomes, before: Outcomes | None) -> Object:
    measured = now.by_metric[metric.type]
    published = before.by_metric.get(metric.type) if before else None
    judgement = judge_claim(metric.value, measured, published)
    flipped = [
        {"name": now.names[at], "published": list(published[at]), "measured": list(measured[at])}
        for at in judgement.flipped or ()
        if published
    ]
    head = {"type": metric.type, "name": metric.name, "claimed": metric.value}
    return head | asdict(replace(judgement, flipped=None)) | {"flipped": flipped}


def _differences(claim: Claim, rerun: Claim) -> list[Object]:
    """What the card states and the rerun had otherwise. None means that it is not known."""
    stated, used = _settings(claim), _settings(rerun)
    names = [*stated, *(rerun.sampling if claim.run_id else ())]
    return [
        {"setting": name, "claimed": stated.get(name), "measured": used.get(name)}
        for name in dict.fromkeys(names)
        if stated.get(name) != used.get(name)
    ]


def _settings(claim: Claim) -> Object:
    own = {name: getattr(claim, name) for name in ("model", "weights_sha256", "callproof_version")}
    judge = {f"judge_{name}": value for name, value in claim.judge.items()}
    return {k: v for k, v in own.items() if v} | claim.server | claim.sampling | judge
