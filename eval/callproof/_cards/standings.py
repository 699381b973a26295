"""Results on the same cases, each checked by its transcripts, and ranked."""

import math
from dataclasses import dataclass

from callproof._cards.claims import Claim
from callproof._cards.published import transcripts_of
from callproof._cards.verify import verify_claims
from callproof._model.envelope import Interval
from callproof._model.metrics import Metric
from callproof._model.outputs import LeaderboardRow
from callproof._model.records import Side
from callproof._results.baseline import baseline
from callproof._results.folder import Run
from callproof._results.outcomes import case_results
from callproof._results.stats import rank_runs, wilson
from callproof._results.tally import Tally

_Checked = tuple[LeaderboardRow, Tally | None]
_BEST_FIRST = ("verified", "own_run", "claimed", "failed")


@dataclass(frozen=True)
class Entrant:
    source: str
    claim: Claim
    metric: Metric  # the one that is ranked
    problem: str | None = None
    run: Run | None = None  # when the user named a run of their own
    has_weights: bool = False  # whether its repo holds a file with the hash that the run states

    @property
    def run_key(self) -> tuple[object, ...]:
        """The same wherever a result was copied to."""
        return self.claim.run_id, self.claim.model, self.metric.value

    @property
    def ties(self) -> tuple[bool, bool, bool]:
        """What speaks for the run being of this repo's model, the strongest sign first."""
        owner, _, name = self.source.partition("@")[0].partition("/")
        link, listed = self.claim.transcripts, self.claim.listed_as or self.claim.model
        return self.has_weights, bool(link and link["repo"].startswith(f"{owner}/")), name == listed


def standings(entrants: list[Entrant], side: Side, left_out: list[str]) -> list[LeaderboardRow]:
    """A run stands once, with its best evidence, under the card that is most likely its own."""
    by_ties = sorted(entrants, key=lambda entrant: entrant.ties, reverse=True)
    checked = [(entrant, _checked(entrant, side)) for entrant in by_ties]
    checked.sort(key=lambda pair: _BEST_FIRST.index(pair[1][0]["evidence"]))
    sources: dict[tuple[object, ...], str] = {}
    kept: list[_Checked] = []
    for entrant, (row, passes) in checked:
        if entrant.run_key in sources and not row["fault"]:
            first = sources[entrant.run_key]
            left_out.append(f"{entrant.source}: its run {row['run_id']} is listed under {first}.")
        else:
            sources.setdefault(entrant.run_key, entrant.source)
            kept.append((row, passes))
    return _ranked([row for row, _ in kept], [passes for _, passes in kept])


def metric_on(claim: Claim, side: Side) -> Metric | None:
    """The headline on that side, or the only one."""
    measures = claim.kind.measures(claim.dataset)
    wanted = next((measure for measure in measures if measure.side == side), measures[0])
    return next((metric for metric in claim.metrics if metric.type == wanted.type), None)


def _checked(entrant: Entrant, side: Side) -> _Checked:
    """The row, and its passes where transcripts back it."""
    claim, metric, problem, passes = entrant.claim, entrant.metric, entrant.problem, None
    idle_rate = 0.0  # for all that we know without the cases
    if entrant.run:
        passes, idle_rate = _passes(entrant.run, claim, side), _idle_rate(entrant.run, claim)
    elif claim.transcripts and not problem:
        (found,) = verify_claims([claim])
        if not (problem := next(iter(found.problems), None)):
            with transcripts_of(claim) as run:
                passes, idle_rate = _passes(run, claim, side), _idle_rate(run, claim)
    raw, shim = metric_on(claim, "raw"), metric_on(claim, "shim")
    row = LeaderboardRow(
        rank=None,
        source=entrant.source,
        model=claim.model,
        setup=claim.setup_label,
        run_id=claim.run_id,
        value=metric.value,
        interval=passes.interval() if passes else _widest(metric, claim.dataset.cases),
        raw=raw.value if raw else None,
        shim=shim.value if shim and shim is not raw else None,
        evidence="failed" if problem else "claimed",
        fault=problem,
        no_better_than_nothing=not problem and metric.value <= idle_rate,
    )
    if passes:
        row["evidence"] = "own_run" if entrant.run else "verified"
    return row, passes


def _passes(run: Run, claim: Claim, side: Side) -> Tally:
    results = (r for r in case_results(run).values() if r.dataset.id == claim.dataset.id)
    return Tally((r.family, r.on(side).statuses.count("pass") / run.trials) for r in results)


def _idle_rate(run: Run, claim: Claim) -> float:
    return (
        baseline(case for _, case in run.cases())["pass_rate"] if claim.kind.offers_tools else 0.0
    )


def _widest(metric: Metric, cases: int) -> Interval:
    """A card's own interval may widen the one that its number of cases allows, never narrow it."""
    ends = [*wilson(metric.value, cases), *(metric.stated_interval or ())]
    return [round(min(ends), 4), round(max(ends), 4)]


def _ranked(rows: list[LeaderboardRow], passes: list[Tally | None]) -> list[LeaderboardRow]:
    """Two results with transcripts get a paired test; other pairs must have intervals apart."""
    backed = {at: tally.sums() for at, tally in enumerate(passes) if tally}
    places = list(backed)
    paired = rank_runs(list(backed.values())) if backed else []
    wins = {(places[winner.run], places[loser]) for winner in paired for loser in winner.beats}
    ranked = [at for at, r in enumerate(rows) if not r["fault"] and not r["no_better_than_nothing"]]

    def beats(one: int, other: int) -> bool:
        if one in backed and other in backed:
            return (one, other) in wins
        return rows[one]["interval"][0] > rows[other]["interval"][1]

    ranks = {at: 1 + sum(beats(other, at) for other in ranked) for at in ranked}
    for at in ranks.keys() - backed:  # the blunter test must not reward holding transcripts back
        no_worse = (
            other for other in ranks.keys() & backed if rows[other]["value"] >= rows[at]["value"]
        )
        ranks[at] = max([ranks[at], *(ranks[other] for other in no_worse)])
    for at, rank in ranks.items():
        rows[at]["rank"] = rank
    return sorted(
        rows, key=lambda row: (row["rank"] or math.inf, -row["value"], row["evidence"] == "claimed")
    )
