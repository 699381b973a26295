"""The one path from stored rows to cases, whichever file or service held them."""

from collections.abc import Iterable, Iterator

from callproof._cases.reports import with_instruction
from callproof._cases.tool_schemas import unenforced_patterns
from callproof._cases.validate import row_problems
from callproof._data.jsonl import Located
from callproof._data.layouts import decoded, extra_columns, normalized
from callproof._data.toolsets import Toolsets
from callproof._data.variants import expand
from callproof._events import note
from callproof._json_data import brief, dumps_line
from callproof._model.case import Case, case_of
from callproof.errors import SourceError

_MAX_NOTES = 20


def to_cases(
    rows: Iterable[Located],
    problems: list[str],
    *,
    toolsets: Toolsets | None = None,
    from_arrow: bool = False,
    first_variants: int | None = None,
    system: str = "",
) -> Iterator[Case]:
    """Yield the valid cases, and add each problem to `problems` as `origin: cause`.

    `system` is for the rows that have none of their own.
    """
    toolsets, noted = toolsets or Toolsets(None, problems), set[str]()
    for origin, stored in rows:
        causes: dict[str, str] = {}  # variants share most problems; name the first to show each
        try:
            variants = expand(decoded(stored, from_arrow), first_variants)
            for position, variant in enumerate(variants):
                row = normalized(toolsets.inline(variant))
                if system:
                    row.setdefault("system", system)
                for column in (extra := extra_columns(row)):
                    del row[column]
                found = row_problems(row)
                for cause in found:
                    causes.setdefault(cause, f"{row.get('name')}: " if position else "")
                if not found:
                    case = case_of(with_instruction(row), origin)
                    _note_once(_notes_on(case, extra), case, noted)
                    yield case
        except ValueError as error:
            causes[str(error)] = ""
        problems += [f"{origin}: {variant}{cause}" for cause, variant in causes.items()]


def _notes_on(case: Case, extra: list[str]) -> Iterator[str]:
    yield from (f"The column {brief(column, 60)} is ignored" for column in extra)
    if case.imported or '"pattern"' not in dumps_line(case.tools):
        return
    for tool, schema in case.with_usual_tools().schemas.items():
        for pattern in unenforced_patterns(schema):
            yield (
                f"The pattern {brief(pattern, 60)} of the tool {brief(tool, 60)} is sent but not "
                "enforced, as it has lookahead or cannot otherwise be run in linear time"
            )


def _note_once(notes: Iterable[str], case: Case, noted: set[str]) -> None:
    """A run stores its warnings, so a note names the case and not its file."""
    for text in notes:
        if text not in noted and len(noted) < _MAX_NOTES:
            noted.add(text)
            note(f"{text} (first in the case {brief(case.name, 60)}).")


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
