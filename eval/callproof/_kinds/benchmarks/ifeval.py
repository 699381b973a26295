"""IFEval: prompts with instructions that a program can check."""

from collections.abc import Iterable
from functools import partial

from callproof._cases.checks.replies import FOLLOWED_LOOSELY
from callproof._json_data import Object, brief
from callproof._kinds.benchmarks.benchmark import Benchmark, Breakdown, Question, text_column
from callproof._kinds.kind import Measure
from callproof._model.case import Case
from callproof._model.records import Record


def _read(row: Object) -> Question:
    names, settings, key = row.get("instruction_id_list"), row.get("kwargs"), row.get("key")
    if not (isinstance(names, list) and isinstance(settings, list) and len(names) == len(settings)):
        raise ValueError("instruction_id_list and kwargs must be lists of one length")
    if not isinstance(key, int | str):
        raise ValueError(f"key must be a whole number, not {brief(key, 60)}")
    checks = [_check(*pair) for pair in zip(names, settings, strict=True)]
    return Question("ifeval", text_column(row, "prompt"), checks, key=str(key))


def _check(instruction: object, settings: object) -> Object:
    if not isinstance(settings, dict | None):
        raise ValueError(f"kwargs must hold objects, not {brief(settings, 60)}")
    # A table gives each instruction the settings of all the others, and may turn 3 into 3.0.
    given = {
        name: int(value) if isinstance(value, float) and value.is_integer() else value
        for name, value in sorted((settings or {}).items())
        if value is not None
    }
    return {"follows": instruction} | ({"with": given} if given else {})


def followed(case: Case, record: Record, *, loosely: bool = False) -> list[bool]:
    """Whether each of the case's instructions was followed."""
    missed = {m.check for m in record.raw.misses if not (loosely and m.cause == FOLLOWED_LOOSELY)}
    return [record.is_graded and number not in missed for number in range(len(case.expect))]


def _all_followed(case: Case, record: Record, *, loosely: bool = False) -> list[bool]:
    return [all(followed(case, record, loosely=loosely))]


def _by_instruction(case: Case, record: Record) -> Iterable[tuple[str, bool]]:
    return zip((check["follows"] for check in case.expect), followed(case, record), strict=True)


IFEVAL = Benchmark(
    name="ifeval",
    label="IFEval",
    repo="google/IFEval",
    config="default",
    split="train",
    size=541,
    read=_read,
    measures={  # with lm-evaluation-harness's types
        "prompt_strict": Measure("prompt_level_strict_acc", "Prompts, strict", _all_followed),
        "instruction_strict": Measure("inst_level_strict_acc", "Instructions, strict", followed),
        "prompt_loose": Measure(
            "prompt_level_loose_acc", "Prompts, loose", partial(_all_followed, loosely=True)
        ),
        "instruction_loose": Measure(
            "inst_level_loose_acc", "Instructions, loose", partial(followed, loosely=True)
        ),
    },
    breakdown=Breakdown("instructions", "instruction, strict", _by_instruction),
)
