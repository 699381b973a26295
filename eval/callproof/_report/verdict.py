"""A comparison's answer in sentences: worse or not, by how much, where, and whose fault.

Every number of points in them is of the whole score, which is of 100.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from callproof._model.outputs import CompareResult, PairedTest
from callproof._results.figures import signed
from callproof._results.headline import MOST_CATEGORIES
from callproof._text import count, first_lines, listing

FEWEST_FAMILIES = 6  # fewer cannot reach p < 0.05
_HEADLINES = {
    "better": "{} is better than {}.",
    "worse": "{} is worse than {}.",
    "undecided": "These cases cannot tell {} from {}.",
    "incomplete": "No verdict on {} against {}: a run is incomplete.",
}
_RANKS = (
    "A run's rank is one more than the number of runs that are shown to be better, allowing for "
    "how many pairs are tested. = marks a shared rank."
)
_SIDES = {"raw": "what a client gets (raw)", "shim": "what the model wrote (shim)"}


@dataclass(frozen=True)
class Part:
    """What is said of one run against the first."""

    lines: list[str]
    worse: list[str] = field(default_factory=list)  # the cases
    better: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Verdict:
    headline: str
    parts: list[Part]
    notes: list[str]  # for those who want the statistics


def briefly(lines: Iterable[str]) -> list[str]:
    return first_lines(lines, 25, "--json")


def verdict_of(result: CompareResult) -> Verdict:
    runs = result["runs"]
    idle = [run["label"] for run in runs if run["no_better_than_nothing"]]
    does = "does" if len(idle) == 1 else "do"
    idlers = [Part([f"{listing(idle)} {does} no better than doing nothing."])] if idle else []
    if "ranking" in result:
        tests = enumerate(result["against_first"], 1)
        parts = [_part(result, test, at, _headline(result, test, at)) for at, test in tests]
        return Verdict(_ranking_headline(result), parts + idlers, [_RANKS])
    parts = [_part(result, result, 1), *idlers]
    if result["verdict"] == "undecided":
        parts.append(Part([_needed(result)]))
    return Verdict(_headline(result, result, 1), parts, list(_notes(result)))


def _headline(result: CompareResult, test: CompareResult, at: int) -> str:
    labels = (result["runs"][place]["label"] for place in (at, 0))
    return _HEADLINES[test["verdict"]].format(*labels)


def _part(result: CompareResult, test: CompareResult, at: int, *lead: str) -> Part:
    first, own = (result["runs"][place] for place in (0, at))
    worse, better = test["regressions"], test["improvements"]
    score = "shim score" if result["side"] == "shim" else "score"
    cases = count(result["cases"], "case")
    lines = [
        *lead,
        f"The {score} goes from {first['score']:.0f} to {own['score']:.0f} of 100: {_size(test)}.",
        f"Of {cases}, {len(worse):,} got worse and {len(better):,} got better.",
    ]
    if test["verdict"] != "incomplete" and (worse or better):
        whose = {side: signed(points) for side, points in test["whose"].items()}
        lines.append(
            f"The model accounts for {whose['model']} points, the server for "
            f"{whose['deployment']} and unknown causes for {whose['unknown']}."
        )
        lines += _where(test, result["cases"])
    if unsafe := test["safety_regressions"]:
        lines.append(f"Safety got worse in {', '.join(briefly(unsafe)).rstrip('.')}.")
    return Part(lines, worse, better)


def _size(test: PairedTest) -> str:
    low, high = map(signed, test["interval"])
    points = f"{signed(test['difference'])} points"
    if test["p_value"] is None:
        return f"{points} with unanswered cases as 0 (interval {low} to {high}, however they end)"
    return f"{points} (95% interval {low} to {high})"


def _where(test: CompareResult, cases: int) -> Iterator[str]:
    shares = {c["label"]: c["difference"] * c["cases"] / cases for c in test["categories"]}
    changed = sorted(filter(shares.get, shares), key=lambda name: -abs(shares[name]))
    if changed and len(shares) > 1:
        places = (f"{c} ({signed(shares[c])})" for c in changed[:MOST_CATEGORIES])
        yield f"The largest changes are in {listing(places)}."


def _notes(result: CompareResult) -> Iterator[str]:
    if len(parts := result.get("benchmarks", {})) > 1:
        yield from (f"{name} alone: {_size(test)}." for name, test in parts.items())
    if (other := result["other_side"])["difference"] != result["difference"]:
        words = f"Going by {_SIDES[other['side']]}, the difference is {_size(other)}."
        if result["verdict"] == "worse" and other["side"] == "shim" and other["difference"] >= 0:
            words += " So the drop is in calls that the model made and the server lost."
        yield words
    if (p := result["p_value"]) is not None and p < 1:
        shown = f"{p:.4f}" if 0.045 < p < 0.055 else f"{p:.3g}"
        yield f"Between equal runs, chance alone gives so large a difference with p = {shown}."


def _needed(result: CompareResult) -> str:
    needed = result["cases_needed"] or 0
    rounded = int(float(f"{needed:.2g}"))
    about = rounded if rounded > result["cases"] else needed
    text = (
        f"That does not show them equal. About {about:,} cases like these would show a true "
        f"difference of {signed(result['needed_for'] or 0)[1:]} points four times in five."
    )
    if result["families"] < FEWEST_FAMILIES:
        text += (
            f" With fewer than {FEWEST_FAMILIES} families (a case and its variants are one), "
            "no difference can be shown."
        )
    return text


def _ranking_headline(result: CompareResult) -> str:
    ranked = [row for row in result["ranking"] if row["rank"]]
    leaders = [result["runs"][row["run"]]["label"] for row in ranked if row["rank"] == 1]
    if not result["complete"]:
        return "No verdict: a run is incomplete, and is left unranked."
    is_all = len(ranked) == len(result["runs"])
    if len(ranked) < 2:
        return f"{f'Only {leaders[0]}' if ranked else 'No run'} does better than doing nothing."
    if len(leaders) == len(ranked):
        which = "the runs" if is_all else listing(leaders)
        return f"These {count(result['cases'], 'case')} cannot tell {which} apart."
    if len(leaders) == 1 and not ranked[0]["tied_with"]:
        return f"{leaders[0]} is better than every other {'run' if is_all else 'ranked run'}."
    return f"No run is shown to be better than {listing(leaders, 'or')}."
