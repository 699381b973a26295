"""Another tool's cases in our source layout, checked and then written as a source folder."""

from dataclasses import asdict, dataclass, field
from pathlib import Path

from callproof._data.jsonl import Located
from callproof._data.rows import to_cases, uniquely_named
from callproof._data.source import MANIFEST, Manifest
from callproof._json_data import dumps
from callproof._model.case import FORMAT
from callproof._text import write_text
from callproof.errors import InvalidInputError, SourceError


@dataclass(frozen=True)
class Imported:
    manifest: Manifest
    files: dict[str, list[Located]]  # by stem; each row with its place in the other tool's files
    problems: list[str] = field(default_factory=list)  # as `file:line: cause`
    skipped: list[str] = field(default_factory=list)  # what was left out, and why
    unpassable: list[str] = field(default_factory=list)  # what was kept although no reply passes


def write_source(imported: Imported, out: Path) -> None:
    """Writes nothing unless every row is a valid case, and replaces nothing that differs."""
    problems = list(imported.problems)
    rows = (row for rows in imported.files.values() for row in rows)
    if imported.manifest.kind == "cases":
        for _ in uniquely_named(to_cases(rows, problems), problems):
            pass
    if problems:
        raise SourceError(problems)
    texts = {
        f"{stem}.jsonl": "".join(dumps(row) + "\n" for _, row in rows)
        for stem, rows in imported.files.items()
    }
    texts[MANIFEST] = _toml(imported.manifest)
    if out.exists() and not out.is_dir():
        raise InvalidInputError(f"--out {out} is a file, not a folder.")
    for held in out.glob("[!.]*"):
        if held.name not in texts or held.read_bytes() != texts[held.name].encode():
            raise InvalidInputError(
                f"--out {out} already holds {held.name}. Choose an empty or new folder."
            )
    for name, text in texts.items():
        write_text(out / name, text)


def _toml(manifest: Manifest) -> str:
    settings = {"format": FORMAT} | {key: value for key, value in asdict(manifest).items() if value}
    # A JSON string is a TOML string, once DEL is escaped too.
    lines = (f"{key} = {dumps(value)}\n" for key, value in settings.items())
    return "".join(lines).replace("\x7f", "\\u007f")
