"""Which fields of the changed rows differ, and from what to what, for a reviewer."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile

from callproof._json_data import Object, dumps
from callproof._model.outputs import Changes, Edit
from callproof._release.changes import Inventory, named_rows
from callproof._text import count, shortened

_MAX_ROWS = 1000
_CONTEXT, _MAX_SHOWN = 30, 300  # characters around what differs, and in all

_Change = tuple[str, str | None, str | None]  # a field, and its value before and after


def edits_between(older: Inventory, newer: Inventory, changes: Changes) -> list[Edit]:
    """An edit to a family is the same in each variant, and is listed once."""
    names = set([*changes["changed"], *changes["reworded"]][:_MAX_ROWS])
    before, after = _rows(older, names), _rows(newer, names)
    rows_with: defaultdict[_Change, list[str]] = defaultdict(list)
    for name in after:
        for change in _changes(before[name], after[name], ""):
            rows_with[change].append(name)
    return [
        Edit(names=own, field=field, before=old, after=new)
        for (field, old, new), own in rows_with.items()
    ]


def edit_lines(edits: list[Edit], most: int) -> Iterator[str]:
    for edit in edits[:most]:
        first, *others = edit["names"]
        rows = f"{first} and {count(len(others), 'more row')}" if others else first
        before, after = edit["before"] or "nothing", edit["after"] or "nothing"
        yield f"{rows}: {edit['field']}: {before} → {after}"
    if len(edits) > most:
        yield f"and {count(len(edits) - most, 'more edit')}"


def _rows(inventory: Inventory, names: set[str]) -> dict[str, Object]:
    rows = named_rows(inventory.stored, []) if inventory.stored and names else ()
    return {name: row for name, _, row in rows if name in names}


def _changes(old: object, new: object, path: str) -> Iterator[_Change]:
    """Values are compared as text, as a digest does: 1 is not 1.0, and the order of keys counts."""
    if dumps(old) == dumps(new):
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            inner = f"{path}.{key}".removeprefix(".")
            if key in old and key in new:
                yield from _changes(old[key], new[key], inner)
            else:
                yield _whole(inner, *([side[key]] if key in side else [] for side in (old, new)))
        orders = [[key for key in side if key in old and key in new] for side in (old, new)]
        if orders[0] != orders[1]:
            yield f"{path}, the order of its keys", *_around_difference(*map(dumps, orders))
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for position, pair in enumerate(zip(old, new, strict=True)):
            yield from _changes(*pair, f"{path}[{position}]")
    elif isinstance(old, list) and isinstance(new, list):
        start, end = _common_ends(list(map(dumps, old)), list(map(dumps, new)))
        yield _whole(f"{path}[{start}]", old[start : len(old) - end], new[start : len(new) - end])
    else:
        yield path, *_around_difference(dumps(old), dumps(new))


def _whole(path: str, removed: Sequence[object], added: Sequence[object]) -> _Change:
    def shown(values: Sequence[object]) -> str | None:
        return shortened(", ".join(map(dumps, values)), _MAX_SHOWN) or None

    return path, shown(removed), shown(added)


def _around_difference(old: str, new: str) -> tuple[str, str]:
    start, end = (max(length - _CONTEXT, 0) for length in _common_ends(old, new))

    def shown(text: str) -> str:
        middle = shortened(text[start : len(text) - end], _MAX_SHOWN)
        return f"{'…' if start else ''}{middle}{'…' if end else ''}"

    return shown(old), shown(new)


def _common_ends(old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
    """How many items they share at the start, and how many more at the end."""

    def shared(one: Sequence[str], other: Sequence[str]) -> int:
        return sum(
            1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))
        )

    start = shared(old, new)
    return start, shared(old[start:][::-1], new[start:][::-1])
