"""`callproof judge` and `callproof check-judge`."""

from typing import Annotated

from callproof._cli import output
from callproof._cli.parameters import JsonFlag, argument, option, switch, with_flags
from callproof._events import listener
from callproof._model.options import JUDGE_FLAGS, parse_options


@with_flags(*JUDGE_FLAGS, "timeout", "concurrency")
def judge(
    run: Annotated[str, argument("RUN", "A run id, a run folder or latest.")],
    resume: Annotated[
        bool, switch("--resume", "Only fill in this run's missing verdicts.")
    ] = False,
    as_json: JsonFlag = False,
    **flags: object,
) -> None:
    """Judge a stored run of tasks again, into a new run. No tool runs."""
    from callproof._cli.running import show_result
    from callproof._kinds.judged.rejudge import rejudge
    from callproof._results.folder import open_run

    finished = listener().wait_for(rejudge(open_run(run), parse_options(flags), resume=resume))
    show_result(finished)
    finished.raise_if_incomplete()


@with_flags(*JUDGE_FLAGS, "timeout", "concurrency")
def check_judge(
    suite: Annotated[
        str | None, option("S", "Cases with proofs. Default: scenarios@1.0.0.")
    ] = None,
    limit: Annotated[int | None, option("N", "Plays to judge. Default: 200.")] = None,
    seed: Annotated[int, option("N", "Chooses the plays.")] = 0,
    as_json: JsonFlag = False,
    **flags: object,
) -> None:
    """Score a judge on plays that are known to be right or wrong."""
    from callproof._kinds.judged.check_judge import measure_judge

    options = parse_options(flags | {"suite": suite, "limit": limit, "seed": seed})
    measured = listener().wait_for(measure_judge(options))
    if as_json:
        return output.print_json(measured.as_json())
    output.show_blocks(measured.blocks())
