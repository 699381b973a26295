"""Strict JSON: what is not JSON, or is nested past a limit, is a `ValueError`."""

import json
import math
import re
from collections.abc import Callable, Mapping
from typing import Any

# JSON whose shape someone else decides: a dataset's row, a tool's arguments, a server's body.
# Our own records have types, in `_model`.
Object = dict[str, Any]

MAX_DEPTH = 64
_TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep"


def _refuse_constant(word: str) -> None:
    raise ValueError(f"{word} is not JSON")


def _finite(text: str) -> float:
    if math.isinf(number := float(text)):
        raise ValueError("a number is too large")
    return number


def _without_duplicates(pairs: list[tuple[str, Any]]) -> Object:
    result = dict(pairs)
    if len(result) < len(pairs):
        seen = set()
        for key, _ in pairs:
            if key in seen:
                raise ValueError(f"duplicate key {brief(key)}")
            seen.add(key)
    return result


FINITE = json.JSONDecoder(parse_constant=_refuse_constant, parse_float=_finite)
UNIQUE_KEYS = json.JSONDecoder(
    parse_constant=_refuse_constant, parse_float=_finite, object_pairs_hook=_without_duplicates
)
_READABLE = json.JSONEncoder(ensure_ascii=False, allow_nan=False, check_circular=False)
_ANYTHING = json.JSONEncoder(ensure_ascii=False, default=str)
_ASCII = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False)


def loads(text: str, decoder: json.JSONDecoder = FINITE) -> Any:
    try:
        value = decoder.decode(text)
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    if text.count("{") + text.count("[") > MAX_DEPTH:
        check_depth(value)
    return value


def check_depth(value: object) -> None:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_DEPTH):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, (dict, list))
        ]
        if not level:
            return
    raise ValueError(_TOO_DEEP)


def dumps(value: object) -> str:
    """JSON as a person or a model reads it."""
    return _READABLE.encode(value)


def dumps_line(value: object) -> str:
    """Compact ASCII JSON, which can be stored whatever the text holds (lone surrogates too)."""
    return _ASCII.encode(value)


def with_real_letters(json_text: str) -> str:
    """As it was written, but for escapes such as \\u0644, which become their letters."""

    def letters(found: re.Match[str]) -> str:
        text = json.loads(f'"{found[0]}"') if found[1] else ""
        return text if not text.isascii() and text.isprintable() else found[0]

    return re.sub(r"(\\u[0-9a-fA-F]{4})+|\\.", letters, json_text)


def brief(value: object, limit: int = 160) -> str:
    """JSON on one line, shortened for a message."""
    text = _ANYTHING.encode(value)
    return text if len(text) <= limit else text[: limit - 1] + "…"


def without_blanks(values: Mapping[str, object]) -> dict[str, object]:
    """Without what is null, false or empty. Zero is a value, and stays."""
    blanks: tuple[object, ...] = (None, "", [], {})
    return {
        name: value for name, value in values.items() if value is not False and value not in blanks
    }


def map_texts(value: Any, change: Callable[[str], str], *, keys: bool = False) -> Any:
    """A copy with every string changed, and with `keys` every key too."""
    if isinstance(value, dict):
        return {
            change(key) if keys else key: map_texts(item, change, keys=keys)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [map_texts(item, change, keys=keys) for item in value]
    return change(value) if isinstance(value, str) else value


def dig(value: object, path: str) -> object:
    """What lies at a dotted path inside nested objects, or None."""
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]
