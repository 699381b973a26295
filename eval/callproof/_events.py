"""How slow work tells whoever started it what is happening.

Any code may `emit` or `warn`. The Python API only logs the warnings; the command line installs
a listener that shows everything.
"""

import logging
import sys
from collections.abc import Coroutine, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")


class Listener:
    def event(self, name: str, details: Mapping[str, object]) -> None:
        """One of the events of docs/running.md."""
        if name == "warning":
            logging.getLogger("callproof").warning(details["message"])

    def tell(self, text: str) -> None:
        """A line about the work, which only a person needs."""

    def write(self, pieces: Iterable[str]) -> None:
        """A file whose name was given as `-`."""
        sys.stdout.writelines(pieces)

    def progress(self, fraction: float) -> None:
        """How far the step that was last announced has come."""

    def resumable(self, command: str) -> None:
        """From now on, this command finishes the work if it is interrupted."""

    def choose_model(self, models: list[str]) -> str | None:
        """Ask a person, where there is one."""
        return None

    def agree(self, lines: list[str]) -> bool:
        """Show a person what is about to happen, where there is one, and ask."""
        return False

    def wait_for(self, work: Coroutine[None, None, T]) -> T:
        """Block until `work` is done. It gets a thread, as a notebook's own has a loop running."""
        import asyncio
        from concurrent.futures import ThreadPoolExecutor

        loop = asyncio.new_event_loop()
        task = loop.create_task(work)

        def drive() -> T:
            with asyncio.Runner(loop_factory=lambda: loop) as runner:
                return runner.get_loop().run_until_complete(task)

        with ThreadPoolExecutor(1) as thread:
            try:
                return thread.submit(drive).result()
            except KeyboardInterrupt:
                loop.call_soon_threadsafe(task.cancel)
                raise


class Silence(Listener):
    def event(self, name: str, details: Mapping[str, object]) -> None:
        pass


_listener = ContextVar[Listener]("listener")
_notes = ContextVar[list[str]]("notes")
_kept_warnings = ContextVar[list[str]]("kept_warnings")


def listener() -> Listener:
    return _listener.get(None) or Listener()


def emit(name: str, /, **details: object) -> None:
    listener().event(name, details)


def announce(step: str) -> None:
    """A slow step of setting up, such as a download."""
    emit("demo_step", message=step)


def warn(message: str) -> None:
    if (kept := _kept_warnings.get(None)) is not None and message not in kept:
        kept.append(message)
    emit("warning", message=message)


def note(message: str) -> None:
    """A warning about an input. A caller that lists those in its result takes it instead."""
    if (taken := _notes.get(None)) is None:
        warn(message)
    elif message not in taken:
        taken.append(message)


def taking_notes(taken: list[str]) -> AbstractContextManager[list[str]]:
    return _setting(_notes, taken)


def listening(new: Listener) -> AbstractContextManager[Listener]:
    return _setting(_listener, new)


def keeping_warnings(kept: list[str]) -> AbstractContextManager[list[str]]:
    """Inside the block, each new warning is also added to `kept`."""
    return _setting(_kept_warnings, kept)


@contextmanager
def _setting(variable: ContextVar[T], value: T) -> Iterator[T]:
    token = variable.set(value)
    try:
        yield value
    finally:
        variable.reset(token)
