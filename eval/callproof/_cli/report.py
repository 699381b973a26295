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
        list[str], typer.Argument(metavar="RUN…", help="Run ids, run folders or `latest`.")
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
    as_json: output.JsonFlag = False,
) -> None:
    """Write a page, Markdown, a chart or JUnit XML from runs."""
    from callproof._report.charts import svg_report
    from callproof._report.content import report_of
    from callproof._report.html import html_report
    from callproof._report.junit import junit_report
    from callproof._report.markdown import markdown_report
    from callproof._results.store import open_run

    named = {"html": html, "markdown": markdown, "svg": svg, "junit": junit}
    files = {form: path for form, path in named.items() if path}
    _check_files(files, as_json)
    files = files or {"html": _DEFAULT_PAGE}
    made = report_of([open_run(n) for n in names], "shim" if shim else "raw", overlap=overlap)
    writers = {"markdown": markdown_report, "svg": svg_report, "junit": junit_report}
    for form, path in files.items():
        _write(path, html_report(made, max_cases) if form == "html" else [writers[form](made)])
    for warning in made.warnings:
        output.warn(warning)
    found = {"runs": [entry.head for entry in made.entries], "comparison": made.comparison}
    _announce(files, found if as_json else None)


def _check_files(files: dict[str, Path], as_json: bool) -> None:
    if len({path.resolve() for path in files.values()}) < len(files):
        raise InvalidInputError("Each format needs a file of its own.")
    if as_json and _STDOUT in files.values():
        raise InvalidInputError("--json and - would both write to stdout; name a file.")
    for form, path in files.items():
        if path.is_dir():
            raise InvalidInputError(f"--{form} {path} is a folder; name a file.")
        if path.suffix.lower() in (".json", ".jsonl", ".parquet", ".gguf") and path.exists():
            raise InvalidInputError(f"--{form} {path} would replace data; name another file.")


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
