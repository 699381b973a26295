"""A row with a `vary` table, expanded to one row per variant."""

import re
from collections import Counter
from typing import Any

from callproof._cases.schema import MAX_VARIANTS, PLACEHOLDER
from callproof._data.jsonl import MAX_ROW
from callproof._json import Object, brief, check_depth, dumps
from callproof._text import suggestion

_PLACEHOLDER = re.compile(PLACEHOLDER)
_MAX_FAMILY = 16_000_000


def expand(row: Object, first: int | None = None) -> list[Object]:
    """The first variant keeps the row's name, and the others are `name/id`."""
    if "vary" not in row:
        return [row]
    table, name = row["vary"], row.get("name")
    template = {key: value for key, value in row.items() if key != "vary"}
    _check_table(table, dumps(template))
    rows = [_fill(template, values) for values in table[:first]]
    for position, (filled, values) in enumerate(zip(rows, table, strict=False)):
        check_depth(filled)
        if isinstance(name, str):
            filled["name"] = f"{name}/{values['id']}" if position else name
            filled.setdefault("family", name)
    return rows


def _check_table(table: Any, template: str) -> None:
    if not isinstance(table, list) or not table or not all(isinstance(v, dict) for v in table):
        raise ValueError('vary must be a list of objects, each with an "id"')
    if len(table) > MAX_VARIANTS:
        raise ValueError(f"vary has {len(table):,} rows; the limit is {MAX_VARIANTS:,}")
    used, total = Counter(_PLACEHOLDER.findall(template)), 0
    for number, values in enumerate(table):
        if not isinstance(values.get("id"), str | int) or not str(values["id"]).strip():
            raise ValueError(f'vary[{number}] needs an "id"')
        for key in sorted(used.keys() - values.keys()):
            raise ValueError(f"vary[{number}] has no value for {{{{{key}}}}}")
        for key in sorted(values.keys() - used.keys() - {"id"}):
            raise ValueError(f"vary[{number}]: {brief(key)} is never used{suggestion(key, used)}")
        size = len(template) + sum(times * len(dumps(values[key])) for key, times in used.items())
        if size > MAX_ROW or (total := total + size) > _MAX_FAMILY:
            raise ValueError(
                f"vary expands past the limit of {MAX_ROW:,} characters a row "
                f"or {_MAX_FAMILY:,} a family"
            )


def _fill(part: Any, values: Object) -> Any:
    """One pass: a placeholder inside a value stays text."""
    if isinstance(part, dict):
        return {_fill_text(key, values): _fill(item, values) for key, item in part.items()}
    if isinstance(part, list):
        return [_fill(item, values) for item in part]
    if isinstance(part, str) and "{{" in part:
        lone = _PLACEHOLDER.fullmatch(part)
        return values[lone[1]] if lone else _fill_text(part, values)
    return part


def _fill_text(text: str, values: Object) -> str:
    def spelled(found: re.Match[str]) -> str:
        value = values[found[1]]
        return value if isinstance(value, str) else dumps(value)

    return _PLACEHOLDER.sub(spelled, text) if "{{" in text else text
