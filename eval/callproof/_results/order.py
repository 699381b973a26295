"""The order in which runs began, which a clock that was set back would not tell."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

_ORDER = ".order"  # beside the run folders: their names, one to a line


def note_start(folder: Path) -> None:
    """Folders that came some other way are listed first, so that this one follows them all."""
    known = _listed(folder.parent)
    others = sorted({path.name for path in folder.parent.glob("[!.]*")} - {*known, folder.name})
    with (folder.parent / _ORDER).open("a", encoding="utf-8", errors="replace") as file:
        file.write("".join(f"{name}\n" for name in (*others, folder.name)))


def oldest_first(parent: Path, started: Mapping[str, str]) -> list[str]:
    """`started` gives each folder's time, which is all that is known of one that was copied in."""
    listed = [name for name in _listed(parent) if name in started]
    others = sorted(started.keys() - set(listed), key=lambda name: (started[name], name))
    newest = max((started[name] for name in listed), default="")
    older = [name for name in others if started[name] <= newest]
    return [*older, *listed, *others[len(older) :]]


def _listed(parent: Path) -> dict[str, None]:
    with suppress(FileNotFoundError):
        return dict.fromkeys((parent / _ORDER).read_text("utf-8", "replace").splitlines())
    return {}
