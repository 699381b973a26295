"""JSON objects from a file, however an editor, Windows or pandas saved it."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, TextIO

from callproof._json_data import UNIQUE_KEYS, Object, brief, dumps, loads
from callproof._text import NOT_UTF8, has_surrogate, text_stream
from callproof.errors import SourceError

SUFFIXES = (".jsonl", ".ndjson", ".json")
MAX_ROW = 1_000_000
TOO_LONG = f"the row is longer than the limit of {MAX_ROW:,} characters"
HALF_A_PAIR = "the text holds half of a surrogate pair"
_CHUNK = 16_384
_ANY_JSON = json.JSONDecoder()
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_SPACE = " \t\n"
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
    """A little of the file is held at a time. The first thing that is not JSON ends it."""
    window = _Window(file)
    window.skip(_BLANK)
    window.advance(1)
    try:
        is_last = window.skip(_SPACE) == "]"
        while not is_last:
            yield window.line, window.take_value()
            if (mark := window.skip(_SPACE)) not in (",", "]"):
                raise json.JSONDecodeError("Expecting ',' delimiter", "", 0)
            if not (is_last := mark == "]"):
                window.advance(1)
                window.skip(_SPACE)
        window.advance(1)
        if window.skip(_BLANK):
            raise json.JSONDecodeError("Extra data", "", 0)
    except json.JSONDecodeError as error:
        error.colno += window.column if error.lineno == 1 else 0
        raise SourceError([_bad_json(path, window.line, error)]) from None
    except (ValueError, RecursionError):
        cause = f"nested too deeply, or a number is too long, or {TOO_LONG}"
        raise SourceError([f"{path}:{window.line}: {cause}"]) from None


class _Window:
    """The next part of a file, and the line and column at which it begins."""

    def __init__(self, file: TextIO) -> None:
        self._file, self._text = file, ""
        self.line, self.column = 1, 0

    def _grow(self) -> bool:
        more = self._file.read(max(_CHUNK, len(self._text)))
        self._text += more
        return bool(more)

    def advance(self, length: int) -> str:
        passed, self._text = self._text[:length], self._text[length:]
        self.line += passed.count("\n")
        self.column = len(passed.rpartition("\n")[2]) + (0 if "\n" in passed else self.column)
        return passed

    def skip(self, blanks: str) -> str:
        """Returns the character after them, or nothing at the end of the file."""
        while True:
            self.advance(len(self._text) - len(self._text.lstrip(blanks)))
            if self._text or not self._grow():
                return self._text[:1]

    def take_value(self) -> str:
        while True:
            try:
                return self.advance(_ANY_JSON.raw_decode(self._text)[1])
            except json.JSONDecodeError as error:
                is_cut = error.pos > len(self._text) - 10 or error.msg.startswith("Unterminated")
                if is_cut and len(self._text) > 3 * MAX_ROW:
                    raise ValueError(TOO_LONG) from None
                if not is_cut or not self._grow():
                    raise
