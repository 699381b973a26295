"""Can this judge be trusted? Its verdicts on plays whose right grade is known."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import get_args

from typing_extensions import TypedDict

from callproof import errors
from callproof._data.select import select
from callproof._data.suites import open_suite
from callproof._events import emit, warn
from callproof._kinds.judged.judge_endpoint import open_judge
from callproof._kinds.judged.known_plays import PLAY_KINDS, KnownPlay, known_plays
from callproof._kinds.judged.verdict import ask_for_verdict, grade_of
from callproof._model.case import Pin
from callproof._model.envelope import Interval
from callproof._model.options import Options
from callproof._model.records import Status, Verdict
from callproof._model.rules import current_rules
from callproof._model.settings import Judge
from callproof._play.workers import for_each
from callproof._results.blocks import Block, Table, Text
from callproof._results.figures import rate_text
from callproof._results.tally import Tally
from callproof._text import count
from callproof._wire.endpoint import Ask
from callproof._wire.failures import Failure
from callproof.errors import InvalidInputError

_DEFAULT_PLAYS = 200

_PROSE_PLAYS = "scenarios@1.0.0"  # a judge reads prose, and later plays end in typed reports


class JudgedPlay(TypedDict):
    scenario_id: str
    family: str
    kind: str
    judged: Status
    agrees: bool
    verdict: Verdict | None
    error: str | None


class Agreement(TypedDict):
    plays: int
    agreed: int
    agreement: float
    interval: Interval
    judged: dict[Status, int]


@dataclass(frozen=True)
class JudgeCheck:
    judge: Judge
    dataset: Pin
    seed: int
    results: list[JudgedPlay]

    @property
    def constant_agreement(self) -> float:
        """What a judge gets by always saying the same."""
        return max(sum(play["kind"] == "right" for play in self.results) / len(self.results), 0.5)

    def by_kind(self) -> dict[str, Agreement]:
        kinds = {kind: [p for p in self.results if p["kind"] == kind] for kind in PLAY_KINDS}
        return {kind: _agreement(plays) for kind, plays in kinds.items() if plays}

    def as_json(self) -> dict[str, object]:
        more = {"constant_agreement": self.constant_agreement, "kinds": self.by_kind()}
        return {"schema_version": "1", **_agreement(self.results), **more, **asdict(self)}

    def blocks(self) -> Iterator[Block]:
        yield Text(f"{self.judge.label} on plays from {self.dataset.id}, seed {self.seed}", "title")
        kinds, overall = self.by_kind(), _agreement(self.results)
        rows = [
            (
                kind if kind in ("right", "wrong", "all") else f"wrong, {kind}",
                *map(str, (part["plays"], *part["judged"].values())),
                rate_text(part["agreement"], part["interval"]),
            )
            for kind, part in (kinds | {"all": overall}).items()
        ]
        header = ("Kind", "Plays", "Pass", "Partial", "Fail", "No verdict")
        yield Table((*header, "Agreement (95% interval)"), rows)
        constant = f"a judge that always says the same, which gets {self.constant_agreement:.0%}"
        if overall["interval"][0] > self.constant_agreement:
            yield Text(f"This judge does better than {constant}.")
        else:
            yield Text(f"Do not trust this judge: it is not shown to beat {constant}.", "alert")
        if passed := overall["judged"]["pass"] - kinds["right"]["judged"]["pass"]:
            yield Text(f"It passed {count(passed, 'wrong play')}.", "alert")
        if failures := [play["error"] for play in self.results if play["error"]]:
            yield Text(f"{count(len(failures), 'play')} got no verdict. {failures[0]}", "alert")


async def measure_judge(options: Options) -> JudgeCheck:
    suite, seed = open_suite(options.suite or _PROSE_PLAYS, first_variants=1), options.seed or 0
    cases = list(select(suite.cases, Options(hardmode=True)))
    plays = known_plays(cases, options.limit or _DEFAULT_PLAYS, seed)
    if len(plays) < 2:
        raise InvalidInputError("The check needs at least one right and one wrong play.")
    if len(plays) < (options.limit or 0):
        warn(f"The suite has only {len(plays)} plays for a balanced sample.")
    results: dict[int, JudgedPlay] = {}
    async with open_judge(options, current_rules()) as (judge, endpoint):

        async def settle(number: int) -> None:
            result = results[number] = await _judged(plays[number], endpoint.ask)
            name, kind, judged = result["scenario_id"], result["kind"], result["judged"]
            done, total = len(results), len(plays)
            emit("play_judged", scenario_id=name, kind=kind, judged=judged, done=done, total=total)

        await for_each(range(len(plays)), settle, options.concurrency)
    return JudgeCheck(judge, suite.pin.of(cases), seed, [results[n] for n in sorted(results)])


async def _judged(known: KnownPlay, ask: Ask) -> JudgedPlay:
    verdict = error = None
    try:
        verdict = await ask_for_verdict(known.dossier, ask)
    except Failure as failure:
        if failure.code == errors.CONNECTION_FAILED:
            raise
        error = failure.message
    judged = grade_of(verdict).status if verdict else "error"
    return JudgedPlay(
        scenario_id=known.case.name,
        family=known.case.family,
        kind=known.kind,
        judged=judged,
        agrees=judged == ("pass" if known.kind == "right" else "fail"),
        verdict=verdict,
        error=error,
    )


def _agreement(plays: list[JudgedPlay]) -> Agreement:
    """A partial verdict, or none, is a disagreement."""
    tally = Tally((play["family"], play["agrees"]) for play in plays)
    judged = Counter(play["judged"] for play in plays)
    return Agreement(
        plays=len(plays),
        agreed=round(tally.earned),
        agreement=tally.rate,
        interval=tally.interval(),
        judged={status: judged[status] for status in get_args(Status)},
    )
