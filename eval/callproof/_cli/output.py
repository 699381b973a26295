"""The one output layer: text for people, or JSON on stdout with JSONL events on stderr."""

import errno
import json
import sys
from collections.abc import Iterable
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING

from callproof._json_data import dumps_line
from callproof._results.blocks import Block, Code, Items, Text, with_content
from callproof._text import printable, write_text

if TYPE_CHECKING:
    from rich.console import Console


json_mode = False  # set once, from the arguments, so that even a usage error is an event
is_live = True  # whether a terminal gets a progress bar


def say(text: str = "") -> None:
    """A line of the result."""
    sys.stdout.write(printable(text) + "\n")
    sys.stdout.flush()


def tell(text: str) -> None:
    """A line about the work, for people only."""
    if not json_mode:
        sys.stderr.write(printable(text) + "\n")
        sys.stderr.flush()


def print_json(value: object, file: Path | None = None) -> None:
    text = json.dumps(value, indent=2) + "\n"
    if file:
        write_text(file, text)
    else:
        sys.stdout.write(text)


def event(name: str, /, **details: object) -> None:
    if json_mode:
        sys.stderr.write(dumps_line({"event": name, **details}) + "\n")
        sys.stderr.flush()


def warn(message: str) -> None:
    event("warning", message=message)
    tell(f"Warning: {message}")


def report_error(code: str, message: str) -> None:
    event("error", error=code, message=message)
    tell(f"Error: {message}")


def limit_advice(error: OSError) -> str | None:
    if error.errno != errno.EMFILE:
        return None
    return (
        "Too many open files: each request under way takes one. "
        "Lower --concurrency, or raise the limit with `ulimit -n`."
    )


def is_interactive() -> bool:
    return not json_mode and sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def console(*, stderr: bool = False) -> "Console":
    """For tables. It reads no markup; pass strangers' text through `printable` first."""
    from rich.console import Console

    is_terminal = (sys.stderr if stderr else sys.stdout).isatty()
    width = None if is_terminal else 120
    return Console(stderr=stderr, width=width, markup=False, highlight=False, emoji=False)


def show_blocks(blocks: Iterable[Block]) -> None:
    import rich.box
    import rich.table

    terminal = console()
    for block in with_content(blocks):
        if isinstance(block, Code):
            text = indent(printable(block.text), "    ")
            terminal.print(f"{block.title}:\n{text}", soft_wrap=True)
            continue
        terminal.print()
        if isinstance(block, Text):
            style = {"title": "bold", "plain": "", "alert": "bold yellow"}[block.tone]
            terminal.print(printable(block.text), style=style, soft_wrap=True)
        elif isinstance(block, Items):
            terminal.print(printable(block.title), style="bold")
            for item in block.items:
                terminal.print(f"- {printable(' '.join(item.splitlines()))}", soft_wrap=True)
        else:
            table = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
            for title in block.header:
                table.add_column(printable(title), overflow="fold")
            for row in block.rows:
                table.add_row(*map(printable, row))
            terminal.print(table)
