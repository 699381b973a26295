"""CPU seconds that the accuracy graders take on repetitive replies, at two sizes.

Ten times the text should take about ten times as long.
"""

import time
from collections.abc import Callable
from functools import partial

from callproof._cases.answers import choice_in, number_in
from callproof._cases.ifeval import follows, setting_names
from callproof._cases.ifeval.rules import RULES

SIZES = (20_000, 200_000)
UNITS = ("[", "<", "*", "**a", " ", "\n", ".", "a. ", "1", ",111", "a", "\\boxed{", "answer is ")


def setting(name: str) -> object:
    if name.endswith("relation"):
        return "at least"
    if name.startswith(("num_", "nth_")) or name.endswith("frequency"):
        return 2
    return ["aab"] if name.endswith("words") else "a"


def seconds(grader: Callable[[str], object], text: str) -> float:
    start = time.process_time()
    grader(text)
    return time.process_time() - start


def main() -> None:
    graders: dict[str, Callable[[str], object]] = {"number": number_in, "choice": choice_in}
    for kind in RULES:
        graders[kind] = partial(follows, kind, {n: setting(n) for n in setting_names(kind)})
    print(f"{'Slowest reply, by length':48}", *(f"{size:8,}" for size in SIZES))
    for name, grader in graders.items():
        grader("warm up")
        slowest = (
            max(seconds(grader, f"x {unit * (size // len(unit))} x") for unit in UNITS)
            for size in SIZES
        )
        print(f"{name:48}", *(f"{value:8.3f}" for value in slowest))


if __name__ == "__main__":
    main()
