"""`callproof report`."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from callproof._cli import output
from callproof._cli.compare import OverlapFlag, ShimFlag
from callproof._text import replacing
from callproof.errors import InvalidInputError

_DEFAULT_PAGE = Path("callproof-report.html")
_STDOUT = Path("-")


def _file(purpose: str) -> Any:
    return typer.Option(metavar="FILE", help=purpose)


def report(
    names: Annotated[
        list[str],
        typer.Argument(
            metavar="RUN…",
            help="Run ids, run folders or `latest`. Model repos or cards make a leaderboard.",
        ),
    ],
    html: Annotated[
        Path | None, _file(f"One page that works offline. With no file named: {_DEFAULT_PAGE}.")
    ] = None,
    markdown: Annotated[Path | None, _file("For a pull request. Any FILE may be -.")] = None,
    svg: Annotated[Path | None, _file("A chart for a model card.")] = None,
    junit: Annotated[Path | None, _file("JUnit XML, for CI.")] = None,
    shim: ShimFlag = False,
    overlap: OverlapFlag = False,
    max_cases: Annotated[
        int, typer.Option(metavar="N", min=0, help="The most cases that the page lists.")
    ] = 2000,
    suite: Annotated[
        str | None,
        typer.Option(metavar="ID[@REVISION]", help="The dataset that a leaderboard ranks on."),
    ] = None,
    as_json: output.JsonFlag = False,
) -> None:
    """Write a page, Markdown, a chart or JUnit XML from runs, or a leaderboard from cards."""
    from callproof._publish.leaderboard import is_card

    named = {"html": html, "markdown": markdown, "svg": svg, "junit": junit}
    files = {form: path for form, path in named.items() if path}
    _check_files(files, as_json)
    files, side = files or {"html": _DEFAULT_PAGE}, "shim" if shim else "raw"
    if any(map(is_card, names)):
        if junit or overlap:
            raise InvalidInputError("--junit and --overlap are for runs, not for cards.")
        result = _of_cards(names, files, side, suite)
    elif suite:
        raise InvalidInputError("--suite is for a leaderboard of model repos or cards.")
    else:
        result = _of_runs(names, files, side, overlap, max_cases)
    _announce(files, result if as_json else None)


def _of_runs(
    names: list[str], files: dict[str, Path], side: str, overlap: bool, max_cases: int
) -> dict[str, Any]:
    from callproof._report.charts import svg_report
    from callproof._report.content import report_of
    from callproof._report.html import html_report
    from callproof._report.junit import junit_report
    from callproof._report.markdown import markdown_report
    from callproof._results.store import open_run

    made = report_of([open_run(name) for name in names], side, overlap=overlap)
    writers = {"markdown": markdown_report, "svg": svg_report, "junit": junit_report}
    for form, path in files.items():
        _write(path, html_report(made, max_cases) if form == "html" else [writers[form](made)])
    for warning in made.warnings:
        output.warn(warning)
    return {"runs": [entry.head for entry in made.entries], "comparison": made.comparison}


def _of_cards(
    names: list[str], files: dict[str, Path], side: str, suite: str | None
) -> dict[str, Any]:
    from callproof._cli.running import show_blocks
    from callproof._publish.leaderboard import leaderboard
    from callproof._report.leaderboard import leaderboard_blocks, leaderboard_html, leaderboard_svg
    from callproof._results.summary import as_markdown

    board = leaderboard(names, suite, side)
    forms: dict[str, Iterable[str]] = {
        "html": leaderboard_html(board),
        "markdown": [as_markdown(leaderboard_blocks(board))],
        "svg": [leaderboard_svg(board)],
    }
    for form, path in files.items():
        _write(path, forms[form])
    if not output.json_mode and _STDOUT not in files.values():
        show_blocks(leaderboard_blocks(board))
        output.say()
    return {"leaderboard": board}


def _check_files(files: dict[str, Path], as_json: bool) -> None:
    if len({path.resolve() for path in files.values()}) < len(files):
        raise InvalidInputError("Each format needs a file of its own.")
    if as_json and _STDOUT in files.values():
        raise InvalidInputError("--json and - would both write to stdout; name a file.")
    for form, path in files.items():
        if path.is_dir():
            raise InvalidInputError(f"--{form} {path} is a folder; name a file.")
        is_data = path.suffix.lower() in (".json", ".jsonl", ".parquet", ".gguf")
        if (is_data or path.name.lower() == "readme.md") and path.exists():
            raise InvalidInputError(f"--{form} {path} would replace your file; name another.")


def _write(path: Path, pieces: Iterable[str]) -> None:
    if path == _STDOUT:
        sys.stdout.buffer.writelines(piece.encode() for piece in pieces)
    else:
        with replacing(path) as file:
            file.writelines(pieces)


def _announce(files: dict[str, Path], result: dict[str, Any] | None) -> None:
    if result is not None:
        output.print_json({"files": {form: str(path) for form, path in files.items()}} | result)
        return
    say = output.tell if _STDOUT in files.values() else output.say
    for path in files.values():
        if path != _STDOUT:
            say(f"Wrote {path}")
