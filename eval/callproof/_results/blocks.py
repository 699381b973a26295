"""The pieces of a summary or a report, which the terminal, Markdown and HTML can each show."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from callproof._text import markdown, printable

Tone = Literal["title", "plain", "alert"]


@dataclass(frozen=True)
class Text:
    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Items:
    title: str
    items: list[str]


@dataclass(frozen=True)
class Code:
    """Text whose every letter and line counts."""

    title: str
    text: str


Block = Text | Table | Items | Code


def with_content(blocks: Iterable[Block]) -> Iterator[Block]:
    """Without the tables and lists that are empty."""
    for block in blocks:
        match block:
            case Table(rows=content) | Items(items=content) if not content:
                continue
        yield block


def as_markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join(map(_markdown_block, with_content(blocks))) + "\n"


def _markdown_block(block: Block) -> str:
    if isinstance(block, Text):
        form = {"title": "# {}", "plain": "{}", "alert": "**{}**"}[block.tone]
        return form.format(markdown(block.text))
    if isinstance(block, Items):
        return f"## {block.title}\n\n" + "\n".join(f"- {markdown(item)}" for item in block.items)
    if isinstance(block, Code):
        fence = "```" + max(re.findall("`*", block.text), key=len)
        return f"{markdown(block.title)}:\n\n{fence}\n{printable(block.text)}\n{fence}"
    rows = [block.header, ["---"] * len(block.header), *block.rows]
    return "\n".join(f"| {' | '.join(map(markdown, row))} |" for row in rows)
