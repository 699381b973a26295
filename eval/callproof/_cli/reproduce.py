"""`callproof reproduce`."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Annotated

from callproof import api, errors
from callproof._cli import output
from callproof._cli.cards import OwnCopy
from callproof._cli.parameters import JsonFlag, argument, option, switch, with_flags
from callproof._json_data import brief, dumps
from callproof._model.options import RERUN_FLAGS
from callproof._model.outputs import ReproduceResult, Rerun
from callproof._results.blocks import Block, Items, Table, Text
from callproof._text import count, first_lines, in_full, one_line
from callproof.errors import CallproofError

_VERDICTS = {
    "exact": "exact match",
    "within_noise": "within run-to-run noise",
    "not_reproduced": "not reproduced",
}
_MAX_LISTED = 50


@with_flags(*RERUN_FLAGS)
def reproduce(
    card: Annotated[str, argument("CARD", "A model card's path, or owner/repo[@revision].")],
    result: Annotated[
        list[int] | None, option("N", "Run this result. Default: those of the served model.")
    ] = None,
    suite: OwnCopy = None,
    dry_run: Annotated[bool, switch("--dry-run", "Only list the results.")] = False,
    as_json: JsonFlag = False,
    **flags: object,
) -> None:
    """Run what a model card claims on your endpoint, and judge the claim.

    --extra-body and --system-prompt take the place of the card's.
    """
    if dry_run:
        return _list_results(card)
    outcome = api.reproduce(card, result=result, suite=suite, **flags)
    if as_json:
        output.print_json(outcome)
    else:
        output.show_blocks(_blocks(outcome))
    if failed := sum(not rerun["reproduced"] for rerun in outcome["results"]):
        message = f"{count(failed, 'result')} did not reproduce."
        if outcome["verdict"] == "another_model":
            message = "Serve the card's own model to test its claim."
        raise CallproofError(message, code=errors.NOT_REPRODUCED)


def _list_results(name: str) -> None:
    from callproof._cards.claims import stated_pin
    from callproof._cards.published import open_card
    from callproof._cards.reproduce import runnable_claims
    from callproof._cards.third_party import why_not_runnable

    card = open_card(name)
    numbered = list(enumerate(runnable_claims(card), 1))
    obstacles = {n: None if claim.run_id else why_not_runnable(claim) for n, claim in numbered}
    if output.json_mode:
        results = [
            {
                "number": number,
                "result": claim.label,
                "metrics": {metric.name: metric.value for metric in claim.metrics},
                "dataset": stated_pin(claim.dataset),
                "selection": claim.selection,
                "sampling": claim.sampling,
                "cannot_run": obstacles[number],
            }
            for number, claim in numbered
        ]
        return output.print_json({"results": results, "not_run": card.skipped})
    for number, claim in numbered:
        output.say(one_line(f"{number}. {claim.label}"))
        for metric in claim.metrics:
            output.say(f"   {one_line(metric.name)}: {metric.value:.1%}")
        sampling = dict(claim.sampling)
        prompt = sampling.pop("system_prompt", None)
        output.say(f"   Sampling:\n{in_full(dumps(sampling) if sampling else 'not given')}")
        if prompt:
            output.say(f"   System prompt:\n{in_full(str(prompt))}")
        if why := obstacles[number]:
            output.say(f"   Cannot be run: {one_line(why)}.")
    for line in card.skipped[:_MAX_LISTED]:
        output.say(f"Cannot be run: {one_line(line)}")


def _blocks(outcome: ReproduceResult) -> Iterator[Block]:
    for rerun in outcome["results"]:
        yield from _rerun_blocks(rerun)
    yield Items("Not run", first_lines(outcome["not_run"], _MAX_LISTED, "--json"))
    if outcome["verdict"] != "exact":
        yield Text(outcome["rule"])
    yield Text(one_line(_last_line(outcome)), "title")


def _last_line(outcome: ReproduceResult) -> str:
    verdict, reruns = outcome["verdict"], outcome["results"]
    doubted = [rerun for rerun in reruns if rerun["model_note"]]
    other = next((rerun for rerun in doubted if rerun["same_model"] is False), None)
    if other:
        figures = "agree" if verdict == "another_model" else "differ"
        return (
            f"Another model: {other['model_note']}. Its figures {figures}, "
            "which does not test the card's claim."
        )
    lead = f"Reproduced: {_VERDICTS[verdict]}" if outcome["reproduced"] else "Not reproduced"
    if doubted:
        return f"{lead}, but perhaps on another model: {doubted[0]['model_note']}."
    return f"{lead}."


def _rerun_blocks(rerun: Rerun) -> Iterator[Block]:
    yield Text(one_line(rerun["result"]), "title")
    rows = []
    flipped: defaultdict[str, list[str]] = defaultdict(list)  # each change, and its metrics
    for metric in rerun["metrics"]:
        rates = f"{metric['claimed']:.1%}", f"{metric['measured']:.1%}"
        noise = f"±{100 * metric['tolerance']:.1f}"
        rows.append((metric["name"], *rates, noise, _VERDICTS[metric["verdict"]]))
        for case in metric["flipped"]:
            change = f"{case['name']}: {_passes(*case['published'])} → {_passes(*case['measured'])}"
            flipped[change].append(metric["name"])
    yield Table(("Measure", "Claimed", "Measured", "Noise", "Verdict"), rows)
    lines = (
        change if len(names) == len(rerun["metrics"]) else f"{change} ({'; '.join(names)})"
        for change, names in flipped.items()
    )
    yield Items("Cases that flipped", first_lines(lines, _MAX_LISTED, "--json"))
    changed = [
        (c["setting"], _shown(c["claimed"]), _shown(c["measured"])) for c in rerun["differences"]
    ]
    yield Table(("Setting that differs", "On the card", "Here"), changed)
    yield Items("The card leaves unpinned", rerun["unpinned"])
    if rerun["transcripts_problem"]:
        yield Text(f"The transcripts were not used. {rerun['transcripts_problem']}")


def _passes(passes: int, tries: int) -> str:
    if tries > 1:
        return f"{passes} of {tries}"
    return "pass" if passes else "fail"


def _shown(value: object) -> str:
    return "not given" if value is None else brief(value, 44).strip('"')
