"""How slow set-up work tells its caller what it is doing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout


@dataclass(frozen=True)
class Step:
    """A sentence when `fraction` is None, else the progress of the sentence before it."""

    text: str = ""
    fraction: float | None = None


Report = Callable[[Step], None]


def silent(step: Step) -> None:
    """A `Report` for callers with no one to tell."""


def size_text(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"


@contextmanager
def sole_writer(target: Path, report: Report) -> Iterator[None]:
    """Keep other processes from making `target` at the same time."""
    target.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(f"{target}.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        report(Step(f"Waiting for another callproof process, which is preparing {target}"))
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
