"""`callproof reproduce`."""

import asyncio
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from callproof._cli import output
from callproof._cli.run import (
    ApiKey,
    BaseUrl,
    Concurrency,
    Header,
    JudgeApiKey,
    JudgeBaseUrl,
    JudgeModel,
    Model,
    Timeout,
    Weights,
)
from callproof._json import Object, brief
from callproof._text import count
from callproof.errors import NOT_REPRODUCED, CallproofError, EndpointError, InvalidInputError

if TYPE_CHECKING:
    from callproof._publish.claims import Claim
    from callproof._publish.published import Card
    from callproof._publish.reproduce import Plan
    from callproof._results.summary import Block

_VERDICTS = {
    "exact": "exact match",
    "within_noise": "within run-to-run noise",
    "not_reproduced": "not reproduced",
}
_MAX_LISTED = 50


def reproduce(
    card: Annotated[
        str, typer.Argument(metavar="CARD", help="A model card's path, or owner/repo[@revision].")
    ],
    base_url: BaseUrl = None,
    model: Model = None,
    api_key: ApiKey = None,
    header: Header = None,
    weights: Weights = None,
    timeout: Timeout = None,
    retries: Annotated[int | None, typer.Option(metavar="N", help="As for `run`.")] = None,
    concurrency: Concurrency = None,
    extra_body: Annotated[
        str | None, typer.Option(metavar="JSON", help="Request fields, in place of the card's.")
    ] = None,
    system_prompt: Annotated[
        str | None, typer.Option(metavar="TEXT", help="In place of the card's.")
    ] = None,
    result: Annotated[
        list[int] | None,
        typer.Option(metavar="N", help="Run this result. Default: those of the served model."),
    ] = None,
    suite: Annotated[
        str | None, typer.Option(metavar="PATH", help="Your copy of cases that are unpublished.")
    ] = None,
    mcp: Annotated[
        str | None, typer.Option(metavar="FILE", help="Your own MCP servers, for judged tasks.")
    ] = None,
    judge_model: JudgeModel = None,
    judge_base_url: JudgeBaseUrl = None,
    judge_api_key: JudgeApiKey = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list the results.")] = False,
    yes: Annotated[
        bool, typer.Option("--yes", help="Agree to a very large rerun, and to the tools of --mcp.")
    ] = False,
    as_json: output.JsonFlag = False,
) -> None:
    """Run what a model card claims on your endpoint, and judge the claim."""
    own = ("card", "result", "suite", "dry_run", "as_json")
    flags = {name: value for name, value in locals().items() if name not in ("own", *own)}
    from callproof._publish.published import open_card
    from callproof._publish.reproduce import plan_for
    from callproof._run.options import parse_options

    parse_options(flags)
    opened = open_card(card)
    claims = _claims(opened)
    if dry_run:
        return _list(claims, opened.skipped)
    chosen = _chosen(claims, result, flags)
    plans = [plan_for(claims[number], flags, suite) for number in chosen]
    _agree(plans, yes)
    left = [f"{n + 1}. {claim.label}" for n, claim in enumerate(claims) if n not in chosen]
    _report(_rerun(plans), left + opened.skipped)


def _claims(card: "Card") -> list["Claim"]:
    if card.faults:
        raise InvalidInputError("\n".join(card.faults))
    if claims := card.claims + card.foreign:
        return claims
    reasons = "".join(f"\n{line}" for line in card.skipped[:_MAX_LISTED])
    raise InvalidInputError(f"{card.file.origin} has no result that can be run again.{reasons}")


def _list(claims: list["Claim"], skipped: list[str]) -> None:
    listed = [
        {
            "number": number,
            "result": claim.label,
            "metrics": {metric.name: metric.value for metric in claim.metrics},
            **{name: getattr(claim, name) for name in ("dataset", "selection", "sampling")},
        }
        for number, claim in enumerate(claims, 1)
    ]
    if output.json_mode:
        return output.print_json({"results": listed, "not_run": skipped})
    for number, claim in enumerate(claims, 1):
        output.say(" ".join(f"{number}. {claim.label}".split()))
        for metric in claim.metrics:
            output.say(f"   {' '.join(metric.name.split())}: {metric.value:.1%}")
        output.say(f"   Sampling: {brief(claim.sampling, 2000) if claim.sampling else 'not given'}")
    for line in skipped[:_MAX_LISTED]:
        output.say(f"Cannot be run: {' '.join(line.split())}")


def _chosen(claims: list["Claim"], numbers: list[int] | None, flags: Object) -> list[int]:
    from callproof._connect.server import model_label
    from callproof._publish.reproduce import served
    from callproof._run.events import Listener
    from callproof._run.options import parse_options
    from callproof._run.runner import weights_sha256
    from callproof._run.target import find_target

    if numbers:
        if wrong := [number for number in numbers if not 1 <= number <= len(claims)]:
            raise InvalidInputError(f"--result {wrong[0]}: the card has {len(claims)}.")
        return [number - 1 for number in dict.fromkeys(numbers)]
    can_run = [n for n, claim in enumerate(claims) if flags["mcp"] or not claim.judge] or [0]
    candidates = [number for number in can_run if claims[number].run_id] or can_run
    if len(candidates) == 1:
        return candidates
    target = asyncio.run(find_target(parse_options(flags), Listener()))
    loaded = model_label(target.model), target.server, weights_sha256(flags["weights"])
    return [candidates[at] for at in served([claims[number] for number in candidates], *loaded)]


def _agree(plans: list["Plan"], yes: bool) -> None:
    from callproof._publish.reproduce import MOST_CONVERSATIONS, MOST_TOKENS

    for plan in plans:
        cases, trials, tokens = plan.dataset["cases"], plan.options.trials, plan.reply_tokens
        output.event(
            "rerun_planned", result=plan.claim.label, cases=cases, trials=trials, max_tokens=tokens
        )
        budget = f", up to {count(tokens, 'token')} a reply" if tokens else ""
        label = " ".join(plan.claim.label.split())
        output.tell(f"To run: {label}\n  {count(cases, 'case')}, {count(trials, 'trial')}{budget}.")
        for note in plan.notes:
            output.warn(note)
    conversations = sum(plan.conversations for plan in plans)
    tokens = max(max(plan.reply_tokens or 0, plan.filler_tokens) for plan in plans)
    if not yes and (conversations > MOST_CONVERSATIONS or tokens > MOST_TOKENS):
        raise InvalidInputError(
            f"The card asks for {count(conversations, 'conversation')}, with replies or filler of "
            f"up to {count(tokens, 'token')}. Past {MOST_CONVERSATIONS:,} conversations or "
            f"{MOST_TOKENS:,} tokens, agree with --yes."
        )


def _rerun(plans: list["Plan"]) -> list[Object]:
    from callproof._cli.running import run_with_progress
    from callproof._publish.reproduce import judged

    verdicts, runs = [], {}
    for plan in plans:
        key = (plan.dataset["digest"], repr(plan.options), repr(plan.options.extra_body))
        if key not in runs:
            runs[key] = run_with_progress(plan.options, plan.suite())
            if error := runs[key].error:
                raise EndpointError(error.code, f"No verdict, as the rerun is incomplete. {error}")
        verdicts.append(judged(plan, runs[key].run))
    return verdicts


def _report(verdicts: list[Object], not_run: list[str]) -> None:
    from callproof._cli.running import show_blocks
    from callproof._results.stats import CLAIM_RULE
    from callproof._results.summary import Items, Text

    failed = sum(not verdict["reproduced"] for verdict in verdicts)
    is_exact = all(verdict["verdict"] == "exact" for verdict in verdicts)
    overall = "not_reproduced" if failed else "exact" if is_exact else "within_noise"
    if output.json_mode:
        head = {"reproduced": not failed, "verdict": overall, "rule": CLAIM_RULE}
        output.print_json(head | {"results": verdicts, "not_run": not_run})
    else:
        blocks = [block for verdict in verdicts for block in _blocks(verdict)]
        blocks += [Items("Not run", not_run[:_MAX_LISTED])] if not_run else []
        closing = Text(
            "Not reproduced." if failed else f"Reproduced: {_VERDICTS[overall]}.", "title"
        )
        show_blocks([*blocks, *([] if is_exact else [Text(CLAIM_RULE)]), closing])
    if failed:
        raise CallproofError(f"{count(failed, 'result')} did not reproduce.", code=NOT_REPRODUCED)


def _blocks(verdict: Object) -> Iterator["Block"]:
    from callproof._results.summary import Items, Table, Text

    yield Text(" ".join(verdict["result"].split()), "title")
    rows: list[tuple[str, ...]] = [
        (
            metric["name"],
            f"{metric['claimed']:.1%}",
            f"{metric['measured']:.1%}",
            f"±{100 * metric['tolerance']:.1f}",
            _VERDICTS[metric["verdict"]],
        )
        for metric in verdict["metrics"]
    ]
    yield Table(("Measure", "Claimed", "Measured", "Noise", "Verdict"), rows)
    flipped: dict[str, list[str]] = {}
    for metric in verdict["metrics"]:
        for case in metric["flipped"]:
            change = f"{case['name']}: {_outcome(case['published'])} → {_outcome(case['measured'])}"
            flipped.setdefault(change, []).append(metric["name"])
    if flipped:
        everywhere = len(verdict["metrics"])
        lines = [
            change if len(names) == everywhere else f"{change} ({'; '.join(names)})"
            for change, names in flipped.items()
        ]
        more = [f"… and {len(lines) - _MAX_LISTED:,} more, which --json lists."]
        yield Items("Cases that flipped", lines[:_MAX_LISTED] + more * (len(lines) > _MAX_LISTED))
    if changes := verdict["differences"]:
        rows = [(c["setting"], _shown(c["claimed"]), _shown(c["measured"])) for c in changes]
        yield Table(("Setting that differs", "On the card", "Here"), rows)
    if verdict["unpinned"]:
        yield Items("The card leaves unpinned", verdict["unpinned"])
    if verdict["transcripts_problem"]:
        yield Text(f"The transcripts were not used. {verdict['transcripts_problem']}")


def _outcome(counts: list[float]) -> str:
    passes, tries = counts
    return f"{passes:g} of {tries}" if tries > 1 else "pass" if passes else "fail"


def _shown(value: object) -> str:
    return "not given" if value is None else brief(value, 44).strip('"')
