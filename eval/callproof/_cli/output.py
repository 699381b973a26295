"""The one output layer: text for people, or JSON on stdout with JSONL events on stderr."""

import json
import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from callproof._json import dumps_line
from callproof._text import printable

if TYPE_CHECKING:
    from rich.console import Console

JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON instead of text.")]

json_mode = False  # set once, from the arguments, so that even a usage error is an event


def say(text: str = "") -> None:
    """A line of the result."""
    sys.stdout.write(printable(text) + "\n")
    sys.stdout.flush()


def tell(text: str) -> None:
    """A line about the work, for people only."""
    if not json_mode:
        sys.stderr.write(printable(text) + "\n")
        sys.stderr.flush()


def print_json(value: Any) -> None:
    sys.stdout.write(json.dumps(value, indent=2) + "\n")


def event(name: str, /, **details: Any) -> None:
    if json_mode:
        sys.stderr.write(dumps_line({"event": name, **details}) + "\n")
        sys.stderr.flush()


def warn(message: str) -> None:
    event("warning", message=message)
    tell(f"Warning: {message}")


def report_error(code: str, message: str) -> None:
    event("error", error=code, message=message)
    tell(f"Error: {message}")


def is_interactive() -> bool:
    return not json_mode and sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def console(*, stderr: bool = False) -> "Console":
    """For tables. It reads no markup; pass strangers' text through `printable` first."""
    from rich.console import Console

    is_terminal = (sys.stderr if stderr else sys.stdout).isatty()
    width = None if is_terminal else 120
    return Console(stderr=stderr, width=width, markup=False, highlight=False, emoji=False)
