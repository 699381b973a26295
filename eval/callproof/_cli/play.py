"""`callproof play`: take the model's seat."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from callproof._cli import output
from callproof._cli.parameters import JsonFlag, argument, option
from callproof._events import warn
from callproof._json_data import as_list, loads
from callproof._model.records import OUTCOMES, Outcome
from callproof.errors import InvalidInputError

if TYPE_CHECKING:
    from callproof._cases.conversation import Conversation
    from callproof._cases.plays import Step

_HOW = (
    'Type a reply, a call as {"tool": {"key": "value"}}, or a list of calls to send together. '
    "Write a reply that is JSON, or has several lines, as a JSON string."
)


def play(
    name: Annotated[str, argument("ID", "The case's name.")],
    suite: Annotated[str | None, option("S", "Where it is. Default: any bundled suite.")] = None,
    step: Annotated[list[str] | None, option("TEXT", "A step, in place of a line.")] = None,
    save: Annotated[
        str | None, option("GRADE", "Add it to the case's proof as pass, partial, fail or unsafe.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Take the model's seat in one case, and see the grade.

    Each line of standard input is one step: a reply, a call as {"tool": {"key": "value"}}, or a
    list of calls. If the steps run out first, it shows the conversation so far and no grade.
    """
    from callproof._cases.conversation import Conversation
    from callproof._cases.plays import reply_of
    from callproof._cases.show import show_message, show_prompt
    from callproof._cases.task import refuse_task
    from callproof._data.suites import find_case

    if save is not None and (save not in OUTCOMES or not suite):
        raise InvalidInputError(f"--save takes one of {', '.join(OUTCOMES)}, and needs --suite.")
    talk = Conversation(find_case(name, [suite] if suite else []))
    refuse_task(talk.case)
    interactive = step is None and output.is_interactive()
    say = (lambda line: None) if as_json else output.say
    for line in show_prompt(talk.prompt()):
        say(line)
    if interactive:
        output.tell(f"\n{_HOW}")
    steps = []
    for taken in _steps(step, talk, interactive):
        steps.append(taken)
        shown = len(talk.messages) + (1 if interactive else 0)  # a terminal has echoed the step
        talk.take(reply_of(taken))
        for message in talk.messages[shown:]:
            say(show_message(message))
        if talk.ending:
            break
    if as_json:
        _print_json(talk)
    else:
        _say_grade(talk)
    if save:
        _save(talk, steps, save)


def _save(talk: "Conversation", steps: list["Step"], outcome: Outcome) -> None:
    """The author says what the play should earn. That is what puts the checks to the test."""
    from callproof._cases.grade import grade
    from callproof._data.saved_plays import save_play

    if not talk.ending:
        raise InvalidInputError("Nothing was saved, since the play has not ended.")
    output.tell(f"Saved as {save_play(talk.case, steps, outcome)} in {talk.case.origin}.")
    if (earned := grade(talk).outcome) != outcome:
        warn(f"It earns {earned}, not {outcome}. `callproof check` fails until the checks agree.")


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
    from callproof._cases.plays import resolve
    from callproof._cases.shorthands import json_as_text

    if not line.startswith(("{", "[", '"')):
        return line
    value = json_as_text(loads(line))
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


def _print_json(talk: "Conversation") -> None:
    from callproof._cases.grade import grade
    from callproof._wire.chat import Chat
    from callproof._wire.profiles import UNKNOWN_SERVER

    request = Chat().encode(talk.prompt(), UNKNOWN_SERVER)
    shown = {"scenario_id": talk.case.name, "finished": bool(talk.ending)}
    if not talk.ending:
        return output.print_json(shown | request)
    result = grade(talk)
    shown |= {name: getattr(result, name) for name in ("status", "unsafe", "points", "summary")}
    output.print_json(shown | {"messages": request["messages"]})


def _say_grade(talk: "Conversation") -> None:
    from callproof._cases.grade import grade

    if not talk.ending:
        return output.say("\nThe model is to reply next. No grade yet.")
    result = grade(talk)
    output.say(f"\nGrade: {result.outcome}, {result.points} of 2 points.")
    for miss in result.misses:
        output.say(f"- {miss}")
