"""`callproof compare` and `report`."""

from typing import Annotated

from callproof import api, errors
from callproof._cli import output
from callproof._cli.parameters import JsonFlag, argument, option, switch
from callproof._events import warn
from callproof._model.outputs import BaselineResult, CompareResult
from callproof._results.blocks import Text
from callproof.errors import CallproofError, InvalidInputError

ShimFlag = Annotated[bool, switch("--shim", "Judge by the shim's grades, not by the raw ones.")]
OverlapFlag = Annotated[bool, switch("--overlap", "Compare runs on the cases that they share.")]
ByNameFlag = Annotated[bool, switch("--by-name", "Pair cases by name, although they were edited.")]


def compare(
    names: Annotated[
        list[str], argument("RUN RUN…", "Ids, folders, envelope files or `latest`; the old first.")
    ],
    baseline: Annotated[str | None, option("RUN", "Hold each run against this reference.")] = None,
    margin: Annotated[
        float | None, option("N", "With --baseline, the loss in points that holds. Default: 5.")
    ] = None,
    shim: ShimFlag = False,
    overlap: OverlapFlag = False,
    by_name: ByNameFlag = False,
    fail_on_new_failure: Annotated[
        bool, switch("--fail-on-new-failure", "Exit 1 if any case lost points or became unsafe.")
    ] = False,
    fail_on_regression: Annotated[
        bool,
        switch("--fail-on-regression", "Exit 1 if a run is worse than the first, or incomplete."),
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Tell whether runs of the same cases really differ."""
    from callproof._report.comparison import comparison_blocks, detail_blocks, regression_in
    from callproof._report.gates import new_failures_in, why_it_cannot_fire
    from callproof._report.rung_words import damage_in, rung_blocks

    result: CompareResult | BaselineResult
    if baseline:
        result = api.compare(
            *names, baseline=baseline, margin=margin, shim=shim, overlap=overlap, by_name=by_name
        )
        is_complete = all(rung["complete"] for rung in result["rungs"])
        blocks, reason = rung_blocks(result), damage_in(result)
    else:
        result = api.compare(*names, margin=margin, shim=shim, overlap=overlap, by_name=by_name)
        is_complete = result["complete"]
        is_by_case = fail_on_new_failure and not fail_on_regression  # which needs no statistics
        blocks = detail_blocks(result) if is_by_case else comparison_blocks(result)
        reason = regression_in(result)
    if fail_on_regression and not reason and (warning := why_it_cannot_fire(result)):
        result["warnings"].append(warning)
    failures = fail_on_new_failure and new_failures_in(result, is_complete)
    if as_json:
        output.print_json(result)
    else:
        gate = f"{failures[0].upper()}{failures[1:]}." if failures else "No case got worse."
        output.show_blocks([Text(gate, "title"), *blocks] if fail_on_new_failure else blocks)
    for warning in result["warnings"]:
        warn(warning)
    if failures:
        raise CallproofError(f"--fail-on-new-failure: {failures}.", code=errors.GATE_MISSED)
    if fail_on_regression and reason:
        raise CallproofError(f"--fail-on-regression: {reason}.", code=errors.GATE_MISSED)


def report(
    names: Annotated[
        list[str],
        argument("RUN…", "Ids, folders or `latest`. Model repos or cards make a leaderboard."),
    ],
    html: Annotated[
        str | None, option("FILE", "One offline page. With no file named: callproof-report.html.")
    ] = None,
    markdown: Annotated[str | None, option("FILE", "For a pull request. A FILE may be -.")] = None,
    svg: Annotated[str | None, option("FILE", "A chart for a model card.")] = None,
    junit: Annotated[str | None, option("FILE", "JUnit XML, for CI.")] = None,
    shim: ShimFlag = False,
    overlap: OverlapFlag = False,
    by_name: ByNameFlag = False,
    max_cases: Annotated[int, option("N", "The most cases that the page lists.", least=0)] = 2000,
    suite: Annotated[str | None, option("ID[@REVISION]", "What a leaderboard ranks on.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Write a page, Markdown, a chart or JUnit XML from runs, or a leaderboard from cards."""
    from callproof._report.leaderboard import leaderboard_blocks

    uses_stdout = "-" in (html, markdown, svg, junit)
    if as_json and uses_stdout:
        raise InvalidInputError("--json and - would both write to stdout; name a file.")
    result = api.report(
        *names,
        html=html,
        markdown=markdown,
        svg=svg,
        junit=junit,
        shim=shim,
        overlap=overlap,
        by_name=by_name,
        max_cases=max_cases,
        suite=suite,
    )
    if as_json:
        return output.print_json(result)
    if "leaderboard" in result and not uses_stdout:
        output.show_blocks(leaderboard_blocks(result["leaderboard"]))
        output.say()
    say = output.tell if uses_stdout else output.say
    for path in result["files"].values():
        if path != "-":
            say(f"Wrote {path}")
