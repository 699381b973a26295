"""The figures of a run of tasks: the judge's scores, and the calls that were counted."""

from collections.abc import Iterable
from statistics import fmean

from callproof._json import Object
from callproof._text import count

SCORES = ("accuracy", "completeness", "hallucination", "quality", "tool_use")
COUNTS = {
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
_OVERUSE = ("repeated_calls", "calls_past_limit")
_COSTS = ("prompt_tokens", "completion_tokens")


def judged_figures(judge: Object, records: Iterable[Object]) -> Object:
    """The envelope's `judged`. Scores are means over the verdicts; counts are totals."""
    scores: dict[str, list[float]] = {name: [] for name in SCORES}
    counts: dict[str, list[float]] = {name: [] for name in COUNTS}
    played = overusing = 0
    for record in records:
        for name in SCORES if record.get("verdict") else ():
            scores[name].append(record["verdict"][name])
        if figures := record.get("counts"):
            played += 1
            overusing += any(figures[name] for name in _OVERUSE)
            for name in COUNTS:
                if (value := figures[name]) is not None:
                    counts[name].append(len(value) if isinstance(value, list) else value)
    totals = {name: round(sum(values), 2) if values else None for name, values in counts.items()}
    return {
        "judge": judge,
        "played": played,
        "verdicts": len(scores["accuracy"]),
        "scores": {name: round(fmean(v), 1) if v else None for name, v in scores.items()},
        "counts": totals | {name: None for name in _COSTS if len(counts[name]) < played},
        "tasks_with_overuse": overusing,
    }


def judge_label(judge: Object) -> str:
    return f"{judge['model']} (prompt version {judge['prompt_version']})"


def figure_rows(judged: Object) -> list[tuple[str, str]]:
    """Each figure's label and value, for a table."""

    def shown(value: float | None) -> str:
        return "n/a" if value is None else f"{round(value, 1):,}"

    def label(name: str) -> str:
        note = " (0 is best)" if name == "hallucination" else ""
        return f"Judged {name.replace('_', ' ')}{note}"

    return [
        *((label(name), shown(judged["scores"][name])) for name in SCORES),
        *((words, shown(judged["counts"][name])) for name, words in COUNTS.items()),
        ("Tasks with over-use", f"{judged['tasks_with_overuse']} of {judged['played']}"),
    ]


def overuse_lines(records: Iterable[Object], trials: int) -> Iterable[str]:
    for record in records:
        if (figures := record.get("counts")) and any(figures[name] for name in _OVERUSE):
            trial = f" (trial {record['trial']})" if trials > 1 else ""
            past = f", {n} past the limit" if (n := figures["calls_past_limit"]) else ""
            repeated = f", {n} repeated" if (n := figures["repeated_calls"]) else ""
            yield f"{record['name']}{trial}: {count(figures['calls'], 'call')}{repeated}{past}."
