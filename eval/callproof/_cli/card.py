"""`callproof card`."""

from pathlib import Path
from typing import Annotated

import typer

from callproof._cli import output


def card(
    run: Annotated[str, typer.Argument(metavar="RUN", help="A run id, a run folder or `latest`.")],
    readme: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Merge into this card, or create it.")
    ] = None,
    as_json: output.JsonFlag = False,
) -> None:
    """Write a run's result as model-index YAML, for a model card."""
    from callproof._publish import yaml_edit
    from callproof._publish.claims import claims_of
    from callproof._publish.model_card import claim_warnings, write_card
    from callproof._publish.model_index import INDEX, index_of
    from callproof._results.store import open_run

    written = write_card(open_run(run), readme) if readme else None
    claims = written.claims if written else claims_of(open_run(run))
    for warning in written.warnings if written else claim_warnings(claims):
        output.warn(warning)
    if as_json:
        output.print_json({INDEX: index_of(claims)})
    elif written:
        output.say(f"{'Wrote' if written.changed else 'No change to'} {written.path}")
    else:
        output.say(yaml_edit.dump({INDEX: index_of(claims)}).rstrip("\n"))
