"""The envelope's `benchmarks`, worked out from a run's cases and records, and its tables."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from statistics import fmean

from callproof._cases.accuracy import FOLLOWED_LOOSELY, NO_ANSWER
from callproof._cases.case import Case
from callproof._json import Object
from callproof._results.causes import side_of
from callproof._results.stats import interval
from callproof._results.store import Run
from callproof._suites.catalog import BENCHMARKS

Rows = list[tuple[str, ...]]

# Failures that say nothing about what the model knows. All stay in the denominator.
_APART = {
    "no_answer": "No answer",
    "cut_off": "Cut off",
    "refused": "Refused by the server",
    "unanswered": "No reply",
}


@dataclass
class _Share:
    """Successes of tries, case by case: a case's trials and instructions are not independent."""

    cases: dict[str, tuple[int, int]] = field(default_factory=dict)

    def add(self, name: str, verdicts: list[bool]) -> None:
        correct, total = self.cases.get(name, (0, 0))
        self.cases[name] = (correct + sum(verdicts), total + len(verdicts))

    @property
    def correct(self) -> int:
        return sum(correct for correct, _ in self.cases.values())

    @property
    def total(self) -> int:
        return sum(total for _, total in self.cases.values())

    @property
    def rate(self) -> float:
        return self.correct / self.total

    @property
    def interval(self) -> list[float]:
        return [round(end, 4) for end in interval(self.cases.values())]

    def figures(self) -> Object:
        return {"accuracy": self.rate, "correct": self.correct, "total": self.total}


def benchmark_results(run: Run, records: Iterable[Object] | None = None) -> Object:
    """By benchmark; empty for a tool suite. `records` replaces the run's own, in dataset order."""
    if not any(dataset.get("benchmark") for dataset in run.datasets):
        return {}
    trials = (case for _, case in run.cases() for _ in range(run.trials))
    graded = zip(trials, run.records() if records is None else records, strict=True)
    return {
        dataset["benchmark"]: _result(
            dataset["benchmark"], islice(graded, dataset["cases"] * run.trials)
        )
        for dataset in run.datasets
    }


def _result(name: str, graded: Iterable[tuple[Case, Object]]) -> Object:
    metrics = {metric.key: _Share() for metric in BENCHMARKS[name].metrics}
    groups: dict[str, _Share] = {}
    apart: Counter[str | None] = Counter()
    for case, record in graded:
        side = record["raw"]
        apart[_why_apart(side)] += 1
        if name == "ifeval":
            strict, loose = instruction_verdicts(side, len(case.expect))
            scored = [[all(strict)], strict, [all(loose)], loose]
            grouped = list(zip((check["follows"] for check in case.expect), strict, strict=True))
        else:
            scored = [[side["status"] == "pass"]]
            grouped = [(case.category, scored[0][0])]
        for share, verdicts in zip(metrics.values(), scored, strict=True):
            share.add(case.name, verdicts)
        for group, verdict in grouped:
            groups.setdefault(group, _Share()).add(case.name, [verdict])
    headline = next(iter(metrics.values()))
    result: Object = {key: share.rate for key, share in metrics.items()}
    result |= {"correct": headline.correct, "total": headline.total}
    result |= {key: apart[key] for key in _APART}
    result["counts"] = {key: [share.correct, share.total] for key, share in metrics.items()}
    result["intervals"] = {key: share.interval for key, share in metrics.items()}
    if name == "mmlu":
        result["subject_mean"] = fmean(share.rate for share in groups.values())
    if key := {"mmlu": "subjects", "ifeval": "instructions"}.get(name):
        result[key] = {group: share.figures() for group, share in sorted(groups.items())}
    return result


def instruction_verdicts(side: Object, instructions: int) -> tuple[list[bool], list[bool]]:
    """Whether each instruction of a graded IFEval case was followed: strictly, and loosely."""
    causes = {miss["check"]: miss["cause"] for miss in side.get("misses", ())}
    if side["status"] == "error":
        return [False] * instructions, [False] * instructions
    found = [causes.get(number) for number in range(instructions)]
    return [c is None for c in found], [c in (None, FOLLOWED_LOOSELY) for c in found]


def _why_apart(side: Object) -> str | None:
    cause = side.get("cause") or ""
    if cause in (NO_ANSWER, "empty_reply"):
        return "no_answer"
    if side_of(cause) == "deployment":
        return {"cut_off": "cut_off", "endpoint_error": "unanswered"}.get(cause, "refused")
    return None


def benchmark_tables(results: Object) -> Iterator[tuple[tuple[str, ...], Rows]]:
    """Each table as (header, rows). The details come first, and the headline figures last."""
    for name, result in results.items():
        for key, title in (("subjects", "subject"), ("instructions", "instruction, strict")):
            if key in result:
                rows: Rows = [
                    (group, _rate(figures["correct"], figures["total"]))
                    for group, figures in result[key].items()
                ]
                yield (f"{BENCHMARKS[name].label} {title}", "Accuracy"), rows
    if shown := [key for key in _APART if any(result[key] for result in results.values())]:
        rows = [
            (BENCHMARKS[name].label, *(str(result[key]) for key in shown))
            for name, result in results.items()
        ]
        yield ("Counted as wrong", *(_APART[key] for key in shown)), rows
    rows = [row for name, result in results.items() for row in _headlines(name, result)]
    yield ("Benchmark", "Measure", "Result", "95% interval"), rows


def _headlines(name: str, result: Object) -> Iterator[tuple[str, ...]]:
    title = BENCHMARKS[name].title
    for metric in BENCHMARKS[name].metrics:
        ends = "{:.1%} to {:.1%}".format(*result["intervals"][metric.key])
        yield title, metric.name, _rate(*result["counts"][metric.key]), ends
    if "subject_mean" in result:
        yield title, "Mean over subjects", f"{result['subject_mean']:.1%}", ""


def _rate(correct: int, total: int) -> str:
    return f"{correct / total:.1%} ({correct}/{total})"
