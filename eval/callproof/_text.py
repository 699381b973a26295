"""Text as people save it, and text from strangers made safe to show."""

import codecs
import difflib
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from callproof.errors import InvalidInputError

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_SURROGATE = re.compile("[\ud800-\udfff]")
_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]|~$#!]|:(?=//)|(?<=www)\.")
_MENTION = re.compile(r"(?<![A-Za-z0-9])@(?=[A-Za-z0-9])")
NOT_UTF8 = "not UTF-8 or UTF-16 text; save the file as UTF-8"


def encoding_of(start: bytes) -> str:
    for bom, encoding in _BOMS:
        if start.startswith(bom):
            return encoding
    if b"\0" in start[:2]:
        return "utf-16-be" if start[0] == 0 else "utf-16-le"
    return "utf-8-sig"


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """Open a user's file. Bytes that are not UTF-8 come out as lone surrogates."""
    try:
        with path.open("rb") as raw:
            encoding = encoding_of(raw.read(4))
        with path.open(encoding=encoding, errors="surrogateescape") as file:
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


def has_surrogate(text: str) -> bool:
    return not text.isascii() and _SURROGATE.search(text) is not None


def without_surrogates(text: str) -> str:
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def printable(text: str) -> str:
    """Spell out whatever a terminal would obey."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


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


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
