"""Can this judge be trusted? Its verdicts on plays whose right grade is known."""

from collections import Counter
from dataclasses import asdict

from callproof import errors
from callproof._data.load import open_suite
from callproof._data.select import Selection, select
from callproof._json import Object
from callproof._results.stats import interval
from callproof._run.events import Listener
from callproof._run.judging import for_each, open_judge
from callproof._run.options import Options
from callproof._run.suites import DEFAULT_SUITE
from callproof._tasks.judge import judge
from callproof._tasks.known_plays import KINDS, KnownPlay, known_plays
from callproof._tasks.verdict import outcome_of

DEFAULT_PLAYS = 200


async def check_judge(options: Options, listener: Listener) -> Object:
    suite = open_suite(options.suite or DEFAULT_SUITE, first_variants=1)
    cases, seed = select(suite.cases, Selection(hardmode=True)), options.seed or 0
    plays = known_plays(cases, options.limit or DEFAULT_PLAYS, seed)
    if len(plays) < 2:
        raise errors.InvalidInputError("The check needs at least one right and one wrong play.")
    if len(plays) < (options.limit or 0):
        listener.warn(f"The suite has only {len(plays)} plays for a balanced sample.")
    results: dict[int, Object] = {}
    async with open_judge(options, listener) as chosen:

        async def rule(numbered: tuple[int, KnownPlay]) -> None:
            number, play = numbered
            ruling = await judge(play.evidence, chosen.endpoint.chat)
            if ruling.failure and ruling.failure.code == errors.CONNECTION_FAILED:
                raise errors.EndpointError(ruling.failure.code, ruling.failure.message)
            judged = outcome_of(ruling.verdict) if ruling.verdict else "error"
            results[number] = {
                "scenario_id": play.case.name,
                "family": play.case.family,
                "kind": play.kind,
                "judged": judged,
                "agrees": judged == ("pass" if play.kind == "right" else "fail"),
                "verdict": ruling.verdict,
                "error": ruling.failure and ruling.failure.message,
            }
            shown = {key: results[number][key] for key in ("scenario_id", "kind", "judged")}
            listener.event("play_judged", **shown, done=len(results), total=len(plays))

        await for_each(enumerate(plays), rule, options.concurrency)
    ordered = [results[number] for number in sorted(results)]
    by_kind = {kind: [result for result in ordered if result["kind"] == kind] for kind in KINDS}
    return {
        "schema_version": "1",
        "judge": chosen.identity,
        "dataset": asdict(suite.identity),
        "seed": seed,
        **_agreement(ordered),
        "constant_agreement": max(len(by_kind["right"]) / len(ordered), 0.5),
        "kinds": {kind: _agreement(own) for kind, own in by_kind.items() if own},
        "results": ordered,
    }


def _agreement(results: list[Object]) -> Object:
    """A partial verdict, or none, is a disagreement. Plays of one scenario are not independent."""
    plays = Counter(result["family"] for result in results)
    agreed = Counter(result["family"] for result in results if result["agrees"])
    judged = Counter(result["judged"] for result in results)
    return {
        "plays": len(results),
        "agreed": agreed.total(),
        "agreement": agreed.total() / len(results),
        "interval": [round(end, 4) for end in interval((agreed[f], n) for f, n in plays.items())],
        "judged": {status: judged[status] for status in ("pass", "partial", "fail", "error")},
    }
