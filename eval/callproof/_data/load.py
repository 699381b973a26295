"""What `--suite` names, opened as a stream of cases."""

from collections.abc import Iterable, Mapping
from typing import Any

from callproof._data.rows import all_or_nothing, to_cases
from callproof._data.source import bundled_sources, open_source, source_path
from callproof._data.suite import Identity, Suite
from callproof.errors import InvalidInputError


def open_suite(
    name: str,
    config: str | None = None,
    split: str | None = None,
    first_variants: int | None = None,
) -> Suite:
    """`first_variants` says that no later variant will be used, so a proved suite may skip them."""
    source, is_bundled = open_source(source_path(name)), name in bundled_sources()
    if source.manifest.kind != "cases":
        raise InvalidInputError(f"{name} holds {source.manifest.kind} text, not cases.")
    if config not in (None, "default") or split not in (None, "test"):
        raise InvalidInputError(f'{name} has only the config "default" and the split "test".')
    identity = Identity(
        id=name if is_bundled else source.path.resolve().name,
        source="bundled" if is_bundled else "file",
        version=source.manifest.version or None,
    )
    problems: list[str] = []
    cases = source.cases(problems, first_variants if is_bundled else None)
    return Suite(identity, all_or_nothing(cases, problems))


def suite_of_rows(rows: Iterable[Mapping[str, Any]]) -> Suite:
    """Rows from the caller, such as a `datasets.Dataset`."""
    problems: list[str] = []
    located = ((f"row {number}", dict(row)) for number, row in enumerate(rows, 1))
    cases = to_cases(located, problems, from_arrow=hasattr(rows, "features"))
    return Suite(Identity(id="rows", source="rows"), all_or_nothing(cases, problems))
