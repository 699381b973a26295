"""`results.jsonl`. Lines are only ever added, and the last one for a case and trial counts."""

import json
import os
import time
from array import array
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from callproof._json_data import FINITE, Object, dumps_line
from callproof._model.parsing import parse
from callproof._model.records import Record, Transcript
from callproof._text import encoding_of
from callproof.errors import InvalidInputError

_TRANSCRIPT_START = b',"exchanges":'
_SYNC_SECONDS = 1.0


class Journal:
    def __init__(self, path: Path, cases: int, trials: int) -> None:
        self.path, self._cases, self._trials = path, cases, trials
        self._file: BinaryIO | None = None
        self._synced_at = 0.0
        self._offsets = array("q")
        self._offsets_for: tuple[int, int] | None = None  # the file's size and time

    def slot(self, record: Record) -> int:
        return record.index * self._trials + record.trial

    def lines(self) -> Iterator[tuple[int, Record]]:
        """Every line with its offset, superseded ones included, without transcripts."""
        offset = 0
        with self.path.open("rb") as file:
            for number, line in enumerate(file, 1):
                if not line.endswith(b"\n") and not _is_whole(line):
                    return  # torn by a crash, and so never reported
                if line.strip():
                    record = _read_grades(line, f"{self.path}:{number}")
                    if record.index not in range(self._cases) or record.trial not in range(
                        self._trials
                    ):
                        raise InvalidInputError(f"{self.path}:{number}: not a case of this run")
                    yield offset, record
                offset += len(line)

    def latest(self, transcripts: bool) -> Iterator[Record | None]:
        """For every case and trial in order, the record that counts, if it has one."""
        read = _read_whole if transcripts else _read_grades
        return (read(line, str(self.path)) if line else None for line in self._latest_lines())

    def readings(self) -> Iterator[tuple[Object, Record] | None]:
        """As `latest`, but each line in both of the ways that `verify` must check."""
        origin = str(self.path)
        return (_read_both_ways(line, origin) if line else None for line in self._latest_lines())

    def _latest_lines(self) -> Iterator[bytes]:
        """An empty line stands for no record."""
        status = self.path.stat()
        if self._offsets_for != (status.st_size, status.st_mtime_ns):
            self._offsets = array("q", [-1]) * (self._cases * self._trials)
            for offset, record in self.lines():
                self._offsets[self.slot(record)] = offset
            self._offsets_for = status.st_size, status.st_mtime_ns
        with self.path.open("rb") as file:
            for offset in self._offsets:
                file.seek(max(offset, 0))
                yield file.readline() if offset >= 0 else b""

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the run's lock meanwhile."""
        with self.path.open("r+b", buffering=0) as self._file:
            _drop_torn_line(self._file)
            yield
            os.fsync(self._file.fileno())

    def append(self, record: Record) -> None:
        """On return the record outlives this process; within a second of work, a power cut."""
        file = self._file
        assert file
        line, start = memoryview(dumps_line(record.stored()).encode() + b"\n"), file.tell()
        try:
            while line:
                line = line[file.write(line) :]
        except OSError:
            file.truncate(file.seek(start))
            raise
        if time.monotonic() - self._synced_at > _SYNC_SECONDS:
            os.fsync(file.fileno())
            self._synced_at = time.monotonic()


def stored_object(text: str | bytes, origin: str) -> Object:
    try:
        value = FINITE.decode(text if isinstance(text, str) else text.decode(encoding_of(text)))
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"{origin}: damaged: {error}") from None
    if not isinstance(value, dict):
        raise InvalidInputError(f"{origin}: damaged: not a JSON object")
    return value


def _record_of(stored: Object, origin: str) -> Record:
    """A line holds the transcript's keys beside the others."""
    return parse(Record, stored | {"transcript": stored}, f"{origin}: damaged: ")


def _read_whole(line: bytes, origin: str) -> Record:
    return _record_of(stored_object(line, origin), origin)


def _read_both_ways(line: bytes, origin: str) -> tuple[Object, Record]:
    """The grades with nothing converted or filled in, and the record as scores are summed from it.

    Those come from the line's start alone, which a forger could make differ from the whole.
    """
    stored = stored_object(line, origin)
    transcript = _record_of(stored, origin).transcript
    grades = {key: value for key, value in stored.items() if key not in Transcript.__annotations__}
    return grades, replace(_read_grades(line, origin), transcript=transcript)


def _read_grades(line: bytes, origin: str) -> Record:
    """Without parsing the transcript, unless another tool has rewritten the line."""
    end = line.find(_TRANSCRIPT_START)
    if end > 0:
        with suppress(InvalidInputError):
            return _read_whole(line[:end] + b"}", origin)
    return _read_whole(line, origin)


def _is_whole(line: bytes) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False


def _drop_torn_line(file: BinaryIO) -> None:
    """Leave the file at its end, after a whole line."""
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
