"""Write calls as a model would."""

from collections.abc import Mapping, Sequence
from typing import Any

from callproof.shim._dialects import WRITERS
from callproof.shim._records import Call

DIALECTS = tuple(sorted(WRITERS))


def render(dialect: str, calls: Sequence[Mapping[str, Any]]) -> str:
    """`calls`, each with a `name` and an `arguments` object, in one of `DIALECTS`.

    Dialects without escapes cannot carry a string that holds their own closing tag.
    """
    if dialect not in WRITERS:
        raise ValueError(f"unknown dialect {dialect!r}; choose from {', '.join(DIALECTS)}")
    written = [Call(name=call["name"], arguments=dict(call["arguments"])) for call in calls]
    return WRITERS[dialect](written) if written else ""
