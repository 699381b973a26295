"""What each case of a run tests, in a line."""

from collections.abc import Container, Iterator
from contextlib import suppress
from itertools import chain, repeat

from callproof._data.source import bundled_outline
from callproof._model.case import Pin
from callproof._results.folder import ABOUT, Run
from callproof._text import one_line, open_text, shortened
from callproof.errors import InvalidInputError

_LONGEST = 200


def purposes(run: Run, wanted: Container[int]) -> dict[int, str]:
    """By index. A case that does not say is known by its question."""
    by_family = {} if (run.folder / ABOUT).exists() else _bundled(run.datasets[0])
    found = {}
    for (index, case), about in zip(run.cases(), chain(_stored(run), repeat("")), strict=False):
        if index in wanted:
            question = f"“{shortened(one_line(case.question), _LONGEST)}”"
            found[index] = about.strip() or by_family.get(case.family) or question
    return found


def _stored(run: Run) -> Iterator[str]:
    if (run.folder / ABOUT).exists():
        with open_text(run.folder / ABOUT) as file:
            yield from file


def _bundled(pin: Pin) -> dict[str, str | None]:
    """For a folder that an earlier release wrote, or that came from published transcripts."""
    with suppress(InvalidInputError):
        return {case.family: case.about for case in bundled_outline(pin) or ()}
    return {}
