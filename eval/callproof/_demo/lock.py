"""One process at a time prepares each thing in the cache."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from callproof._events import announce


@contextmanager
def sole_writer(target: Path) -> Iterator[None]:
    target.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(f"{target}.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        announce(f"Waiting for another callproof process, which is preparing {target}")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
