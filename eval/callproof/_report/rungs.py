"""Runs held against a reference: `compare --baseline`, and the rungs of a ladder."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from callproof._model.causes import label_of
from callproof._model.outputs import BaselineResult, Measured, Rung
from callproof._model.records import FULL_POINTS, Side
from callproof._report.compare import (
    check_same_judge,
    gate_figures,
    idle_score_of,
    shared_cases,
)
from callproof._report.labels import labels_of
from callproof._report.pair import in_points
from callproof._results.baseline import is_idle
from callproof._results.measures import well_formed_of
from callproof._results.outcomes import AnyRun, CaseResult, CaseResults, case_results
from callproof._results.tally import Tally
from callproof._results.verdicts import EarlyVerdict, Pair, Ruling, change_of, judge_whole
from callproof._text import count
from callproof.errors import InvalidInputError

DEFAULT_MARGIN = 5.0
_CUT_OFF_SHARE = 0.05


def checked_margin(margin: float) -> float:
    if isinstance(margin, bool) or not isinstance(margin, int | float) or not 0 < margin <= 50:
        raise InvalidInputError("--margin takes a number of points above 0, and at most 50.")
    return margin


def compare_with_baseline(
    runs: Sequence[AnyRun],
    results: Sequence[CaseResults],
    margin: float,
    side: Side,
    *,
    overlap: bool,
) -> BaselineResult:
    """The first run is the reference."""
    check_same_judge(runs)
    labels = labels_of(runs)
    reference = Reference(runs[0], margin, side, results[0], label=labels[0], overlap=overlap)
    rungs = list(map(reference.rung, runs[1:], labels[1:], results[1:]))
    return {**reference.result(rungs), **gate_figures(results, side)}


class Reference:
    def __init__(
        self,
        run: AnyRun,
        margin: float,
        side: Side = "raw",
        results: CaseResults | None = None,
        *,
        label: str = "",
        overlap: bool = False,
    ) -> None:
        self.run, self.results = run, results or case_results(run)
        self._margin, self._side, self._overlap = checked_margin(margin), side, overlap
        self._label = label or run.setup.model
        self._idle_score = idle_score_of(run)
        self._own = self._measured(run, self._label, list(self.results.values()))

    def result(self, rungs: list[Rung]) -> BaselineResult:
        return BaselineResult(
            schema_version="1",
            side=self._side,
            margin=self._margin,
            baseline=self._own,
            rungs=rungs,
            warnings=list(self._warnings()),
        )

    def rung(self, run: AnyRun, label: str, results: CaseResults, ladder_rungs: int = 0) -> Rung:
        keys = shared_cases([self.results, results], [self._label, label], self._overlap)
        pairs = [(self.results[key], results[key]) for key in keys]
        ruling = self._judged(pairs, ladder_rungs)
        rung = self._rung(run, label, pairs, ruling)
        if unanswered := sum(bool(a.raw.unanswered or b.raw.unanswered) for a, b in pairs):
            reason = f"{count(unanswered, 'case')} got no grade, so there is no verdict yet."
            return rung | {"verdict": "undecided", "complete": False, "reasons": [reason]}
        return rung

    def early_rung(self, run: AnyRun, pairs: list[Pair], early: EarlyVerdict) -> Rung:
        """The interval is that of these cases alone. The verdict does not rest on it."""
        assert early.verdict
        ruling = self._judged(pairs, 0)
        tests = {"score": ruling.score, "well_formed": ruling.well_formed}
        worse = tuple(name for name, test in tests.items() if test and test.difference < 0)
        ruling = Ruling(early.verdict, ruling.score, ruling.well_formed, worse)
        return self._rung(run, run.setup.model, pairs, ruling) | {"stopped_early": True}

    def _judged(self, pairs: list[Pair], ladder_rungs: int) -> Ruling:
        families: defaultdict[str, list[Pair]] = defaultdict(list)
        for pair in pairs:
            families[pair[0].family].append(pair)
        changes = [change_of(own, self._side) for own in families.values()]
        return judge_whole(changes, self._margin / 100, ladder_rungs)

    def _rung(self, run: AnyRun, label: str, pairs: list[Pair], ruling: Ruling) -> Rung:
        measured = self._measured(run, label, [own for _, own in pairs])
        reasons, is_idle_run = (
            list(self._reasons(pairs, ruling)),
            measured["no_better_than_nothing"],
        )
        verdict = ruling.verdict
        if verdict == "holds" and (self._own["no_better_than_nothing"] or is_idle_run):
            verdict, reasons = "undecided", ["The reference has too little to lose on these cases."]
        if is_idle_run:
            reasons.append("It does no better than doing nothing.")
        return Rung(
            **measured,
            verdict=verdict,
            difference=in_points(ruling.score.difference),
            interval=[in_points(end) for end in ruling.score.interval],
            reasons=reasons,
            complete=True,
            stopped_early=False,
            baseline_tokens=sum(theirs.tokens for theirs, _ in pairs),
        )

    def _measured(self, run: AnyRun, label: str, results: list[CaseResult]) -> Measured:
        score = Tally((r.family, r.on(self._side).points / FULL_POINTS) for r in results)
        formed = Tally((r.family, r.well_formed) for r in results if r.well_formed is not None)
        return Measured(
            run_id=run.id,
            model=run.setup.model,
            label=label,
            cases=len(results),
            score=in_points(score.rate),
            score_interval=score.percent_interval(),
            well_formed=well_formed_of(formed, 1),
            no_better_than_nothing=is_idle(100 * score.rate, self._idle_score),
            tokens=sum(result.tokens for result in results),
        )

    def _reasons(self, pairs: list[Pair], ruling: Ruling) -> Iterator[str]:
        earned = [(a.on(self._side), b.on(self._side)) for a, b in pairs]
        lost = [after for before, after in earned if after.points < before.points]
        gained = sum(after.points > before.points for before, after in earned)
        moves = f"Of {count(len(pairs), 'case')}, {len(lost):,} got worse and {gained:,} got better"
        if ruling.verdict == "holds":
            yield f"{moves}. The loss is shown to be under {self._margin:g} points."
        elif ruling.verdict == "undecided":
            worst = -in_points(ruling.score.interval[0])
            yield f"{moves}. It is not shown to be worse, but may have lost {worst:.0f} points."
        else:
            if "well_formed" in ruling.shown_worse:
                calling = [
                    (a.well_formed, b.well_formed) for a, b in pairs if a.well_formed is not None
                ]
                before, after = (sum(pair[at] or 0 for pair in calling) for at in (0, 1))
                yield (
                    f"A client gets a call that it can run in {after:g} of the {len(calling):,} "
                    f"cases that need one, and from the reference in {before:g}."
                )
            causes = Counter(label_of(earned.cause) for earned in lost).most_common(3)
            named = ", ".join(f"{label} ({number:,})" for label, number in causes)
            yield f"{moves}{': ' if named else ''}{named}."

    def _warnings(self) -> Iterator[str]:
        if self._own["no_better_than_nothing"]:
            yield "The reference does no better than doing nothing, so it has nothing to lose."
        cut_off = sum(result.raw.cause == "cut_off" for result in self.results.values())
        if cut_off > _CUT_OFF_SHARE * len(self.results):
            cases = count(cut_off, "case")
            yield f"The reference was cut off in {cases}. Raise --max-tokens, or try --no-think."


def unjudged_rung(model: str, reason: str) -> Rung:
    """For a file that gave no run."""
    return Rung(
        run_id=None,
        model=model,
        label=model,
        cases=0,
        score=None,
        score_interval=None,
        well_formed=None,
        no_better_than_nothing=False,
        tokens=0,
        verdict="undecided",
        difference=None,
        interval=None,
        reasons=[reason],
        complete=False,
        stopped_early=False,
        baseline_tokens=0,
    )
