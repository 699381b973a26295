"""The files of a built dataset, and the record that marks one."""

import json
import re
from dataclasses import asdict, dataclass, fields

from callproof._data.store import Store, place, text_of
from callproof._json import loads
from callproof.errors import InvalidInputError

RECORD = "callproof.json"
CARD = "README.md"
SOURCE = "source"
CALIBRATION_TEXT = "tool_calib.txt"
SPLITS = {"cases": "test", "calibration": "train"}
VERSION_TAG = re.compile(r"v(0|[1-9][0-9]{0,8})\.(0|[1-9][0-9]{0,8})\.(0|[1-9][0-9]{0,8})")
_FORMAT = 1
_PARQUET = re.compile(r"data/[^/]+\.parquet")
_SOURCE = re.compile(r"source/(dataset\.toml|(toolsets/)?[^/.][^/]*\.(?i:jsonl|ndjson|json))")


@dataclass(frozen=True, kw_only=True)
class Record:
    """What `build` says of its output. Readers recompute whatever a score depends on."""

    name: str
    version: str
    kind: str
    rows: int
    digest: str  # of the rows' scored content
    source_digest: str  # of the files under source/

    def text(self) -> str:
        return json.dumps({"format": _FORMAT} | asdict(self), indent=2) + "\n"


def read_record(store: Store) -> Record:
    where = place(store, RECORD)
    text = text_of(store, RECORD)
    try:
        stored = loads(text)
        if stored["format"] != _FORMAT:
            raise InvalidInputError(f"{where}: written in a newer format; upgrade callproof")
        values = {item.name: stored[item.name] for item in fields(Record)}
        is_typed = all(type(values[item.name]) is item.type for item in fields(Record))
        if is_typed and values["kind"] in SPLITS:
            return Record(**values)
    except InvalidInputError:
        raise
    except (ValueError, KeyError, TypeError):
        pass
    raise InvalidInputError(f"{where}: damaged; `callproof build` writes it anew")


def is_built(store: Store) -> bool:
    return RECORD in store.files or f"{SOURCE}/dataset.toml" in store.files


def is_parquet(path: str) -> bool:
    return _PARQUET.fullmatch(path) is not None


def is_source(path: str) -> bool:
    return _SOURCE.fullmatch(path) is not None and not path.endswith(".schema.json")


def is_ours(path: str) -> bool:
    """Whether `build` and `push` may replace or remove this file."""
    return path in (RECORD, CARD, CALIBRATION_TEXT) or is_parquet(path) or is_source(path)
