"""Cases that ask nearly the same thing with the same tools, found in linear time."""

import heapq
import zlib
from collections import defaultdict
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise

from callproof._calib.samples import words_of
from callproof._json_data import dumps
from callproof._model.case import Case

_ALIKE = 0.85  # the share of words that two requests have in common, in order
_KEYS = 4  # a request is filed under its word pairs with the lowest hashes
_RIVALS = 4  # and compared with the latest requests filed under each
_MAX_WORDS = 200
_MAX_WARNINGS = 50


@dataclass(frozen=True, slots=True)
class _Request:
    name: str
    origin: str
    words: tuple[str, ...]
    tools: frozenset[str]
    tables: int  # a hash of them


class NearDuplicates:
    """Variants are meant to be alike, so only the first row of each family is compared."""

    def __init__(self, warnings: list[str]) -> None:
        self._warnings, self._found = warnings, 0
        self._families: set[str] = set()
        self._filed: dict[int, list[_Request]] = defaultdict(list)

    def add(self, case: Case) -> None:
        if self._found >= _MAX_WARNINGS or case.family in self._families:
            return
        self._families.add(case.family)
        words = words_of(" ".join([case.question, *(case.then or ())]))[-_MAX_WORDS:]
        request = _Request(
            case.name, case.origin, words, frozenset(case.schemas), hash(dumps(case.tables))
        )
        pairs = {zlib.crc32(f"{a} {b}".encode()) for a, b in pairwise(("", *words, ""))}
        shelves = [self._filed[key] for key in heapq.nsmallest(_KEYS, pairs)]
        rivals = {rival.name: rival for shelf in shelves for rival in shelf}
        if twin := next((rival for rival in rivals.values() if _alike(request, rival)), None):
            self._found += 1
            last = " No more are looked for." if self._found == _MAX_WARNINGS else ""
            self._warnings.append(
                f"{case.origin}: {case.name}: near-duplicate of {twin.name} ({twin.origin}). "
                f"If that is meant, give both one family.{last}"
            )
        for shelf in shelves:
            shelf[:] = [*shelf, request][-_RIVALS:]


def _alike(one: _Request, other: _Request) -> bool:
    if one.tables != other.tables:  # the same words, asked of other records, are another task
        return False
    if one.tools != other.tools and one.tools.isdisjoint(other.tools):
        return False
    words, other_words = set(one.words), set(other.words)
    if 2 * len(words & other_words) < min(len(words), len(other_words)):
        return False
    matcher = SequenceMatcher(None, one.words, other.words, autojunk=False)
    return matcher.quick_ratio() >= _ALIKE and matcher.ratio() >= _ALIKE
