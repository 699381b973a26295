"""Rows from Parquet or from memory, held to the same limits as a line of JSONL."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from callproof._data.jsonl import HALF_A_PAIR, MAX_ROW, TOO_LONG, Located, parse_row
from callproof._json_data import MAX_DEPTH, Object, brief
from callproof._text import has_surrogate
from callproof.errors import InvalidInputError

_SCALARS = (int, bool, type(None))
_PANDAS_INDEX = "__index_level_0__"


def rows_in_memory(rows: Any) -> tuple[Iterator[tuple[str, Any]], bool]:
    """The numbered rows of a list, data frame or dataset, and whether Arrow may have held them."""
    if isinstance(rows, Mapping):
        if not rows or not all(hasattr(split, "features") for split in rows.values()):
            raise InvalidInputError("Expected a list of rows, not one mapping.")
        if len(rows) > 1:
            raise InvalidInputError(
                f"The dataset has the splits {', '.join(map(str, rows))}. "
                "Choose one, as in load_dataset(..., split=...)."
            )
        (rows,) = rows.values()
    from_arrow = hasattr(rows, "features") or hasattr(rows, "to_pylist")
    if hasattr(rows, "features"):
        rows = rows.with_format(None)
    elif hasattr(rows, "to_pylist"):  # an Arrow table
        rows = rows.to_pylist()
    elif hasattr(rows, "to_dicts"):  # polars
        rows = rows.to_dicts()
    elif hasattr(rows, "itertuples"):  # pandas
        rows = rows.to_dict("records")
    if isinstance(rows, str | bytes) or not isinstance(rows, Iterable):
        raise InvalidInputError(f"Expected rows, not {brief(rows, 60)}.")
    return ((f"row {number}", row) for number, row in enumerate(rows, 1)), from_arrow


def as_json_rows(rows: Iterable[tuple[str, Any]], problems: list[str]) -> Iterator[Located]:
    for origin, row in rows:
        try:
            yield origin, as_json_row(row)
        except ValueError as error:
            problems.append(f"{origin}: {error}")


def as_json_row(row: Any) -> Object:
    if not isinstance(row, Mapping):
        raise ValueError(f"a row must be a mapping of fields, not {brief(row, 40)}")
    size = 0
    for key, value in row.items():
        if type(value) is str and not has_surrogate(value):
            size += len(value)
        elif type(value) not in _SCALARS or type(key) is not str or key == _PANDAS_INDEX:
            break
    else:
        if size > MAX_ROW:
            raise ValueError(TOO_LONG)
        return dict(row)
    # NaN is how pandas writes a missing value.
    kept = {k: None if _is_nan(v) else v for k, v in row.items() if k != _PANDAS_INDEX}
    try:
        return parse_row(json.dumps(kept, default=_listed, ensure_ascii=False), HALF_A_PAIR)
    except RecursionError:
        raise ValueError(f"nested more than {MAX_DEPTH} levels deep") from None
    except TypeError as error:
        raise ValueError(str(error)) from None


def _is_nan(value: Any) -> bool:
    return (isinstance(value, float) and value != value) or type(value).__name__ == "NAType"


def _listed(value: Any) -> Any:
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"{brief(value, 40)} is a {type(value).__name__}, which JSON cannot hold")
