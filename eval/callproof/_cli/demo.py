"""`callproof demo`."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from callproof._cli import output
from callproof._json import dumps
from callproof.errors import CallproofError, InvalidInputError

if TYPE_CHECKING:
    from callproof._demo.steps import Report, Step
    from callproof._run.completion import Finished
    from callproof._run.options import Options

_PROMPT_ROOM = 3840  # tokens; with the default reply, a context of 4096


def demo(
    model: Annotated[
        str,
        typer.Option(
            "--model",
            metavar="MODEL",
            help="A SmolLM2-Instruct size (135M, 360M, 1.7B), a GGUF file, or a GGUF on the Hub: "
            "owner/repo, owner/repo:QUANT or owner/repo/file.gguf.",
        ),
    ] = "HuggingFaceTB/SmolLM2-135M-Instruct",
    chat_template: Annotated[
        str | None,
        typer.Option(
            metavar="TEMPLATE",
            help="hermes, hermes-compact or a Jinja file. "
            "By default hermes for a SmolLM2 size, and a GGUF's own for a GGUF.",
        ),
    ] = None,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Where the dataset and the card go.")
    ] = Path("callproof-demo"),
    threads: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="CPU threads for llama-server.")
    ] = None,
    max_tokens: Annotated[
        int, typer.Option(metavar="N", min=1, help="Longest reply. Raise it for a thinking model.")
    ] = 256,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", help="For one request.")] = 900,
    serve_only: Annotated[
        bool, typer.Option("--serve", help="Only start the server and print its URL, until Ctrl-C.")
    ] = False,
    as_json: output.JsonFlag = False,
) -> None:
    """Score a small real model and write its card, with no set-up."""
    from callproof._demo.model import get_model, read_template
    from callproof._demo.server import serve, wait_until_stopped
    from callproof._publish.build import build
    from callproof._run.options import parse_options

    # Whatever can be refused is refused before anything is downloaded.
    settings: dict[str, object] = {"max_tokens": max_tokens, "timeout": timeout}
    parse_options(settings)
    if chat_template:
        read_template(chat_template)
    if out.exists() and not out.is_dir() and not serve_only:
        raise InvalidInputError(f"{out} is a file; name a folder with --out.")

    with ExitStack() as running:
        with _set_up_progress() as report:
            chosen = get_model(model, report)
            if not serve_only:
                build("gate", out / "gate")
                _announce(f"Built the gate's cases as Parquet in {out / 'gate'}")
            server = serve(
                chosen,
                template=chat_template,
                threads=threads,
                context=_PROMPT_ROOM + max_tokens,
                report=report,
            )
            base_url = running.enter_context(server)
        if serve_only:
            output.say(dumps({"base_url": base_url}) if as_json else base_url)
            output.tell("Ctrl-C stops the server.")
            wait_until_stopped(base_url)
        if chosen.is_split:
            output.warn("The weights are in several files, so the card records no hash of them.")
        else:
            settings["weights"] = chosen.weights
        finished = _run(parse_options(settings | {"suite": out / "gate", "base_url": base_url}))
    _finish(finished, out)


def _run(options: "Options") -> "Finished":
    """`run` would advise `--resume`, but this server will be gone."""
    from callproof._cli.running import run_with_progress, show_result

    try:
        finished = run_with_progress(options)
    except CallproofError as error:
        if error.exit_code > 128:
            error.args = ("Interrupted.",)
        raise
    if error_at_end := finished.error:
        show_result(finished)
        raise error_at_end
    return finished


def _finish(finished: "Finished", out: Path) -> None:
    from callproof._cli.running import show_result
    from callproof._publish.model_card import write_card

    written = write_card(finished.run, _card_path(out, finished.run.config["model"]))
    for warning in written.warnings:
        output.warn(warning)
    places = {"dataset": str(out / "gate"), "card": str(written.path)}
    show_result(replace(finished, head=finished.head | {"demo": places}))
    if not output.json_mode:
        output.say(f"Dataset:    {places['dataset']}\nModel card: {places['card']}")
        output.tell("\nTo score a server of your own: callproof --suite gate --base-url URL")


def _card_path(out: Path, model: str) -> Path:
    """README.md, unless that is the card of another model or a file of the user's."""
    from callproof._publish.card_file import card_path, read_card
    from callproof._publish.model_index import placed_claims

    readme = card_path(out) if out.is_dir() else out / "README.md"
    if not readme.exists():
        return readme
    with suppress(CallproofError):
        claims = placed_claims(read_card(readme).data(), str(readme), faults=[])
        if any(placed.claim.model == model for placed in claims):
            return readme
    return out / f"README-{Path(model).name}.md"


def _announce(text: str) -> None:
    output.event("demo_step", message=text)
    output.tell(text)


@contextmanager
def _set_up_progress() -> Iterator["Report"]:
    """Each step as a line or an event; on a terminal, with a bar below it."""
    from rich import progress

    bar = progress.Progress(
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=output.console(stderr=True),
        transient=True,
        disable=output.json_mode or not sys.stderr.isatty(),
    )
    quarters = 0

    def report(step: "Step") -> None:
        nonlocal quarters
        if step.fraction is None:
            quarters = 0
            _announce(step.text)
            for finished in bar.task_ids:
                bar.remove_task(finished)
            bar.add_task("", total=None)
            return
        for task in bar.task_ids:
            bar.update(task, total=1, completed=step.fraction)
        if bar.disable and quarters < (reached := min(4, int(step.fraction * 4))):
            quarters = reached
            output.event("demo_progress", fraction=reached / 4)
            output.tell(f"  {reached / 4:.0%}")

    with bar:
        yield report
