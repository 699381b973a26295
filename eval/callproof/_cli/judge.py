"""`callproof judge` and `callproof check-judge`."""

from typing import Annotated, Any

import typer

from callproof._cli import output
from callproof._cli.run import (
    Concurrency,
    JudgeApiKey,
    JudgeBaseUrl,
    JudgeMaxTokens,
    JudgeModel,
    Timeout,
)
from callproof._json import Object


def judge(
    run: Annotated[str, typer.Argument(metavar="RUN", help="A run id, a run folder or latest.")],
    judge_model: JudgeModel = None,
    judge_base_url: JudgeBaseUrl = None,
    judge_api_key: JudgeApiKey = None,
    judge_max_tokens: JudgeMaxTokens = None,
    timeout: Timeout = None,
    concurrency: Concurrency = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Only fill in this run's missing verdicts.")
    ] = False,
    as_json: output.JsonFlag = False,
) -> None:
    """Judge a stored run of tasks again, into a new run. No tool runs."""
    flags = {k: v for k, v in locals().items() if k not in ("run", "resume", "as_json")}
    import asyncio

    from callproof._cli.running import Reporter, show_result
    from callproof._results.store import open_run
    from callproof._run.options import parse_options
    from callproof._run.rejudge import rejudge

    reporter = Reporter()
    try:
        finished = asyncio.run(
            rejudge(open_run(run), parse_options(flags), reporter, resume=resume)
        )
    except KeyboardInterrupt:
        if reporter.run_id:
            output.warn(f"To finish the run: callproof judge {reporter.run_id} --resume")
        raise
    show_result(finished)
    if finished.error:
        raise finished.error


def check_judge(
    judge_model: JudgeModel = None,
    judge_base_url: JudgeBaseUrl = None,
    judge_api_key: JudgeApiKey = None,
    judge_max_tokens: JudgeMaxTokens = None,
    suite: Annotated[
        str | None, typer.Option(metavar="S", help="Cases with proofs. Default: scenarios.")
    ] = None,
    limit: Annotated[
        int | None, typer.Option(metavar="N", help="Plays to judge. Default: 200.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Chooses the plays.")] = 0,
    timeout: Timeout = None,
    concurrency: Concurrency = None,
    as_json: output.JsonFlag = False,
) -> None:
    """Score a judge on plays that are known to be right or wrong."""
    flags = {k: v for k, v in locals().items() if k != "as_json"}
    import asyncio

    from callproof._cli.running import Reporter
    from callproof._run import judge_check
    from callproof._run.options import parse_options

    class Progress(Reporter):
        def event(self, name: str, /, **details: Any) -> None:
            super().event(name, **details)
            if name == "play_judged":
                output.tell("{done}/{total} {scenario_id}, {kind}: {judged}".format(**details))

    report = asyncio.run(judge_check.check_judge(parse_options(flags), Progress()))
    if as_json:
        output.print_json(report)
    else:
        _show(report)


def _show(report: Object) -> None:
    from callproof._cli.running import show_blocks
    from callproof._results.figures import rate
    from callproof._results.judged import judge_label
    from callproof._results.summary import Table, Text
    from callproof._text import count

    labels = {kind: f"wrong, {kind}" for kind in report["kinds"].keys() - {"right", "wrong"}}
    rows: list[tuple[str, ...]] = [
        (
            labels.get(kind, kind),
            *map(str, (part["plays"], *part["judged"].values())),
            rate(part["agreement"], part["interval"]),
        )
        for kind, part in (report["kinds"] | {"all": report}).items()
    ]
    header = ("Kind", "Plays", "Pass", "Partial", "Fail", "No verdict", "Agreement (95% interval)")
    constant = f"a judge that always says the same, which gets {report['constant_agreement']:.0%}"
    if report["interval"][0] > report["constant_agreement"]:
        notes = [Text(f"This judge does better than {constant}.")]
    else:
        notes = [Text(f"Do not trust this judge: it is not shown to beat {constant}.", "alert")]
    if passed := sum(p["judged"]["pass"] for kind, p in report["kinds"].items() if kind != "right"):
        notes.append(Text(f"It passed {count(passed, 'wrong play')}.", "alert"))
    if faults := [result["error"] for result in report["results"] if result["error"]]:
        notes.append(Text(f"{count(len(faults), 'play')} got no verdict. {faults[0]}", "alert"))
    title = f"{judge_label(report['judge'])} on plays from {report['dataset']['id']}"
    show_blocks([Text(f"{title}, seed {report['seed']}", "title"), Table(header, rows), *notes])
