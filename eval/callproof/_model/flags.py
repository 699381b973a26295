"""What it means to declare a flag, and how a value for one is checked."""

import copy
import math
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum
from types import NoneType, UnionType
from typing import Any, get_args, get_origin

# Flags by name, as a run or a card records them.
FlagValues = dict[str, object]


class Role(Enum):
    """What a flag does, which decides where it is recorded. Each value is a heading in the docs."""

    CASES = "Cases"  # names the cases; their pin is recorded in its place
    SELECTION = "Selection"  # chooses among them; on cards
    BENCHMARKS = "Benchmarks"  # recorded if given
    SERVER = "Server"  # reaches the model; never recorded, as it may hold a key
    SAMPLING = "Requests"  # can change a reply; on cards, and fixed when a run is resumed
    SPEED = "Speed"  # recorded with --perf
    OPERATION = "Operation"  # recorded, and free to change when a run is resumed
    TASKS = "Tasks"  # only for judged tasks
    CONTROL = "Control"  # holds for one invocation


@dataclass(frozen=True)
class Flag:
    role: Role
    metavar: str  # one that ends in "..." takes several values in a row
    help: str
    least: float = 0
    most: float = math.inf
    sent: bool = False  # a request field of the same name
    needs: str = ""  # a flag without which this one is an error
    convert: Callable[[object], object] | None = None  # in place of the check by type


def declare(default: object, role: Role, metavar: str, help: str, **more: Any) -> Any:
    """A field of `Options`. `more` holds the other fields of `Flag`."""
    metadata = {"flag": Flag(role, metavar, help, **more)}
    return field(default_factory=lambda: copy.copy(default), metadata=metadata)


def spelled(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def value_type(annotation: Any) -> tuple[type, bool]:
    """The type of a flag's values, and whether it takes a list of them."""
    if isinstance(annotation, UnionType):
        annotation = next(kind for kind in get_args(annotation) if kind is not NoneType)
    if get_origin(annotation) is list:
        return get_args(annotation)[0], True
    return annotation, False


def checked(flag: Flag, annotation: object, value: object) -> object:
    """The value as `Options` holds it. Raises `ValueError` with words that follow a flag's name."""
    if flag.convert:
        return flag.convert(value)
    kind, is_list = value_type(annotation)
    if not is_list:
        return _single(flag, kind, value)
    given = value if isinstance(value, list | tuple) else [value]
    values = [_single(flag, kind, item) for item in given]
    if kind is str and flag.role is Role.SELECTION:  # "A,B" is two
        return [part.strip() for text in values for part in str(text).split(",") if part.strip()]
    return values


def _single(flag: Flag, kind: type, value: object) -> object:
    if kind is bool:
        if not isinstance(value, bool):
            raise ValueError("takes true or false")
        return value
    if kind is str:
        if not isinstance(value, str | os.PathLike):
            raise ValueError("takes text")
        return os.fspath(value)
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise ValueError("takes a whole number" if kind is int else "takes a number")
    if kind is int and not isinstance(value, int):
        raise ValueError("takes a whole number")
    if not abs(value) <= sys.float_info.max:  # true of NaN as well
        raise ValueError("takes a number")
    if value < flag.least:
        raise ValueError(f"must be at least {flag.least}")
    if value > flag.most:
        raise ValueError(f"must be at most {flag.most}")
    return kind(value)
