"""A comparison in words and tables, for the terminal, Markdown and HTML alike."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from callproof._model.causes import label_of
from callproof._model.outputs import CaseChange, ComparedRun, CompareResult, PairedTest
from callproof._report.labels import show_setting
from callproof._results.blocks import Block, Items, Table, Text
from callproof._results.figures import category_name, score_text
from callproof._text import count, first_lines

FEWEST_FAMILIES = 6  # fewer cannot reach p < 0.05
_RANKING_NOTE = (
    "A run's rank is one more than the number of runs shown to be better "
    "(paired tests, with Holm's correction). = marks a shared rank."
)


def comparison_blocks(result: CompareResult) -> Iterator[Block]:
    """The verdict comes last, to stay on a terminal's screen."""
    yield from detail_blocks(result)
    yield standings(result)
    headline, *details = verdict_lines(result)
    yield Text(headline, "title")
    yield from map(Text, details)


def detail_blocks(result: CompareResult) -> Iterator[Block]:
    yield settings_table(result["settings"], [run["label"] for run in result["runs"]])
    changes = result.get("changes", [])
    yield Items("Regressions", briefly(_change(c) for c in changes if c["points"] < 0))
    yield Items("Improvements", briefly(_change(c) for c in changes if c["points"] > 0))
    yield category_changes(result)


def briefly(lines: Iterable[str]) -> list[str]:
    return first_lines(lines, 25, "--json")


def settings_table(settings: Mapping[str, list[object]], labels: list[str]) -> Table:
    rows = [(name, *(show_setting(name, v) for v in values)) for name, values in settings.items()]
    return Table(("Settings that differ", *labels), rows)


def category_changes(result: CompareResult) -> Table:
    rows = [
        (
            category_name(row["category"]),
            *(f"{number:,}" for number in (row["cases"], row["regressions"], row["improvements"])),
            signed(row["difference"]),
        )
        for row in result.get("categories", [])
        if row["regressions"] or row["improvements"]
    ]
    return Table(("Categories that changed", "Cases", "Worse", "Better", "Difference"), rows)


def _change(change: CaseChange) -> str:
    lead = f"{change['scenario_id']}: {change['before']} → {change['after']}"
    cause = label_of(change["cause"])
    if change["points"] > 0:
        return f"{lead} (was: {cause})"
    return f"{lead}, {cause}. {change['summary']}"


def standings(result: CompareResult) -> Table:
    runs = result["runs"]

    def cells(run: ComparedRun) -> tuple[str, str]:
        note = f", {run['unanswered']:,} unanswered" if run["unanswered"] else ""
        return run["label"], score_text(run["score"], run["interval"]) + note

    header = ("Model", f"{result['side'].title()} score (95% interval)")
    if "ranking" not in result:
        return Table((*header, "Run"), [(*cells(run), run["run_id"]) for run in runs])
    ranks = shown_ranks([row["rank"] for row in result["ranking"]])
    rows = [
        (rank, *cells(runs[row["run"]]), ", ".join(runs[at]["label"] for at in row["tied_with"]))
        for rank, row in zip(ranks, result["ranking"], strict=True)
    ]
    return Table(("Rank", *header, "Cannot be told from"), rows)


def shown_ranks(ranks: list[int | None]) -> list[str]:
    uses = Counter(ranks)
    return ["-" if rank is None else f"{rank}{'=' if uses[rank] > 1 else ''}" for rank in ranks]


def signed(points: float) -> str:
    digits = 2 if 0 < abs(points) < 0.1 else 1
    return f"{points:+.{digits}f}" if points else "0"


def _p(value: float) -> str:
    return f"p = {value:.4f}" if 0.045 < value < 0.055 else f"p = {value:.3g}"


def verdict_lines(result: CompareResult) -> list[str]:
    """One sentence that answers the question, then the grounds for it."""
    if "ranking" in result:
        return [_ranking_headline(result), *_idle_lines(result), _RANKING_NOTE]
    first, second = (run["label"] for run in result["runs"])
    headline = {
        "better": f"{second} is better than {first}.",
        "worse": f"{second} is worse than {first}.",
        "undecided": f"These cases cannot tell {second} from {first}.",
        "incomplete": "No verdict: a run is incomplete.",
    }[result["verdict"]]
    worse, better = len(result["regressions"]), len(result["improvements"])
    lines = [
        headline,
        f"{_figures(result)} Of {count(result['cases'], 'case')}, "
        f"{worse:,} got worse and {better:,} got better.",
    ]
    lines += _idle_lines(result)
    if result["verdict"] == "undecided":
        lines.append(_needed(result))
    if unsafe := result["safety_regressions"]:
        lines.append(f"Safety cases that got worse: {', '.join(briefly(unsafe))}")
    if len(benchmarks := result.get("benchmarks", {})) > 1:
        lines += [_figures(test, f"{name} alone") for name, test in benchmarks.items()]
    if (other := result["other_side"])["difference"] != result["difference"]:
        lines.append(_figures(other))
        if result["verdict"] == "worse" and other["side"] == "shim" and other["difference"] >= 0:
            lines[-1] += " The drop is in calls that the server left as markup in the text."
    return lines


def _idle_lines(result: CompareResult) -> list[str]:
    idle = (run for run in result["runs"] if run["no_better_than_nothing"])
    return [f"{run['label']} does no better than doing nothing." for run in idle]


def _figures(test: PairedTest, subject: str = "") -> str:
    low, high = map(signed, test["interval"])
    subject = subject or f"{test['side'].title()} score"
    lead = f"{subject}, second minus first: {signed(test['difference'])} points"
    if test["p_value"] is None:
        return f"{lead} with unanswered cases as 0 (interval {low} to {high}, however they end)."
    return f"{lead} (95% interval {low} to {high}), {_p(test['p_value'])}."


def _needed(result: CompareResult) -> str:
    needed = result["cases_needed"] or 0
    rounded = int(float(f"{needed:.2g}"))
    about = rounded if rounded > result["cases"] else needed
    text = (
        f"That does not show them equal. About {about:,} cases like these would show a true "
        f"difference of {signed(result['needed_for'] or 0)[1:]} points four times in five."
    )
    if result["families"] < FEWEST_FAMILIES:
        text += f" With fewer than {FEWEST_FAMILIES} families, no difference can be shown."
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
        which = "the runs" if is_all else " and ".join(leaders)
        return f"These {count(result['cases'], 'case')} cannot tell {which} apart."
    if len(leaders) == 1 and not ranked[0]["tied_with"]:
        return f"{leaders[0]} is better than every other {'run' if is_all else 'ranked run'}."
    return f"No run is shown to be better than {' or '.join(leaders)}."


def regression_in(result: CompareResult) -> str | None:
    """Why `--fail-on-regression` fails. The first run is the one to hold the others to."""
    labels = [run["label"] for run in result["runs"]]
    if not result["complete"]:
        return "a run is incomplete, so a regression cannot be ruled out"
    if "ranking" in result:
        worse = next(row["beats"] for row in result["ranking"] if row["run"] == 0)
    else:
        worse = [1] if result["verdict"] == "worse" else []
    if not worse:
        return None
    names = " and ".join(labels[at] for at in worse)
    return f"{names} {'is' if len(worse) == 1 else 'are'} worse than {labels[0]}"
