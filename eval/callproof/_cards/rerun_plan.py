"""From a card's claim to the run that tests it.

A card is a stranger's data. It chooses published cases and sampling, and nothing else.
"""

from dataclasses import dataclass

from callproof._cards.claims import Claim
from callproof._cards.pins import FoundCases, find_pinned, naming_problem, origin_of, read_pinned
from callproof._cards.request_fields import is_sampling
from callproof._json_data import brief, dumps
from callproof._model.case import Pin
from callproof._model.flags import FlagValues, Role
from callproof._model.options import FLAGS, Options, parse_options, with_role
from callproof._play.target import Target
from callproof._text import count, in_full
from callproof._wire.names import model_label
from callproof._wire.requests import REPLY_BUDGET
from callproof._wire.secrets import REDACTED
from callproof.errors import InvalidInputError

_MAX_CASES = 1_000_000
_MAX_PROMPT_CHARACTERS = 100_000


@dataclass(frozen=True)
class RerunPlan:
    claim: Claim
    cases: FoundCases  # as read just now
    options: Options
    notes: list[str]

    @property
    def dataset(self) -> Pin:
        return self.cases.pin

    @property
    def reply_tokens(self) -> int | None:
        """None where the card leaves it to the run's default."""
        named = map(self.options.extra_body.get, REPLY_BUDGET)
        limits = [n for n in (self.options.max_tokens, *named) if isinstance(n, int | float)]
        return int(max(limits)) if limits else None

    @property
    def filler_tokens(self) -> int:
        """0 also where the user's own server decides."""
        return int((self.options.context_pressure or 0) * (self.options.context_size or 0))


def plan_rerun(claim: Claim, own: FlagValues, local: str | None) -> RerunPlan:
    """`own` are the user's flags, which win. Raises unless the cases are the ones claimed."""
    known = [measure.type for measure in claim.kind.measures(claim.dataset)]
    if unknown := [metric.type for metric in claim.metrics if metric.type not in known]:
        raise InvalidInputError(f"This callproof cannot measure {brief(unknown[0])}.")
    if not claim.kind.uses_real_tools:
        own = {name: value for name, value in own.items() if FLAGS[name].role is not Role.TASKS}
    elif not own.get("mcp"):
        raise InvalidInputError(
            "These tasks run on real tools, which a card cannot choose. Name your own servers "
            "with --mcp FILE, and a judge with --judge-model. "
            f"The card had {brief(claim.facts()['judge'], 500)}."
        )
    notes: list[str] = []
    options = parse_options(_usable_flags(claim, own, notes) | own)
    dataset = claim.dataset
    if claim.run_id is None:
        dataset = read_pinned(dataset, claim.selection, _MAX_CASES, local)
    if dataset.cases > _MAX_CASES:
        raise InvalidInputError(f"The result is over the limit of {_MAX_CASES:,} cases.")
    if claim.run_id is None:
        return RerunPlan(claim, FoundCases(dataset, local), options, notes)
    found = find_pinned(dataset, claim.selection, local)
    if problem := naming_problem(dataset, found) or origin_of(dataset).problem:
        notes.append(problem)
    return RerunPlan(claim, found, options, notes)


def _usable_flags(claim: Claim, own: FlagValues, notes: list[str]) -> FlagValues:
    flags = with_role(claim.selection, Role.SELECTION) | with_role(claim.sampling, Role.SAMPLING)
    if unknown := sorted(claim.sampling.keys() - {*flags, "adapted"}):
        notes.append(f"Ignored, as this callproof has no such settings: {brief(unknown)}.")
    stated = parse_options(flags)
    safe = {name: value for name, value in stated.extra_body.items() if is_sampling(name, value)}
    if "extra_body" not in own and (withheld := [n for n in stated.extra_body if n not in safe]):
        notes.append(
            f"Not sent, as a card may set only sampling: the request fields {brief(withheld)}. "
            "If you trust them, pass them with --extra-body."
        )
    if "system_prompt" not in own and (prompt := stated.system_prompt):
        if len(prompt) > _MAX_PROMPT_CHARACTERS:
            raise InvalidInputError(
                f"The card's system prompt is over {_MAX_PROMPT_CHARACTERS:,} characters long."
            )
        hidden = " An address or path in it was blanked out." if REDACTED in prompt else ""
        size = count(len(prompt), "character")
        notes.append(f"The card sets a system prompt of {size}.{hidden}\n{in_full(prompt)}")
    if "extra_body" not in own and safe:
        notes.append(f"The card sets these request fields:\n{in_full(dumps(safe))}")
    return {"cache": "off"} | flags | {"extra_body": safe}  # a card that names none had none


def claims_about(claims: list[Claim], target: Target, weights: str | None) -> list[Claim]:
    """Those that are about what the server has loaded."""
    server = target.server

    def likeness(claim: Claim) -> list[int]:
        pairs = (
            (claim.weights_sha256, weights),
            (claim.server.quantization, server.quantization),
            (claim.model, model_label(target.model)),
        )
        return [(1 if said == found else -1) if said and found else 0 for said, found in pairs]

    def same_deployment(claim: Claim) -> tuple[bool, bool]:
        stated = claim.server
        return stated.template_sha256 == server.template_sha256, stated.backend == server.backend

    best = max(map(likeness, claims))
    alike, chosen = [claim for claim in claims if likeness(claim) == best], []
    for claim in alike:
        rivals = (other for other in alike if other.dataset == claim.dataset)
        if same_deployment(claim) == max(map(same_deployment, rivals)):
            chosen.append(claim)
    if len({claim.server.quantization for claim in chosen} - {None}) > 1:
        raise InvalidInputError(
            "The card has results for several quantizations, and the server does not show that "
            "it has loaded one of them. Choose with --result N; --dry-run lists them."
        )
    return chosen
