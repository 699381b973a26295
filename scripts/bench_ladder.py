"""What a ladder's verdicts cost when it may stop early, over many orders of the cases.

python scripts/bench_ladder.py REFERENCE RUN... [--seeds N]

The runs are those of `callproof ladder --whole`. Replies do not depend on the order of the cases,
so each order is played again from them, through the ladder's own rule.
"""

import argparse
from collections import Counter
from statistics import median

from callproof._ladder.progress import Progress, drawn_families
from callproof._model.records import Record
from callproof._report.rungs import DEFAULT_MARGIN, Reference
from callproof._results.folder import Run, open_run
from callproof._results.measures import processed
from callproof._results.outcomes import case_results
from callproof._results.verdicts import EarlyVerdict


def cost_of(record: Record, run: Run) -> tuple[int, float]:
    """Tokens and seconds. A reply that was generated again for evidence counts as the longest."""
    exchanges = record.transcript.exchanges
    again = sum(exchange.evidence.own_text is not None for exchange in exchanges)
    tokens = processed(record.usage) + again * (run.setup.options.max_tokens or 0)
    return tokens, sum(exchange.ms for exchange in exchanges) / 1000


def row(top: Run, run: Run, rungs: int, seeds: int) -> str:
    reference = Reference(top, DEFAULT_MARGIN)
    own, theirs = ({r.index: r for r in x.records(transcripts=True)} for x in (run, top))
    cases = [case for _, case in run.cases()]
    at_the_end = reference.rung(run, run.setup.model, case_results(run), rungs)["verdict"]
    verdicts, taken, tokens, seconds = Counter[str](), [], [], []
    for seed in range(seeds):
        families, early = drawn_families(cases, seed), EarlyVerdict(DEFAULT_MARGIN / 100, rungs)
        progress = Progress(families, 1, list(reference.results.values()), early)
        costs = []
        for index in (index for family in families for index in family if not early.verdict):
            progress.add(own[index])
            costs += [cost_of(own[index], run), cost_of(theirs[index], top)]
        verdicts[early.verdict or at_the_end] += 1
        taken.append(progress.done)
        tokens.append(sum(cost[0] for cost in costs))
        seconds.append(sum(cost[1] for cost in costs))
    named = ", ".join(f"{verdict} {number}" for verdict, number in verdicts.most_common())
    figures = (median(taken), median(tokens), max(tokens), median(seconds))
    return f"| {run.setup.model} | {named} | {' | '.join(f'{n:,.0f}' for n in figures)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference")
    parser.add_argument("runs", nargs="+")
    parser.add_argument("--seeds", type=int, default=200)
    arguments = parser.parse_args()
    reference = open_run(arguments.reference)
    print("| File | Verdicts | Median cases | Median tokens | Most tokens | Median seconds |")
    print("|---|---|--:|--:|--:|--:|")
    for name in arguments.runs:
        print(row(reference, open_run(name), len(arguments.runs), arguments.seeds))


if __name__ == "__main__":
    main()
