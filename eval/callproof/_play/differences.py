"""Where a stored JSON value departs from one that was worked out afresh."""

from collections.abc import Iterator
from dataclasses import dataclass

from callproof._json_data import brief

_ABSENT = object()


@dataclass(frozen=True)
class Difference:
    path: str
    stored: object
    fresh: object

    @property
    def is_new_key(self) -> bool:
        return self.stored is _ABSENT

    def __str__(self) -> str:
        if isinstance(self.stored, list) and isinstance(self.fresh, list):
            return f"{self.path} has {len(self.stored)} entries, not {len(self.fresh)}"
        stored, fresh = (
            "absent" if v is _ABSENT else brief(v, 100) for v in (self.stored, self.fresh)
        )
        return f"{self.path} is {stored}, not {fresh}"


def differences(stored: object, fresh: object, path: str = "") -> Iterator[Difference]:
    if stored == fresh:
        return
    if isinstance(stored, dict) and isinstance(fresh, dict):
        for key in stored | fresh:
            inner = f"{path}.{key}".removeprefix(".")
            yield from differences(stored.get(key, _ABSENT), fresh.get(key, _ABSENT), inner)
    elif isinstance(stored, list) and isinstance(fresh, list) and len(stored) == len(fresh):
        for position, (one, other) in enumerate(zip(stored, fresh, strict=True)):
            yield from differences(one, other, f"{path}[{position}]")
    else:
        yield Difference(path, stored, fresh)
