"""The unit that a dialect is made of."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from callproof.shim._cursor import Cursor
from callproof.shim._records import Call

Reader = Callable[[Cursor], list[Call]]
Writer = Callable[[Sequence[Call]], str]


@dataclass(frozen=True)
class Form:
    """One way to tag calls. `read` starts just after `opener` and reads through the closer.

    Where forms share an opener, the first whose `when` matches after it is used, and failing
    that the one without a `when`.
    """

    dialect: str
    opener: str
    read: Reader
    when: re.Pattern[str] | None = None


def before(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\s*+(?:{pattern})")


def closed_by(closer: str, read_body: Reader) -> Reader:
    def read(cursor: Cursor) -> list[Call]:
        calls = read_body(cursor)
        cursor.close(closer)
        return calls

    return read


def section(call_opener: str, read_call: Callable[[Cursor], Call], closer: str) -> Reader:
    """Reads the calls in a section, each after its own opener."""

    def read(cursor: Cursor) -> list[Call]:
        calls = []
        while cursor.take(call_opener):
            calls.append(read_call(cursor))
        (cursor.close if calls else cursor.expect)(closer)
        return calls

    return read


def each(write_call: Callable[[Call], str], between: str = "", around: str = "{}") -> Writer:
    return lambda calls: around.format(between.join(map(write_call, calls)))
