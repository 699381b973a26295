"""Measure the statistics on seeded simulations, and print the tables of docs/measurements.md.

python scripts/simulate_stats.py [--repeats N]
"""

import argparse
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from random import Random
from statistics import fmean

from callproof._results.stats import compare_paired, interval, judge_claim, rank_runs

SIZES = (8, 15, 80, 1000)
RATES = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98)
BASE_RATES = (0.25, 0.5, 0.7, 0.8, 0.85)

Families = list[tuple[float, int]]


@dataclass(frozen=True)
class Design:
    """A kind of suite: the sizes its families may have, and the correlation of rows in one."""

    name: str
    sizes: tuple[int, ...]
    correlation: float


INDEPENDENT = Design("One row a family", (1,), 0)
DESIGNS = (
    INDEPENDENT,
    Design("4 rows, uncorrelated", (4,), 0),
    Design("4 rows, correlation 0.5", (4,), 0.5),
    Design("4 identical rows", (4,), 1),
    Design("1 to 12 rows, correlation 0.3", (1, 1, 2, 3, 5, 12), 0.3),
    Design("1 to 12 rows, correlation 0.9", (1, 1, 2, 3, 5, 12), 0.9),
)


def draw_sizes(rng: Random, design: Design, rows: int) -> list[int]:
    sizes = []
    while rows:
        sizes.append(min(rows, rng.choice(design.sizes)))
        rows -= sizes[-1]
    return sizes


def draw_run(rng: Random, design: Design, sizes: Sequence[int], rate: float) -> Families:
    """A model's passes in each family: beta-binomial, with mean `rate`."""
    run: Families = []
    for size in sizes:
        chance = rate
        if design.correlation == 1:
            chance = rng.random() < rate
        elif design.correlation:
            strength = 1 / design.correlation - 1
            chance = rng.betavariate(rate * strength, (1 - rate) * strength)
        run.append((sum([rng.random() < chance for _ in range(size)]), size))
    return run


def suites(design: Design, rows: int, repeats: int) -> Iterator[tuple[Random, list[int], float]]:
    """(random source, family sizes, true rate), `repeats` times for each rate."""
    rng = Random(f"{design.name}/{rows}")
    for rate in RATES * repeats:
        yield rng, draw_sizes(rng, design, rows), rate


def coverage(design: Design, rows: int, repeats: int) -> tuple[float, float]:
    """How often the interval holds the true rate, and its mean width over Wilson's on rows."""
    covered, widths, wilson_widths = [], [], []
    for rng, sizes, rate in suites(design, rows, repeats):
        run = draw_run(rng, design, sizes, rate)
        low, high = interval(run)
        covered.append(low <= rate <= high)
        widths.append(high - low)
        passes = sum(total for total, _ in run)
        spread = passes * (rows - passes) / rows
        wilson_widths.append(2 * 1.96 * (spread + 1.96**2 / 4) ** 0.5 / (rows + 1.96**2))
    return fmean(covered), fmean(widths) / fmean(wilson_widths)


def comparisons(design: Design, rows: int, repeats: int, drop: float) -> tuple[float, float]:
    """For a model worse by `drop`: how often a difference is found, and the interval holds it."""
    found, covered = [], []
    for rng, sizes, rate in suites(design, rows, repeats):
        first = draw_run(rng, design, sizes, rate)
        second = draw_run(rng, design, sizes, rate - drop)
        result = compare_paired((b - a, n) for (a, n), (b, _) in zip(first, second, strict=True))
        found.append(result.significant)
        covered.append(result.interval[0] <= -drop <= result.interval[1])
    return fmean(found), fmean(covered)


def false_rankings(design: Design, rows: int, repeats: int) -> float:
    """How often a table of five equal models sets any two apart."""
    tables = (
        rank_runs([draw_run(rng, design, sizes, rate) for _ in range(5)])
        for rng, sizes, rate in suites(design, rows, repeats)
    )
    return fmean(any(standing.beats for standing in table) for table in tables)


def reproduced(
    base: float, inflation: float, repeats: int, *, transcripts: bool, flaky: int = 8
) -> float:
    """The share of claims on 80 cases that reproduce, when `flaky` of them pass by coin toss.

    An inflated claim comes with transcripts forged to match it, failures turned into passes.
    """
    cases = 80
    rng = Random(f"{base}/{inflation}/{flaky}")
    steady = round(base * cases - flaky / 2)
    chances = [0.5] * flaky + [1.0] * steady + [0.0] * (cases - flaky - steady)
    verdicts = []
    for _ in range(repeats):
        card, rerun = ([(int(rng.random() < chance), 1) for chance in chances] for _ in range(2))
        failures = [case for case, (passes, _) in enumerate(card) if not passes]
        for case in rng.sample(failures, min(len(failures), round(inflation * cases))):
            card[case] = (1, 1)
        claimed = fmean(passes for passes, _ in card)
        verdicts.append(judge_claim(claimed, rerun, card if transcripts else None).reproduced)
    return fmean(verdicts)


def claims_cell(base: float, inflation: float, flaky: int, repeats: int) -> str:
    if base * 80 + flaky / 2 > 80:
        return ""  # so many coin tosses cannot give so high a rate
    return " / ".join(
        f"{reproduced(base, inflation, repeats, transcripts=given, flaky=flaky):.1%}"
        for given in (False, True)
    )


def print_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n| {title} | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the statistics on seeded simulations.")
    parser.add_argument("--repeats", type=int, default=200, help="draws for each true rate")
    repeats = parser.parse_args().repeats
    measures: dict[str, Callable[[Design, int], str]] = {
        "Coverage (width)": lambda d, n: "{:.1%} ({:.2f})".format(*coverage(d, n, repeats)),
        "Equal models told apart": lambda d, n: f"{comparisons(d, n, repeats, 0)[0]:.1%}",
        "10-point drop found (covered)": lambda d, n: "{:.0%} ({:.1%})".format(
            *comparisons(d, n, repeats, 0.1)
        ),
    }
    for title, measure in measures.items():
        print_table(
            title,
            [f"{size:,} rows" for size in SIZES],
            ([design.name, *(measure(design, size) for size in SIZES)] for design in DESIGNS),
        )
    worst = max(false_rankings(design, 80, repeats) for design in DESIGNS)
    print(f"\nFive equal models on 80 rows are set apart at most {worst:.1%} of the time.")
    print_table(
        "Reproduced",
        [f"True rate {base}" for base in BASE_RATES],
        (
            [label, *(claims_cell(base, inflation, flaky, 10 * repeats) for base in BASE_RATES)]
            for label, inflation, flaky in [
                ("Honest", 0, 8),
                ("Inflated by 5 points", 0.05, 8),
                ("Inflated by 10 points", 0.10, 8),
                ("Inflated by 15 points", 0.15, 8),
                ("Honest, a quarter flaky", 0, 20),
                ("Honest, half flaky", 0, 40),
            ]
        ),
    )


if __name__ == "__main__":
    main()
