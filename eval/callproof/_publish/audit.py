"""`check` for a built dataset: prove its source, and see that the rest follows from it."""

import shutil
import tempfile
from dataclasses import asdict
from pathlib import Path

from callproof._data import built
from callproof._data.check import Findings
from callproof._data.locate import Stored, stored_in
from callproof._data.similar import NearDuplicates
from callproof._data.source import open_source
from callproof._data.splits import card_configs, declared_split
from callproof._data.store import Folder, Store, place, text_of
from callproof._json import brief
from callproof._publish.build import write_rows
from callproof._publish.changes import Inventory, compare, inventory_of
from callproof._publish.dataset_card import Contents, configs_of
from callproof.errors import InvalidInputError

_AGAIN = "run `callproof build` again"
_MAX_NAMED = 20
_MAX_SOURCE = 2_000_000_000


def audit(stored: Stored, findings: Findings) -> Inventory:
    """Add to `findings`, and return the rows that the Parquet holds."""
    store, held = stored.store, inventory_of(stored)
    findings.problems += held.problems
    sources = list(filter(built.is_source, store.files))
    if not any(path.count("/") == 1 and not path.endswith(".toml") for path in sources):
        findings.problems.append(f"{place(store, built.SOURCE)}:1: the source JSONL is missing")
        return held
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, "copy")
        _copy(store, sources, copy)
        (copy / built.RECORD).touch()
        own = Findings()
        try:
            source = open_source(copy / built.SOURCE)
            contents, _ = write_rows(source, copy, own, NearDuplicates(own.warnings))
        except InvalidInputError as error:
            own.problems += str(error).splitlines()
        if not own.problems:
            own.problems += _row_problems(stored, held, Folder(copy))
            own.problems += _record_problems(store, source.kind, contents)
            own.problems += _card_problems(stored, source.kind)
    findings.add(own, lambda line: line.replace(str(copy), store.name))
    return held


def _copy(store: Store, paths: list[str], target: Path) -> None:
    room = _MAX_SOURCE
    for path in paths:
        (target / path).parent.mkdir(parents=True, exist_ok=True)
        with store.open(path) as original, (target / path).open("wb") as copy:
            if (room := room - original.seek(0, 2)) < 0:
                raise InvalidInputError(
                    f"{place(store, built.SOURCE)}: over the limit of {_MAX_SOURCE:,} bytes"
                )
            original.seek(0)
            shutil.copyfileobj(original, copy)


def _row_problems(stored: Stored, held: Inventory, draft: Folder) -> list[str]:
    store = stored.store
    difference = compare(held, inventory_of(stored_in(draft)))
    faults = {
        "changed": "in the Parquet differs from the source JSONL",
        "reworded": "in the Parquet differs from the source JSONL",
        "added": "is in the source JSONL but not in the Parquet",
        "removed": "is in the Parquet but not in the source JSONL",
    }
    where = f"{place(store, stored.split.files[0])}:1"
    problems = [
        f"{where}: {name} {faults[how]}; {_AGAIN}" for how, name in difference.listed(_MAX_NAMED)
    ]
    if difference.reordered:
        problems.append(f"{where}: the rows are not in the source JSONL's order; {_AGAIN}")
    text = built.CALIBRATION_TEXT
    if text in draft.files and not (
        text in store.files and text_of(store, text) == text_of(draft, text)
    ):
        problems.append(f"{place(store, text)}:1: does not follow from the source JSONL; {_AGAIN}")
    return problems


def _record_problems(store: Store, kind: str, contents: Contents) -> list[str]:
    where = f"{place(store, built.RECORD)}:1"
    if built.RECORD not in store.files:
        return [f"{where}: the file is missing; {_AGAIN}"]
    said = asdict(built.read_record(store))
    true = {"kind": kind, "rows": contents.digest.cases, "digest": str(contents.digest)}
    wrong = [key for key in true if said[key] != true[key]]
    return [f"{where}: wrong {' and '.join(wrong)} for the source JSONL; {_AGAIN}"] * bool(wrong)


def _card_problems(stored: Stored, kind: str) -> list[str]:
    """`load_dataset` goes by the card, so the card must lead to the files that were compared."""
    store, split = stored.store, built.SPLITS[kind]
    where = f"{place(store, built.CARD)}:1"
    files = sorted(p for p in store.files if built.is_parquet(p) and p.startswith(f"data/{split}-"))
    if list(card_configs(store).values()) != configs_of(kind):
        try:
            files = declared_split(store, None, split).files
        except InvalidInputError as error:
            return [f"{where}: {error}"]
    if files != stored.split.files:
        return [f"{where}: `load_dataset` would read {brief(files)}, not the built rows; {_AGAIN}"]
    return []
