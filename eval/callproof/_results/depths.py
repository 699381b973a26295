"""The pass rate by how many dependent steps a case takes, and the depth at which it is a half."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise

from callproof._model.envelope import BySide, DepthLevel, Depths
from callproof._model.records import SIDES, Record, Side
from callproof._results.blocks import Block, Table, Text
from callproof._results.figures import interval_text, share_text
from callproof._results.tally import Tally

_HALF = 0.5


def depth_results(records: Iterable[Record], depth_of: Mapping[int, int]) -> Depths:
    """`depth_of` has each case that gives a depth, by its index."""
    passes: defaultdict[int, BySide[Tally]] = defaultdict(lambda: {s: Tally() for s in SIDES})
    for record in records:
        for side in SIDES if record.index in depth_of else ():
            is_pass = record.on(side).status == "pass"
            passes[depth_of[record.index]][side].add(record.family, is_pass)
    levels = [
        DepthLevel(
            depth=depth,
            total=own["raw"].possible,
            passed={side: round(own[side].earned) for side in SIDES},
            pass_rate={side: own[side].rate for side in SIDES},
            pass_rate_interval={side: own[side].interval() for side in SIDES},
        )
        for depth, own in sorted(passes.items())
    ]
    return Depths(levels=levels, half_depth={side: _half_depth(levels, side) for side in SIDES})


def _half_depth(levels: list[DepthLevel], side: Side) -> float | None:
    """Where the rate first falls under a half, on a straight line over the logarithm of depth."""
    if levels[0]["pass_rate"][side] < _HALF:
        return None
    for shallow, deep in pairwise(levels):
        above, below = shallow["pass_rate"][side], deep["pass_rate"][side]
        if below < _HALF:
            share = (above - _HALF) / (above - below)
            return round(float(shallow["depth"] * (deep["depth"] / shallow["depth"]) ** share), 1)
    return None


def depth_blocks(depths: Depths) -> Iterator[Block]:
    levels = depths["levels"]
    agree = all(level["passed"]["raw"] == level["passed"]["shim"] for level in levels)
    sides = SIDES[:1] if agree else SIDES
    header, rows = ["Dependent steps"], [[str(level["depth"])] for level in levels]
    for side in sides:
        header += [f"{side.title()} pass rate", "95% interval"]
        for cells, level in zip(rows, levels, strict=True):
            cells.append(share_text(level["passed"][side], level["total"]))
            cells.append(interval_text(level["pass_rate_interval"][side]))
    yield Table(header, rows)
    yield Text(" ".join(f"The {side} pass rate {_fall(depths, side)}." for side in sides))


def _fall(depths: Depths, side: Side) -> str:
    first, last = depths["levels"][0], depths["levels"][-1]
    if (half := depths["half_depth"][side]) is not None:
        return f"falls to a half at about {half:g} steps"
    if first["pass_rate"][side] < _HALF:
        return f"is under a half at {first['depth']} steps, the fewest that ran"
    return f"is a half or more up to {last['depth']} steps, the most that ran"
