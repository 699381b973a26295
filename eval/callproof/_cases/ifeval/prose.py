"""Sentences, capitals and language, without the models that the official checker downloads."""

import re
from functools import cache
from importlib.resources import files
from typing import Any

_STOP = re.compile(r"""(?<![.?!])(?P<marks>[.?!]++)(?P<closers>["')\]}]*+)(?=[\s*;:({\[@]|\Z)""")
_LAST_WORD = re.compile(r"[\w.]*\Z")
_NEXT_WORD = re.compile(r"\s*+(\w{0,20})")
_ABBREVIATION = re.compile(
    r"mrs?|ms|dr|prof|st|jr|sr|gen|col|lt|sen|rep|vs|inc|corp|co|ltd|bros|ave|ft"
    r"|jan|feb|aug|sept?|oct|nov|dec|(?:[a-z]{1,2}\.)+[a-z]"
)
_STARTERS = re.compile(r"The|This|These|It|He|She|They|There|I|In|But|If|When|While|However|So")
_WORD_BREAK = re.compile(r"""[\s;@#$%&?!*()\[\]{}<>"`«»“”‘’„]|[,:](?!\d)|--|\.\.""")
_CONTRACTION = re.compile(r"(?i)(?<=\w)(?=(?:n't|'(?:s|m|d|ll|re|ve))\.?$)")


def sentence_count(text: str) -> int:
    """A line break alone ends no sentence, and a list's "1." is one: both as with NLTK's Punkt."""
    text = text.strip()
    ends = [stop.end() for stop in _STOP.finditer(text) if _ends_sentence(text, stop)]
    return len(ends) + (len(text) > (ends[-1] if ends else 0))


def _ends_sentence(text: str, stop: re.Match[str]) -> bool:
    if stop["marks"][-1] != ".":
        return True
    word = _group(_LAST_WORD.search(text[max(0, stop.start() - 20) : stop.start()]), 0)
    following = _group(_NEXT_WORD.match(text, stop.end()), 1)
    is_initial = len(word) == 1 and word.isupper() and following[:1].isalpha()
    if is_initial or stop["marks"].endswith("..") or _ABBREVIATION.fullmatch(word.lower()):
        return bool(_STARTERS.fullmatch(following))
    is_list_label = len(word) == 1 or word.replace(".", "").isdigit()
    return not (is_list_label and following[:1].islower())


def _group(found: re.Match[str] | None, number: int) -> str:
    return found[number] if found else ""


def capital_words(text: str) -> int:
    """As the Penn Treebank counts: "WELL-KNOWN" is one word, and "DON'T" is two."""
    parts = (part for word in _WORD_BREAK.split(text) for part in _CONTRACTION.split(word))
    return sum(part.isupper() for part in parts)


def is_in_language(text: str, language: str) -> bool:
    """Text that shows no language at all passes, as it does with the official checker."""
    from langdetect import LangDetectException

    detector = _detectors().create()
    detector.append(text)
    try:
        return bool(detector.detect() == language)
    except LangDetectException:
        return True


@cache
def _detectors() -> Any:
    """Our own factory: the library's shared one is unseeded, and loads in the disk's order."""
    from langdetect import DetectorFactory

    profiles = sorted((files("langdetect") / "profiles").iterdir(), key=lambda path: path.name)
    factory = DetectorFactory()
    factory.load_json_profile([path.read_text("utf-8") for path in profiles])
    factory.set_seed(0)
    return factory
