"""What differs between two versions of a dataset, and the version number that this calls for."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from callproof._calib.samples import read_samples
from callproof._data import built
from callproof._data.locate import Stored
from callproof._data.rows import uniquely_named
from callproof._json_data import Object, dumps_line
from callproof._model.outputs import Changes

Version = tuple[int, int, int]
_WAYS: tuple[Literal["added", "changed", "removed", "reworded"], ...]
_WAYS = ("added", "changed", "removed", "reworded")


@dataclass
class Inventory:
    """By each row's name, hashes of what can change a score and of the whole row."""

    rows: dict[str, tuple[bytes, bytes]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    stored: Stored | None = None  # where the rows can be read again

    def add(self, name: str, scored: str, whole: str) -> None:
        self.rows[name] = (_hash(scored), _hash(whole))

    def same_as(self, other: "Inventory") -> bool:
        is_whole = not self.problems and not other.problems
        return is_whole and list(self.rows.items()) == list(other.rows.items())


def changes_summary(changes: Changes) -> str:
    parts = [f"{len(changes[way]):,} {way}" for way in _WAYS if changes[way] or way != "reworded"]
    if changes["reordered"]:
        parts.append("reordered")
    if changes["unreadable"]:
        parts.append("older rows unreadable")
    return ", ".join(parts)


def changed_names(changes: Changes, most: int) -> Iterator[tuple[str, str]]:
    """Pairs such as ("added", name), with a count in place of the names past `most`."""
    for way in _WAYS:
        yield from ((way, name) for name in changes[way][:most])
        if len(changes[way]) > most:
            yield way, f"and {len(changes[way]) - most:,} more"


def least_version_after(version: Version, changes: Changes) -> Version:
    major, minor, patch = version
    if changes["changed"] or changes["removed"] or changes["unreadable"]:
        return major + 1, 0, 0
    return (major, minor + 1, 0) if changes["added"] else (major, minor, patch + 1)


def inventory_of(stored: Stored) -> Inventory:
    inventory = Inventory(stored=stored)
    for name, scored, row in named_rows(stored, inventory.problems):
        inventory.add(name, scored, dumps_line(row))
    return inventory


def named_rows(stored: Stored, problems: list[str]) -> Iterator[tuple[str, str, Object]]:
    """Each row's name, the part of it that can change a score, and all of it."""
    if stored.kind == "cases":
        for case in uniquely_named(stored.cases(problems), problems):
            yield case.name, case.scored_json, case.row()
    else:
        for sample in read_samples(stored.rows(problems), problems):
            yield sample.name, dumps_line(sample.columns()), sample.columns()


def changes_between(older: Inventory, newer: Inventory) -> Changes:
    old, new = older.rows, newer.rows
    kept = [name for name in new if name in old]
    return Changes(
        added=[name for name in new if name not in old],
        changed=[name for name in kept if old[name][0] != new[name][0]],
        removed=[name for name in old if name not in new],
        reworded=[name for name in kept if old[name][0] == new[name][0] and old[name] != new[name]],
        reordered=kept != [name for name in old if name in new],
        unreadable=bool(older.problems),
    )


def version_of(tag: str) -> Version | None:
    found = built.VERSION_TAG.fullmatch(tag)
    return (int(found[1]), int(found[2]), int(found[3])) if found else None


def tag_of(version: Version) -> str:
    return "v{}.{}.{}".format(*version)


def _hash(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()[:16]
