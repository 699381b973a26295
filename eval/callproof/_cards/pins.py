"""The cases that a result names, opened again. A card never gets to name a local file."""

from dataclasses import dataclass, replace
from itertools import islice

from callproof import __version__
from callproof._data import built
from callproof._data.bundle import bundled_sources
from callproof._data.locate import stored_in
from callproof._data.rows import all_or_nothing
from callproof._data.select import select, variants_needed
from callproof._data.source import bundled_versions
from callproof._data.suites import open_suite
from callproof._hub.calls import is_offline
from callproof._hub.lineage import is_owners, tags_in
from callproof._hub.snapshot import open_snapshot, parse_reference
from callproof._json_data import brief
from callproof._kinds import kind_for
from callproof._model.case import Pin, Suite
from callproof._model.flags import FlagValues, Role
from callproof._model.options import Options, parse_options, with_role
from callproof.errors import InvalidInputError


@dataclass(frozen=True)
class FoundCases:
    """`pin` is what the place that holds them says. `suite` names a bundled or a local place."""

    pin: Pin
    suite: str | None


def open_pinned(dataset: Pin, selection: Options, suite: str | None) -> Suite:
    """All the cases, before the selection. `suite` is our or the user's choice of a place."""
    if published := kind_for(dataset).published_suite(dataset):
        return published
    if suite and dataset.source == "file":
        return open_suite(suite, dataset.config, dataset.split)
    if suite:
        return open_suite(suite, first_variants=variants_needed(selection))
    if dataset.source != "hub":
        raise InvalidInputError(
            f"The cases came from {brief(dataset.id)}, which was not published. "
            "If you have a copy, name it with --suite."
        )
    # Not `open_suite`, which prefers a local folder of the same name.
    if not (reference := parse_reference(dataset.reference)):
        raise InvalidInputError(f"{brief(dataset.reference)} is not a Hub dataset.")
    stored = stored_in(open_snapshot(*reference), dataset.config, dataset.split)
    problems: list[str] = []
    return Suite(stored.pin, all_or_nothing(stored.cases(problems), problems))


def read_pinned(dataset: Pin, selection: FlagValues, most: int, suite: str | None) -> Pin:
    """The pin of the selected cases as they are now. It reads one past `most` at most."""
    options = parse_options(with_role(selection, Role.SELECTION))
    opened = open_pinned(dataset, options, suite)
    return opened.pin.of(islice(select(opened.cases, options), most + 1))


def find_pinned(dataset: Pin, selection: FlagValues, local: str | None) -> FoundCases:
    """Where the recorded cases are, going by their digest. Raises if they are nowhere."""
    problems = []
    for suite in _bundled_places(dataset) if dataset.source == "bundled" and not local else [local]:
        try:
            found = read_pinned(dataset, selection, dataset.cases, suite)
        except InvalidInputError as error:  # another version may have the cases that it selects
            problems.append(str(error))
            continue
        if (found.digest, found.cases) == (dataset.digest, dataset.cases):
            return FoundCases(found, suite)
        problems.append(_other_cases(dataset, found, local or found.label))
    if dataset.source == "bundled" and not local and (problem := _unknown_version(dataset)):
        raise InvalidInputError(problem)
    raise InvalidInputError(problems[0])


def _bundled_places(dataset: Pin) -> list[str | None]:
    """The stated version first. The working copy may have been edited under the same number."""
    if dataset.id not in bundled_sources():
        raise InvalidInputError(
            f"callproof {__version__} bundles no suite {brief(dataset.id)}; upgrade."
        )
    versions = sorted(bundled_versions(dataset.id), key=lambda known: known != dataset.version)
    return [*(f"{dataset.id}@{version}" for version in versions), dataset.id]


def _unknown_version(dataset: Pin) -> str | None:
    if dataset.id in bundled_sources() and dataset.version in bundled_versions(dataset.id):
        return None
    return (
        f"The result is for {dataset.label}, which callproof {__version__} does not have. "
        "Install the callproof that wrote it."
    )


def _other_cases(dataset: Pin, found: Pin, place: str) -> str:
    if found.cases == dataset.cases:
        return f"{place} holds other cases than the ones that were run."
    size = "more" if found.cases > dataset.cases else f"{found.cases:,}"
    return f"{dataset.cases:,} cases were run, but with that selection {place} gives {size}."


def naming_problem(dataset: Pin, found: FoundCases) -> str | None:
    """The cases are the recorded ones. But are they called what the place calls them?"""
    true = found.pin
    if true.source != dataset.source or not dataset.is_published:  # a copy of the user's
        return None
    if dataset.source == "hub":  # a repo may be renamed, and `origin_of` knows its versions
        true = replace(true, id=dataset.id, version=dataset.version)
    said, meant = (f"{pin.label} ({pin.config}, {pin.split})" for pin in (dataset, true))
    if true != dataset:
        return f"The result names {said}, but its cases are those of {meant}."
    return None


@dataclass(frozen=True)
class Origin:
    """Whose a published dataset's cases are, as far as that shows without reading them."""

    problem: str | None = None
    note: str | None = None


def origin_of(dataset: Pin) -> Origin:
    if dataset.source != "hub":
        return Origin(_unknown_version(dataset) if dataset.source == "bundled" else None)
    repo, commit = dataset.id, str(dataset.revision)
    if is_offline():
        return Origin(note=f"Offline, it was not checked that {commit} is on the main of {repo}.")
    tags = tags_in(repo)
    if not is_owners(repo, commit, tags):
        return Origin(
            f"The cases are not those of {repo}: the commit {commit[:8]} is on neither its main "
            "branch nor a tag, as with a pull request that was not merged."
        )
    own = [tag for tag in tags if tags[tag] == commit and built.VERSION_TAG.fullmatch(tag)]
    if dataset.version and f"v{dataset.version}" not in own:
        truth = f"is tagged {' and '.join(own)}" if own else "has no version tag"
        return Origin(f"The result names {repo} {dataset.version}, but {commit[:8]} {truth}.")
    tagged = f", tagged {' and '.join(own)}" if own else ""
    place = f"config {dataset.config}, split {dataset.split}"
    return Origin(note=f"The cases are from {repo} at {commit}{tagged} ({place}).")
