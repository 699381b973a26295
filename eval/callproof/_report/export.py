"""The history as a CSV, Parquet or SQLite file."""

import csv
import os
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from callproof._report.history import HISTORY_FORMAT, history_columns
from callproof._text import printable, replacing
from callproof.errors import InvalidInputError

_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")
_APPLICATION_ID = int.from_bytes(b"CPRF")
_SQL_TYPES = {str: "TEXT", int: "INTEGER", bool: "INTEGER", float: "REAL"}

Writer = Callable[[Path, list[dict[str, object]]], None]


def writer_for(path: Path) -> Writer:
    if path.is_dir():
        raise InvalidInputError(f"--export {path} is a folder; name a file.")
    if writer := _WRITERS.get(path.suffix.lower()):
        return writer
    raise InvalidInputError(f"--export {path}: the name must end in .csv, .parquet or .sqlite.")


def _write_csv(path: Path, rows: list[dict[str, object]]) -> None:
    with replacing(path) as file:
        # Quoted, so that a spreadsheet that also splits at ";" finds no new cell in a text.
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(history_columns())
        writer.writerows(map(_cell, row.values()) for row in rows)


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


def _write_parquet(path: Path, rows: list[dict[str, object]]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    types = {str: pa.string(), int: pa.int64(), bool: pa.bool_(), float: pa.float64()}
    schema = pa.schema([(name, types[kind]) for name, kind in history_columns().items()])
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        pq.write_table(pa.Table.from_pylist(rows, schema), draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _write_sqlite(path: Path, rows: list[dict[str, object]]) -> None:
    """Only the table `runs` is replaced, and only in a database that an export made."""
    path.parent.mkdir(parents=True, exist_ok=True)
    is_new = not path.exists() or not path.stat().st_size
    columns = ", ".join(f"{name} {_SQL_TYPES[kind]}" for name, kind in history_columns().items())
    insert = f"INSERT INTO runs VALUES ({', '.join(f':{name}' for name in history_columns())})"
    try:
        with closing(sqlite3.connect(path.absolute())) as database, database:
            owner = database.execute("PRAGMA application_id").fetchone()[0]
            if not is_new and owner != _APPLICATION_ID:
                raise InvalidInputError(f"--export {path} is another database; name a new file.")
            database.execute("BEGIN")
            database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            database.execute(f"PRAGMA user_version = {HISTORY_FORMAT}")
            database.execute("DROP TABLE IF EXISTS runs")
            database.execute(f"CREATE TABLE runs ({columns})")
            database.executemany(insert, rows)
    except sqlite3.Error as error:
        raise InvalidInputError(f"--export {path}: {error}") from None


_WRITERS: dict[str, Writer] = {
    ".csv": _write_csv,
    ".parquet": _write_parquet,
    **dict.fromkeys((".sqlite", ".sqlite3", ".db"), _write_sqlite),
}
