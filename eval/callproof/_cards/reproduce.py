"""`reproduce`: run what a card claims, and judge the claim."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import get_args

from callproof import errors
from callproof._cards.claims import Claim, claims_of
from callproof._cards.pins import open_pinned
from callproof._cards.published import Card, open_card, own_run, transcripts_of
from callproof._cards.rerun_plan import RerunPlan, claims_about, plan_rerun
from callproof._cards.same_model import same_model
from callproof._cards.third_party import unpinned, why_not_runnable
from callproof._events import Silence, emit, listener, listening, warn
from callproof._json_data import dumps_line, without_blanks
from callproof._kinds import kind_of
from callproof._model.case import Pin
from callproof._model.envelope import pin_json
from callproof._model.flags import FlagValues, Role
from callproof._model.metrics import Metric
from callproof._model.options import Options, as_sent, parse_options
from callproof._model.outputs import (
    ChangedSetting,
    ClaimVerdict,
    FlippedCase,
    ReproduceResult,
    Rerun,
    RerunMetric,
)
from callproof._play.target import Target, find_target
from callproof._results.folder import Run
from callproof._results.stats import CLAIM_RULE, judge_claim
from callproof._results.tally import Tally
from callproof._run.runner import execute
from callproof._run.weights import named_weights, served_file
from callproof._text import count, one_line
from callproof.errors import CallproofError, InvalidInputError

_MAX_CONVERSATIONS = 20_000  # without --yes
_MAX_TOKENS = 32_768
_REPRODUCED = ("exact", "within_noise")
# For each metric's type, each case's (passes, tries) by its name.
_Passes = dict[str, dict[str, tuple[float, int]]]


def runnable_claims(card: Card) -> list[Claim]:
    if card.unreadable:
        raise InvalidInputError("\n".join(card.unreadable))
    if claims := card.claims + card.third_party:
        return claims
    reasons = "".join(f"\n{line}" for line in card.skipped[:50])
    raise InvalidInputError(f"{card.file.origin} has no result that can be run again.{reasons}")


def reproduce_card(
    name: str, numbers: Sequence[int], local: str | None, own: FlagValues
) -> ReproduceResult:
    """`numbers` choose among its results, from 1. `own` are the user's flags."""
    options, card = parse_options(own), open_card(name)
    claims = runnable_claims(card)
    candidates = _numbered(claims, numbers) or _candidates(claims, options)
    obstacles = [None if c.run_id or local else why_not_runnable(c) for c in candidates]
    blocked = [f"{c.label}: {why}." for c, why in zip(candidates, obstacles, strict=True) if why]
    candidates = [claim for claim, why in zip(candidates, obstacles, strict=True) if not why]
    if blocked and (numbers or not candidates):
        raise InvalidInputError("\n".join(["This result cannot be run again.", *blocked[:50]]))
    if not options.weights and any(claim.weights_sha256 for claim in candidates):
        own = own | _weights_in_sight(options)
    chosen = candidates if numbers else _served(candidates, parse_options(own))
    plans = [plan_rerun(claim, own, local) for claim in chosen]
    with suppress(CallproofError):  # `verify` is the one to judge that
        if problem := next(iter(card.problems()), None):
            warn(f"The card disagrees with itself. {problem}")
    _announce(plans, options.yes)
    runs: dict[str, Run] = {}  # claims with the same cases and flags share a run
    results = []
    for plan in plans:
        key = dumps_line([plan.dataset.digest, plan.options.values(*Role)])
        if key not in runs:
            runs[key] = _rerun(plan)
        results.append(_judged(plan, runs[key]))
    verdict = _worst(result["verdict"] for result in results)
    left = [f"{n}. {claim.label}" for n, claim in enumerate(claims, 1) if claim not in chosen]
    return ReproduceResult(
        reproduced=verdict in _REPRODUCED,
        verdict=verdict,
        rule=CLAIM_RULE,
        results=results,
        not_run=left + blocked + card.skipped,
    )


def _numbered(claims: list[Claim], numbers: Sequence[int]) -> list[Claim]:
    if wrong := [number for number in numbers if not 1 <= number <= len(claims)]:
        raise InvalidInputError(f"--result {wrong[0]}: the card has {len(claims)}.")
    return [claims[number - 1] for number in dict.fromkeys(numbers)]


def _candidates(claims: list[Claim], options: Options) -> list[Claim]:
    can_run = [c for c in claims if options.mcp or not c.kind.uses_real_tools] or claims[:1]
    return [claim for claim in can_run if claim.run_id] or can_run


def _target(options: Options) -> Target:
    with listening(Silence()):  # each rerun finds the server again, and says so
        return listener().wait_for(find_target(options))


def _weights_in_sight(options: Options) -> FlagValues:
    """The served file as --weights, so that its hash is held against the card's."""
    file = served_file(_target(options))
    is_one_part = file and "-of-0" in file.name  # whose hash would not be the whole model's
    return {"weights": str(file)} if file and os.access(file, os.R_OK) and not is_one_part else {}


def _served(claims: list[Claim], options: Options) -> list[Claim]:
    if len(claims) == 1:
        return claims
    target, weights = _target(options), named_weights(options.weights)
    return claims_about(claims, target, weights.sha256 if weights else None)


def _announce(plans: list[RerunPlan], is_agreed: bool) -> None:
    for plan in plans:
        label, cases, trials = plan.claim.label, plan.dataset.cases, plan.options.trials
        emit(
            "rerun_planned", result=label, cases=cases, trials=trials, max_tokens=plan.reply_tokens
        )
        size = f"{count(cases, 'case')}, {count(trials, 'trial')}"
        if plan.reply_tokens:
            size += f", up to {count(plan.reply_tokens, 'token')} a reply"
        listener().tell(f"To run: {one_line(label)}\n  {size}.")
        for note in plan.notes:
            warn(note)
    conversations = sum(plan.dataset.cases * plan.options.trials for plan in plans)
    tokens = max(max(plan.reply_tokens or 0, plan.filler_tokens) for plan in plans)
    if not is_agreed and (conversations > _MAX_CONVERSATIONS or tokens > _MAX_TOKENS):
        raise InvalidInputError(
            f"The card asks for {count(conversations, 'conversation')}, with replies or filler of "
            f"up to {count(tokens, 'token')}. Past {_MAX_CONVERSATIONS:,} conversations or "
            f"{_MAX_TOKENS:,} tokens, agree with --yes."
        )


def _rerun(plan: RerunPlan) -> Run:
    suite = open_pinned(plan.dataset, plan.options, plan.cases.suite)
    finished = listener().wait_for(execute(plan.options, suite))
    if error := finished.error:
        raise errors.EndpointError(error.code, f"No verdict, as the rerun is incomplete. {error}")
    if finished.run.datasets[0].digest != plan.dataset.digest:
        raise CallproofError(f"The cases of {plan.dataset.id} changed during the rerun.")
    return finished.run


def _worst(verdicts: Iterable[ClaimVerdict]) -> ClaimVerdict:
    return max(verdicts, key=get_args(ClaimVerdict).index)


def _judged(plan: RerunPlan, rerun: Run) -> Rerun:
    claim, now = plan.claim, _passes(rerun, plan.dataset)
    before, problem = _published_passes(claim)
    metrics = [_judged_metric(m, now[m.type], before.get(m.type)) for m in claim.metrics]
    (measured, *_), verdicts = claims_of(rerun), [metric["verdict"] for metric in metrics]
    is_same, model_note = same_model(claim, measured)
    verdict = _worst([*verdicts, "another_model"] if is_same is False else verdicts)
    return Rerun(
        result=claim.label,
        verdict=verdict,
        reproduced=verdict in _REPRODUCED,
        run_id=rerun.id,
        dataset=pin_json(rerun.datasets[0]),
        metrics=metrics,
        same_model=is_same,
        model_note=model_note,
        with_transcripts=bool(before),
        differences=_changed_settings(claim, measured),
        unpinned=[] if claim.run_id else unpinned(claim),
        transcripts_problem=problem,
        warnings=plan.notes,
    )


def _passes(run: Run, dataset: Pin) -> _Passes:
    tallies: defaultdict[str, Tally] = defaultdict(Tally)
    kind = kind_of(run)
    for pin, case, records in run.by_case():
        if pin.digest != dataset.digest:
            continue
        for measure in kind.measures(pin):
            successes = [s for record in records for s in measure.successes(case, record)]
            tallies[measure.type].add(case.name, sum(successes), len(successes))
    return {metric_type: tally.by_family() for metric_type, tally in tallies.items()}


def _published_passes(claim: Claim) -> tuple[_Passes, str | None]:
    """Or else why not. Transcripts can only tighten a verdict, so they are not replayed first."""
    if not claim.transcripts and not own_run(claim):
        return {}, None
    try:
        with transcripts_of(claim) as run:
            passes = _passes(run, claim.dataset)
            return passes, None if passes else "They are of other cases."
    except (CallproofError, FileNotFoundError) as error:
        return {}, str(error)


def _judged_metric(
    metric: Metric, now: dict[str, tuple[float, int]], before: dict[str, tuple[float, int]] | None
) -> RerunMetric:
    names, published = list(now), list(before.values()) if before else None
    judgement = judge_claim(metric.value, list(now.values()), published)
    flipped = [
        FlippedCase(
            name=name, published=[*map(round, before[name])], measured=[*map(round, now[name])]
        )
        for name in (names[at] for at in judgement.flipped or ())
        if before
    ]
    return RerunMetric(
        type=metric.type,
        name=metric.name,
        claimed=metric.value,
        verdict=judgement.verdict,
        measured=judgement.measured,
        difference=judgement.difference,
        tolerance=judgement.tolerance,
        flipped=flipped,
        p_value=judgement.p_value,
    )


def _changed_settings(claim: Claim, rerun: Claim) -> list[ChangedSetting]:
    """What the card states, and the rerun had otherwise."""
    stated, used = _settings(claim), _settings(rerun)
    names = [*stated, *(rerun.sampling if claim.run_id else ())]
    return [
        ChangedSetting(setting=name, claimed=stated.get(name), measured=used.get(name))
        for name in dict.fromkeys(names)
        if stated.get(name) != used.get(name)
    ]


def _settings(claim: Claim) -> dict[str, object]:
    own = {name: getattr(claim, name) for name in ("model", "weights_sha256", "callproof_version")}
    judge = claim.kind.judge
    of_judge = {f"judge_{name}": value for name, value in vars(judge).items()} if judge else {}
    return without_blanks(own | vars(claim.server) | as_sent(claim.sampling) | of_judge)
