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

    adapter: TypeAdapter[list[_Record]] = _adapter(cast(type, kind))
    try:
        return adapter.validate_python([value])[0]
    except ValidationError as error:
        raise InvalidInputError(f"{place}{_first_problem(error.errors()[0])}") from None


def parse_strictly(kind: type[_Record], value: object) -> _Record:
    """For what a person wrote, where "1" is not 1. Raises `ValueError`."""
    from pydantic import ValidationError

    adapter: TypeAdapter[list[_Record]] = _adapter(cast(type, kind))
    as_json = json.dumps([value], default=lambda date: None)  # so a TOML date is not text
    try:
        return adapter.validate_json(as_json, strict=True)[0]
    except ValidationError as error:
        raise ValueError(_first_problem(error.errors()[0])) from None


def _first_problem(error: Mapping[str, Any]) -> str:
    path = ".".join(map(str, error["loc"][1:])) or "it"
    if error["type"] == "missing":
        return f"{path} is missing"
    if error["type"] in ("dataclass_type", "dict_type"):
        return f"{path} must be an object"
    return f"{path} {error['msg'].replace('Input should', 'must')}"


@cache
def _adapter(kind: type) -> "TypeAdapter[Any]":
    """It reads a list of one, since only then does pydantic take settings for a dataclass."""
    from pydantic import TypeAdapter

    return TypeAdapter(list[kind], config={"allow_inf_nan": False})  # type: ignore[valid-type]
