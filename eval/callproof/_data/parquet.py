"""Parquet in and out, a few rows at a time."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO, get_args

import pyarrow as pa
import pyarrow.parquet as pq

from callproof._data.jsonl import MAX_ROW, TOO_LONG, Located
from callproof._data.layouts import JSON_COLUMNS, with_integer_bounds
from callproof._json_data import UNIQUE_KEYS, Object, dumps, loads
from callproof._model.case import FIELDS, FORMAT, Case
from callproof.errors import InvalidInputError

_FIRST_SHARD_ROWS = 2000
_GROUP_ROWS = 1000
_GROUP_CHARACTERS = 4_000_000
_BATCH_ROWS = 64
_READ_BUFFER = 16_384  # so that a huge row group is read page by page
_ARROW_TYPES = {
    str: pa.string(),
    int: pa.int64(),
    float: pa.float64(),
    bool: pa.bool_(),
    list[str]: pa.list_(pa.string()),
}


def _plain_type(name: str) -> Any:
    """The Arrow type of a field of `Case`, or None if it is stored as JSON text."""
    annotation: Any = next(item.type for item in fields(Case) if item.name == name)
    kind = get_args(annotation)[0] if type(None) in get_args(annotation) else annotation
    return None if name in JSON_COLUMNS else _ARROW_TYPES[kind]


# The Hub's viewer shows the first few, so those are the ones that a person wants to read.
_LEADING = ("name", "user", "about", "category", "expect")
CASE_COLUMNS = {name: _plain_type(name) or pa.string() for name in (*_LEADING, *FIELDS)}
CASE_COLUMNS["format"] = CASE_COLUMNS.pop("format")  # last, as no reader looks for it


def case_columns(case: Case) -> Object:
    """Arrow would merge differing shapes and invent nulls, so free-form fields are JSON text."""
    row = {key: dumps(v) if key in JSON_COLUMNS else v for key, v in case.row().items()}
    return {"format": FORMAT} | row


def write_split(
    folder: Path, split: str, columns: Mapping[str, Any], rows: Iterable[Object]
) -> None:
    """Each shard is four times the last, so the first rows are cheap however well they compress."""
    rest, shards = iter(rows), list[Path]()
    for first in rest:
        size = _FIRST_SHARD_ROWS * 4 ** len(shards)
        shards.append(folder / f"{split}-{len(shards):05d}")
        write_parquet(shards[-1], columns, chain([first], islice(rest, size - 1)))
    for shard in shards:
        shard.rename(f"{shard}-of-{len(shards):05d}.parquet")


def write_parquet(path: Path, columns: Mapping[str, Any], rows: Iterable[Object]) -> None:
    """The same rows give the same bytes, under one version of pyarrow."""
    schema = pa.schema(columns)
    path.parent.mkdir(parents=True, exist_ok=True)
    with pq.ParquetWriter(
        path,
        schema,
        compression="zstd",
        use_dictionary=False,
        write_statistics=False,  # they would swell the footer, which every reader must fetch
        write_page_index=True,
    ) as writer:
        for group in _groups(rows):
            writer.write_table(pa.Table.from_pylist(group, schema))


def _groups(rows: Iterable[Object]) -> Iterator[list[Object]]:
    group, size = [], 0
    for row in rows:
        group.append(row)
        size += sum(len(value) for value in row.values() if isinstance(value, str))
        if len(group) == _GROUP_ROWS or size >= _GROUP_CHARACTERS:
            yield group
            group, size = [], 0
    if group:
        yield group


def read_parquet(file: BinaryIO, name: str) -> Iterator[Located]:
    """Rows are numbered from 1. No thread is used: one left reading can hang Python's exit."""
    number = 0
    try:
        stored = pq.ParquetFile(file, buffer_size=_READ_BUFFER, pre_buffer=False)
        special = [item for item in stored.schema_arrow if _needs_restoring(item.type)]
        for group in range(stored.num_row_groups):
            facts = stored.metadata.row_group(group)
            if facts.total_byte_size > (facts.num_rows + 1) * MAX_ROW * 4:  # 4 bytes a character
                raise InvalidInputError(f"{name}:{number + 1}: here or below, {TOO_LONG}")
            for batch in stored.iter_batches(_BATCH_ROWS, [group], use_threads=False):
                for row in batch.to_pylist():
                    number += 1
                    for item in special:
                        row[item.name] = _restored(row[item.name], item.type, item.name == "tools")
                    yield f"{name}:{number}", row
    except InvalidInputError:
        raise
    except (pa.ArrowException, OSError, ValueError) as error:
        file.seek(0)
        is_pointer = not number and file.read(23) == b"version https://git-lfs"
        cause = "it is a Git LFS pointer; run `git lfs pull`" if is_pointer else error
        raise InvalidInputError(f"{name}:{number + 1}: not readable as Parquet: {cause}") from None


def _needs_restoring(kind: Any) -> bool:
    if isinstance(kind, pa.JsonType) or pa.types.is_struct(kind) or pa.types.is_map(kind):
        return True
    return hasattr(kind, "value_type") and _needs_restoring(kind.value_type)


def _restored(value: Any, kind: Any, unpad: bool) -> Any:
    """Decode Arrow's JSON and map types. With `unpad`, drop the nulls that structs gained."""
    if value is None:
        return None
    if isinstance(kind, pa.JsonType):
        return loads(value, UNIQUE_KEYS)
    if pa.types.is_map(kind):
        return {key: _restored(item, kind.item_type, unpad) for key, item in value}
    if pa.types.is_struct(kind):
        kept = [item for item in kind if not unpad or value[item.name] is not None]
        found = {item.name: _restored(value[item.name], item.type, unpad) for item in kept}
        return with_integer_bounds(found) if unpad else found
    if isinstance(value, list):
        return [_restored(item, kind.value_type, unpad) for item in value]
    return value
