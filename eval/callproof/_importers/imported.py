"""Another tool's cases in our source layout, checked and then written as a source folder."""

import filecmp
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

from callproof._data.files import Folder
from callproof._data.jsonl import Located
from callproof._data.rows import to_cases, uniquely_named
from callproof._data.source import MANIFEST, Manifest, toml_line
from callproof._json_data import dumps
from callproof._model.case import FORMAT
from callproof._model.outputs import ImportResult
from callproof._text import write_text
from callproof.errors import InvalidInputError, SourceError


@dataclass(frozen=True)
class Imported:
    manifest: Manifest
    files: dict[str, list[Located]]  # by stem; each row with its place in the other tool's files
    problems: list[str] = field(default_factory=list)  # as `file:line: cause`
    skipped: list[str] = field(default_factory=list)  # what was left out, and why
    unpassable: list[str] = field(default_factory=list)  # what was kept although no reply passes


def write_source(imported: Imported, out: Path) -> ImportResult:
    """Writes nothing unless every row is a valid case."""
    problems = list(imported.problems)
    rows = (row for rows in imported.files.values() for row in rows)
    if imported.manifest.kind == "cases":
        for _ in uniquely_named(to_cases(rows, problems), problems):
            pass
    if problems:
        raise SourceError(problems)
    with source_folder(out, imported.manifest) as draft:
        for stem, own in imported.files.items():
            write_text(draft / f"{stem}.jsonl", "".join(dumps(row) + "\n" for _, row in own))
    sizes = {f"{stem}.jsonl": len(own) for stem, own in imported.files.items()}
    return ImportResult(
        out=str(out),
        cases=sum(sizes.values()),
        files=sizes,
        skipped=imported.skipped,
        unpassable=imported.unpassable,
        notes=[],
    )


@contextmanager
def source_folder(out: Path, manifest: Manifest) -> Iterator[Path]:
    """A draft, which becomes `out` once it is whole. It replaces nothing that differs."""
    if out.exists() and not out.is_dir():
        raise InvalidInputError(f"--out {out} is a file, not a folder.")
    home = next(folder for folder in (out, *out.absolute().parents) if folder.is_dir())
    with tempfile.TemporaryDirectory(prefix=".callproof-", dir=home) as scratch:
        draft = Path(scratch)
        settings = {"format": FORMAT} | {k: v for k, v in asdict(manifest).items() if v}
        write_text(draft / MANIFEST, "".join(map(toml_line, settings, settings.values())))
        yield draft
        fresh = Folder(draft).files
        for held in (path for path in Folder(out).files if not Path(path).name.startswith(".")):
            if held not in fresh or not filecmp.cmp(out / held, draft / held, shallow=False):
                raise InvalidInputError(
                    f"--out {out} already holds {held}. Choose an empty or new folder."
                )
        for path in fresh:
            (out / path).parent.mkdir(parents=True, exist_ok=True)
            (draft / path).replace(out / path)
