"""Measure a ladder's verdicts on seeded simulations, for docs/measurements.md.

python scripts/simulate_ladder.py [--repeats N] [--families N]
"""

import argparse
from collections import Counter
from dataclasses import dataclass
from random import Random
from statistics import median

from callproof._results.verdicts import Change, EarlyVerdict, judge_whole

RUNGS, MARGIN, FAMILIES = 5, 0.05, 224


@dataclass(frozen=True)
class Model:
    """The shares of cases that it loses and gains against the reference."""

    name: str
    lost: float
    gained: float


EQUAL = [Model(f"Equal, flips 1 case in {n}", 0.5 / n, 0.5 / n) for n in (20, 10, 4)]
AT_MARGIN = [Model(f"Lost 5 points, gains {g:.1%}", MARGIN + g, g) for g in (0, 0.025, 0.1)]
DAMAGED = [Model(f"Lost 15 points, gains {g:.1%}", 0.15 + g, g) for g in (0, 0.025, 0.05)]


def rung(rng: Random, model: Model, families: int) -> tuple[str, int]:
    """Its verdict, and the families that it took. Half of the flips also change `well_formed`."""
    early, changes = EarlyVerdict(MARGIN, RUNGS), list[Change]()
    while len(changes) < families and not early.verdict:
        draw = rng.random()
        score = -1 if draw < model.lost else int(draw < model.lost + model.gained)
        changes.append(Change(score, 1, score * (rng.random() < 0.5), 1))
        early.add(changes[-1])
    return early.verdict or judge_whole(changes, MARGIN, RUNGS).verdict, len(changes)


def ladders(model: Model, repeats: int, families: int = FAMILIES) -> dict[str, float]:
    """Each ladder has five rungs of this model."""
    rng = Random(model.name)
    runs = [[rung(rng, model, families) for _ in range(RUNGS)] for _ in range(repeats)]
    verdicts = Counter(verdict for ladder in runs for verdict, _ in ladder)
    return {
        **{name: verdicts[name] / verdicts.total() for name in ("holds", "undecided", "damaged")},
        "any damaged": sum(any(v == "damaged" for v, _ in ladder) for ladder in runs) / repeats,
        "families": median(taken for ladder in runs for _, taken in ladder),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=2000)
    parser.add_argument("--families", type=int, default=FAMILIES)
    arguments = parser.parse_args()
    print("| The model | Holds | Undecided | Damaged | Ladders with any damaged | Median cases |")
    print("|---|--:|--:|--:|--:|--:|")
    for model in (*EQUAL, *AT_MARGIN, *DAMAGED):
        *shares, families = ladders(model, arguments.repeats, arguments.families).values()
        print(f"| {model.name} | {' | '.join(f'{s:.1%}' for s in shares)} | {families:.0f} |")


if __name__ == "__main__":
    main()
