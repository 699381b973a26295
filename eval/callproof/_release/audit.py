"""`check` for a built dataset: prove its source, and see that the rest follows from it."""

import shutil
import tempfile
from pathlib import Path

from callproof._data import built
from callproof._data.files import FileSet, Folder, place_of, text_of
from callproof._data.locate import Stored, stored_in
from callproof._data.source import open_source
from callproof._data.splits import card_configs, declared_split
from callproof._json_data import brief
from callproof._release.build import write_rows
from callproof._release.changes import Inventory, changed_names, changes_between, inventory_of
from callproof._release.dataset_card import Contents, configs_of
from callproof._release.findings import Findings
from callproof._release.similar import NearDuplicates
from callproof.errors import InvalidInputError

_AGAIN = "run `callproof build` again"
_MAX_NAMED = 20
_MAX_SOURCE = 2_000_000_000


def audit(stored: Stored, findings: Findings) -> Inventory:
    """Add to `findings`, and return the rows that the Parquet holds."""
    repo, held = stored.repo, inventory_of(stored)
    findings.problems += held.problems
    sources = list(filter(built.is_source, repo.files))
    if not any(path.count("/") == 1 and not path.endswith(".toml") for path in sources):
        findings.problems.append(f"{place_of(repo, built.SOURCE)}:1: the source JSONL is missing")
        return held
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, "copy")
        _copy(repo, sources, copy)
        (copy / built.INFO).touch()
        own = Findings()
        try:
            source = open_source(copy / built.SOURCE)
            contents, _ = write_rows(source, copy, own, NearDuplicates(own.warnings))
        except InvalidInputError as error:
            own.problems += str(error).splitlines()
        if not own.problems:
            own.problems += _row_problems(stored, held, Folder(copy))
            own.problems += _info_problems(repo, source.kind, contents)
            own.problems += _card_problems(stored, source.kind)
    findings.add(own, lambda line: line.replace(str(copy), repo.name))
    return held


def _copy(repo: FileSet, paths: list[str], target: Path) -> None:
    room = _MAX_SOURCE
    for path in paths:
        (target / path).parent.mkdir(parents=True, exist_ok=True)
        with repo.open(path) as original, (target / path).open("wb") as copy:
            if (room := room - original.seek(0, 2)) < 0:
                raise InvalidInputError(
                    f"{place_of(repo, built.SOURCE)}: over the limit of {_MAX_SOURCE:,} bytes"
                )
            original.seek(0)
            shutil.copyfileobj(original, copy)


def _row_problems(stored: Stored, held: Inventory, draft: Folder) -> list[str]:
    repo = stored.repo
    difference = changes_between(held, inventory_of(stored_in(draft)))
    wording = {
        "changed": "in the Parquet differs from the source JSONL",
        "reworded": "in the Parquet differs from the source JSONL",
        "added": "is in the source JSONL but not in the Parquet",
        "removed": "is in the Parquet but not in the source JSONL",
    }
    where = f"{place_of(repo, stored.split.files[0])}:1"
    problems = [
        f"{where}: {name} {wording[how]}; {_AGAIN}"
        for how, name in changed_names(difference, _MAX_NAMED)
    ]
    if difference["reordered"]:
        problems.append(f"{where}: the rows are not in the source JSONL's order; {_AGAIN}")
    text = built.CALIBRATION_TEXT
    if text in draft.files and not (
        text in repo.files and text_of(repo, text) == text_of(draft, text)
    ):
        problems.append(
            f"{place_of(repo, text)}:1: does not follow from the source JSONL; {_AGAIN}"
        )
    return problems


def _info_problems(repo: FileSet, kind: str, contents: Contents) -> list[str]:
    where = f"{place_of(repo, built.INFO)}:1"
    if built.INFO not in repo.files:
        return [f"{where}: the file is missing; {_AGAIN}"]
    said = built.read_info(repo)
    true = {"kind": kind, "rows": contents.digest.cases, "digest": str(contents.digest)}
    wrong = " and ".join(key for key in true if said.get(key) != true[key])
    return [f"{where}: wrong {wrong} for the source JSONL; {_AGAIN}"] if wrong else []


def _card_problems(stored: Stored, kind: str) -> list[str]:
    """`load_dataset` goes by the card, so the card must lead to the files that were compared."""
    repo, split = stored.repo, built.SPLITS[kind]
    where = f"{place_of(repo, built.CARD)}:1"
    files = sorted(p for p in repo.files if built.is_parquet(p) and p.startswith(f"data/{split}-"))
    if list(card_configs(repo).values()) != configs_of(kind):
        try:
            files = declared_split(repo, None, split).files
        except InvalidInputError as error:
            return [f"{where}: {error}"]
    if files != stored.split.files:
        return [f"{where}: `load_dataset` would read {brief(files)}, not the built rows; {_AGAIN}"]
    return []
