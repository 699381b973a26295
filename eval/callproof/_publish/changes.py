"""What differs between two versions of a dataset, and the version number that this calls for."""

import hashlib
from dataclasses import dataclass, field

from callproof._data import built
from callproof._data.calibration import read_samples
from callproof._data.locate import Stored
from callproof._data.rows import uniquely_named
from callproof._json import dumps_line

Version = tuple[int, int, int]
_KINDS = ("added", "changed", "removed")


@dataclass
class Inventory:
    """By each row's name, hashes of what can change a score and of the whole row."""

    rows: dict[str, tuple[bytes, bytes]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    def add(self, name: str, scored: str, whole: str) -> None:
        self.rows[name] = (_hash(scored), _hash(whole))

    def same_as(self, other: "Inventory") -> bool:
        is_whole = not self.problems and not other.problems
        return is_whole and list(self.rows.items()) == list(other.rows.items())


@dataclass(frozen=True)
class Changes:
    """`reworded` rows differ only in what no score depends on: `about`, `tags` and `proof`."""

    added: list[str]
    changed: list[str]
    removed: list[str]
    reworded: list[str]
    reordered: bool
    unreadable: bool  # some older rows could not be compared

    @property
    def summary(self) -> str:
        parts = [f"{len(getattr(self, kind)):,} {kind}" for kind in _KINDS]
        parts += [f"{len(self.reworded):,} reworded"] * bool(self.reworded)
        parts += ["reordered"] * self.reordered + ["older rows unreadable"] * self.unreadable
        return ", ".join(parts)

    def listed(self, most: int) -> list[tuple[str, str]]:
        """Pairs such as ("added", name), with a count in place of the names past `most`."""
        pairs = []
        for kind in (*_KINDS, "reworded"):
            names = getattr(self, kind)
            rest = [f"and {len(names) - most:,} more"] * (len(names) > most)
            pairs += [(kind, name) for name in names[:most] + rest]
        return pairs

    def least_after(self, version: Version) -> Version:
        major, minor, patch = version
        if self.changed or self.removed or self.unreadable:
            return major + 1, 0, 0
        return (major, minor + 1, 0) if self.added else (major, minor, patch + 1)


def inventory_of(stored: Stored) -> Inventory:
    inventory = Inventory()
    problems = inventory.problems
    if stored.kind == "cases":
        for case in uniquely_named(stored.cases(problems), problems):
            inventory.add(case.name, case.scored_json, dumps_line(case.row()))
    else:
        for sample in read_samples(stored.rows(problems), problems):
            inventory.add(sample.name, text := dumps_line(sample.columns()), text)
    return inventory


def compare(older: Inventory, newer: Inventory) -> Changes:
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
