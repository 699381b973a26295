"""MMLU: multiple-choice questions in 57 subjects."""

from callproof._cases.answers import LETTERS
from callproof._json_data import Object, brief
from callproof._kinds.benchmarks.benchmark import Benchmark, Breakdown, Question, text_column
from callproof._model.case import Case
from callproof._model.records import Record


def _read(row: Object) -> Question:
    choices, answer = row.get("choices"), row.get("answer")
    if not isinstance(choices, list) or [type(choice) for choice in choices] != [str] * 4:
        raise ValueError(f"choices must be four texts, not {brief(choices, 60)}")
    if type(answer) is not int or answer not in range(4):
        raise ValueError(f"answer must be 0, 1, 2 or 3, not {brief(answer, 60)}")
    options = (f"{letter}. {choice}" for letter, choice in zip(LETTERS, choices, strict=True))
    text = "\n".join((text_column(row, "question"), *options, "Answer:"))
    return Question(
        text_column(row, "subject"), text, [{"choice": LETTERS[answer]}], LETTERS[answer]
    )


def _by_subject(case: Case, record: Record) -> list[tuple[str, bool]]:
    return [(case.category or "", record.raw.status == "pass")]


MMLU = Benchmark(
    name="mmlu",
    label="MMLU",
    repo="cais/mmlu",
    config="all",
    split="test",
    size=14042,
    read=_read,
    opening="The following are multiple choice questions (with answers) about {group}.",
    shots=5,
    shots_split="dev",
    default_limit=500,
    breakdown=Breakdown("subjects", "subject", _by_subject),
)
