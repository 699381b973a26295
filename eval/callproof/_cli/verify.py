"""`callproof verify`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from callproof._cli import output
from callproof._text import count
from callproof.errors import NOT_VERIFIED, CallproofError, InvalidInputError

if TYPE_CHECKING:
    from callproof._publish.verify import Findings

Checked = list[tuple[str, "Findings"]]


def verify(
    name: Annotated[
        str,
        typer.Argument(
            metavar="RUN_OR_CARD",
            help="A run, a model card's path, or a model or transcripts repo.",
        ),
    ],
    suite: Annotated[
        str | None, typer.Option(metavar="PATH", help="Your copy of cases that are unpublished.")
    ] = None,
    as_json: output.JsonFlag = False,
) -> None:
    """Regrade stored transcripts, with no model, and check the numbers against them."""
    from callproof._publish.verify import CANNOT_PROVE

    checked, unchecked = _check(name, suite)
    failed = sum(not found.verified for _, found in checked)
    if as_json:
        results = [{"result": label, "verified": f.verified} | vars(f) for label, f in checked]
        head = {"verified": not failed, "results": results, "not_checked": unchecked}
        output.print_json(head | {"cannot_prove": CANNOT_PROVE})
    else:
        for label, found in checked:
            _show(label, found)
        if unchecked:
            output.say(f"Not checked: {count(len(unchecked), 'figure')} that others wrote.")
        if not failed:
            output.say(f"\nThe numbers follow from the transcripts. {CANNOT_PROVE}")
    if failed:
        raise CallproofError(f"{name} does not verify.", code=NOT_VERIFIED)


def _check(name: str, suite: str | None) -> tuple[Checked, list[str]]:
    from callproof._data.hub_calls import RepoMissingError
    from callproof._paths import runs_folder
    from callproof._publish import published
    from callproof._publish.verify import Findings, verify_run
    from callproof._results.store import SETTINGS, open_run

    path = Path(name).expanduser()
    is_run = any((folder / SETTINGS).is_file() for folder in (path, runs_folder() / name))
    if is_run or not (path.exists() or "/" in name or "." in name) or name == "latest":
        run = open_run(name)
        return [(f"Run {run.id}", verify_run(run, suite))], []
    try:
        card = published.open_card(name)
    except RepoMissingError:
        if runs := published.verify_transcripts(name, suite):
            return [(f"Run {run_id}", found) for run_id, found in runs.items()], []
        raise
    if not card.claims and not card.faults:
        raise InvalidInputError(
            f"{card.file.origin} has no result that callproof wrote, and so no transcripts."
            + (" `callproof reproduce` can run its tool-call rate." if card.foreign else "")
        )
    labels = (claim.label for claim in card.claims)
    checked = list(zip(labels, published.verify_claims(card.claims, suite), strict=True))
    if faults := published.card_faults(card):
        checked.append((card.file.origin, Findings(faults, fault_count=len(faults))))
    others = [f"{m.name} on {claim.dataset['id']}" for claim in card.foreign for m in claim.metrics]
    return checked, others + card.skipped


def _show(label: str, found: "Findings") -> None:
    replayed = f" ({count(found.replayed, 'transcript')} replayed)" if found.replayed else ""
    more = found.fault_count - len(found.faults)
    lines = [*found.faults, *([f"… and {more:,} more."] if more else []), *found.notes]
    output.say(" ".join(f"{'Verified' if found.verified else 'Failed'}: {label}{replayed}".split()))
    for line in lines:
        output.say(f"- {' '.join(line.split())}")
