"""Seeded small talk that fills a context and bears on no case.

Stored runs are replayed from the seed and the count, so the text must never change.
"""

import random
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import islice, takewhile

from callproof._model.case import Case
from callproof._model.messages import OPENING_ROLES, Message
from callproof._model.settings import Filler

_PARTS = (
    "At dawn|By noon|Toward evening|After the rain|In late autumn|Before the frost|All that week"
    "|On the far bank|Under low cloud|Past the old mill",
    "a grey heron|two otters|the young oaks|a line of geese|the marsh grass|some field mice"
    "|a barn owl|the wild bees|a lone fox|the tall reeds|three roe deer",
    "kept still|moved slowly|caught the light|stirred a little|stayed close|could be heard"
    "|was easy to miss|turned toward the wind|came into view",
    "near the weir|beside the footpath|above the meadow|along the hedge|behind the alders"
    "|below the ridge|at the edge of the wood|across the shallows",
)
_SENTENCES_PER_MESSAGE = 40
_OPENING = "Here is more of my nature diary, only for you to read:"
_ACKNOWLEDGEMENT = "I have read it."


def _sentences(seed: int) -> Iterator[str]:
    chance, parts = random.Random(seed), [part.split("|") for part in _PARTS]
    while True:  # `random()` alone is promised to stay the same between Python versions
        yield " ".join(words[int(chance.random() * len(words))] for words in parts) + "."


def prose(seed: int, sentences: int) -> str:
    return " ".join(islice(_sentences(seed), sentences))


@lru_cache(maxsize=4)
def small_talk(seed: int, sentences: int) -> tuple[Message, ...]:
    source = islice(_sentences(seed), sentences)
    messages: list[Message] = []
    while page := " ".join(islice(source, _SENTENCES_PER_MESSAGE)):
        messages += [Message("user", f"{_OPENING} {page}"), Message("assistant", _ACKNOWLEDGEMENT)]
    return tuple(messages)


def behind_filler(case: Case, filler: Filler | None) -> Case:
    """The case with the small talk at the start of its history."""
    if not filler:
        return case
    history = case.messages or []
    system = list(takewhile(lambda message: message["role"] in OPENING_ROLES, history))
    talk = [{"role": m.role, "content": m.text} for m in small_talk(filler.seed, filler.sentences)]
    return replace(case, messages=[*system, *talk, *history[len(system) :]])
