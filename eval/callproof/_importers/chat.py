"""Logged or training conversations to cases: one for each turn, with all before it as history."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TextIO

from callproof._cases.grade import grade
from callproof._cases.history import history_of, message_of
from callproof._cases.plays import perform, script
from callproof._cases.validate import message_problems, row_problems
from callproof._data.jsonl import MAX_ROW, TOO_LONG
from callproof._data.locate import Stored, locate
from callproof._data.source import Manifest, Source
from callproof._data.toolsets import read_tools
from callproof._importers.chat_checks import Expectation
from callproof._importers.chat_formats import Chat, read_chat, usual_tool
from callproof._importers.imported import source_folder
from callproof._json_data import Object, dig, dumps, without_blanks
from callproof._model.case import NEWEST_CASE_FORMAT, case_of
from callproof._model.outputs import ImportResult
from callproof._text import count, first_lines, replacing, write_text
from callproof.errors import InvalidInputError, SourceError

CASES, SKIPPED, TOOLSET = "cases.jsonl", "skipped.txt", "tools"
_MOST_LISTED = 100
_NO_TOOLS = "it does not say which tools were offered; give them with --tools FILE"
_NO_CALL: Object = {"format": NEWEST_CASE_FORMAT, "expect": [{"never": "*"}], "imported": True}


@dataclass(frozen=True)
class _Shared:
    """What all conversations have in common. It is written once, to be edited in one place."""

    system: str = ""
    tools: list[Object] = field(default_factory=list)


def import_chat(
    name: str,
    out: Path,
    *,
    tools: Path | None = None,
    text_turns: bool = False,
    config: str | None = None,
    split: str | None = None,
) -> ImportResult:
    found, given = locate(name, config, split), _given_tools(tools) if tools else []
    title = found.manifest.name if isinstance(found, Source) else Path(found.pin.id).stem
    title = re.sub(r"[^\w.-]+", "-", title)[:60]
    shared = _shared_by(found, given)
    manifest = Manifest(title, provenance="Imported from conversations.", system=shared.system)
    with source_folder(out, manifest) as draft:
        with replacing(draft / CASES) as cases, replacing(draft / SKIPPED) as skipped:
            writer, unreadable = _Writer(cases, skipped, shared, text_turns), list[str]()
            for number, (origin, row) in enumerate(found.rows(unreadable), 1):
                writer.skip_all(unreadable)
                writer.add(f"{title}-{number}", origin, row, given)
            writer.skip_all(unreadable)
        if not writer.cases:
            raise SourceError([f"{name}: nothing to import.", *writer.listed(), *writer.notes()])
        if not writer.skipped:
            (draft / SKIPPED).unlink()
        if shared.tools:
            lines = "".join(dumps(tool) + "\n" for tool in shared.tools)
            write_text(draft / "toolsets" / f"{TOOLSET}.jsonl", lines)
    return ImportResult(
        out=str(out),
        cases=writer.cases,
        files={CASES: writer.cases},
        skipped=writer.listed(f", which {out / SKIPPED} lists"),
        unpassable=[],
        notes=list(writer.notes()),
    )


def _given_tools(path: Path) -> list[Object]:
    problems: list[str] = []
    tools = [usual_tool(tool) for _, tool in read_tools(path, problems)]
    probe = _NO_CALL | {"name": "-", "user": "-", "tools": _wrapped(tools)}
    problems += [f"{path}: {problem}" for problem in row_problems(probe)]
    if problems:
        raise SourceError(problems)
    if not tools:
        raise InvalidInputError(f"{path}:1: holds no tools")
    return tools


def _wrapped(functions: list[Object]) -> list[Object]:
    return [{"type": "function", "function": function} for function in functions]


def _system_of(chat: Chat) -> str:
    first = chat.messages[0] if chat.messages else {}
    is_plain = first.keys() == {"role", "content"} and isinstance(first["content"], str)
    return first["content"] if is_plain and first["role"] == "system" else ""


def _shared_by(found: Source | Stored, given: list[Object]) -> _Shared:
    shared: _Shared | None = None
    unreadable: list[str] = []
    for _, row in found.rows(unreadable):
        unreadable.clear()  # the second reading lists them
        with suppress(ValueError):
            chat = read_chat(row, given)
            shared = shared or _Shared(_system_of(chat), chat.tools)
            shared = shared if shared.system == _system_of(chat) else replace(shared, system="")
            shared = shared if shared.tools == chat.tools else replace(shared, tools=[])
        if shared == _Shared():
            break
    return shared or _Shared()


class _Writer:
    """It holds counts and the first few causes, so memory does not grow with the input."""

    def __init__(self, cases: TextIO, skipped: TextIO, shared: _Shared, text_turns: bool) -> None:
        self._cases, self._skipped = cases, skipped
        self._shared, self._text_turns = shared, text_turns
        self.cases = self.skipped = self._turns_of_text = self._tool_lists = 0
        self._first_skipped: list[str] = []
        self._free: set[str] = set()

    def skip_all(self, problems: list[str]) -> None:
        for problem in problems:
            self._skipped.write(problem + "\n")
            self.skipped += 1
            if self.skipped <= _MOST_LISTED:
                self._first_skipped.append(problem)
        problems.clear()

    def listed(self, where: str = "") -> list[str]:
        more = self.skipped - len(self._first_skipped)
        return self._first_skipped + ([f"… and {more:,} more{where}."] if more else [])

    def notes(self) -> Iterator[str]:
        if self._turns_of_text:
            turns = count(self._turns_of_text, "turn")
            yield f"The assistant makes no call in {turns}. --text-turns makes cases of those too."
        if self._tool_lists:
            prompts = count(self._tool_lists, "system prompt")
            yield f"The tools and their markup were taken out of {prompts}, to be sent as tools."
        if self._free:
            names = ", ".join(first_lines(sorted(self._free), 20, CASES))
            yield f"These arguments hold free text, so any text passes: {names}"

    def add(self, family: str, origin: str, row: Object, given: list[Object]) -> None:
        try:
            chat = read_chat(row, given)
        except ValueError as error:
            return self.skip_all([f"{origin}: {error}"])
        self._tool_lists += chat.lost_its_tool_list
        turns = [at for at, message in enumerate(chat.messages) if message["role"] == "assistant"]
        causes: dict[str, list[int]] = {}  # one broken message spoils all the turns after it
        for turn, at in enumerate(turns, 1):
            reply = chat.messages[at]
            if not self._text_turns and _is_text(reply):
                self._turns_of_text += 1
                continue
            labels = {"name": f"{family}.{turn}", "family": family}
            labels["about"] = f"Assistant turn {turn} of {Path(origin).name}."
            try:
                self._write(labels | _opening(chat, at) | _request_of(row), chat, at)
            except ValueError as error:
                causes.setdefault(str(error), []).append(turn)
        lines = [f"{origin}: {_turns_named(own)}: {cause}" for cause, own in causes.items()]
        return self.skip_all(lines if turns else [f"{origin}: the assistant never speaks"])

    def _write(self, row: Object, chat: Chat, at: int) -> None:
        if not chat.tools:
            raise ValueError(_NO_TOOLS)
        row = {"format": NEWEST_CASE_FORMAT} | row | {"tools": _wrapped(chat.tools)}
        row["expect"], free = _checks(row | _NO_CALL, chat.messages[at])
        row["imported"] = True
        _validate(row)
        if len(dumps(row)) > MAX_ROW:
            raise ValueError(TOO_LONG)
        if self._shared.system:
            del row["system"]
        row["tools"] = [TOOLSET] if self._shared.tools else chat.tools
        self._cases.write(dumps(row) + "\n")
        self.cases += 1
        if len(self._free) < _MOST_LISTED:
            self._free |= free


def _is_text(reply: Object) -> bool:
    parts = reply.get("content") if isinstance(reply.get("content"), list) else []
    return "tool_calls" not in reply and all(dig(part, "type") == "text" for part in parts or ())


def _turns_named(turns: list[int]) -> str:
    return f"turn{'s' if len(turns) > 1 else ''} {', '.join(map(str, turns))}"


def _opening(chat: Chat, at: int) -> Object:
    """All that comes before the message at `at`, as the fields of a case."""
    system = _system_of(chat)
    history, user = chat.messages[bool(system) : at], None
    last = history[-1] if history else {}
    is_plain = last.keys() == {"role", "content"} and isinstance(last["content"], str)
    if is_plain and last["role"] == "user" and last["content"].strip():
        history, user = history[:-1], last["content"]
    if not history and not user:
        raise ValueError("no message of the user comes before it")
    return without_blanks({"system": system, "messages": history, "user": user})


def _request_of(row: Object) -> Object:
    """A call that the request forced is no choice of the model's."""
    keys = (key for key in ("tool_choice", "parallel_tool_calls") if row.get(key) is not None)
    return without_blanks({"request": {key: row[key] for key in keys}})


def _validate(row: Object) -> None:
    if problems := row_problems(row):
        raise ValueError(problems[0])


def _checks(row: Object, reply: Object) -> tuple[list[Object], set[str]]:
    """The checks for a reply, and the arguments that they leave free."""
    _validate(row)
    if problems := message_problems(reply):
        raise ValueError(problems[0])
    case, calls = case_of(row), message_of(reply).calls
    shown = "\n".join(message.text for message in history_of(case)) + (case.system or "")
    expectation = Expectation(case.schemas, shown)
    checks = expectation.checks(calls)
    if len(calls) > 1 and expectation.free:  # free text can make one call's check fit another
        step = [{call.name: call.arguments} for call in calls]
        if grade(perform(replace(case, expect=checks), script([step]))).status != "pass":
            return Expectation(case.schemas, shown, frees_prose=False).checks(calls), set()
    return checks, expectation.free
