"""A selection that can say how many rows it left out, and which flags would run them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from callproof._data.select import select
from callproof._model.case import HARD_CATEGORY, Case, LeftOut, Pin, Suite
from callproof._model.flags import spelled
from callproof._model.options import Options

_NARROWING = ("short", "categories", "scenarios", "limit")


@dataclass
class _Count:
    rows: int = 0
    has_hard: bool = False
    has_variants: bool = False
    is_whole: bool = False

    def of(self, cases: Iterable[Case]) -> Iterator[Case]:
        for case in cases:
            self.rows += 1
            self.has_hard |= case.category == HARD_CATEGORY
            self.has_variants |= case.is_variant and case.name != case.family
            yield case
        self.is_whole = True


def selected(suite: Suite, options: Options) -> Suite:
    read, ran = _Count(), _Count()

    def left_out() -> LeftOut | None:
        # A bundled suite does not even expand the variants that cannot be chosen.
        is_counted = read.is_whole and suite.pin.source != "bundled"
        rows = read.rows if is_counted else suite.size()
        has_variants = read.has_variants or (read.is_whole and rows != read.rows)
        to_add = ["--variants all"] if has_variants and options.variants != "all" else []
        to_add += ["--hardmode"] if read.has_hard and not options.hardmode else []
        to_drop = [spelled(name) for name in _NARROWING if getattr(options, name)]
        steps = [f"add {' and '.join(to_add)}"] if to_add else []
        steps += [f"leave out {' and '.join(to_drop)}"] if to_drop else []
        return rows_left_out(suite.pin, ran.rows, rows, ", and ".join(steps))

    return Suite(suite.pin, ran.of(select(read.of(suite.cases), options)), suite.size, left_out)


def rows_left_out(dataset: Pin, ran: int, rows: int | None, way: str) -> LeftOut | None:
    if ran == rows:
        return None
    share = f"{ran:,} of the {rows:,} rows" if rows else f"only the first {ran:,} rows"
    message = f"The run has {share} of {dataset.id}. To run them all, {way}."
    return LeftOut(dataset=dataset.id, ran=ran, rows=rows, message=message)
