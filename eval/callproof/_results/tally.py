"""The one way in which results are added up."""

from array import array
from collections.abc import Iterable
from math import fsum

from callproof._model.envelope import Interval
from callproof._results.stats import interval


class Tally:
    """What was earned out of what was possible, by family.

    A family's variants and trials are not independent, so intervals need each family's own sums.
    They are kept in arrays, at a few bytes a family, as a run may have a million.
    """

    def __init__(self, results: Iterable[tuple[str, float]] = ()) -> None:
        """Each result is a family, and what one of its rows earned out of 1."""
        self._families: list[str] = []
        self._earned, self._possible = array("d"), array("q")
        for family, earned in results:
            self.add(family, earned)

    def add(self, family: str, earned: float, possible: int = 1) -> None:
        if not self._families or self._families[-1] != family:
            self._families.append(family)
            self._earned.append(0)
            self._possible.append(0)
        self._earned[-1] += earned
        self._possible[-1] += possible

    @property
    def earned(self) -> float:
        return fsum(self._earned)

    @property
    def possible(self) -> int:
        return sum(self._possible)

    @property
    def rate(self) -> float:
        return self.earned / self.possible

    @property
    def percent(self) -> int:
        return round(100 * self.earned / self.possible)

    def by_family(self) -> dict[str, tuple[float, int]]:
        """Each family's (earned, possible), in the order first seen."""
        sums: dict[str, tuple[float, int]] = {}
        for family, earned, possible in zip(
            self._families, self._earned, self._possible, strict=True
        ):
            earned_before, possible_before = sums.get(family, (0, 0))
            sums[family] = earned_before + earned, possible_before + possible
        return sums

    def sums(self) -> list[tuple[float, int]]:
        return list(self.by_family().values())

    def interval(self) -> Interval:
        return [round(end, 4) for end in interval(self.sums())]

    def percent_interval(self) -> Interval:
        return [round(100 * end, 1) for end in interval(self.sums())]
