"""`callproof show`."""

import sys
from typing import Annotated

from callproof._cli import output
from callproof._cli.parameters import JsonFlag, argument


def show(
    name: Annotated[
        str, argument("RUN", "An id or its end, a label, a model, a folder or `latest`.")
    ],
    case: Annotated[str | None, argument("[CASE]", "The case whose transcript to show.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Show a run's whole summary, or one case's transcript."""
    from callproof._kinds import kind_of
    from callproof._kinds.result import summary_of
    from callproof._report.case_text import ShownCase
    from callproof._report.retold import notes_on_retelling, retold
    from callproof._results.envelope import write_envelope
    from callproof._results.saved import open_whole_run
    from callproof._results.summary import WHOLE

    run = open_whole_run(name)
    kind = kind_of(run)
    if case is not None:
        shown = ShownCase(retold(run), case)
        return (
            output.print_json(shown.as_json()) if as_json else output.say("\n".join(shown.lines()))
        )
    if as_json:
        return write_envelope(kind.envelope(run), run, sys.stdout)
    run = retold(run)
    return output.show_blocks(
        [*summary_of(run, kind, kind.envelope(run), WHOLE), *notes_on_retelling(run)]
    )
