"""What `--suite` names, opened as a stream of cases."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, zip_longest
from typing import Any

from callproof._cases.case import Case
from callproof._data import built
from callproof._data.locate import Stored, locate
from callproof._data.rows import all_or_nothing, to_cases
from callproof._data.source import Source, bundled_sources, open_source, source_files
from callproof._data.store import Folder
from callproof._data.suite import Identity, Suite
from callproof._data.tables import as_json_rows, rows_in_memory
from callproof.errors import InvalidInputError


def open_suite(
    name: str,
    config: str | None = None,
    split: str | None = None,
    first_variants: int | None = None,
) -> Suite:
    """`first_variants` says that no later variant will be used, so a proved suite may skip them."""
    found = locate(name, config, split)
    if found.kind != "cases":
        raise InvalidInputError(f"{name} holds {found.kind} text, not cases.")
    problems: list[str] = []
    if isinstance(found, Stored):
        return Suite(_stored_identity(found), all_or_nothing(found.cases(problems), problems))
    is_bundled = name in bundled_sources()
    identity = Identity(
        id=name if is_bundled else found.path.resolve().name,
        source="bundled" if is_bundled else "file",
        version=found.manifest.version or None,
    )
    cases = found.cases(problems, first_variants if is_bundled else None)
    return Suite(identity, all_or_nothing(cases, problems))


def suite_of_rows(rows: Iterable[Any]) -> Suite:
    """Rows from the caller. Whatever they were loaded from, they may have been changed since."""
    problems: list[str] = []
    numbered, from_arrow = rows_in_memory(rows)
    if (first := next(numbered, None)) is None:
        raise InvalidInputError("There are no rows to run.")
    located = as_json_rows(chain([first], numbered), problems)
    cases = to_cases(located, problems, from_arrow=from_arrow)
    return Suite(Identity(id="rows", source="rows"), all_or_nothing(cases, problems))


def _stored_identity(found: Stored) -> Identity:
    if not isinstance(found.store, Folder) or built.RECORD not in found.store.files:
        return found.identity
    for name, path in sorted(bundled_sources().items()):
        if source_files(path) and _same_cases(found, source := open_source(path)):
            return Identity(id=name, source="bundled", version=source.manifest.version or None)
    return replace(found.identity, version=built.read_record(found.store).version or None)


def _same_cases(found: Stored, source: Source) -> bool:
    def scored(cases: Iterator[Case]) -> Iterator[str]:
        return (case.scored_json for case in cases)

    problems: list[str] = []
    pairs = zip_longest(scored(found.cases(problems)), scored(source.cases(problems)))
    return source.kind == "cases" and all(a == b for a, b in pairs) and not problems
