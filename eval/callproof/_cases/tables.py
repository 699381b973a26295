"""A world's tables: rows that tools get, list, insert, update and delete, as an API's would.

The rows are kept in the world's state, under their table's name and then their key.
"""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass

from callproof._cases.match import same
from callproof._json_data import Object, brief, dumps
from callproof._model.case import Case
from callproof._text import suggestion

READS = ("get", "list")
OPERATIONS = (*READS, "insert", "update", "delete")
_MAX_CHARACTERS = 200_000


class Refused(Exception):
    """The message is the error that the tool gives."""


def operation_of(rule: Object) -> str | None:
    return next((name for name in OPERATIONS if name in rule), None)


def tables_written_by(case: Case) -> dict[str, str]:
    """The tools that change a table, each with that table."""
    operations = ((rule, operation_of(rule)) for rule in case.world or ())
    return {rule["tool"]: rule[name] for rule, name in operations if name and name not in READS}


def work_by_tool(case: Case) -> dict[str, int]:
    """For each tool that uses a table, about how many characters one call goes through."""
    sizes = [len(dumps(row)) for table in (case.tables or {}).values() for row in table["rows"]]
    work: dict[str, int] = {}
    for rule in case.world or ():
        if operation := operation_of(rule):
            reads_all = operation in ("list", "delete")
            own = sum(sizes) if reads_all else len(sizes) + max(sizes, default=0)
            work[rule["tool"]] = max(own, work.get(rule["tool"], 0))
    return work


def first_rows(case: Case) -> Object:
    return {
        name: {str(row[table["key"]]): row for row in table["rows"]}
        for name, table in (case.tables or {}).items()
    }


def graded_part(row: Object, table: Object) -> Object:
    """A column that is null is as good as absent."""
    free = table.get("free", ())
    return {key: value for key, value in row.items() if key not in free and value is not None}


@dataclass(frozen=True)
class Table:
    """One table as it stands. Each operation gives its result, and the rows that it leaves."""

    name: str
    declared: Object  # all of the case's tables
    state: Object

    @property
    def _key(self) -> str:
        return str(self.declared[self.name]["key"])

    @property
    def _rows(self) -> Object:
        rows: Object = self.state[self.name]
        return rows

    def operate(self, operation: str, values: Object) -> tuple[Object | list[Object], Object]:
        """Raises `Refused`."""
        if operation == "list":
            return self._listed(values), self._rows
        if operation == "insert":
            key, row = self._new_row(values)
        else:
            key = self._existing(self.name, self._key, values.get(self._key))
            row = self._rows[key]
        if operation == "get":
            return row, self._rows
        if operation == "delete":
            self._refuse_if_in_use(key)
            return row, {other: kept for other, kept in self._rows.items() if other != key}
        for column, target in self.declared[self.name].get("refs", {}).items():
            if values.get(column) is not None:
                self._existing(target, column, values[column])
        row = row | values
        return row, self._rows | {key: row}

    def _existing(self, table: str, column: str, value: object) -> str:
        if str(value) not in self.state[table]:
            raise Refused(f"not_found: {column} {brief(value, 80)}")
        return str(value)

    def _listed(self, filters: Object) -> list[Object]:
        """An argument that is no column, such as a page size, filters nothing."""
        columns = {column for row in self._rows.values() for column in row} & filters.keys()
        return [
            row
            for row in self._rows.values()
            if all(same(_folded(row.get(c)), _folded(filters[c])) for c in columns)
        ]

    def _new_row(self, values: Object) -> tuple[str, Object]:
        key = values[self._key] if self._key in values else self._new_key(values)
        if str(key) in self._rows:
            raise Refused(f"already_exists: {self._key} {brief(key, 80)}")
        return str(key), {self._key: key}

    def _new_key(self, values: Object) -> str:
        """It follows from the row, so that the order of inserts does not change the end state."""
        table = self.declared[self.name]
        # Read back with every number a float, so that 2 and 2.0 give one key.
        graded = json.loads(dumps(graded_part(values, table)), parse_int=float)
        digest = json.dumps(graded, sort_keys=True)
        while True:  # a duplicate gets the next key
            digest = hashlib.sha256(digest.encode()).hexdigest()
            if (key := f"{table.get('prefix', '')}{digest[:6].upper()}") not in self._rows:
                return key

    def _refuse_if_in_use(self, key: str) -> None:
        for name, table in self.declared.items():
            columns = [c for c, target in table.get("refs", {}).items() if target == self.name]
            if any(str(row.get(c)) == key for c in columns for row in self.state[name].values()):
                raise Refused(f"in_use: {self._key} {brief(key, 80)}")


def _folded(value: object) -> object:
    return value.casefold() if isinstance(value, str) else value


def table_problems(case: Case) -> Iterator[str]:
    tables = case.tables or {}
    if len(dumps(tables)) > _MAX_CHARACTERS:
        yield f"tables: longer than the limit of {_MAX_CHARACTERS:,} characters"
        return
    if tables and case.world is None:
        yield "tables: no rule uses them; add a world"
    keys = {name: [row.get(t["key"]) for row in t["rows"]] for name, t in tables.items()}
    known = {name: set(map(str, own)) for name, own in keys.items()}
    for name, table in tables.items():
        place = f"tables.{name}"
        if name in (case.state or {}):
            yield f"{place}: state has a key of that name too"
        if any(type(key) not in (str, int) for key in keys[name]):
            yield f"{place}: each row needs {brief(table['key'])}, a text or a whole number"
        elif len(known[name]) < len(keys[name]):
            yield f"{place}: two rows have the same {brief(table['key'])}"
        if table["key"] in table.get("free", ()):
            yield f"{place}: the key cannot be free"
        for column, target in table.get("refs", {}).items():
            if target not in tables:
                yield from (f"{place}.refs: {problem}" for problem in undeclared(target, case))
                continue
            values = (row[column] for row in table["rows"] if row.get(column) is not None)
            if strays := [value for value in values if str(value) not in known[target]]:
                yield f"{place}: {column} {brief(strays[0], 80)} is no row of {target}"


def undeclared(table: str, case: Case) -> Iterator[str]:
    if table not in (case.tables or {}):
        yield f"there is no table {brief(table)}{suggestion(table, case.tables or {})}"
