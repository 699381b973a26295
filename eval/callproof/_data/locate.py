"""What a name given to `--suite`, `check` or `play` stands for."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from callproof._data import built
from callproof._data.bundle import bundled_sources
from callproof._data.files import FileSet, Folder
from callproof._data.jsonl import SUFFIXES, Located
from callproof._data.rows import to_cases
from callproof._data.source import (
    MANIFEST,
    Source,
    find_sources,
    open_source,
    source_path,
)
from callproof._data.splits import Split, card_configs, find_split, split_rows
from callproof._hub.calls import HubUnavailableError, RepoMissingError
from callproof._hub.snapshot import Snapshot, open_snapshot, parse_reference
from callproof._model.case import Case, Pin
from callproof._text import suggestion
from callproof.errors import InvalidInputError


@dataclass(frozen=True)
class Stored:
    """One split of a Parquet file, a dataset folder or a Hub repo."""

    repo: FileSet
    split: Split
    version: str | None = None
    is_file: bool = False

    @property
    def pin(self) -> Pin:
        repo, split = self.repo, self.split
        pin = Pin(id="", source="file", config=split.config, split=split.name)
        if isinstance(repo, Snapshot):
            return replace(
                pin, id=repo.repo, source="hub", revision=repo.commit, version=self.version
            )
        return replace(pin, id=split.files[0] if self.is_file else Path(repo.name).resolve().name)

    @cached_property
    def kind(self) -> str:
        has_text = built.CALIBRATION_TEXT in self.repo.files and built.is_built(self.repo)
        return "calibration" if has_text and self.split.name == "train" else "cases"

    def size(self) -> int | None:
        is_ours = built.INFO in self.repo.files and self.split.name in built.SPLITS.values()
        return built.read_info(self.repo)["rows"] if is_ours else None

    def rows(self, problems: list[str]) -> Iterator[Located]:
        return split_rows(self.repo, self.split, problems)

    def cases(self, problems: list[str]) -> Iterator[Case]:
        return to_cases(self.rows(problems), problems)


def locate(name: str, config: str | None = None, split: str | None = None) -> Source | Stored:
    if found := _stored(name, config, split):
        return found
    source = open_source(source_path(name))
    _refuse_choice(name, config, split)
    return source


def locate_all(
    name: str, config: str | None = None, split: str | None = None
) -> list[Source | Stored]:
    """Like `locate`, but a folder of source datasets gives each of them."""
    if found := _stored(name, config, split):
        return [found]
    sources = find_sources(source_path(name))
    _refuse_choice(name, config, split)
    return [*sources]


def stored_in(repo: FileSet, config: str | None = None, split: str | None = None) -> Stored:
    return Stored(repo, find_split(repo, config, split))


def _stored(name: str, config: str | None, split: str | None) -> Stored | None:
    if not name.strip():
        raise InvalidInputError("The suite's name is empty.")
    path = source_path(name)
    if path.is_file() and path.suffix.lower() == ".parquet":
        _refuse_choice(name, config, split)
        split_of_file = Split("default", "test", [path.name])
        return Stored(Folder(path.parent, [path.name]), split_of_file, is_file=True)
    if path.is_dir() and _is_dataset(folder := Folder(path)):
        return stored_in(folder, config, split)
    return None if path.exists() else _on_hub(name, config, split)


def _on_hub(name: str, config: str | None, split: str | None) -> Stored:
    reference = parse_reference(name)
    if not reference or name.lower().endswith((*SUFFIXES, ".parquet")):
        raise InvalidInputError(
            f"{name}: no such file or folder{_near(name)}. Name a path, a bundled suite "
            f"({', '.join(sorted(bundled_sources()))}) or a Hub dataset as owner/repo[@revision]."
        )
    repo, revision = reference
    try:
        snapshot = open_snapshot(repo, revision)
    except (RepoMissingError, HubUnavailableError) as error:
        if revision:
            raise
        is_local = isinstance(error, RepoMissingError) or Path(name).parent.is_dir()
        kind = InvalidInputError if is_local else HubUnavailableError
        raise kind(f"{name}: no such file or folder{_near(name)}. {error}") from None
    found = stored_in(snapshot, config, split)
    version = revision[1:] if revision and built.VERSION_TAG.fullmatch(revision) else None
    return replace(found, version=version)


def _near(name: str) -> str:
    path = Path(name).expanduser()
    if name == path.name and (hint := suggestion(name, bundled_sources())):
        return hint
    beside = [item.name for item in path.parent.glob("*")]
    return suggestion(path.name, beside)


def _is_dataset(folder: Folder) -> bool:
    """As opposed to a source folder, whose files all belong to one suite."""
    path = folder.path
    if (path / built.INFO).exists():
        return True
    if (path / MANIFEST).exists():
        return False
    if (path / built.CARD).exists() and card_configs(Folder(path, [built.CARD])):
        return True
    data = ("*.parquet", "data/**/*.parquet", "data/**/*.jsonl")
    return not any(path.glob("*.jsonl")) and any(any(path.glob(pattern)) for pattern in data)


def _refuse_choice(name: str, config: str | None, split: str | None) -> None:
    if config not in (None, "default") or split not in (None, "test"):
        raise InvalidInputError(f'{name} has only the config "default" and the split "test".')
