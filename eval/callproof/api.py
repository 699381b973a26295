"""The Python API: docs/python.md.

A function that has a command's name is the code that the command runs. Its keywords are that
command's flags, and it returns what `--json` prints. Each imports what it needs when it is
called, so that importing this module stays quick.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, overload

from callproof._events import listener, warn
from callproof._json_data import Object
from callproof._model.case import FIELDS
from callproof._model.envelope import Envelope
from callproof._model.options import FLAGS, RERUN_FLAGS, checked_values, parse_options
from callproof._model.outputs import (
    BaselineResult,
    BuildResult,
    CardResult,
    CheckResult,
    CompareResult,
    GradeResult,
    PushResult,
    ReportResult,
    ReproduceResult,
    VerifyResult,
)
from callproof._model.records import FULL_POINTS, SIDES
from callproof.errors import InvalidInputError

if TYPE_CHECKING:
    import pandas

__all__ = [
    "BaselineResult",
    "BuildResult",
    "CardResult",
    "CheckResult",
    "CompareResult",
    "Envelope",
    "GradeResult",
    "PushResult",
    "ReportResult",
    "ReproduceResult",
    "VerifyResult",
    "build",
    "card",
    "check",
    "compare",
    "evaluate",
    "grade",
    "load",
    "prompt",
    "push",
    "report",
    "reproduce",
    "results_frame",
    "reward",
    "run_benchmark",
    "verify",
]

_Name = str | os.PathLike[str]
_Rows = Iterable[Mapping[str, object]]
_Run = _Name | Mapping[str, object]  # an id, a folder, "latest", or an envelope


def _name_of(run: _Run) -> str:
    if not isinstance(run, Mapping):
        return os.fspath(run)
    if not isinstance(run_id := run.get("run_id"), str):
        raise InvalidInputError("A run is an id, a folder, or the envelope that `evaluate` gave.")
    return run_id


def _path_of(name: _Name) -> Path:
    return Path(name).expanduser()


def load(suite: _Name, *, config: str | None = None, split: str | None = None) -> list[Object]:
    """All the rows of whatever `--suite` takes, as `load_dataset` gives those of a built one."""
    from callproof._data.parquet import CASE_COLUMNS, case_columns
    from callproof._kinds import whole_suite

    cases = whole_suite(os.fspath(suite), config, split).cases
    return [dict.fromkeys(CASE_COLUMNS) | case_columns(case) for case in cases]


def check(*suites: _Name, config: str | None = None, split: str | None = None) -> CheckResult:
    """Validate cases and prove their graders. Problems are returned, not raised."""
    from callproof._release.check import check_suites

    return check_suites([os.fspath(suite) for suite in suites], config, split)


def build(source: _Name, out: _Name, *, install_url: str | None = None) -> BuildResult:
    """Prove a source, and write it as Parquet with a card. Raises `errors.SourceError`."""
    from callproof._release.build import build_dataset

    return build_dataset(os.fspath(source), _path_of(out), install_url)


def push(
    folder: _Name,
    repo: str,
    *,
    tag: str | None = None,
    create_pr: bool = False,
    private: bool = False,
    public: bool = False,
    eval_yaml: bool = False,
    dry_run: bool = False,
) -> PushResult:
    """Publish a built dataset on the Hub, in one commit."""
    from callproof._hub.upload import wanted_privacy
    from callproof._release.push import push_dataset

    return push_dataset(
        _path_of(folder),
        repo,
        tag=tag,
        create_pr=create_pr,
        private=wanted_privacy(private, public),
        eval_yaml=eval_yaml,
        dry_run=dry_run,
    )


async def run_benchmark(
    *, suite: _Name | _Rows | None = None, persist: bool | None = True, **options: object
) -> Envelope:
    """Run a suite and return the envelope. The other keywords are the flags of `callproof run`.

    `suite` is what `--suite` takes, or rows. With `persist=False` no run folder is kept.
    If the endpoint fails some cases, the envelope comes back with `"complete": False`. If there
    is nothing to score, a `callproof.errors.CallproofError` is raised.
    """
    from callproof._data.suites import suite_of_rows
    from callproof._results.envelope import with_results
    from callproof._run.runner import execute

    if suite is None or isinstance(suite, str | os.PathLike):
        parsed, rows = parse_options(options | {"suite": suite}), None
    else:
        parsed, rows = parse_options(options), suite_of_rows(suite)
    if not isinstance(persist, bool | None):
        raise InvalidInputError("persist takes true or false.")
    with TemporaryDirectory(prefix="callproof-") if persist is False else nullcontext() as scratch:
        finished = await execute(parsed, rows, Path(scratch) if scratch else None)
        for left_out in finished.envelope["left_out"]:
            warn(left_out["message"])
        return with_results(finished.envelope, finished.run)


def evaluate(
    rows: _Name | _Rows | None = None,
    /,
    *,
    suite: _Name | _Rows | None = None,
    persist: bool | None = True,
    **options: object,
) -> Envelope:
    """`run_benchmark`, blocking. It works inside a running event loop, as in a notebook."""
    if rows is not None and suite is not None:
        raise InvalidInputError("Give the suite once: as the first argument, or as `suite`.")
    work = run_benchmark(suite=suite if rows is None else rows, persist=persist, **options)
    return listener().wait_for(work)


def grade(row: Mapping[str, object], messages: Iterable[object]) -> GradeResult:
    """Grade OpenAI chat messages on one case, with no I/O.

    The assistant's messages are played through the case's world, and the others are ignored.
    """
    from callproof._data.suites import case_in
    from callproof._kinds.kind import Kind
    from callproof._play.given_messages import grade_messages

    if not isinstance(messages, Iterable) or isinstance(messages, str | Mapping):
        raise InvalidInputError(
            "`grade` takes one case, as `load` gives it, and a list of messages."
        )
    return grade_messages(case_in(row), messages, Kind())


def prompt(row: Mapping[str, object], *, for_template: bool = False) -> Object:
    """A case's first request: its `messages` and `tools`, as the `openai` client takes them.

    With `for_template`, the arguments of earlier calls are objects, as chat templates want them.
    """
    from callproof._data.suites import case_in
    from callproof._play.given_messages import first_request

    return first_request(case_in(row), for_template)


def reward(completions: Sequence[object], **columns: object) -> list[float]:
    """A reward function for TRL's `GRPOTrainer`: 1 for a pass, 0.5 for partial and 0 for a fail.

    Each completion is raw text or a list of messages, and calls are read from its markup.
    `columns` has a list for each column of `load`'s rows. Other keywords are ignored.
    """
    lists = {name: own for name, own in columns.items() if name in FIELDS and isinstance(own, list)}
    if "expect" not in lists or any(len(values) != len(completions) for values in lists.values()):
        raise InvalidInputError(
            "`reward` needs the columns that `load` gives, each with a value for every completion."
        )
    rewards = []
    for at, completion in enumerate(completions):
        row = {name: values[at] for name, values in lists.items()}
        as_text = [{"role": "assistant", "content": completion}]
        result = grade(row, completion if isinstance(completion, list) else as_text)
        rewards.append(result.shim_points / FULL_POINTS)
    return rewards


@overload
def compare(
    *runs: _Run,
    margin: float | None = None,
    shim: bool = False,
    overlap: bool = False,
    by_name: bool = False,
) -> CompareResult: ...


@overload
def compare(
    *runs: _Run,
    baseline: _Run,
    margin: float | None = None,
    shim: bool = False,
    overlap: bool = False,
    by_name: bool = False,
) -> BaselineResult: ...


def compare(
    *runs: _Run,
    baseline: _Run | None = None,
    margin: float | None = None,
    shim: bool = False,
    overlap: bool = False,
    by_name: bool = False,
) -> CompareResult | BaselineResult:
    """Tell whether runs of the same cases really differ. The old one comes first.

    With `baseline`, tell whether each run loses less than `margin` points against that one.
    Here an envelope, or the file that `--json-file` wrote, needs no run folder.
    """
    from callproof._report.compare import compare_runs, edit_warnings
    from callproof._report.retold import retold
    from callproof._report.rungs import DEFAULT_MARGIN, compare_with_baseline
    from callproof._results.outcomes import results_to_pair
    from callproof._results.saved import open_any_run

    if len(runs) + (baseline is not None) < 2:
        raise InvalidInputError("Name two or more runs; `callproof history` lists them.")
    if margin is not None and baseline is None:
        raise InvalidInputError("--margin needs --baseline.")
    named = runs if baseline is None else (baseline, *runs)
    opened = [open_any_run(_name_of(r), r if isinstance(r, Mapping) else {}) for r in named]
    opened = list(map(retold, opened)) if baseline is None else opened
    (results, edited), side = results_to_pair(opened, by_name), SIDES[1] if shim else SIDES[0]
    result: CompareResult | BaselineResult
    if baseline is None:
        result = compare_runs(opened, results, side, overlap=overlap)
    else:
        margin = DEFAULT_MARGIN if margin is None else margin
        result = compare_with_baseline(opened, results, margin, side, overlap=overlap)
    result["edited"] = edited
    result["warnings"] += edit_warnings(edited)
    return result


def card(
    run: _Run,
    *more: _Run,
    readme: _Name | None = None,
    repo: str | None = None,
    create_pr: bool = False,
    transcripts: str | None = None,
    private: bool = False,
    public: bool = False,
    table: bool = False,
    baseline: _Run | None = None,
) -> CardResult:
    """Runs' results as model-index entries, also merged into a local card or one on the Hub."""
    from callproof._cards.publish import Destination, write_card
    from callproof._results.folder import open_run

    destination = Destination(
        readme=_path_of(readme) if readme else None,
        repo=repo,
        create_pr=create_pr,
        transcripts=transcripts,
        private=private,
        public=public,
        table=table,
    )
    runs = [open_run(_name_of(name)) for name in (run, *more)]
    return write_card(runs, destination, open_run(_name_of(baseline)) if baseline else None)


def verify(subject: _Run, *, suite: _Name | None = None) -> VerifyResult:
    """Grade the transcripts of a run, a card or a repo again, and check its numbers by them."""
    from callproof._cards.verify import verify_subject

    return verify_subject(_name_of(subject), os.fspath(suite) if suite else None)


def reproduce(
    card: _Name,
    *,
    result: int | Sequence[int] | None = None,
    suite: _Name | None = None,
    **options: object,
) -> ReproduceResult:
    """Run what a card claims on your endpoint, and judge the claim.

    The other keywords are the flags of `callproof reproduce`, such as `base_url`.
    """
    from callproof._cards.reproduce import reproduce_card

    own = checked_values(options)
    if decided := [name for name in options if name in FLAGS and name not in RERUN_FLAGS]:
        raise InvalidInputError(f"`reproduce` takes no {decided[0]}: the card decides that.")
    numbers = [result] if isinstance(result, int) else result or []
    return reproduce_card(os.fspath(card), numbers, os.fspath(suite) if suite else None, own)


def report(
    *runs: _Run,
    html: _Name | None = None,
    markdown: _Name | None = None,
    svg: _Name | None = None,
    junit: _Name | None = None,
    shim: bool = False,
    overlap: bool = False,
    by_name: bool = False,
    max_cases: int = 2000,
    suite: str | None = None,
) -> ReportResult:
    """Write a page, Markdown, a chart or JUnit XML from runs, or a leaderboard from cards."""
    from callproof._report.write import write_report

    if not runs:
        raise InvalidInputError("Name one or more runs or cards.")
    named = {"html": html, "markdown": markdown, "svg": svg, "junit": junit}
    files = {form: _path_of(name) for form, name in named.items() if name}
    names, side = [_name_of(run) for run in runs], SIDES[1] if shim else SIDES[0]
    return write_report(
        names, files, side=side, overlap=overlap, by_name=by_name, max_cases=max_cases, suite=suite
    )


def results_frame(*runs: _Run) -> "pandas.DataFrame":
    """Stored runs as one table, with a row for each case and trial. By default, the latest."""
    import pandas

    from callproof._report.history import result_rows
    from callproof._results.folder import open_run

    opened = (open_run(_name_of(run)) for run in runs or ["latest"])
    return pandas.DataFrame(row for run in opened for row in result_rows(run))
