"""A benchmark's rows, written as cases. `ValueError` says what is wrong with a row."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from callproof._cases.answers import LETTERS
from callproof._json import Object, brief

_GSM8K_OPENING = (
    "Solve the last problem step by step, as in the examples. "
    'End with "#### " and the final number on a line of its own.'
)
_CALCULATOR_NOTE = re.compile(r"<<[^<>]*>>")
_GSM8K_RESULT = re.compile(r"-?\d{1,15}(\.\d{1,15})?", re.ASCII)


@dataclass(frozen=True)
class Question:
    """A row that has been read. Its worked examples come from the same `group`."""

    group: str
    text: str
    expect: list[Object]
    solution: str = ""
    key: str | None = None


def _text(row: Object, column: str) -> str:
    if not isinstance(value := row.get(column), str):
        raise ValueError(f"{column} must be text, not {brief(value, 60)}")
    return value


def _gsm8k(row: Object) -> Question:
    solution = _text(row, "answer")
    _, marker, result = solution.rpartition("####")
    result = result.strip().replace(",", "")
    if not marker or not _GSM8K_RESULT.fullmatch(result):
        raise ValueError('answer must end with "####" and a number')
    return Question(
        "gsm8k",
        f"Question: {_text(row, 'question')}\nAnswer:",
        [{"number": float(result) if "." in result else int(result)}],
        _CALCULATOR_NOTE.sub("", solution),
    )


def _mmlu(row: Object) -> Question:
    choices, answer = row.get("choices"), row.get("answer")
    if not isinstance(choices, list) or [type(choice) for choice in choices] != [str] * 4:
        raise ValueError(f"choices must be four texts, not {brief(choices, 60)}")
    if type(answer) is not int or answer not in range(4):
        raise ValueError(f"answer must be 0, 1, 2 or 3, not {brief(answer, 60)}")
    options = (f"{letter}. {choice}" for letter, choice in zip(LETTERS, choices, strict=True))
    text = "\n".join((_text(row, "question"), *options, "Answer:"))
    return Question(_text(row, "subject"), text, [{"choice": LETTERS[answer]}], LETTERS[answer])


def _ifeval(row: Object) -> Question:
    kinds, settings, key = row.get("instruction_id_list"), row.get("kwargs"), row.get("key")
    if not (isinstance(kinds, list) and isinstance(settings, list) and len(kinds) == len(settings)):
        raise ValueError("instruction_id_list and kwargs must be lists of one length")
    if not isinstance(key, int | str):
        raise ValueError(f"key must be a whole number, not {brief(key, 60)}")
    checks = [_instruction(*pair) for pair in zip(kinds, settings, strict=True)]
    return Question("ifeval", _text(row, "prompt"), checks, key=str(key))


def _instruction(kind: object, settings: object) -> Object:
    if not isinstance(settings, dict | None):
        raise ValueError(f"kwargs must hold objects, not {brief(settings, 60)}")
    # A table gives each instruction the settings of all the others, and may turn 3 into 3.0.
    given = {
        name: int(value) if isinstance(value, float) and value.is_integer() else value
        for name, value in sorted((settings or {}).items())
        if value is not None
    }
    return {"follows": kind} | ({"with": given} if given else {})


READERS: dict[str, Callable[[Object], Question]] = {
    "gsm8k": _gsm8k,
    "mmlu": _mmlu,
    "ifeval": _ifeval,
}


def case_row(benchmark: str, number: int, question: Question, examples: list[Question]) -> Object:
    """`number` is the question's place in its group, from 0."""
    subject = question.group.replace("_", " ")
    opening = {
        "gsm8k": [_GSM8K_OPENING],
        "mmlu": [f"The following are multiple choice questions (with answers) about {subject}."],
    }.get(benchmark, [])
    shots = (f"{example.text} {example.solution}" for example in examples)
    return {
        "name": "-".join(
            (*dict.fromkeys((benchmark, question.group)), question.key or str(number))
        ),
        "category": question.group,
        "user": "\n\n".join((*opening, *shots, question.text)),
        "expect": question.expect,
        "imported": True,
    }
