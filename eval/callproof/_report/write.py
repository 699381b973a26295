"""`report`: runs or cards into the files that were asked for."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from callproof._cards.leaderboard import is_card, leaderboard
from callproof._events import listener, warn
from callproof._model.outputs import Leaderboard, ReportResult
from callproof._model.records import Side
from callproof._report.charts import svg_report
from callproof._report.content import Report
from callproof._report.html import html_report
from callproof._report.junit import junit_report
from callproof._report.leaderboard import leaderboard_blocks, leaderboard_html, leaderboard_svg
from callproof._report.markdown import markdown_report
from callproof._report.retold import retold
from callproof._results.blocks import as_markdown
from callproof._results.folder import Run
from callproof._results.saved import open_whole_run
from callproof._text import replacing
from callproof.errors import InvalidInputError

_DEFAULT_PAGE = Path("callproof-report.html")
_STDOUT = Path("-")
_Forms = dict[str, Callable[[], Iterable[str]]]  # each is made only if it is wanted


def write_report(
    names: Sequence[str],
    files: dict[str, Path],
    *,
    side: Side,
    overlap: bool,
    by_name: bool,
    max_cases: int,
    suite: str | None,
) -> ReportResult:
    """`files` are by form: html, markdown, svg or junit."""
    _check_files(files)
    files = files or {"html": _DEFAULT_PAGE}
    if any(map(is_card, names)):
        if "junit" in files or overlap or by_name:
            raise InvalidInputError("--junit, --overlap and --by-name are for runs, not for cards.")
        forms, result = _of_cards(leaderboard(names, suite, side))
    elif suite:
        raise InvalidInputError("--suite is for a leaderboard of model repos or cards.")
    else:
        runs = [open_whole_run(name) for name in names]
        report = Report(list(map(retold, runs)), side, overlap=overlap, by_name=by_name)
        forms, result = _of_runs(runs, report, max_cases)
    for form, path in files.items():
        if path == _STDOUT:
            listener().write(forms[form]())
        else:
            with replacing(path) as file:
                file.writelines(forms[form]())
    return {"files": {form: str(path) for form, path in files.items()}, **result}


def _of_runs(runs: list[Run], report: Report, max_cases: int) -> tuple[_Forms, ReportResult]:
    for warning in report.warnings:
        warn(warning)
    forms: _Forms = {
        "html": lambda: html_report(report, max_cases),
        "markdown": lambda: [markdown_report(report)],
        "svg": lambda: [svg_report(report)],
        "junit": lambda: [junit_report(report)],
    }
    envelopes = [  # as they are stored, though a page may word them anew
        entry.envelope if entry.run is run else entry.kind.envelope(run)
        for run, entry in zip(runs, report.entries, strict=True)
    ]
    return forms, {"runs": envelopes, "comparison": report.comparison}


def _of_cards(board: Leaderboard) -> tuple[_Forms, ReportResult]:
    forms: _Forms = {
        "html": lambda: leaderboard_html(board),
        "markdown": lambda: [as_markdown(leaderboard_blocks(board))],
        "svg": lambda: [leaderboard_svg(board)],
    }
    return forms, {"leaderboard": board}


def _check_files(files: dict[str, Path]) -> None:
    if len({path.resolve() for path in files.values()}) < len(files):
        raise InvalidInputError("Each format needs a file of its own.")
    for form, path in files.items():
        if path.is_dir():
            raise InvalidInputError(f"--{form} {path} is a folder; name a file.")
        is_data = path.suffix.lower() in (".json", ".jsonl", ".parquet", ".gguf")
        if (is_data or path.name.lower() == "readme.md") and path.exists():
            raise InvalidInputError(f"--{form} {path} would replace your file; name another.")
