"""The run folder. docs/runs.md describes its files."""

import json
import os
import secrets
import shutil
import time
from array import array
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from callproof._cases.case import Case, Digest
from callproof._data.rows import case_of
from callproof._data.suite import Suite
from callproof._json import Object, dumps_line
from callproof._paths import runs_folder
from callproof._results.records import record_head, unanswered
from callproof._text import read_text, write_text
from callproof.errors import InvalidInputError

FORMAT = 1
SETTINGS, CASES, RESULTS = "run.json", "cases.jsonl", "results.jsonl"
ENVELOPE, SUMMARY = "envelope.json", "summary.md"
_BULK = b',"exchanges":'  # written last, so that grades can be read without parsing the rest
_SYNC_SECONDS = 1.0


class Run:
    """A run folder. It streams: neither cases nor transcripts are ever all in memory."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._indexed: tuple[tuple[int, int], array[int]] | None = None
        path = folder / SETTINGS
        self.settings = _parse(read_text(path).encode(), f"{path}:1")
        if self.settings.get("format") != FORMAT:
            raise InvalidInputError(
                f"{path}:1: this callproof reads run format {FORMAT}, "
                f"not {self.settings.get('format')}; upgrade callproof"
            )
        try:
            self.id: str = self.settings["run_id"]
            self.config: Object = self.settings["config"]
            self.server: Object = self.settings["server"]
            self.datasets: list[Object] = self.settings["datasets"]
            self.trials: int = self.config["trials"]
            self.size: int = sum(dataset["cases"] for dataset in self.datasets)
        except (KeyError, TypeError) as error:
            raise InvalidInputError(f"{path}:1: damaged: {error} is missing or wrong") from None

    def save_settings(self) -> None:
        write_text(self.folder / SETTINGS, json.dumps(self.settings, indent=2) + "\n")

    def cases(self, order: Iterable[int] | None = None) -> Iterator[tuple[int, Case]]:
        """Each (index, case), in dataset order or in the order of the indexes given."""
        path = self.folder / CASES
        with path.open("rb") as file:
            lines = enumerate(file) if order is None else _lines_in_order(file, order)
            for index, line in lines:
                origin = f"{path}:{index + 1}"
                try:
                    yield index, case_of(_parse(line, origin), origin)
                except (KeyError, TypeError):
                    raise InvalidInputError(f"{origin}: damaged: not a case") from None

    def lines(self) -> Iterator[tuple[int, Object]]:
        """Every line of the journal as (offset, grades), superseded ones included."""
        path, offset = self.folder / RESULTS, 0
        with path.open("rb") as file:
            for number, line in enumerate(file, 1):
                if not line.endswith(b"\n") and not _is_whole(line):
                    return  # torn by a crash, and so never reported
                if line.strip():
                    record = _grades(line, f"{path}:{number}")
                    index, trial = record.get("index"), record.get("trial")
                    if index not in range(self.size) or trial not in range(self.trials):
                        raise InvalidInputError(f"{path}:{number}: not a case of this run")
                    yield offset, record
                offset += len(line)

    def records(self, *, exchanges: bool = False) -> Iterator[Object]:
        """The latest record of every case and trial, in dataset order.

        One that has not run is there too, with the status `error`.
        """
        offsets = self._latest_offsets()
        path, cases, current = self.folder / RESULTS, self.cases(), (-1, None)
        with path.open("rb") as file:
            for slot, offset in enumerate(offsets):
                if offset >= 0:
                    file.seek(offset)
                    yield (_parse if exchanges else _grades)(file.readline(), str(path))
                    continue
                index, trial = divmod(slot, self.trials)
                case = current[1] if current[0] == index else None
                case = case or next((case for at, case in cases if at == index), None)
                if case is None:
                    raise InvalidInputError(f"{self.folder / CASES}: damaged: cases are missing")
                current = (index, case)  # type: ignore[assignment]
                never_ran = record_head(case, index, trial) | unanswered(None, "Not run.")
                yield never_ran | {"exchanges": []}

    def _latest_offsets(self) -> "array[int]":
        """Where each case and trial was last recorded, or -1. Kept until the journal changes."""
        status = (self.folder / RESULTS).stat()
        if self._indexed is None or self._indexed[0] != (status.st_size, status.st_mtime_ns):
            offsets = array("q", [-1]) * (self.size * self.trials)
            for offset, record in self.lines():
                offsets[record["index"] * self.trials + record["trial"]] = offset
            self._indexed = (status.st_size, status.st_mtime_ns), offsets
        return self._indexed[1]

    @contextmanager
    def locked(self) -> Iterator[None]:
        from filelock import FileLock, Timeout

        try:
            lock = FileLock(self.folder / ".lock", blocking=False).acquire()
        except Timeout:
            raise InvalidInputError(f"Another process is running {self.id}.") from None
        with lock:
            yield

    @contextmanager
    def journal(self) -> Iterator["Journal"]:
        """Hold the lock while you use it."""
        with (self.folder / RESULTS).open("r+b", buffering=0) as file:
            _mend_tail(file)
            yield Journal(file)
            os.fsync(file.fileno())


class Journal:
    def __init__(self, file: BinaryIO) -> None:
        self._file, self._synced_at = file, time.monotonic()

    def append(self, record: Object) -> None:
        """On return the record outlives this process; within a second of work, a power cut."""
        line, start = memoryview(dumps_line(record).encode() + b"\n"), self._file.tell()
        try:
            while line:
                line = line[self._file.write(line) :]
        except OSError:
            self._file.truncate(self._file.seek(start))
            raise
        if time.monotonic() - self._synced_at > _SYNC_SECONDS:
            os.fsync(self._file.fileno())
            self._synced_at = time.monotonic()


def _mend_tail(file: BinaryIO) -> None:
    """Drop a line that a crash tore, so that the next one starts cleanly."""
    start = end = file.seek(0, os.SEEK_END)
    while start > 0:
        size = min(start, 65536)
        start = file.seek(start - size)
        if (found := file.read(size).rfind(b"\n")) >= 0:
            start += found + 1
            break
    file.seek(start)
    if start < end and _is_whole(file.read()):
        file.write(b"\n")
    else:
        file.truncate(file.seek(start))


def _is_whole(line: bytes) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False


def _parse(line: bytes, origin: str) -> Object:
    try:
        value = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"{origin}: damaged: {error}") from None
    if not isinstance(value, dict):
        raise InvalidInputError(f"{origin}: damaged: not a JSON object")
    return value


def _grades(line: bytes, origin: str) -> Object:
    end = line.find(_BULK)
    record = _parse(line[:end] + b"}", origin) if end > 0 else {}
    return record if {"raw", "shim", "trial"} <= record.keys() else _parse(line, origin)


def _lines_in_order(file: BinaryIO, order: Iterable[int]) -> Iterator[tuple[int, bytes]]:
    offsets = array("q", [0])
    for line in file:
        offsets.append(offsets[-1] + len(line))
    for index in order:
        file.seek(offsets[index])
        yield index, file.readline()


class Draft:
    """A run folder in the making. It gets its name only once it can be resumed."""

    def __init__(self, parent: Path) -> None:
        self._started = datetime.now(UTC)
        self.id = f"{self._started:%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
        self._folder = parent / f".draft-{self.id}"
        self._folder.mkdir(parents=True)
        self.datasets: list[Object] = []
        self.offers_tools = False

    def add(self, suite: Suite) -> None:
        digest = Digest()
        with (self._folder / CASES).open("a", encoding="ascii", newline="") as file:
            for case in suite.cases:
                digest.add(case.scored_json)
                file.write(case.scored_json + "\n")
                self.offers_tools |= bool(case.tools)
        self.datasets.append(
            asdict(suite.identity) | {"digest": str(digest), "cases": digest.cases}
        )

    def publish(self, settings: Object) -> Run:
        head = {"format": FORMAT, "run_id": self.id, "started": self._started.isoformat()}
        text = json.dumps(head | settings | {"datasets": self.datasets}, indent=2)
        write_text(self._folder / SETTINGS, text + "\n")
        (self._folder / RESULTS).touch()
        return Run(self._folder.rename(self._folder.with_name(self.id)))

    def discard(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)


def run_folders() -> list[Path]:
    """Oldest first."""
    found = [path.parent for path in runs_folder().glob(f"[!.]*/{SETTINGS}")]
    return sorted(found, key=_started)


def _started(folder: Path) -> str:
    try:
        return str(json.loads((folder / SETTINGS).read_bytes())["started"])
    except (OSError, ValueError, LookupError, TypeError):
        return ""


def open_run(name: str | Path) -> Run:
    """A run id, a run folder, or `latest`."""
    if str(name) == "latest":
        if not (folders := run_folders()):
            raise InvalidInputError(f"There is no run in {runs_folder()} yet.")
        return Run(folders[-1])
    for folder in (Path(name).expanduser(), runs_folder() / name):
        if (folder / SETTINGS).is_file():
            return Run(folder)
    raise InvalidInputError(f'"{name}" is neither a run folder nor a run in {runs_folder()}.')
