"""What `compare` says to a CI job: why a gate fails, or why it never could."""

from callproof._model.outputs import BaselineResult, CompareResult, GateFigures
from callproof._report.verdict import FEWEST_FAMILIES, briefly
from callproof._text import count


def new_failures_in(result: GateFigures, is_complete: bool) -> str | None:
    """Why `--fail-on-new-failure` fails."""
    if names := result["new_failures"]:
        listed = ", ".join(briefly(names)).rstrip(".")
        return f"{count(len(names), 'case')} lost points or became unsafe: {listed}"
    return None if is_complete else "a run is incomplete, so a new failure cannot be ruled out"


def why_it_cannot_fire(result: CompareResult | BaselineResult) -> str | None:
    """A warning for `--fail-on-regression`."""
    if result["families_at_stake"] >= FEWEST_FAMILIES:
        return None
    families = count(result["families_at_stake"], "family", "families")
    return (
        f"This suite is too small for --fail-on-regression, which cannot fire: the first run has "
        f"points to lose in {families} of cases, and it takes {FEWEST_FAMILIES} to show a "
        "difference. Use --fail-on-new-failure."
    )
