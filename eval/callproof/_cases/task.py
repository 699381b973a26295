"""A task: a case for real tools, whose `check` is in plain words and is read by a judge.

An author writes its fields at the top of the row. A case keeps them in its one field `task`.
"""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from callproof._json_data import Object, brief, dumps, map_texts
from callproof._model.case import Case, Task, TaskCommit
from callproof._text import suggestion
from callproof.errors import InvalidInputError

TASK_FIELDS = ("check", "expected_tools", "ignored_tools", "max_tool_calls", "files", "commits")
SHARED_FIELDS = (
    *("format", "name", "family", "category", "difficulty", "about", "tags"),
    *("system", "max_steps"),
)
VARIABLE = re.compile(r"\{\{\s*([A-Za-z_][\w-]*)\s*\}\}")
AUTHOR = re.compile(r"(\w[^<>\0-\x1f]{0,200})(?:<([^<>\0-\x1f]{1,200})>)?")
_MAX_FILLED = 4_000_000
_MAX_PATH = 200
_UNPORTABLE = re.compile(r'[\0-\x1f\x7f\\:*?"<>|\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]')
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?")
_GIT_FOLDER = re.compile(r"\.git|git~\d")


def is_task(row: Object) -> bool:
    return "task" in row or (bool(row.keys() & {"prompt", "check"}) and "expect" not in row)


def refuse_task(case: Case) -> None:
    if case.task:
        raise InvalidInputError(
            f"{case.name} is a task, which needs real tools and a judge: see --mcp."
        )


def task_row(row: Object) -> Object:
    """A task as written, or as stored, in the layout of a case. Raises `ValueError`."""
    if "task" in row:
        return {"expect": []} | row
    known = (*SHARED_FIELDS, "prompt", "vars", *TASK_FIELDS)
    for key in row:
        if key not in known:
            hint = ' (did you mean "prompt"?)' if key == "user" else suggestion(key, known)
            raise ValueError(f"a task has no field {brief(key)}{hint}")
    for key in ("prompt", "check"):
        if not isinstance(row.get(key), str) or not row[key].strip():
            raise ValueError(f'a task needs "{key}", as text')
    row = _filled(_unpadded(row))
    task = {key: row[key] for key in TASK_FIELDS if key in row}
    if isinstance(limit := task.get("max_tool_calls"), float) and limit.is_integer():
        task["max_tool_calls"] = int(limit)
    shared = {key: row[key] for key in SHARED_FIELDS if key in row}
    return shared | {"user": row["prompt"], "expect": [], "task": task}


def _unpadded(value: Any) -> Any:
    """Arrow gives each row the file names and variables of all the others, as nulls."""
    if isinstance(value, dict):
        return {key: _unpadded(item) for key, item in value.items() if item is not None}
    if isinstance(value, datetime):  # and reads a commit's date as a timestamp
        return value.isoformat()
    return [_unpadded(item) for item in value] if isinstance(value, list) else value


def _filled(row: Object) -> Object:
    """One pass. In a start file, braces that name no variable stay as they are."""
    values = row.get("vars", {})
    if not isinstance(values, dict):
        raise ValueError("vars must be an object of names and values")
    for name in VARIABLE.findall(row["prompt"]) + VARIABLE.findall(row["check"]):
        if name not in values:
            raise ValueError(f"vars has no value for {{{{{name}}}}}{suggestion(name, values)}")
    room = _MAX_FILLED

    def spelled(found: re.Match[str]) -> str:
        nonlocal room
        value = values.get(found[1], found[0])
        text = value if isinstance(value, str) else dumps(value)
        if (room := room - len(text)) < 0:
            raise ValueError(f"vars expand past the limit of {_MAX_FILLED:,} characters")
        return text

    texts = {
        key: row[key] for key in ("prompt", "check", "system", "files", "commits") if key in row
    }
    for key, value in texts.items():
        texts[key] = map_texts(value, lambda text: VARIABLE.sub(spelled, text), keys=True)
    return row | texts


def task_problems(row: Object) -> Iterator[str]:
    """What is wrong with a row that fits the schema and has a `task`."""
    task: Task = row["task"]
    for key, value in row.items():
        if key not in (*SHARED_FIELDS, "user", "task") and value != []:
            yield f"a task has no field {brief(key)}"
    ignored = set(task.get("ignored_tools", ()))
    for expected in task.get("expected_tools", ()):
        if ignored.issuperset(expected.split("|")):
            yield f"the tool {brief(expected)} is both expected and ignored"
    present: set[str] = set()
    for number, commit in enumerate(task.get("commits", ())):
        place = f"commits[{number}]"
        for path in commit.get("remove", ()):
            if path not in present:
                yield f"{place}.remove: no earlier commit has {brief(path)}"
            present.discard(path)
        yield from _file_problems(f"{place}.files", commit.get("files", {}), present)
        if not AUTHOR.fullmatch(commit.get("author", "Anyone")):
            yield f'{place}.author must look like "Ann Lee" or "Ann Lee <ann@example.com>"'
        if "\0" in commit["message"]:
            yield f"{place}.message holds a null character, which git refuses"
        try:
            commit_time(commit, number)
        except ValueError:
            yield f'{place}.date must look like "2025-03-01T09:30:00+01:00"'
    yield from _file_problems("files", task.get("files", {}), present)


def commit_time(commit: TaskCommit, number: int) -> str:
    """In git's own format. It is fixed, so that a task's commit hashes are too."""
    if "date" not in commit:
        return f"@{1_735_722_000 + 3600 * number} +0000"
    written = datetime.fromisoformat(commit["date"])
    moment = written if written.tzinfo else datetime.fromisoformat(f"{written.isoformat()}Z")
    if not 1970 < moment.year < 2100:
        raise ValueError("git cannot store it")
    return f"@{moment.timestamp():.0f} {moment:%z}"


def _file_problems(place: str, files: dict[str, str], present: set[str]) -> Iterator[str]:
    present.update(files)
    spellings = {path.casefold(): path for path in sorted(present)}
    folders = {path[:at] for path in spellings for at, mark in enumerate(path) if mark == "/"}
    for path in files:
        if cause := path_problem(path):
            yield f"{place}: {brief(path)} {cause}"
        elif spellings[path.casefold()] != path:
            yield f"{place}: {brief(path)} differs from another file only in letter case"
    if files:
        for path in sorted(folders & spellings.keys()):
            yield f"{place}: {brief(spellings[path])} is both a file and a folder"


def path_problem(path: str) -> str | None:
    """Why a start file cannot have this path, on any operating system."""
    parts = path.casefold().split("/")
    if any(part in ("", ".", "..") for part in parts):
        return 'must be a relative path inside the working folder, such as "src/app.py"'
    if len(path.encode(errors="replace")) > _MAX_PATH:
        return f"is longer than the limit of {_MAX_PATH} bytes"
    if _UNPORTABLE.search(path) or any(p[-1] in ". " or _DEVICE.fullmatch(p) for p in parts):
        return 'is not a name that every system allows; separate folders with "/"'
    if any(_GIT_FOLDER.fullmatch(part) for part in parts):
        return 'is inside .git, where files can make git run commands; use "commits"'
    return None
