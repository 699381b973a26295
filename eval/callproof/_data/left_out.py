"""A selection that can say how many rows it left out, and which flags would run them."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from callproof._data.select import select
from callproof._data.source import bundled_outline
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
        known = read if read.is_whole else _outline_of(suite.pin) or read
        has_variants = known.has_variants or (known.is_whole and rows != known.rows)
        to_add = ["--variants all"] if has_variants and options.variants != "all" else []
        to_add += ["--hardmode"] if known.has_hard and not options.hardmode else []
        to_drop = [spelled(name) for name in _NARROWING if getattr(options, name)]
        steps = [f"add {' and '.join(to_add)}"] if to_add else []
        steps += [f"leave out {' and '.join(to_drop)}"] if to_drop else []
        return rows_left_out(suite.pin, ran.rows, rows, ", and ".join(steps))

    return Suite(suite.pin, ran.of(select(read.of(suite.cases), options)), suite.size, left_out)


def _outline_of(pin: Pin) -> _Count | None:
    """What lies past a --limit, which is quick to see in a bundled suite."""
    if (outline := bundled_outline(pin)) is None:
        return None
    whole = _Count()
    deque(whole.of(outline), maxlen=0)
    return whole


def rows_left_out(dataset: Pin, ran: int, rows: int | None, way: str) -> LeftOut | None:
    if ran == rows:
        return None
    share = f"{ran:,} of the {rows:,} rows" if rows else f"only the first {ran:,} rows"
    message = f"The run has {share} of {dataset.id}. To run them all, {way}."
    return LeftOut(dataset=dataset.id, ran=ran, rows=rows, message=message)
