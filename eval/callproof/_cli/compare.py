"""`callproof compare`."""

from typing import Annotated

import typer

from callproof import errors
from callproof._cli import output

ShimFlag = Annotated[
    bool, typer.Option("--shim", help="Judge by the shim's grades, not by the raw ones.")
]
OverlapFlag = Annotated[
    bool, typer.Option("--overlap", help="Compare runs of different cases on those in common.")
]


def compare(
    names: Annotated[
        list[str],
        typer.Argument(metavar="RUN RUN…", help="Run ids, run folders or `latest`; the old first."),
    ],
    shim: ShimFlag = False,
    overlap: OverlapFlag = False,
    fail_on_regression: Annotated[
        bool,
        typer.Option(
            "--fail-on-regression",
            help="Exit 1 if a run is shown to be worse than the first, or one is incomplete.",
        ),
    ] = False,
    as_json: output.JsonFlag = False,
) -> None:
    """Tell whether runs of the same cases really differ."""
    from callproof._report.comparison import comparison_blocks, regression_in
    from callproof._results.compare import compare_runs
    from callproof._results.outcomes import outcomes_of
    from callproof._results.store import open_run

    if len(names) < 2:
        raise errors.InvalidInputError("Name two or more runs; `callproof history` lists them.")
    runs = [open_run(name) for name in names]
    outcomes = [outcomes_of(run) for run in runs]
    result = compare_runs(runs, outcomes, "shim" if shim else "raw", overlap=overlap)
    if as_json:
        output.print_json(result)
    else:
        from callproof._cli.running import show_blocks

        show_blocks(comparison_blocks(result))
    for warning in result["warnings"]:
        output.warn(warning)
    if fail_on_regression and (reason := regression_in(result)):
        output.report_error(errors.GATE_MISSED, f"--fail-on-regression: {reason}.")
        raise typer.Exit(1)
