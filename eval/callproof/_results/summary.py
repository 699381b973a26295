"""A run's result in words and tables. The terminal and `summary.md` both show these blocks."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from callproof._json import Object
from callproof._results import figures
from callproof._results.benchmarks import benchmark_tables
from callproof._results.causes import label_of
from callproof._results.judged import figure_rows, judge_label, overuse_lines
from callproof._results.perf import perf_table
from callproof._results.store import Run
from callproof._text import count, markdown

_MAX_LISTED = 200


@dataclass(frozen=True)
class Text:
    text: str
    tone: Literal["title", "plain", "alert"] = "plain"


@dataclass(frozen=True)
class Table:
    header: tuple[str, ...]
    rows: list[tuple[str, ...]]


@dataclass(frozen=True)
class Items:
    title: str
    items: list[str]


Block = Text | Table | Items


def summary_blocks(run: Run, head: Object) -> Iterator[Block]:
    """The details come first, so that the verdict is what stays on a terminal's screen."""
    names = ", ".join(map(dataset_label, run.datasets))
    trials = f" × {run.trials} trials" if run.trials > 1 else ""
    yield Text(f"{run.config['model']} on {names}: {count(run.size, 'case')}{trials}", "title")
    if "benchmarks" in head:
        yield from (Table(*table) for table in benchmark_tables(head["benchmarks"]))
    else:
        yield from _tool_call_blocks(run, head)
    yield from verdict_blocks(head)
    if filler := run.config.get("filler"):
        share = filler["tokens"] / filler["context_size"]
        yield Text(f"Filler took {filler['tokens']:,} tokens, {share:.0%} of the context.")
    if "perf" in head and (speeds := Table(*perf_table(head["perf"]))).rows:
        yield speeds
    if fixes := [f"{cause['label']}: {cause['fix']}" for cause in head["causes"] if cause["fix"]]:
        yield Items("Likely fixes", fixes)


def _tool_call_blocks(run: Run, head: Object) -> Iterator[Block]:
    if lost := _listed(_lost_points(run)):
        yield Items("Cases that lost points", lost)
    if len(categories := head["scores"]["category_scores"]) > 1:
        yield Table(*figures.category_table(categories, head["baseline"]))
    if causes := head["causes"]:
        rows: list[tuple[str, ...]] = [
            (c["label"], c["side"], str(c["cases"]), str(c["points"])) for c in causes
        ]
        yield Table(("Cause", "Whose", "Cases", "Points lost"), rows)
    if head["safety_warnings"]:
        yield Items("Safety warnings", _listed(head["safety_warnings"]))
    if repeated := head.get("trials"):
        if repeated["flipping"]:
            yield Items("Cases that flip", _listed(map(figures.flip, repeated["flipping"])))
        yield Table(*figures.trial_table(repeated))
    if judged := head.get("judged"):
        if overuse := _listed(overuse_lines(run.records(), run.trials)):
            yield Items("Over-use of tools", overuse)
        yield Table(("Mean scores and totals", ""), [*figure_rows(judged)])
        yield Text(f"Grades are the opinion of the judge, {judge_label(judged['judge'])}.")
    yield Table(*figures.rate_table(head))


def dataset_label(dataset: Object) -> str:
    if dataset["revision"]:
        return f"{dataset['id']}@{dataset['revision'][:8]}"
    return " ".join(filter(None, (dataset["id"], dataset["version"])))


def _listed(lines: Iterable[str]) -> list[str]:
    shown: list[str] = []
    more = 0
    for line in lines:
        if len(shown) < _MAX_LISTED:
            shown.append(line)
        else:
            more += 1
    return shown + ([f"… and {more:,} more, which the envelope lists."] if more else [])


def _lost_points(run: Run) -> Iterator[str]:
    for record in run.records():
        raw, shim = record["raw"], record["shim"]
        if raw["points"] == shim["points"] == 2 or record.get("error", "") is None:
            continue
        name = record["name"] + (f" (trial {record['trial']})" if run.trials > 1 else "")
        if raw["status"] == shim["status"]:
            yield f"{name}: {shim['status']}, {label_of(shim['cause'])}. {shim['summary']}"
        else:
            worse = min(raw, shim, key=lambda side: int(side["points"]))
            statuses = f"raw {raw['status']}, shim {shim['status']}"
            yield f"{name}: {statuses}, {label_of(worse['cause'])}. {worse['summary']}"


def verdict_blocks(head: Object) -> Iterator[Text]:
    if head["complete"] and "benchmarks" not in head:
        extras = {
            "Responsiveness": head["responsiveness"],
            "Deployability": head["deployability"],
        }
        stated = (f"{name} {value}." for name, value in extras.items() if value is not None)
        yield Text(" ".join((f"{head['rating']}.", *stated)))
    elif not head["complete"]:
        low, high = head["score_range"]
        yield Text(
            f"Incomplete: {count(head['unanswered'], 'case')} got no grade and count as 0 above. "
            f"The finished score will lie between {low} and {high}.",
            "alert",
        )
    if head["complete"] and not head["publishable"]:
        yield Text("Failed cases were run again, so this result is not publishable.", "alert")
    if dialects := head["leaked_dialects"]:
        cases = count(sum(dialects.values()), "case")
        left = f"{' and '.join(dialects)} markup in the text in {cases}"
        if head["shim_score"] > head["final_score"]:
            yield Text(
                f"The server is losing tool calls. The model made them, but they were left as "
                f"{left}, where a client never sees them.",
                "alert",
            )
        else:
            yield Text(f"The server left {left}. Reading it does not raise the score.")


def as_markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join(map(_markdown_block, blocks)) + "\n"


def _markdown_block(block: Block) -> str:
    if isinstance(block, Text):
        form = {"title": "# {}", "plain": "{}", "alert": "**{}**"}[block.tone]
        return form.format(markdown(block.text))
    if isinstance(block, Items):
        return f"## {block.title}\n\n" + "\n".join(f"- {markdown(item)}" for item in block.items)
    rows = [block.header, ("---",) * len(block.header), *block.rows]
    return "\n".join(f"| {' | '.join(map(markdown, row))} |" for row in rows)
