"""The cases that a result names, opened again. A card never gets to name a local file."""

from dataclasses import replace
from itertools import islice

from callproof import __version__
from callproof._data.locate import stored_in
from callproof._data.rows import all_or_nothing
from callproof._data.select import select, variants_needed
from callproof._data.source import bundled_sources
from callproof._data.suites import open_suite
from callproof._hub.snapshot import open_snapshot, parse_reference
from callproof._json_data import brief
from callproof._kinds import kind_for
from callproof._model.case import Pin, Suite
from callproof._model.flags import FlagValues, Role
from callproof._model.options import Options, parse_options, with_role
from callproof.errors import InvalidInputError


def open_pinned(dataset: Pin, selection: Options, local: str | None = None) -> Suite:
    """The suite, before the selection. `local` is the user's own copy, which stands in for it."""
    if suite := kind_for(dataset).published_suite(dataset):
        return suite
    if local and dataset.source == "file":
        return open_suite(local, dataset.config, dataset.split)
    if local:
        return open_suite(local)
    if dataset.source == "hub":
        return _from_hub(dataset)
    if dataset.source != "bundled":
        raise InvalidInputError(
            f"The cases came from {brief(dataset.id)}, which was not published. "
            "If you have a copy, name it with --suite."
        )
    if dataset.id not in bundled_sources():
        raise InvalidInputError(
            f"callproof {__version__} bundles no suite {brief(dataset.id)}; upgrade."
        )
    return open_suite(dataset.id, first_variants=variants_needed(selection))


def _from_hub(dataset: Pin) -> Suite:
    """Not `open_suite`, which prefers a local folder of the same name."""
    if not (reference := parse_reference(dataset.reference)):
        raise InvalidInputError(f"{brief(dataset.reference)} is not a Hub dataset.")
    stored = stored_in(open_snapshot(*reference), dataset.config, dataset.split)
    problems: list[str] = []
    pin = replace(stored.pin, version=dataset.version)
    return Suite(pin, all_or_nothing(stored.cases(problems), problems))


def read_pinned(dataset: Pin, selection: FlagValues, most: int, local: str | None = None) -> Pin:
    """The pin of the selected cases as they are now. It reads one past `most` at most."""
    options = parse_options(with_role(selection, Role.SELECTION))
    suite = open_pinned(dataset, options, local)
    return suite.pin.of(islice(select(suite.cases, options), most + 1))


def pin_problem(dataset: Pin, selection: FlagValues, local: str | None = None) -> str | None:
    """Why the pinned dataset and selection do not give the recorded cases, if they do not."""
    found = read_pinned(dataset, selection, dataset.cases, local)
    if (found.digest, found.cases) == (dataset.digest, dataset.cases):
        return None
    if not local and dataset.source == "bundled" and found.version != dataset.version:
        return (
            f"The result is for {dataset.id} {dataset.version}, and this callproof "
            f"bundles {found.version}, whose cases differ. Install the callproof that wrote it."
        )
    place = local or dataset.reference
    if found.cases == dataset.cases:
        return f"{place} holds other cases than the ones that were run."
    size = "more" if found.cases > dataset.cases else f"{found.cases:,}"
    return f"{dataset.cases:,} cases were run, but with that selection {place} gives {size}."
