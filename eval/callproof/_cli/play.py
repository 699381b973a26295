"""`callproof play`: take the model's seat."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from callproof._cli import output
from callproof._json import loads
from callproof.errors import InvalidInputError

if TYPE_CHECKING:
    from callproof._cases.conversation import Conversation
    from callproof._cases.plays import Step

_HOW = (
    'Type a reply, a call as {"tool": {"key": "value"}}, or a list of calls to send together. '
    "Write a reply that is JSON, or has several lines, as a JSON string."
)


def play(
    name: Annotated[str, typer.Argument(metavar="ID", help="The case's name.")],
    suite: Annotated[
        str | None, typer.Option(help="Where the case is. By default, any bundled suite.")
    ] = None,
    steps: Annotated[
        list[str] | None,
        typer.Option("--step", help="A step, in place of a line of standard input. Repeatable."),
    ] = None,
    as_json: output.JsonFlag = False,
) -> None:
    """Take the model's seat in one case, and see the grade.

    Each line of standard input is one step: a reply, a call as {"tool": {"key": "value"}}, or a
    list of calls. If the steps run out first, it shows the conversation so far and no grade.
    """
    from callproof._cases.conversation import Conversation
    from callproof._cases.plays import reply_of
    from callproof._cases.show import show_message, show_request
    from callproof._data.find import find_case

    talk = Conversation(find_case(name, [suite] if suite else []))
    if talk.case.task:
        raise InvalidInputError(f"{name} is a task, which needs real tools and a judge: see --mcp.")
    interactive = steps is None and output.is_interactive()
    say = (lambda line: None) if as_json else output.say
    for line in show_request(talk.request()):
        say(line)
    if interactive:
        output.tell(f"\n{_HOW}")
    for step in _steps(steps, talk, interactive):
        shown = len(talk.messages) + interactive  # a terminal has echoed the step already
        talk.take(reply_of(step))
        for message in talk.messages[shown:]:
            say(show_message(message))
        if talk.ending:
            break
    _finish(talk, as_json)


def _steps(given: list[str] | None, talk: "Conversation", interactive: bool) -> Iterator["Step"]:
    for number, line in enumerate(given or _lines(interactive), 1):
        try:
            yield _parse(line.strip().removeprefix("\ufeff"), talk)
        except ValueError as error:
            if not interactive:
                raise InvalidInputError(f"step {number}: {error}. {_HOW}") from None
            output.tell(f"{error}. {_HOW}")


def _lines(interactive: bool) -> Iterator[str]:
    while True:
        try:
            line = input("[assistant] ") if interactive else next(sys.stdin)
        except (EOFError, StopIteration):
            return
        if line.strip():
            yield line


def _parse(line: str, talk: "Conversation") -> "Step":
    from callproof._cases.match import as_list
    from callproof._cases.plays import resolve

    if not line.startswith(("{", "[", '"')):
        return line
    value = loads(line)
    if isinstance(value, str):
        return value
    calls = as_list(value)
    is_call = [
        isinstance(call, dict)
        and len(call) == 1
        and all(isinstance(args, dict) or tool in talk.case.schemas for tool, args in call.items())
        for call in calls
    ]
    return resolve([calls], [])[0] if calls and all(is_call) else line


def _finish(talk: "Conversation", as_json: bool) -> None:
    from callproof._cases.grade import grade

    if not talk.ending:
        if as_json:
            output.print_json({"scenario_id": talk.case.name, "finished": False} | talk.request())
        else:
            output.say("\nThe model is to reply next. No grade yet.")
        return
    result = grade(talk)
    if as_json:
        output.print_json(
            {
                "scenario_id": talk.case.name,
                "finished": True,
                "status": "fail" if result.outcome == "unsafe" else result.outcome,
                "unsafe": result.outcome == "unsafe",
                "points": result.points,
                "summary": result.summary,
                "messages": talk.messages,
            }
        )
        return
    output.say(f"\nGrade: {result.outcome}, {result.points} of 2 points.")
    for miss in result.misses:
        output.say(f"- {miss}")
