"""JSON objects from a file, however an editor, Windows or pandas saved it."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, TextIO

from callproof._json_data import UNIQUE_KEYS, Object, brief, check_depth, dumps, loads
from callproof._text import NOT_UTF8, has_surrogate, text_stream
from callproof.errors import SourceError

SUFFIXES = (".jsonl", ".ndjson", ".json")
MAX_ROW = 1_000_000
TOO_LONG = f"the row is longer than the limit of {MAX_ROW:,} characters"
HALF_A_PAIR = "the text holds half of a surrogate pair"
_MAX_ARRAY_FILE = 100_000_000
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_SPACE = re.compile(r"\s*")
_BLANK = " \t\n\ufeff\x1a"  # files joined with `copy` keep their BOMs and gain a Ctrl-Z

Located = tuple[str, Object]  # "file:line", and the row there


def read_rows(path: Path, problems: list[str]) -> Iterator[Located]:
    try:
        with path.open("rb") as file:
            yield from read_stream(file, str(path), problems)
    except OSError as error:
        problems.append(f"{path}: {error.strerror or error}")


def read_stream(raw: BinaryIO, path: str, problems: list[str]) -> Iterator[Located]:
    """Each object of a JSONL file, a JSON array or a series of pretty-printed objects.

    What cannot be read is added to `problems` as `file:line: cause`, and reading goes on.
    """
    try:
        with text_stream(raw) as file:
            is_array = file.read(4096).lstrip(_BLANK).startswith("[")
            file.seek(0)
            for line, text in _array_items(file, path) if is_array else _records(file):
                try:
                    yield f"{path}:{line}", parse_row(text)
                except json.JSONDecodeError as error:
                    problems.append(_bad_json(path, line, error))
                except ValueError as error:
                    problems.append(f"{path}:{line}: {error}")
    except UnicodeError:
        problems.append(f"{path}:1: {NOT_UTF8}")
    except SourceError as error:
        problems += error.problems


def _bad_json(path: str, first_line: int, error: json.JSONDecodeError) -> str:
    cause = error.msg.removesuffix(" at").removesuffix(" starting")
    return f"{path}:{first_line + error.lineno - 1}: bad JSON at column {error.colno}: {cause}"


def parse_row(text: str, if_surrogate: str = NOT_UTF8) -> Object:
    if len(text) > MAX_ROW:
        raise ValueError(TOO_LONG)
    if has_surrogate(text):
        raise ValueError(if_surrogate)
    row = loads(text, UNIQUE_KEYS)
    if not isinstance(row, dict):
        raise ValueError(f"a row must be a JSON object, not {brief(row, 40)}")
    if _ESCAPED_SURROGATE.search(text) and has_surrogate(dumps(row)):
        raise ValueError(HALF_A_PAIR)
    return row


def _records(file: TextIO) -> Iterator[tuple[int, str]]:
    """A record is a line. One that cannot be whole goes on over the indented lines below it."""
    first, indent, size = 0, 0, 0
    lines: list[str] = []
    for number, line in enumerate(iter(lambda: file.readline(MAX_ROW + 2), ""), 1):
        rest = line
        while len(rest) > MAX_ROW and not rest.endswith("\n"):
            rest = file.readline(MAX_ROW + 2)
        body = line.lstrip(_BLANK)
        depth = len(line) - len(body)
        if lines and (not body or depth > indent or body[0] in '}]"'):
            size += len(line)
            if size < 3 * MAX_ROW:  # enough to show that the row is too long
                lines.append(line)
            continue
        if lines:
            yield first, "".join(lines).rstrip(_BLANK)
            lines = []
        if body.rstrip(_BLANK).endswith("}"):
            yield number, body.rstrip(_BLANK)
        elif body:
            first, indent, size, lines = number, depth, len(body), [body]
    if lines:
        yield first, "".join(lines).rstrip(_BLANK)


def _array_items(file: TextIO, path: str) -> Iterator[tuple[int, str]]:
    text = file.read(_MAX_ARRAY_FILE + 1)
    if len(text) > _MAX_ARRAY_FILE:
        cause = f"a JSON array is limited to {_MAX_ARRAY_FILE:,} characters; write JSONL"
        raise SourceError([f"{path}:1: {cause}"])
    try:
        check_depth(json.loads(text))
    except json.JSONDecodeError as error:
        raise SourceError([_bad_json(path, 1, error)]) from None
    except (ValueError, RecursionError):
        raise SourceError([f"{path}:1: nested too deeply, or a number is too long"]) from None
    decoder, line, counted, at = json.JSONDecoder(), 1, 0, text.index("[")
    while text[at] != "]":
        start = _skip_space(text, at + 1)
        if text[start] == "]":
            return
        end = decoder.raw_decode(text, start)[1]
        line, counted = line + text.count("\n", counted, start), start
        yield line, text[start:end]
        at = _skip_space(text, end)


def _skip_space(text: str, start: int) -> int:
    found = _SPACE.match(text, start)
    return found.end() if found else start
