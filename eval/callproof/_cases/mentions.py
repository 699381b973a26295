"""Whether a text states a fact, however it is spaced, cased or punctuated."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from itertools import accumulate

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
_MAX_MARKS = 30  # in a row, as in Unicode's stream-safe text: sorting more takes quadratic time
_EMPHASIS = re.compile(r"\*+|`+")
_PERCENT_ESCAPE = re.compile(r"%[0-9a-f]{2}")
TEXT_EDITION = 2  # see `Rules.text_edition`


def mentions(value: object, fact: str | float, edition: int = TEXT_EDITION) -> bool:
    """Whether any string, number or key inside `value` states `fact`."""
    if isinstance(fact, str):
        spellings = (spelling for text in texts_in(value) for spelling in _spellings(text, edition))
        return any(_contains(text, fact, edition) for text in spellings)
    wanted = Decimal(repr(fact))
    if isinstance(value, int | float) and not isinstance(value, bool):
        return value == fact
    return any(wanted in _numbers(text, edition) for text in texts_in(value))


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


def _spellings(text: str, edition: int) -> Iterator[str]:
    yield text
    if edition > 1 and ("*" in text or "`" in text):
        yield _EMPHASIS.sub("", text)  # RT-**6P8** is shown as RT-6P8


def plain(text: str, edition: int = TEXT_EDITION) -> str:
    """One Unicode form, ASCII digits, and no invisible marks."""
    if text.isascii():
        return text
    text = unicodedata.normalize("NFC", "".join(_decomposed(text, edition))).translate(_PUNCTUATION)
    return "".join(
        str(unicodedata.decimal(letter, letter))
        for letter in text
        if unicodedata.category(letter) != "Cf"
    )


def _decomposed(text: str, edition: int) -> Iterator[str]:
    marks, before = 0, ""
    for letter in text:
        parts = unicodedata.normalize("NFKD", letter)
        # As plain digits, ½ would hold a 1 and 10² would be 102. CO₂ is still CO2.
        is_part_of_a_number = "⁄" in parts or before.isdecimal()
        if edition > 1 and is_part_of_a_number and unicodedata.category(letter) == "No":
            parts = letter
        for part in parts:
            marks = marks + 1 if unicodedata.combining(part) else 0
            if marks <= _MAX_MARKS:
                yield part
        before = letter


@lru_cache(maxsize=256)
def _folded(text: str, edition: int) -> tuple[str, frozenset[int]]:
    """The text without spaces, and the offsets at which spaces stood."""
    words = _MARKDOWN_ESCAPE.sub("", plain(text, edition)).translate(_DASHES).casefold().split()
    return "".join(words), frozenset(accumulate(map(len, words), initial=0))


def _contains(text: str, fact: str, edition: int) -> bool:
    (joined, gaps), (needle, _) = _folded(text, edition), _folded(fact, edition)

    def is_edge(offset: int) -> bool:
        if offset in gaps:
            return True
        if edition > 1 and _PERCENT_ESCAPE.fullmatch(joined, max(offset - 3, 0), offset):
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
def _numbers(text: str, edition: int) -> frozenset[Decimal]:
    """Every reading of every number: `1,250` may be 1250 or 1.25."""
    text = plain(text, edition)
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
