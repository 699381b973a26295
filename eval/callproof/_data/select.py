"""Which of a suite's cases run."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

from callproof._model.case import HARD_CATEGORY, Case
from callproof._model.options import Options
from callproof._text import suggestion
from callproof.errors import InvalidInputError

CORE = frozenset(f"TC-{number:02d}" for number in range(1, 16))


def variants_needed(selection: Options) -> int | None:
    """How many variants of a family can matter, if only the first ones can."""
    names_a_variant = any("/" in name for name in selection.scenarios)
    if selection.variants == "all" or selection.variant_seed is not None or names_a_variant:
        return None
    return int(selection.variants)


def select(cases: Iterable[Case], selection: Options) -> Iterator[Case]:
    """The chosen cases, in dataset order. It reads no further than a limit needs."""
    chosen = _variants(_filtered(cases, selection), selection)
    picked = 0
    for case in islice(chosen, selection.limit):
        picked += 1
        yield case
    if selection.categories or selection.scenarios:
        for _ in chosen:  # only the whole suite can show that a name is unknown
            pass
    if not picked:
        core = " --short keeps only TC-01 to TC-15." if selection.short else ""
        hard = "" if selection.hardmode or core else " Category P needs --hardmode."
        raise InvalidInputError(f"No case of the suite matches the selection.{core}{hard}")


def _filtered(cases: Iterable[Case], selection: Options) -> Iterator[Case]:
    categories = {name.casefold(): name for name in selection.categories}
    scenarios = {name.casefold(): name for name in selection.scenarios}
    known_categories, known_names, kept_names = set[str](), set[str](), set[str]()
    for case in cases:
        category = (case.category or "").casefold()
        known_categories.add(case.category or "")
        names = {case.name.casefold(), case.family.casefold()} & scenarios.keys()
        if scenarios:
            known_names.update((case.name, case.family))
        if case.category == HARD_CATEGORY:
            wanted = selection.hardmode or bool(names) or category in categories
        else:
            wanted = not selection.short or case.family in CORE
        if wanted and (not categories or category in categories) and (not scenarios or names):
            kept_names |= names
            yield case
    _refuse_unknown("category", categories, known_categories)
    _refuse_unknown("scenario", scenarios, known_names)
    if lost := [name for folded, name in scenarios.items() if folded not in kept_names]:
        raise InvalidInputError(f"--short or --categories leaves out {', '.join(lost)}.")


def _refuse_unknown(noun: str, asked: dict[str, str], known: set[str]) -> None:
    folded = {name.casefold() for name in known}
    for key, name in asked.items():
        if key not in folded or not key:
            raise InvalidInputError(f'The suite has no {noun} "{name}"{suggestion(name, known)}.')


def _variants(cases: Iterator[Case], selection: Options) -> Iterator[Case]:
    if selection.variants == "all":
        return cases
    wanted = int(selection.variants)
    named = {name.casefold() for name in selection.scenarios}

    def always_runs(case: Case) -> bool:
        is_named = case.name != case.family and case.name.casefold() in named
        return is_named or not case.is_variant

    if selection.variant_seed is None:
        taken: Counter[str] = Counter()

        def is_early(case: Case) -> bool:
            taken[case.family] += case.is_variant
            return taken[case.family] <= wanted

        return (case for case in cases if is_early(case) or always_runs(case))

    def draw(case: Case) -> bytes:  # a hash, so that the choice is the same on every Python
        return hashlib.sha256(f"{selection.variant_seed}:{case.name}".encode()).digest()

    kept: list[tuple[int, Case]] = []
    drawn: dict[str, list[tuple[int, Case]]] = {}
    for position, case in enumerate(cases):
        if always_runs(case):
            kept.append((position, case))
        else:
            rivals = [*drawn.get(case.family, ()), (position, case)]
            drawn[case.family] = sorted(rivals, key=lambda r: draw(r[1]))[:wanted]
    kept += [entry for entries in drawn.values() for entry in entries]
    return (case for _, case in sorted(kept, key=lambda entry: entry[0]))
