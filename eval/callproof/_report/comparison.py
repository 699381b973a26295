"""A comparison as tables and lists, for the terminal, Markdown and HTML alike."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from callproof._model.causes import label_of
from callproof._model.outputs import CaseChange, ComparedRun, CompareResult
from callproof._report.labels import show_setting
from callproof._report.verdict import Verdict, verdict_of
from callproof._results.blocks import Block, Items, Table, Text, Tone
from callproof._results.figures import category_name, score_text, signed
from callproof._text import first_lines

_ON_SCREEN = 5  # cases in a list


def comparison_blocks(result: CompareResult) -> Iterator[Block]:
    yield from verdict_blocks(verdict_of(result))
    yield standings(result)
    yield from detail_blocks(result, _ON_SCREEN)


def verdict_blocks(verdict: Verdict, tone: Tone = "title") -> Iterator[Block]:
    yield Text(verdict.headline, tone)
    yield from (Text(" ".join(part.lines)) for part in verdict.parts)
    yield from map(Text, verdict.notes)


def detail_blocks(result: CompareResult, most: int = 25) -> Iterator[Block]:
    def listed(title: str, changes: Iterable[CaseChange]) -> Items:
        return Items(title, first_lines(map(_change, changes), most, "`callproof report`"))

    changes = result.get("changes", [])
    yield listed("Cases that got worse", (c for c in changes if c["points"] < 0))
    yield listed("Cases that got better", (c for c in changes if c["points"] > 0))
    yield category_changes(result)
    yield settings_table(result["settings"], [run["label"] for run in result["runs"]])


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
    return Table(
        ("Categories that changed", "Cases", "Worse", "Better", "Change in its score"), rows
    )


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

    header = ("Model", f"{'Shim score' if result['side'] == 'shim' else 'Score'} (95% interval)")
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


def regression_in(result: CompareResult) -> str | None:
    """Why `--fail-on-regression` fails. The first run is the one to hold the others to."""
    labels = [run["label"] for run in result["runs"]]
    if not result["complete"]:
        return "a run is incomplete, so a regression cannot be ruled out"
    tests = enumerate(result.get("against_first", [result]), 1)
    worse = [at for at, test in tests if test["verdict"] == "worse"]
    if not worse:
        return None
    names = " and ".join(labels[at] for at in worse)
    return f"{names} {'is' if len(worse) == 1 else 'are'} worse than {labels[0]}"
