"""The run folder, which is the only record of a run. docs/runs.md describes its files."""

import json
import secrets
import shutil
from array import array
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import BinaryIO, TextIO

from callproof._json_data import Object, dig
from callproof._model.case import Case, Pin, Suite, case_digest, case_of
from callproof._model.records import Record
from callproof._model.settings import Settings, Setup, read_settings
from callproof._paths import runs_folder
from callproof._results.journal import Journal, stored_object
from callproof._results.measures import with_measures
from callproof._results.order import note_start, oldest_first
from callproof._text import first_lines, one_line, read_text, write_text
from callproof.errors import InvalidInputError

SETTINGS, CASES, RESULTS = "run.json", "cases.jsonl", "results.jsonl"
ENVELOPE, SUMMARY = "envelope.json", "summary.md"
ABOUT = "about.txt"  # what each case tests, which is no part of a digest
_LOCK = ".lock"
_MAX_CASES = 10**8
_SHORTEST_ID_END = 4


class RunFacts:
    """What was run. An envelope tells this too, without the folder."""

    def __init__(self, stored: Object, origin: str) -> None:
        self.settings = read_settings(stored, origin)
        self.id = self.settings.run_id
        self.datasets, self.trials = self.settings.datasets, self.setup.options.trials
        self.size = sum(pin.cases for pin in self.datasets)
        if not self.datasets or min(pin.cases for pin in self.datasets) < 1:
            raise InvalidInputError(f"{origin}: damaged: it names no cases")
        if self.size > _MAX_CASES:
            raise InvalidInputError(f"{origin}: over the limit of {_MAX_CASES:,} cases")

    @property
    def setup(self) -> Setup:
        return self.settings.setup


class Run(RunFacts):
    """It streams: neither cases nor transcripts are ever all in memory."""

    def __init__(self, folder: Path, *, cases_checked: bool = False) -> None:
        path = folder / SETTINGS
        super().__init__(stored_object(read_text(path), f"{path}:1"), f"{path}:1")
        self.folder, self._cases_checked = folder, cases_checked
        self.journal = Journal(folder / RESULTS, self.size, self.trials)

    def save_settings(self) -> None:
        _write_settings(self.folder, self.settings)

    def cases(self, order: Iterable[int] | None = None) -> Iterator[tuple[int, Case]]:
        """Each (index, case), in dataset order or in the order of the indexes given."""
        self.check_cases()
        return self._read_cases(order)

    def _read_cases(self, order: Iterable[int] | None = None) -> Iterator[tuple[int, Case]]:
        path = self.folder / CASES
        with path.open("rb") as file:
            for index, line in enumerate(file) if order is None else _lines_in_order(file, order):
                origin = f"{path}:{index + 1}"
                try:
                    yield index, case_of(stored_object(line, origin), origin)
                except (KeyError, TypeError):
                    raise InvalidInputError(f"{origin}: damaged: not a case") from None

    def case_digests(self) -> Iterator[str]:
        self.check_cases()
        with (self.folder / CASES).open(encoding="utf-8-sig", errors="replace") as file:
            yield from (case_digest(line.strip()) for line in file)

    def suites(self) -> Iterator[Suite]:
        """Each dataset's cases. Read one to its end before the next."""
        cases = (case for _, case in self.cases())
        return (Suite(pin, islice(cases, pin.cases)) for pin in self.datasets)

    def check_cases(self) -> None:
        """They were valid when the run began, so their digest stands in for validating them."""
        if self._cases_checked:
            return
        cases = (case for _, case in self._read_cases())
        for pin in self.datasets:
            if pin.of(islice(cases, pin.cases)) != pin:
                raise InvalidInputError(
                    f"The stored cases of {pin.id} are not those the run began with: "
                    f"{self.folder / CASES} has changed."
                )
        with (self.folder / CASES).open("rb") as file:
            if sum(1 for _ in file) > self.size:
                raise InvalidInputError(f"{CASES} holds more cases than the run has.")
        self._cases_checked = True

    def records(self, *, transcripts: bool = False) -> Iterator[Record]:
        """The latest record of every case and trial, in dataset order, run or not."""
        cases = self.cases()
        index_read = -1
        is_older = not self.settings.rules.uses_evidence
        for slot, record in enumerate(self.journal.latest(transcripts or is_older)):
            index, trial = divmod(slot, self.trials)
            while (record is None or is_older) and index_read < index:
                index_read, case = next(cases)
            if record and is_older:
                record = with_measures(record, case, self.settings)
            yield record or Record.not_run(case, index, trial)

    def by_case(self, *, transcripts: bool = False) -> Iterator[tuple[Pin, Case, list[Record]]]:
        """Each case with its dataset and its trials."""
        records = self.records(transcripts=transcripts)
        for suite in self.suites():
            for case in suite.cases:
                yield suite.pin, case, list(islice(records, self.trials))

    def is_running(self) -> bool:
        """A process holds the lock for as long as it lives."""
        from filelock import FileLock, Timeout

        try:
            if (path := self.folder / _LOCK).exists():
                FileLock(path, blocking=False).acquire().lock.release()
        except OSError as error:  # such as a folder that cannot be written
            return isinstance(error, Timeout)
        return False

    @contextmanager
    def locked(self) -> Iterator[None]:
        from filelock import FileLock, Timeout

        try:
            lock = FileLock(self.folder / _LOCK, timeout=0.5).acquire()  # `is_running` may have it
        except Timeout:
            raise InvalidInputError(f"Another process is running {self.id}.") from None
        with lock:
            yield


def _write_settings(folder: Path, settings: Settings) -> None:
    write_text(folder / SETTINGS, json.dumps(settings.stored(), indent=2) + "\n")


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
        now = datetime.now(UTC)
        self.id, self.started = f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(3)}", now.isoformat()
        self.datasets: list[Pin] = []
        self.offers_tools = False
        self._folder = parent / f".draft-{self.id}"
        self._folder.mkdir(parents=True)

    def add(self, suite: Suite) -> None:
        def written(file: TextIO, about: TextIO) -> Iterator[Case]:
            for case in suite.cases:
                file.write(case.scored_json + "\n")
                about.write(one_line(case.about or "") + "\n")
                self.offers_tools |= bool(case.tools)
                yield case

        with (
            (self._folder / CASES).open("a", encoding="ascii", newline="") as file,
            (self._folder / ABOUT).open("a", encoding="utf-8", errors="replace") as about,
        ):
            self.datasets.append(suite.pin.of(written(file, about)))

    def publish(self, settings: Settings) -> Run:
        _write_settings(self._folder, settings)
        (self._folder / RESULTS).touch()
        run = Run(self._folder.rename(self._folder.with_name(self.id)), cases_checked=True)
        note_start(run.folder)
        run.settings = settings  # the caller's own, to which warnings are still being added
        return run

    def close(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)


def find_run(name: str | Path) -> Path | None:
    folders = (Path(name).expanduser(), runs_folder() / name)
    return next((folder for folder in folders if (folder / SETTINGS).is_file()), None)


def open_run(name: str | Path) -> Run:
    """A run's id or folder, `latest`, or what only one run has: a label, a model or an id's end."""
    if folder := find_run(name) if str(name) != "latest" else None:
        return Run(folder)
    stored = {path.parent: _glance_at(path) for path in runs_folder().glob(f"[!.]*/{SETTINGS}")}
    if str(name) == "latest":
        if not stored:
            raise InvalidInputError(f"There is no run in {runs_folder()} yet.")
        started = {folder.name: str(dig(own, "started") or "") for folder, own in stored.items()}
        return Run(runs_folder() / oldest_first(runs_folder(), started)[-1])
    named = [folder for folder in sorted(stored) if _is_named(folder, stored[folder], str(name))]
    if len(named) > 1:
        ids = ", ".join(first_lines((folder.name for folder in named), 5, "`callproof history`"))
        raise InvalidInputError(f'"{name}" fits {len(named):,} runs. Name one by its id: {ids}')
    if not named:
        raise InvalidInputError(f'"{name}" is neither a run folder nor a run in {runs_folder()}.')
    return Run(named[0])


def _is_named(folder: Path, settings: object, name: str) -> bool:
    model = str(dig(settings, "config.model"))
    is_end = len(name) >= _SHORTEST_ID_END and folder.name.endswith(name)
    stem = model.removesuffix(".gguf")
    return is_end or name in (dig(settings, "label"), model, stem) or stem.endswith(f"-{name}")


def _glance_at(settings: Path) -> object:
    try:
        return json.loads(settings.read_bytes())
    except (OSError, ValueError):
        return None
