"""A run as the command line shows it: events or a progress bar, then the result."""

import asyncio
import io
import signal
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from callproof import errors
from callproof._cli import output
from callproof._connect.address import parse_address
from callproof._connect.secrets import REDACTED, secrets_in
from callproof._data.suite import Suite
from callproof._results.envelope import write_envelope
from callproof._results.summary import Block, Items, Text, summary_blocks
from callproof._run.completion import Finished
from callproof._run.events import Listener
from callproof._run.options import Options
from callproof._run.runner import execute
from callproof._text import printable, replacing

if TYPE_CHECKING:
    from rich.progress import Progress


@contextmanager
def _interruptible() -> Iterator[None]:
    """asyncio's handler would hold a Ctrl-C back until the question was answered."""
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, earlier)


class Reporter(Listener):
    def __init__(self, stack: ExitStack | None = None) -> None:
        self.run_id: str | None = None
        self._stack = stack
        self._bar: Progress | None = None

    def event(self, name: str, /, **details: Any) -> None:
        output.event(name, **details)
        if name == "run_started":
            self.run_id = details["run_id"]
        if not output.json_mode:
            self._show(name, details)

    def _show(self, name: str, details: dict[str, Any]) -> None:
        match name:
            case "warning":
                output.tell(f"Warning: {details['message']}")
            case "server_discovered":
                output.tell(f"Found a server at {details['base_url']} ({details['backend']}).")
            case "model_auto_selected":
                output.tell(f"Model: {details['model']}")
            case "perf_started":
                output.tell("Measuring throughput.")
            case "run_started":
                output.tell(f"Run {details['run_id']}")
                self._start_bar(details["total"], details["total"] - details["pending"])
            case "scenario_start" if self._bar:
                self._bar.update(self._task, description=printable(details["scenario_id"])[:30])
            case "scenario_result" if self._bar:
                self._bar.advance(self._task)
            case "scenario_result":
                raw, shim = details["status"], details["shim_status"]
                status = raw if raw == shim else f"raw {raw}, shim {shim}"
                output.tell(f"{details['scenario_id']}: {status}")

    def _start_bar(self, total: int, done: int) -> None:
        if self._stack is None or not sys.stderr.isatty():
            return
        from rich import progress

        bar = progress.Progress(
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.description}", markup=False),
            console=output.console(stderr=True),
            transient=True,
        )
        self._bar = self._stack.enter_context(bar)
        self._task = bar.add_task("", total=total, completed=done)

    def agree(self, lines: list[str]) -> bool:
        output.tell("\n".join(lines))
        with _interruptible():
            return output.is_interactive() and typer.confirm("Go ahead?", err=True)

    def choose_model(self, models: list[str]) -> str | None:
        if not output.is_interactive():
            return None
        for number, model in enumerate(models, 1):
            output.tell(f"{number:3}. {model}")
        while True:
            with _interruptible():
                answer = typer.prompt("Which model", default="1", err=True).strip()
            if answer in models:
                return str(answer)
            if answer.isdecimal() and 1 <= int(answer) <= len(models):
                return models[int(answer) - 1]


def run_with_progress(options: Options, suite: Suite | None = None) -> Finished:
    """Run to the end. Ctrl-C and SIGTERM leave a run that can be resumed, and say how."""
    with ExitStack() as stack:
        reporter = Reporter(stack)
        if options.ray:  # Ray prints its own notices where the result belongs
            stack.enter_context(redirect_stdout(io.StringIO()))

        async def until_terminated() -> Finished:
            task = asyncio.current_task()
            assert task
            with suppress(NotImplementedError):  # Windows
                asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
            return await execute(options, reporter, suite=suite)

        stack.callback(signal.signal, signal.SIGTERM, signal.getsignal(signal.SIGTERM))
        try:
            return asyncio.run(until_terminated())
        except (KeyboardInterrupt, asyncio.CancelledError) as stop:
            error = errors.CallproofError(f"Interrupted.{_resume_hint(reporter.run_id, options)}")
            error.exit_code = 130 if isinstance(stop, KeyboardInterrupt) else 143
            raise error from None
        except BrokenPipeError:
            raise
        except OSError as failure:
            hint = _resume_hint(reporter.run_id, options)
            message = f"Cannot write the run folder: {failure.strerror or failure}.{hint}"
            raise errors.CallproofError(message) from None


def _resume_hint(run_id: str | None, options: Options) -> str:
    if run_id is None:
        return ""
    has_private_url = len(options.base_url) > 1 or any(
        "?" in u or "@" in u or REDACTED in parse_address(u).shown for u in options.base_url
    )
    unstored = {
        "--base-url": has_private_url,
        "--api-key": options.api_key,
        "--header": options.header,
        "--extra-body": secrets_in(options.extra_body),
        "--mcp": options.mcp,
        "--judge-api-key": options.judge_api_key,
    }
    again = "".join(f" {name} …" for name, given in unstored.items() if given)
    return f" To finish the run: callproof --resume {run_id}{again}"


def show_blocks(blocks: Iterable[Block]) -> None:
    from rich import box
    from rich.table import Table

    console = output.console()
    for block in blocks:
        console.print()
        if isinstance(block, Text):
            style = {"title": "bold", "plain": "", "alert": "bold yellow"}[block.tone]
            console.print(printable(block.text), style=style, soft_wrap=True)
        elif isinstance(block, Items):
            console.print(printable(block.title), style="bold")
            for item in block.items:
                console.print(f"- {printable(' '.join(item.splitlines()))}", soft_wrap=True)
        else:
            table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
            for title in block.header:
                table.add_column(printable(title), overflow="fold")
            for row in block.rows:
                table.add_row(*map(printable, row))
            console.print(table)


def show_result(finished: Finished, json_file: Path | None = None) -> None:
    run, head = finished.run, finished.head
    if json_file:
        with replacing(json_file) as file:
            write_envelope(run, head, file)
    elif output.json_mode:
        write_envelope(run, head, sys.stdout)
    else:
        show_blocks(summary_blocks(run, head))
        output.say(f"\nRun folder: {run.folder}")
    output.event(
        "benchmark_complete",
        final_score=head["final_score"],
        complete=head["complete"],
        json_file=json_file and str(json_file),
    )


def raise_if_incomplete(finished: Finished, options: Options) -> None:
    if error := finished.error:
        hint = _resume_hint(finished.run.id, options)
        raise errors.EndpointError(error.code, f"{str(error).rstrip('.')}.{hint}")
