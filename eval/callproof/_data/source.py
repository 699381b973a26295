"""Source datasets: a JSONL file, or a folder of them with an optional `dataset.toml`."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Literal

from callproof._data.bundle import bundled_sources, released_sources
from callproof._data.jsonl import SUFFIXES, Located, read_rows
from callproof._data.rows import to_cases
from callproof._data.toolsets import Toolsets
from callproof._data.variants import expand, with_variant_lines
from callproof._json_data import Object, as_list, brief, dumps
from callproof._model.case import FORMAT, Case, Pin, case_of
from callproof._text import line_matching, read_text, suggestion
from callproof.errors import InvalidInputError, SourceError

MANIFEST = "dataset.toml"
DatasetKind = Literal["cases", "calibration"]
_LABELS = ("format", "name", "family", "category", "difficulty", "about")
_QUICK_TO_COUNT = 20_000_000  # bytes
_VERSION = re.compile(r"\d+\.\d+\.\d+")
# It goes into a shell command on a public card, so it holds no shell syntax and no password.
INSTALL_URL = re.compile(r"(git\+)?https://[\w.-]+(:\d+)?/[\w./@+%=-]+", re.ASCII)
INSTALL_URL_RULE = "must be a plain https:// or git+https:// URL that `pip install` takes"


@dataclass(frozen=True)
class Manifest:
    name: str
    version: str = ""
    kind: DatasetKind = "cases"
    title: str = ""
    description: str = ""
    license: str = ""
    provenance: str = ""
    citation: str = ""
    install_url: str = ""  # where readers of the card get callproof
    system: str = ""  # the system prompt of each case that has none of its own


@dataclass(frozen=True)
class Source:
    path: Path
    manifest: Manifest
    files: list[Path]

    @property
    def kind(self) -> DatasetKind:
        return self.manifest.kind

    @property
    def folder(self) -> Path:
        return self.path if self.path.is_dir() else self.path.parent

    def rows(self, problems: list[str]) -> Iterator[Located]:
        before, found = len(problems), False
        for file in self.files:
            for row in with_variant_lines(read_rows(file, problems), problems):
                found = True
                yield row
        if not found and len(problems) == before:
            problems.append(f"{self.path}:1: holds no rows")

    def cases(
        self,
        problems: list[str],
        first_variants: int | None = None,
        toolsets: Toolsets | None = None,
    ) -> Iterator[Case]:
        toolsets = toolsets or Toolsets(self.folder, problems)
        rows, system = self.rows(problems), self.manifest.system
        return to_cases(
            rows, problems, toolsets=toolsets, first_variants=first_variants, system=system
        )

    def size(self) -> int | None:
        """How many rows it has once its variants are expanded, unless that would take long."""
        if sum(file.stat().st_size for file in self.files) > _QUICK_TO_COUNT:
            return None
        return sum(len(as_list(row.get("vary"))) for _, row in self.rows([]))

    def outline(self) -> Iterator[Case]:
        """Each case's labels alone, unchecked: a quick list of a source known to be sound."""
        problems: list[str] = []
        for origin, row in self.rows(problems):
            labels: Object = {key: row[key] for key in _LABELS if key in row} | {"expect": []}
            if "vary" in row:
                labels["vary"] = [{"id": values["id"]} for values in row["vary"]]
            yield from (case_of(variant, origin) for variant in expand(labels))
        if problems:
            raise SourceError(problems)


def open_source(path: Path) -> Source:
    if path.is_file():
        return Source(path, Manifest(path.stem, system=_system_beside(path)), [path])
    if not path.is_dir():
        raise InvalidInputError(f"{path}: no such file or folder")
    if not (files := source_files(path)):
        raise InvalidInputError(f"{path}: the folder holds no .jsonl file")
    return Source(path, read_manifest(path), files)


def _system_beside(file: Path) -> str:
    """A file's cases are the same by themselves as they are in their folder."""
    manifest = file.parent / MANIFEST
    has_one = manifest.is_file() and re.search(r"(?m)^\W*system\W*=", read_text(manifest))
    return read_manifest(file.parent).system if has_one else ""


def find_sources(path: Path) -> list[Source]:
    """The source at `path`, or each one in a folder of datasets."""
    if not path.is_dir() or source_files(path):
        return [open_source(path)]
    inside = [p for p in sorted(path.iterdir()) if p.name != "toolsets" and source_files(p)]
    return [open_source(folder) for folder in inside or [path]]


def source_files(folder: Path) -> list[Path]:
    return [
        path
        for path in (sorted(folder.iterdir(), key=lambda p: p.name) if folder.is_dir() else ())
        if path.suffix.lower() in SUFFIXES
        and not path.name.startswith(".")
        and not path.name.endswith(".schema.json")
    ]


def bundled_versions(name: str) -> dict[str, Path]:
    """By version. A released copy comes before the working one, which may have been edited."""
    released = {key.partition("@")[2]: path for key, path in released_sources(name).items()}
    current = bundled_sources()[name]
    return {read_manifest(current).version: current} | released


def bundled_path(name: str) -> Path | None:
    """The folder that NAME or NAME@VERSION stands for, if NAME is bundled."""
    suite, at, version = name.partition("@")
    if not at or suite not in bundled_sources():
        return bundled_sources().get(name)
    versions = bundled_versions(suite)
    if found := versions.get(version.removeprefix("v")):
        return found
    if Path(name).exists():
        return None
    raise InvalidInputError(
        f"This callproof has {suite} {' and '.join(sorted(versions))}, not {brief(version, 40)}."
    )


def bundled_outline(pin: Pin) -> Iterator[Case] | None:
    """The outline of the version that `pin` names, if it is of a bundled dataset."""
    path = bundled_path(f"{pin.id}@{pin.version}") if pin.source == "bundled" else None
    return open_source(path).outline() if path else None


def source_path(name: str) -> Path:
    """A bundled dataset's folder, else the path as given. Write `./gate` for a local one."""
    return bundled_path(name) or Path(name).expanduser()


def read_manifest(folder: Path) -> Manifest:
    path, name = folder / MANIFEST, folder.resolve().name
    if not path.exists():
        return Manifest(name)
    settings = read_toml(path)
    problems = [
        f"{toml_place(path, key)}: {cause}"
        for key, value in settings.items()
        if (cause := _setting_problem(key, value))
    ]
    if problems:
        raise SourceError(problems)
    settings.pop("format", None)
    return replace(Manifest(name), **settings)


def _setting_problem(key: str, value: object) -> str | None:
    known = [item.name for item in fields(Manifest)]
    if key == "format":
        if not isinstance(value, int | float):
            return f"write format = {FORMAT}, without quotes"
        return None if value == FORMAT else f"this callproof reads format {FORMAT}, not {value}"
    if key not in known:
        return f"unknown setting {brief(key)}{suggestion(key, known)}"
    if not isinstance(value, str):
        return f"{key} must be a string"
    if key == "version" and not _VERSION.fullmatch(value):
        return 'version must look like "1.0.0"'
    if key == "install_url" and not INSTALL_URL.fullmatch(value):
        return f"install_url {INSTALL_URL_RULE}"
    if key == "kind" and value not in ("cases", "calibration"):
        return 'kind must be "cases" or "calibration"'
    return None


def read_toml(path: Path) -> Object:
    try:
        return tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        line = re.search(r"line (\d+)", str(error))  # the error has no field for it before 3.14
        raise SourceError([f"{path}:{line[1] if line else 1}: bad TOML: {error}"]) from None


def toml_line(key: str, value: object) -> str:
    """A JSON string is a TOML string, once DEL is escaped too. A prompt keeps its lines."""
    text = dumps(value)
    if key == "system" and "\n" in str(value):
        lines = (dumps(line)[1:-1] for line in str(value).split("\n"))
        text = '"""\n' + "\n".join(lines) + '"""'
    return f"{key} = {text}\n".replace("\x7f", "\\u007f")


def toml_place(path: Path, key: str) -> str:
    """The file and the line on which a key is set."""
    starts_line = rf"""^[ \t\["']*{re.escape(key)}\b"""
    return f"{path}:{line_matching(starts_line, read_text(path))}"
