"""One case by name."""

from callproof._cases.case import Case
from callproof._data.source import bundled_sources, find_sources, source_path
from callproof._text import suggestion
from callproof.errors import InvalidInputError, SourceError


def find_case(name: str, suites: list[str]) -> Case:
    """Search the named suites, by default the bundled ones."""
    problems: list[str] = []
    names = []
    for suite in suites or sorted(bundled_sources()):
        for source in find_sources(source_path(suite)):
            for case in source.cases(problems) if source.manifest.kind == "cases" else ():
                if case.name.casefold() == name.casefold():
                    return case
                names.append(case.name)
    if problems:
        raise SourceError(problems)
    raise InvalidInputError(f'No case is named "{name}"{suggestion(name, names)}.')
