"""A set of files to read rows from: a local folder, or one commit of a Hub repo."""

import os
from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, Protocol

from callproof._text import NOT_UTF8, encoding_of
from callproof.errors import InvalidInputError

_MAX_TEXT = 16_000_000


class FileSet(Protocol):
    @property
    def name(self) -> str:
        """What messages call it."""

    @property
    def files(self) -> Collection[str]:
        """Relative paths, with forward slashes."""

    def open(self, path: str) -> BinaryIO: ...


class Folder:
    def __init__(self, path: Path, only: list[str] | None = None) -> None:
        """With `only`, it lists those files and no others."""
        self.path, self.name, self._only = path, str(path), only

    @cached_property
    def files(self) -> list[str]:
        if self._only is not None:
            return self._only
        found = []
        for parent, folders, names in os.walk(self.path):
            folders[:] = [name for name in folders if not name.startswith(".")]
            found += [Path(parent, name).relative_to(self.path).as_posix() for name in names]
        return sorted(found)

    def open(self, path: str) -> BinaryIO:
        try:
            return (self.path / path).open("rb")
        except OSError as error:
            raise InvalidInputError(f"{self.path / path}: {error.strerror}") from None


def place_of(repo: FileSet, path: str) -> str:
    return path if repo.name == "." else f"{repo.name}/{path}"


def text_of(repo: FileSet, path: str) -> str:
    """A small file, with `\\n` line ends."""
    with repo.open(path) as file:
        raw = file.read(_MAX_TEXT + 1)
    if len(raw) > _MAX_TEXT:
        raise InvalidInputError(f"{place_of(repo, path)}: over the limit of {_MAX_TEXT:,} bytes")
    try:
        return raw.decode(encoding_of(raw)).replace("\r\n", "\n")
    except UnicodeError:
        raise InvalidInputError(f"{place_of(repo, path)}: {NOT_UTF8}") from None
