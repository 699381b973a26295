"""The files of a built dataset, and the one that marks it as such."""

import json
import re

from callproof._data.files import FileSet, place_of, text_of
from callproof._json_data import dig, loads
from callproof._model.outputs import BuildInfo
from callproof._model.parsing import parse_strictly
from callproof.errors import InvalidInputError

INFO = "callproof.json"
CARD = "README.md"
SOURCE = "source"
CALIBRATION_TEXT = "tool_calib.txt"
SPLITS = {"cases": "test", "calibration": "train"}
VERSION_TAG = re.compile(r"v(0|[1-9][0-9]{0,8})\.(0|[1-9][0-9]{0,8})\.(0|[1-9][0-9]{0,8})")
_FORMAT = 1
_PARQUET = re.compile(r"data/[^/]+\.parquet")
_SOURCE = re.compile(r"source/(dataset\.toml|(toolsets/)?[^/.][^/]*\.(?i:jsonl|ndjson|json))")


def info_text(info: BuildInfo) -> str:
    return json.dumps({"format": _FORMAT, **info}, indent=2) + "\n"


def read_info(repo: FileSet) -> BuildInfo:
    where, text = place_of(repo, INFO), text_of(repo, INFO)
    try:
        stored = loads(text)
        if dig(stored, "format") == _FORMAT:
            return parse_strictly(BuildInfo, stored)
    except ValueError:
        stored = None
    if dig(stored, "format"):
        raise InvalidInputError(f"{where}: written in a newer format; upgrade callproof")
    raise InvalidInputError(f"{where}: damaged; `callproof build` writes it anew")


def is_built(repo: FileSet) -> bool:
    return INFO in repo.files or f"{SOURCE}/dataset.toml" in repo.files


def is_parquet(path: str) -> bool:
    return _PARQUET.fullmatch(path) is not None


def is_source(path: str) -> bool:
    return _SOURCE.fullmatch(path) is not None and not path.endswith(".schema.json")


def is_ours(path: str) -> bool:
    """Whether `build` and `push` may replace or remove this file."""
    return path in (INFO, CARD, CALIBRATION_TEXT) or is_parquet(path) or is_source(path)
