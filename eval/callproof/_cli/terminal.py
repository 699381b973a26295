"""The command line's listener: events or lines, a progress bar, questions and signals."""

import signal
import sys
import time
from collections.abc import Coroutine, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING, TypeVar

import typer

from callproof._cli import output
from callproof._events import Listener
from callproof._text import printable
from callproof.errors import CallproofError

if TYPE_CHECKING:
    from rich.progress import Progress

_Result = TypeVar("_Result")
_LONG_WAIT = 3  # seconds
# What a person is told of each event.
_LINES = {
    "warning": "Warning: {message}",
    "demo_step": "{message}",
    "server_discovered": "Found a server at {base_url} ({backend}).",
    "model_auto_selected": "Model: {model}",
    "run_started": "Run {run_id}",
    "rung_judged": "{model}: {verdict}",
    "perf_started": "Measuring throughput.",
    "play_judged": "{done}/{total} {scenario_id}, {kind}: {judged}",
}


class _Countdown:
    """What a bar shows, for a log that cannot have one."""

    def __init__(self, total: int, done: int) -> None:
        self._total, self._done, self._done_before = total, done, done
        self._started = time.monotonic()

    def one_more(self) -> str:
        self._done += 1
        if self._done > self._total:  # such as when a judge grades a finished run
            return ""
        pace = (time.monotonic() - self._started) / (self._done - self._done_before)
        seconds = pace * (self._total - self._done)
        left = f"{seconds:.0f} s" if seconds < 90 else f"{seconds / 60:,.0f} min"
        counted = f"{self._done:,} of {self._total:,}"
        return f" ({counted}, about {left} left)" if self._done < self._total else f" ({counted})"


class Terminal(Listener):
    def __init__(self) -> None:
        self._resume_hint = ""
        self._bar: Progress | None = None
        self._has_waited = False
        self._countdown = _Countdown(0, 0)
        self._quarters = 0  # of the announced step, as far as they have been told

    @property
    def has_bar(self) -> bool:
        return self._bar is not None

    def event(self, name: str, details: Mapping[str, object]) -> None:
        output.event(name, **details)
        if name in _LINES:
            output.tell(_LINES[name].format(**details))
        if name == "demo_step":
            self._quarters = 0
            self._show_bar(None, 0)
        elif name == "run_started":
            total, pending = (int(str(details[key])) for key in ("total", "pending"))
            self._countdown = _Countdown(total, total - pending)
            self._show_bar(total, total - pending)
        elif name == "waiting":
            self._show_wait(float(str(details["seconds"])), details["status"])
        elif name == "scenario_start" and self._bar:
            self._bar.update(self._task, description=printable(str(details["scenario_id"]))[:30])
        elif name == "scenario_result" and self._bar:
            self._bar.advance(self._task)
        elif name == "scenario_result":
            raw, shim = details["status"], details["shim_status"]
            status = raw if raw == shim else f"raw {raw}, shim {shim}"
            output.tell(f"{details['scenario_id']}: {status}{self._countdown.one_more()}")

    def _show_wait(self, seconds: float, status: object) -> None:
        """Of many short pauses, only the first gets a line."""
        if self._bar:
            self._bar.update(self._task, description=f"waiting {seconds:g} s")
        if seconds >= _LONG_WAIT or not self._has_waited:
            output.tell(f"The server limits requests (HTTP {status}). All wait for {seconds:g} s.")
        self._has_waited = True

    def progress(self, fraction: float) -> None:
        if self._bar:
            self._bar.update(self._task, total=100, completed=100 * fraction)
        elif self._quarters < (reached := min(4, int(fraction * 4))):
            self._quarters = reached
            output.event("demo_progress", fraction=reached / 4)
            output.tell(f"  {reached / 4:.0%}")

    def _show_bar(self, total: int | None, done: int) -> None:
        self.close()
        if output.json_mode or not output.is_live or not sys.stderr.isatty():
            return
        from rich import progress

        self._bar = progress.Progress(
            progress.BarColumn(),
            progress.MofNCompleteColumn() if total else progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
            progress.TimeRemainingColumn(),
            progress.TextColumn("{task.description}", markup=False),
            console=output.console(stderr=True),
            transient=True,
        )
        self._task = self._bar.add_task("", total=total, completed=done)
        self._bar.start()

    def close(self) -> None:
        """Take the bar down."""
        if self._bar:
            self._bar.stop()
        self._bar = None

    def tell(self, text: str) -> None:
        output.tell(text)

    def write(self, pieces: Iterable[str]) -> None:
        sys.stdout.buffer.writelines(piece.encode() for piece in pieces)

    def resumable(self, command: str) -> None:
        self._resume_hint = f" To finish the run: {command}"

    def agree(self, lines: list[str]) -> bool:
        output.tell("\n".join(lines))
        with _on_signal(signal.SIGINT, signal.default_int_handler):
            return output.is_interactive() and typer.confirm("Go ahead?", err=True)

    def choose_model(self, models: list[str]) -> str | None:
        if not output.is_interactive():
            return None
        for number, model in enumerate(models, 1):
            output.tell(f"{number:3}. {model}")
        while True:
            # asyncio's handler would hold a Ctrl-C back until the question was answered.
            with _on_signal(signal.SIGINT, signal.default_int_handler):
                answer: str = typer.prompt("Which model", default="1", err=True).strip()
            if answer in models:
                return answer
            if answer.isdecimal() and 1 <= int(answer) <= len(models):
                return models[int(answer) - 1]

    def wait_for(self, work: Coroutine[None, None, _Result]) -> _Result:
        """Ctrl-C and SIGTERM leave a run that can be resumed, and say how."""
        import asyncio

        async def until_terminated() -> _Result:
            task = asyncio.current_task()
            assert task
            with suppress(NotImplementedError):  # Windows
                asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
            return await work

        self._resume_hint = ""
        try:
            with closing(self), _on_signal(signal.SIGTERM, signal.getsignal(signal.SIGTERM)):
                return asyncio.run(until_terminated())
        except (KeyboardInterrupt, asyncio.CancelledError) as stop:
            error = CallproofError(f"Interrupted.{self._resume_hint}")
            error.exit_code = 130 if isinstance(stop, KeyboardInterrupt) else 143
            raise error from None
        except BrokenPipeError:
            raise
        except OSError as error:
            message = f"Cannot write the run folder: {error.strerror or error}."
            raise CallproofError(
                (output.limit_advice(error) or message) + self._resume_hint
            ) from None


@contextmanager
def _on_signal(number: int, handler: "signal._HANDLER") -> Iterator[None]:
    earlier = signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, earlier)
