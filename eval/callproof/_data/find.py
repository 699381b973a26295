"""One case by name."""

from callproof._cases.case import Case
from callproof._data.locate import locate_all
from callproof._data.source import bundled_sources
from callproof._text import suggestion
from callproof.errors import InvalidInputError, SourceError


def find_case(
    name: str, suites: list[str], config: str | None = None, split: str | None = None
) -> Case:
    """Search the named suites, by default the bundled ones."""
    problems: list[str] = []
    names = []
    for suite in suites or sorted(bundled_sources()):
        for source in locate_all(suite, config, split):
            for case in source.cases(problems) if source.kind == "cases" else ():
                if case.name.casefold() == name.casefold():
                    return case
                names.append(case.name)
    if problems:
        raise SourceError(problems)
    raise InvalidInputError(f'No case is named "{name}"{suggestion(name, names)}.')
