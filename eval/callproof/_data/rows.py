"""The one path from stored rows to cases, whichever file or service held them."""

from collections.abc import Iterable, Iterator

from callproof._cases.reports import with_instruction
from callproof._cases.validate import row_problems
from callproof._data.jsonl import Located
from callproof._data.layouts import decoded, normalized
from callproof._data.toolsets import Toolsets
from callproof._data.variants import expand
from callproof._json_data import brief
from callproof._model.case import Case, case_of
from callproof.errors import SourceError


def to_cases(
    rows: Iterable[Located],
    problems: list[str],
    *,
    toolsets: Toolsets | None = None,
    from_arrow: bool = False,
    first_variants: int | None = None,
) -> Iterator[Case]:
    """Yield the valid cases, and add each problem to `problems` as `origin: cause`."""
    toolsets = toolsets or Toolsets(None, problems)
    for origin, stored in rows:
        causes: dict[str, str] = {}  # variants share most problems; name the first to show each
        try:
            variants = expand(decoded(stored, from_arrow), first_variants)
            for position, variant in enumerate(variants):
                row = normalized(toolsets.inline(variant))
                found = row_problems(row)
                for cause in found:
                    causes.setdefault(cause, f"{row.get('name')}: " if position else "")
                if not found:
                    yield case_of(with_instruction(row), origin)
        except ValueError as error:
            causes[str(error)] = ""
        problems += [f"{origin}: {variant}{cause}" for cause, variant in causes.items()]


def uniquely_named(cases: Iterable[Case], problems: list[str]) -> Iterator[Case]:
    """Names are told apart without letter case, as `--scenarios` reads them."""
    origins: dict[str, str] = {}
    for case in cases:
        key = case.name.casefold()
        if key in origins:
            cause = f"duplicate name {brief(case.name)}, first used at {origins[key]}"
            problems.append(f"{case.origin}: {cause}")
        else:
            origins[key] = case.origin
            yield case


def all_or_nothing(cases: Iterable[Case], problems: list[str]) -> Iterator[Case]:
    """At the first problem, stop yielding, read on to find the others, and raise them all."""
    for case in uniquely_named(cases, problems):
        if not problems:
            yield case
    if problems:
        raise SourceError(problems)
