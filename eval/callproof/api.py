"""Run a suite from Python. Keywords mirror the flags of `callproof run`."""

import asyncio
import logging
import os
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

from callproof._run.events import Listener

if TYPE_CHECKING:
    import pandas

__all__ = ["evaluate", "results_frame", "run_benchmark"]

_Rows = Iterable[Mapping[str, Any]]


class _Log(Listener):
    def event(self, name: str, /, **details: Any) -> None:
        if name == "warning":
            logging.getLogger("callproof").warning(details["message"])


async def run_benchmark(
    *, suite: str | os.PathLike[str] | _Rows | None = None, **options: Any
) -> dict[str, Any]:
    """Run a suite and return the envelope.

    `suite` is what `--suite` takes, or rows. With `persist=False` no run folder is kept.
    If the endpoint fails some cases, the envelope comes back with `"complete": False`. If there
    is nothing to score, a `callproof.errors.CallproofError` is raised.
    """
    from callproof._data.load import suite_of_rows
    from callproof._results.envelope import envelope
    from callproof._run.options import parse_options
    from callproof._run.runner import execute, runs_parent

    if suite is None or isinstance(suite, str | os.PathLike):
        parsed, rows = parse_options(options | {"suite": suite}), None
    else:
        parsed, rows = parse_options(options), suite_of_rows(suite)
    with runs_parent(parsed) as parent:
        finished = await execute(parsed, _Log(), parent, rows)
        return envelope(finished.run, finished.head)


def evaluate(
    rows: str | os.PathLike[str] | _Rows | None = None, /, **options: Any
) -> dict[str, Any]:
    """`run_benchmark`, blocking. It works inside a running event loop, as in a notebook."""
    loop = asyncio.new_event_loop()
    task = loop.create_task(run_benchmark(**({} if rows is None else {"suite": rows}), **options))

    def drive() -> dict[str, Any]:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            return runner.get_loop().run_until_complete(task)

    with ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(drive).result()
        except KeyboardInterrupt:
            loop.call_soon_threadsafe(task.cancel)
            raise


def results_frame(*runs: str | os.PathLike[str]) -> "pandas.DataFrame":
    """Stored runs as one table, with a row for each case and trial.

    Each is a run id, a run folder or `"latest"`, which is the default.
    """
    import pandas

    from callproof._results.frame import flat_rows
    from callproof._results.store import open_run

    return pandas.DataFrame(flat_rows(open_run(os.fspath(run)) for run in runs or ["latest"]))
