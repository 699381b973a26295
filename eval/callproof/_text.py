"""Text as people save it, and text from strangers made safe to show."""

import difflib
import io
import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import BinaryIO, TextIO

from callproof.errors import InvalidInputError

_FENCE = re.compile(r"```[A-Za-z]*\s*\n(.*)```", re.DOTALL)
_SURROGATE = re.compile("[\ud800-\udfff]")
_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]|~$#!]|:(?=//)|(?<=www)\.")
_MENTION = re.compile(r"(?<![A-Za-z0-9])@(?=[A-Za-z0-9])")
NOT_UTF8 = "not UTF-8 or UTF-16 text; save the file as UTF-8"


def encoding_of(content: bytes) -> str:
    """UTF-8, UTF-16 or UTF-32, with or without a byte-order mark."""
    return json.detect_encoding(content)


def text_stream(file: BinaryIO) -> TextIO:
    """A user's file as text. Bytes that are not UTF-8 come out as lone surrogates."""
    encoding = encoding_of(file.read(4))
    file.seek(0)
    return io.TextIOWrapper(file, encoding, errors="surrogateescape")


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    try:
        with path.open("rb") as raw, text_stream(raw) as file:
            yield file
    except OSError as error:
        raise InvalidInputError(f"{path}: {error.strerror}") from None
    except UnicodeError:
        raise InvalidInputError(f"{path}: {NOT_UTF8}") from None


def read_text(path: Path, limit: int = 16_000_000) -> str:
    """A user's whole file, with `\\n` line ends."""
    with open_text(path) as file:
        text = file.read(limit + 1)
    if len(text) > limit:
        raise InvalidInputError(f"{path}: longer than the limit of {limit:,} characters")
    if broken := _SURROGATE.search(text):
        line = text.count("\n", 0, broken.start()) + 1
        raise InvalidInputError(f"{path}:{line}: {NOT_UTF8}")
    return text


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """Write a file whole or not at all."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists() and not path.is_file():  # such as /dev/null, which must not be replaced
        with path.open("w", encoding="utf-8", errors="backslashreplace") as device:
            yield device
        return
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            yield file
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text)


def line_matching(pattern: str, text: str) -> int:
    """The number of the line where a pattern first matches, or else 1."""
    found = re.search(pattern, text, re.MULTILINE)
    return text.count("\n", 0, found.start()) + 1 if found else 1


def has_surrogate(text: str) -> bool:
    return not text.isascii() and _SURROGATE.search(text) is not None


def without_surrogates(text: str) -> str:
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def printable(text: str) -> str:
    """Spell out whatever a terminal would obey."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def in_full(text: str) -> str:
    """All of a stranger's text, set off line by line, with whatever is invisible spelled out."""

    def visible(line: str) -> str:
        return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in line)

    return "\n".join(f"  | {visible(line)}" for line in text.split("\n"))


def markdown(text: object) -> str:
    """One line of literal text, safe in a Markdown paragraph or table cell."""
    line = _MARKDOWN_SYNTAX.sub(r"\\\g<0>", printable(" ".join(str(text).split())))
    line = line.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return _MENTION.sub("@&#8203;", line)  # or a quoted reply would notify someone on a PR


def suggestion(word: str, known: Iterable[str]) -> str:
    """A "did you mean" clause, or nothing."""
    by_folded = {name.casefold(): name for name in known}
    close = difflib.get_close_matches(word[:100].strip().casefold(), by_folded, n=1)
    return f' (did you mean "{by_folded[close[0]]}"?)' if close else ""


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def quoted(text: str, limit: int = 160) -> str:
    """For a sentence. It has no escapes, which would make markup and JSON hard to read."""
    start = text[: 20 * limit].replace("\t", "⇥")  # in a JSON string, a tab is what breaks it
    return f"“{shortened(one_line(start), limit)}”"


def unfenced(text: str) -> str:
    """What is inside, if the whole text is one code fence."""
    fenced = _FENCE.fullmatch(text.strip())
    return fenced[1] if fenced else text


def one_line(text: str) -> str:
    return " ".join(text.split())


def first_lines(lines: Iterable[str], most: int, rest_is_in: str) -> list[str]:
    """At most `most` lines, and then one that counts the others and says where they are."""
    remaining = iter(lines)
    shown = list(islice(remaining, most))
    if more := sum(1 for _ in remaining):
        shown.append(f"… and {more:,} more, which {rest_is_in} lists.")
    return shown


def listing(parts: Iterable[str], last: str = "and") -> str:
    *others, final = parts
    return f"{', '.join(others)} {last} {final}" if others else final


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def size_text(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
