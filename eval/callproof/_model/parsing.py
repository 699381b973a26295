"""JSON to one of our typed records, or an error that says which field is wrong."""

import json
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar, cast

from callproof.errors import InvalidInputError

if TYPE_CHECKING:
    from pydantic import TypeAdapter

_Record = TypeVar("_Record")


def parse(kind: type[_Record], value: object, place: str) -> _Record:
    """For what callproof itself stored. `place` starts the message of an error."""
    from pydantic import ValidationError  # late, as it takes longer than all of `--help`

    adapter: TypeAdapter[_Record] = _adapter(cast(type, kind))
    try:
        return adapter.validate_python(value)
    except ValidationError as error:
        raise InvalidInputError(f"{place}{_first_problem(error.errors()[0])}") from None


def parse_strictly(kind: type[_Record], value: object) -> _Record:
    """For what a person wrote, where "1" is not 1. Raises `ValueError`."""
    from pydantic import ValidationError

    adapter: TypeAdapter[_Record] = _adapter(cast(type, kind))
    try:
        return adapter.validate_json(json.dumps(value, default=str), strict=True)
    except ValidationError as error:
        raise ValueError(_first_problem(error.errors()[0])) from None


def _first_problem(error: Mapping[str, Any]) -> str:
    path = ".".join(map(str, error["loc"])) or "it"
    if error["type"] == "missing":
        return f"{path} is missing"
    if error["type"] in ("dataclass_type", "dict_type"):
        return f"{path} must be an object"
    return f"{path} {error['msg'].replace('Input should', 'must')}"


@cache
def _adapter(kind: type) -> "TypeAdapter[Any]":
    from pydantic import TypeAdapter

    return TypeAdapter(kind)
