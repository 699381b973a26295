"""GSM8K: word problems whose answer is a number."""

import re

from callproof._json_data import Object
from callproof._kinds.benchmarks.benchmark import Benchmark, Question, text_column

_CALCULATOR_NOTE = re.compile(r"<<[^<>]*>>")
_RESULT = re.compile(r"-?\d{1,15}(\.\d{1,15})?", re.ASCII)


def _read(row: Object) -> Question:
    solution = text_column(row, "answer")
    _, marker, result = solution.rpartition("####")
    result = result.strip().replace(",", "")
    if not marker or not _RESULT.fullmatch(result):
        raise ValueError('answer must end with "####" and a number')
    text = f"Question: {text_column(row, 'question')}\nAnswer:"
    number = float(result) if "." in result else int(result)
    return Question("gsm8k", text, [{"number": number}], _CALCULATOR_NOTE.sub("", solution))


GSM8K = Benchmark(
    name="gsm8k",
    label="GSM8K",
    repo="openai/gsm8k",
    config="main",
    split="test",
    size=1319,
    read=_read,
    opening="Solve the last problem step by step, as in the examples. "
    'End with "#### " and the final number on a line of its own.',
    shots=8,
    shots_split="train",
    default_limit=200,
)
