"""Whether a text states a fact, however it is spaced, cased or punctuated."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache

_PUNCTUATION = str.maketrans("‘’“”−٫٬", "''\"\"-.,")
_DASHES = str.maketrans(dict.fromkeys("‐‑‒–—―", "-"))
_MARKDOWN_ESCAPE = re.compile(r"\\(?=[_*.#@\[\]()-])")
_NUMBER = re.compile(
    r"(?P<minus>(?<![\w-])-[$€£¥]?)?"
    r"(?:(?<![A-Za-z0-9])|(?<=[A-Z]{3}))"  # EUR12 is a number; the 12 of V12 is not
    r"(?P<digits>[0-9]+(?:[.,'][0-9]+)*)"
)
_SPACED_THOUSANDS = re.compile(r"(?<=[0-9]) (?=[0-9]{3}(?![0-9]))")
_NOTATIONS = (
    (re.compile(r"([0-9]+|[1-9][0-9]{0,2}(?:[,'][0-9]{2,3})*[,'][0-9]{3})(?:\.([0-9]+))?")),
    (re.compile(r"([0-9]+|[1-9][0-9]{0,2}(?:[.'][0-9]{3})+)(?:,([0-9]+))?")),
)
_MAX_NUMBER_LENGTH = 60


def mentions(value: object, fact: str | float) -> bool:
    """Whether any string, number or key inside `value` states `fact`."""
    if isinstance(fact, str):
        return any(_contains(text, fact) for text in texts_in(value))
    wanted = Decimal(repr(fact))
    if isinstance(value, int | float) and not isinstance(value, bool):
        return value == fact
    return any(wanted in _numbers(text) for text in texts_in(value))


def texts_in(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield key
            yield from texts_in(item)
    elif isinstance(value, list):
        for item in value:
            yield from texts_in(item)
    elif value is not None:
        yield str(value)


def _plain(text: str) -> str:
    """One Unicode form, ASCII digits, and no invisible marks."""
    if text.isascii():
        return text
    text = unicodedata.normalize("NFKC", text).translate(_PUNCTUATION)
    return "".join(
        str(unicodedata.decimal(letter, letter))
        for letter in text
        if unicodedata.category(letter) != "Cf"
    )


@lru_cache(maxsize=256)
def _folded(text: str) -> tuple[str, frozenset[int]]:
    """The text without spaces, and the offsets at which spaces stood."""
    words = _MARKDOWN_ESCAPE.sub("", _plain(text)).translate(_DASHES).casefold().split()
    gaps, offset = {0}, 0
    for word in words:
        gaps.add(offset := offset + len(word))
    return "".join(words), frozenset(gaps)


def _contains(text: str, fact: str) -> bool:
    (joined, gaps), (needle, _) = _folded(text), _folded(fact)

    def is_edge(offset: int) -> bool:
        if offset in gaps:
            return True
        pair = joined[offset - 1 : offset + 1]
        return not (pair.isascii() and pair.isalnum())

    start = joined.find(needle)
    while start >= 0:
        if is_edge(start) and is_edge(start + len(needle)):
            return True
        start = joined.find(needle, start + 1)
    return False


@lru_cache(maxsize=256)
def _numbers(text: str) -> frozenset[Decimal]:
    """Every reading of every number: `1,250` may be 1250 or 1.25."""
    text = _plain(text)
    return frozenset(
        reading.copy_negate() if found["minus"] else reading
        for spelling in {text, _SPACED_THOUSANDS.sub("'", text)}
        for found in _NUMBER.finditer(spelling)
        for reading in _readings(found["digits"])
    )


def _readings(digits: str) -> list[Decimal]:
    notations = _NOTATIONS if len(digits) <= _MAX_NUMBER_LENGTH else ()
    readings = [
        Decimal(f"{re.sub('[^0-9]', '', found[1])}.{found[2] or 0}")
        for notation in notations
        if (found := notation.fullmatch(digits))
    ]
    return readings or [Decimal(part) for part in re.split("[.,']", digits)]  # a list or a date
