"""The figures of a run of tasks: the judge's scores, and the calls that were counted."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from statistics import fmean

from callproof._kinds.judged.judge_endpoint import judge_of
from callproof._kinds.judged.verdict import SCORES
from callproof._model.envelope import JudgedFigures
from callproof._model.records import Counts
from callproof._results.folder import Run
from callproof._text import count

_COUNT_LABELS = {
    "calls": "Tool calls",
    "failed_calls": "Failed calls",
    "repeated_calls": "Repeated calls",
    "calls_past_limit": "Calls past the limit",
    "missed_tools": "Expected tools missed",
    "unexpected_tools": "Unexpected tools used",
    "prompt_tokens": "Prompt tokens",
    "completion_tokens": "Completion tokens",
    "model_seconds": "Seconds in the model",
    "tool_seconds": "Seconds in tools",
}


def judged_figures(run: Run) -> JudgedFigures:
    """Scores are means over the verdicts, and counts are totals."""
    records = list(run.records())
    verdicts = [record.verdict for record in records if record.verdict]
    played = [record.counts for record in records if record.counts]

    def mean(name: str) -> float | None:
        scores = _numbers(verdict.get(name) for verdict in verdicts)
        return round(fmean(scores), 1) if scores else None

    def total(name: str) -> float | None:
        known = _numbers(counts.get(name) for counts in played)
        is_partial_cost = name.endswith("_tokens") and len(known) < len(played)
        return round(sum(known), 2) if known and not is_partial_cost else None

    return JudgedFigures(
        judge=asdict(judge_of(run)),
        played=len(played),
        verdicts=len(verdicts),
        scores={name: mean(name) for name in SCORES},
        counts={name: total(name) for name in _COUNT_LABELS},
        tasks_with_overuse=sum(map(_is_overuse, played)),
    )


def _numbers(values: Iterable[object]) -> list[float]:
    """A list of tools counts as its length."""
    counted = (len(value) if isinstance(value, list) else value for value in values)
    return [value for value in counted if isinstance(value, int | float)]


def _is_overuse(counts: Counts) -> bool:
    return bool(counts["repeated_calls"] or counts["calls_past_limit"])


def judged_rows(judged: JudgedFigures) -> list[tuple[str, str]]:
    def shown(value: float | None) -> str:
        return "n/a" if value is None else f"{round(value, 1):,}"

    rows = []
    for name in SCORES:
        note = " (0 is best)" if name == "hallucination" else ""
        rows.append((f"Judged {name.replace('_', ' ')}{note}", shown(judged["scores"][name])))
    rows += [(label, shown(judged["counts"][name])) for name, label in _COUNT_LABELS.items()]
    return [*rows, ("Tasks with over-use", f"{judged['tasks_with_overuse']} of {judged['played']}")]


def overuse_lines(run: Run) -> Iterator[str]:
    for record in run.records():
        if (counts := record.counts) and _is_overuse(counts):
            parts = [count(counts["calls"], "call")]
            if counts["repeated_calls"]:
                parts.append(f"{counts['repeated_calls']} repeated")
            if counts["calls_past_limit"]:
                parts.append(f"{counts['calls_past_limit']} past the limit")
            yield f"{record.label(run.trials)}: {', '.join(parts)}."
