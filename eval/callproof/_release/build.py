"""Source JSONL to a dataset folder: Parquet, a card, `callproof.json` and the source itself."""

import hashlib
import shutil
import tempfile
import tomllib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from callproof._calib.samples import SAMPLE_COLUMNS, checked_samples
from callproof._calib.text import in_dialect
from callproof._data import built
from callproof._data.files import Folder
from callproof._data.jsonl import SUFFIXES
from callproof._data.parquet import CASE_COLUMNS, case_columns, write_split
from callproof._data.source import (
    INSTALL_URL,
    INSTALL_URL_RULE,
    MANIFEST,
    Source,
    open_source,
    source_path,
    toml_line,
)
from callproof._data.tables import as_json_row
from callproof._data.toolsets import Toolsets
from callproof._events import taking_notes
from callproof._json_data import Object
from callproof._model.case import FORMAT, Case
from callproof._model.outputs import BuildInfo, BuildResult
from callproof._release.dataset_card import Contents, dataset_card
from callproof._release.findings import Findings, manifest_warnings, proved
from callproof._release.similar import NearDuplicates
from callproof._text import open_text, read_text, replacing, write_text
from callproof.errors import InvalidInputError, SourceError


def build_dataset(name: str, out: Path, install_url: str | None = None) -> BuildResult:
    """Prove a source and write it to `out`, or raise `SourceError` and leave `out` as it was.

    `name` is a bundled name, a JSONL file, a source folder, or a built folder to build again.
    """
    if install_url is not None and not INSTALL_URL.fullmatch(install_url):
        raise InvalidInputError(f"--install-url {INSTALL_URL_RULE}.")
    path = source_path(name)
    if path.suffix.lower() == ".parquet":
        raise InvalidInputError(f"{name}: `build` reads JSONL. `--suite` takes Parquet as it is.")
    is_built = (path / built.INFO).exists() or (path / built.SOURCE / MANIFEST).exists()
    source = open_source(path / built.SOURCE if is_built else path)
    in_place = source.path.resolve() == (out / built.SOURCE).resolve()
    _refuse_to_overwrite(out, source, in_place)
    if install_url and (in_place or source.manifest.install_url):
        raise InvalidInputError(f"Set install_url in {source.path / MANIFEST}, not with a flag.")
    manifest = replace(source.manifest, install_url=install_url or source.manifest.install_url)
    source = replace(source, manifest=manifest)
    home = next(folder for folder in (out, *out.absolute().parents) if folder.is_dir())
    with tempfile.TemporaryDirectory(prefix=".callproof-", dir=home) as scratch:
        draft = Path(scratch, "draft")
        findings = Findings(warnings=manifest_warnings(source))
        with taking_notes(findings.warnings):
            contents, toolsets = write_rows(source, draft, findings)
        if findings.problems:
            raise SourceError(findings.problems)
        if not in_place:
            _copy_source(source, toolsets, draft / built.SOURCE)
        info = BuildInfo(
            name=source.manifest.name,
            version=source.manifest.version,
            kind=source.kind,
            rows=contents.digest.cases,
            digest=str(contents.digest),
            source_digest=_source_digest(out if in_place else draft),
        )
        write_text(draft / built.CARD, dataset_card(source.manifest, contents))
        write_text(draft / built.INFO, built.info_text(info))
        _install(draft, out, keep_source=in_place)
    return {**findings.counts(), **info, "out": str(out)}


def write_rows(
    source: Source, draft: Path, findings: Findings, similar: NearDuplicates | None = None
) -> tuple[Contents, Toolsets]:
    """Write the data files that follow from a source. After a problem they are not whole."""
    contents, toolsets = Contents(), Toolsets(source.folder, findings.problems)
    if source.kind == "cases":
        cases = source.cases(findings.problems, toolsets=toolsets)
        rows = _case_rows(proved(cases, findings, similar), findings, contents)
        write_split(draft / "data", built.SPLITS[source.kind], CASE_COLUMNS, rows)
    else:
        _write_calibration(source, draft, findings, contents)
    return contents, toolsets


def _case_rows(cases: Iterator[Case], findings: Findings, contents: Contents) -> Iterator[Object]:
    for case in cases:
        try:
            row = as_json_row(case_columns(case))
        except ValueError as error:  # no reader would take it
            findings.problems.append(f"{case.origin}: {case.name}: once expanded, {error}")
        if not findings.problems:
            contents.add_case(case)
            yield row


def _write_calibration(source: Source, draft: Path, findings: Findings, contents: Contents) -> None:
    samples = checked_samples(source, [], findings.problems)
    findings.texts += len(samples)
    for sample in samples:
        contents.add_sample(sample)
    columns = dict.fromkeys(SAMPLE_COLUMNS, CASE_COLUMNS["name"])
    columns["format"] = CASE_COLUMNS["format"]
    rows = ({"format": FORMAT} | sample.columns() for sample in samples)
    write_split(draft / "data", built.SPLITS[source.kind], columns, rows)
    write_text(draft / built.CALIBRATION_TEXT, in_dialect(samples).text)


def _refuse_to_overwrite(out: Path, source: Source, in_place: bool) -> None:
    if not out.exists() or in_place:
        return
    if not out.is_dir():
        raise InvalidInputError(f"--out {out} is a file; name a folder.")
    if not (out / built.INFO).exists():
        if any(not path.name.startswith(".") for path in out.iterdir()):
            raise InvalidInputError(
                f"--out {out} holds other files and no built dataset. Name a new or empty folder."
            )
    elif source.folder.resolve().is_relative_to((out / built.SOURCE).resolve()):
        raise InvalidInputError(f"That would replace the rest of {out}. Build {out} as a whole.")
    elif _source_digest(out) not in ("", built.read_info(Folder(out))["source_digest"]):
        raise InvalidInputError(
            f"{out / built.SOURCE} was edited after it was built, and would be replaced. "
            f"To keep the edits, run `callproof build {out} --out {out}`; else delete it."
        )


def _source_digest(folder: Path) -> str:
    digest, paths = hashlib.sha256(), list(filter(built.is_source, Folder(folder).files))
    for path in paths:
        digest.update(f"\0{path}\0".encode(errors="replace"))
        with open_text(folder / path) as file:
            for line in file:
                digest.update(line.encode(errors="replace"))
    return f"sha256:{digest.hexdigest()}" if paths else ""


def _copy_source(source: Source, toolsets: Toolsets, target: Path) -> None:
    """As UTF-8 with `\\n`, so that the folder is the same wherever the files were saved."""
    copies = {toolsets.files[name]: f"toolsets/{name}.jsonl" for name in toolsets.used}
    for file in source.files:
        is_found_again = file.suffix.lower() in SUFFIXES and built.is_source(f"source/{file.name}")
        copies[file] = file.name if is_found_again else "cases.jsonl"
    for file, name in copies.items():
        with open_text(file) as original, replacing(target / name) as copy:
            shutil.copyfileobj(original, copy)
    manifest = source.path / MANIFEST
    text = read_text(manifest) if manifest.is_file() else f"format = {FORMAT}\n"
    for key in ("system", "install_url", "name"):
        if (value := getattr(source.manifest, key)) and key not in tomllib.loads(text):
            text = toml_line(key, value) + text
    write_text(target / MANIFEST, text)


def _install(draft: Path, out: Path, keep_source: bool) -> None:
    """Only our own files are touched: `out` may be a clone with a history and more in it."""
    if not out.exists():
        out.parent.mkdir(parents=True, exist_ok=True)
        draft.rename(out)
        return
    fresh = Folder(draft).files
    for path in Folder(out).files:
        is_kept = path in fresh or (keep_source and built.is_source(path))
        if built.is_ours(path) and not is_kept:
            (out / path).unlink()
    for path in sorted(fresh, key=lambda path: path == built.INFO):
        (out / path).parent.mkdir(parents=True, exist_ok=True)
        (draft / path).replace(out / path)
