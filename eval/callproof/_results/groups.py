"""Intervals for the scores of categories and for the weighted score."""

from array import array
from collections import Counter, defaultdict

from callproof._json import Object
from callproof._results.records import SIDES
from callproof._results.stats import interval

_COLUMNS = ("family", "rows", "raw", "shim", "weight", "weighted")


class Groups:
    """Points by category and family, at a few bytes a family."""

    def __init__(self) -> None:
        self._categories: defaultdict[str | None, dict[str, array[int]]] = defaultdict(
            lambda: {name: array("I") for name in _COLUMNS}
        )

    def add(self, family: int, record: Object) -> None:
        columns = self._categories[record["category"]]
        if not columns["family"] or columns["family"][-1] != family:
            for column in columns.values():
                column.append(0)
            columns["family"][-1] = family
        weight, points = record["difficulty"] or 1, record["raw"]["points"]
        columns["rows"][-1] += 1
        columns["raw"][-1] += points
        columns["shim"][-1] += record["shim"]["points"]
        columns["weight"][-1] += weight
        columns["weighted"][-1] += weight * points

    def category(self, name: str) -> Object:
        columns = self._categories[name]
        raw, shim = (_interval([columns], side, "rows") for side in SIDES)
        shim_percent = round(50 * sum(columns["shim"]) / sum(columns["rows"]))
        return {"interval": raw, "shim_percent": shim_percent, "shim_interval": shim}

    def weighted_interval(self) -> list[float]:
        return _interval(list(self._categories.values()), "weighted", "weight")


def _interval(parts: list[dict[str, "array[int]"]], points: str, size: str) -> list[float]:
    """A family's rows need not be neighbours, nor share a category."""
    earned: Counter[int] = Counter()
    sizes: Counter[int] = Counter()
    for columns in parts:
        for family, got, of in zip(columns["family"], columns[points], columns[size], strict=True):
            earned[family] += got
            sizes[family] += of
    return [round(100 * end, 1) for end in interval((earned[f] / 2, sizes[f]) for f in sizes)]
