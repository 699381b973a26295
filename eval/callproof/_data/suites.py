"""What `--suite` names, opened as a stream of cases."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain, zip_longest

from callproof._data import built
from callproof._data.bundle import bundled_sources, released_sources
from callproof._data.files import Folder
from callproof._data.locate import Stored, locate, locate_all
from callproof._data.rows import all_or_nothing, to_cases
from callproof._data.source import Source, bundled_path, open_source, source_files
from callproof._data.tables import as_json_rows, rows_in_memory
from callproof._json_data import as_list, dig
from callproof._model.case import Case, Pin, Suite
from callproof._text import suggestion
from callproof.errors import InvalidInputError, SourceError

DEFAULT_SUITE = "scenarios"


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
        return Suite(
            _stored_pin(found), all_or_nothing(found.cases(problems), problems), found.size
        )
    is_bundled = bundled_path(name) is not None
    pin = Pin(
        id=name.partition("@")[0] if is_bundled else found.path.resolve().name,
        source="bundled" if is_bundled else "file",
        version=found.manifest.version or None,
    )
    cases = found.cases(problems, first_variants if is_bundled else None)
    return Suite(pin, all_or_nothing(cases, problems), found.size)


def suite_of_rows(rows: Iterable[object]) -> Suite:
    """Rows from the caller. Whatever they were loaded from, they may have been changed since."""
    problems: list[str] = []
    numbered, from_arrow = rows_in_memory(rows)
    if (first := next(numbered, None)) is None:
        raise InvalidInputError("There are no rows to run.")
    located = as_json_rows(chain([first], numbered), problems)
    cases = to_cases(located, problems, from_arrow=from_arrow)

    def size() -> int | None:
        if isinstance(rows, list):
            return sum(len(as_list(dig(row, "vary"))) for row in rows)
        return getattr(rows, "num_rows", None) if not isinstance(rows, Mapping) else None

    return Suite(Pin(id="rows", source="rows"), all_or_nothing(cases, problems), size)


def case_in(row: object) -> Case:
    """A trainer grades the same row many times, so one that is all text and numbers is kept."""
    if isinstance(row, Mapping) and all(isinstance(v, str | int | None) for v in row.values()):
        return _remembered_case(tuple(row.items()))
    return _one_case(row)


@lru_cache(maxsize=256)
def _remembered_case(columns: tuple[tuple[str, object], ...]) -> Case:
    return _one_case(dict(columns))


def _one_case(row: object) -> Case:
    case, *others = suite_of_rows([row]).cases
    if others:
        raise InvalidInputError("This takes one case, as `load` gives it, not a row with variants.")
    return case


def find_case(
    name: str, suites: Sequence[str], config: str | None = None, split: str | None = None
) -> Case:
    """Search the named suites, by default the bundled ones."""
    problems: list[str] = []
    names = []
    searched = suites or sorted(bundled_sources())
    sources = (source for suite in searched for source in locate_all(suite, config, split))
    for case in (c for source in sources if source.kind == "cases" for c in source.cases(problems)):
        if case.name.casefold() == name.casefold():
            return case
        names.append(case.name)
    if problems:
        raise SourceError(problems)
    raise InvalidInputError(f'No case is named "{name}"{suggestion(name, names)}.')


def _stored_pin(found: Stored) -> Pin:
    """A built folder that holds a bundled suite's cases counts as that suite."""
    if not isinstance(found.repo, Folder) or built.INFO not in found.repo.files:
        return found.pin
    for name, path in (bundled_sources() | released_sources()).items():
        if source_files(path) and _same_cases(found, source := open_source(path)):
            version = source.manifest.version or None
            return Pin(id=name.partition("@")[0], source="bundled", version=version)
    return replace(found.pin, version=built.read_info(found.repo)["version"] or None)


def _same_cases(found: Stored, source: Source) -> bool:
    def scored(cases: Iterator[Case]) -> Iterator[str]:
        return (case.scored_json for case in cases)

    problems: list[str] = []
    pairs = zip_longest(scored(found.cases(problems)), scored(source.cases(problems)))
    return source.kind == "cases" and all(a == b for a, b in pairs) and not problems
