"""Whether a run's numbers follow from its transcripts."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from callproof import __version__
from callproof._cases.case import Digest
from callproof._cases.validate import row_problems
from callproof._json import Object, brief
from callproof._publish.pinned import is_published, pin_fault
from callproof._publish.replay import Mismatch, Replayer, differences
from callproof._results.envelope import envelope, headline, write_envelope
from callproof._results.store import CASES, ENVELOPE, RESULTS, SUMMARY, Run
from callproof._results.summary import as_markdown, summary_blocks
from callproof._text import read_text
from callproof.errors import InvalidInputError

CANNOT_PROVE = (
    "This cannot prove which model wrote the replies, or that this was the only attempt. "
    "To test the model itself, serve it and use `callproof reproduce`."
)
_MAX_FAULTS = 50
_WORDING = ("summary", "why", "expected", "got", "fix", "label")  # may differ between versions
_DAMAGE = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError)


@dataclass
class Findings:
    """`faults` fail a verification. `notes` say what it left unchecked."""

    faults: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    replayed: int = 0
    fault_count: int = 0

    @property
    def verified(self) -> bool:
        return not self.fault_count

    def fault(self, text: str) -> None:
        self.fault_count += 1
        if len(self.faults) < _MAX_FAULTS:
            self.faults.append(text)

    @contextmanager
    def guarding(self) -> Iterator[None]:
        """A stranger's files may be damaged in any way, and that is a fault like the others."""
        try:
            yield
        except InvalidInputError as error:
            self.fault(str(error))
        except FileNotFoundError as error:
            self.fault(f"{Path(error.filename).name} is missing.")
        except _DAMAGE as error:
            self.fault(f"The stored run is damaged ({type(error).__name__}: {error}).")


def verify_run(run: Run, local: str | None = None, *, pins: bool = True) -> Findings:
    """`local` is a copy of the cases. Without `pins`, the run's own copy is taken on trust."""
    found = Findings()
    with found.guarding():
        if (version := run.settings["callproof_version"]) != __version__:
            found.notes.append(
                f"callproof {version} graded the run, and {__version__} replayed it."
            )
        _check_cases(run, found, local, pins)
        if "judge" in run.config:
            found.notes.append("What real tools returned and the judge replied is taken as stored.")
        # Each stage relies on the ones before it.
        for stage in (_check_journal, _check_records, _check_reports):
            if found.verified:
                stage(run, found)
    return found


def _check_cases(run: Run, found: Findings, local: str | None, pins: bool) -> None:
    cases = run.cases()
    for dataset in run.datasets:
        is_pinned, digest = pins and bool(local or is_published(dataset)), Digest()
        for _, case in islice(cases, dataset["cases"]):
            digest.add(case.scored_json)
            if pins and not is_pinned and (problems := row_problems(case.row())):
                found.fault(f"{case.name}: not a valid case: {problems[0]}")
        if (str(digest), digest.cases) != (dataset["digest"], dataset["cases"]):
            found.fault(f"The stored cases of {dataset['id']} are not those the run began with.")
        elif is_pinned and (fault := pin_fault(dataset, run.config, local)):
            found.fault(fault)
        elif pins and not is_pinned:
            found.notes.append(
                f"{dataset['id']} is not published, so the run's own copy of the cases was used. "
                "--suite names a copy to check it against."
            )
    if next(cases, None):
        found.fault(f"{CASES} holds more cases than the run has.")


def _check_journal(run: Run, found: Findings) -> None:
    """A resumed case follows its `error` line. Any other repeat is a second try."""
    settled = bytearray(run.size * run.trials)
    retried = bool(run.settings["retried_failed"])
    for _, record in run.lines():
        slot, status = record["index"] * run.trials + record["trial"], record["raw"]["status"]
        if settled[slot]:
            found.fault(f"{_name(run, record)}: graded more than once.")
        settled[slot] |= status == "pass" or (status != "error" and not retried)
    if retried:
        found.notes.append("Failed cases were run again (--retry-failed): it is not publishable.")


def _check_records(run: Run, found: Findings) -> None:
    replayer = Replayer(run.config)
    # Scores are summed from a line's start alone, so that part is checked as it is read there.
    records = zip(run.records(), run.records(exchanges=True), strict=True)
    for index, case in run.cases():
        for trial, (summed, whole) in enumerate(islice(records, run.trials)):
            name = _name(run, {"name": case.name, "trial": trial})
            if summed["raw"]["status"] == "error":
                is_dropped = summed.get("error") is None
                found.fault(f"{name}: {f'missing from {RESULTS}' if is_dropped else 'no reply'}.")
                continue
            try:
                fresh = replayer.regraded(case, index, trial, whole)
            except Mismatch as mismatch:
                found.fault(f"{name}: {mismatch}.")
                continue
            found.replayed += 1
            for stored in (whole, whole | summed):
                if difference := next(_changes(run, stored, fresh), None):
                    found.fault(f"{name}: {difference} as the replay gives.")
                    break


def _name(run: Run, record: Object) -> str:
    return str(record["name"]) + (f" (trial {record['trial']})" if run.trials > 1 else "")


def _changes(run: Run, stored: Any, fresh: Any) -> Iterator[str]:
    is_ours = run.settings["callproof_version"] == __version__
    for path, words in differences(stored, fresh):
        is_new_key = words.startswith(f"{path} is absent")
        if is_ours or not (path.endswith(_WORDING) or is_new_key):
            yield words


def _check_reports(run: Run, found: Findings) -> None:
    path = run.folder / ENVELOPE
    if not path.exists():  # published transcripts have none; the card's numbers stand for it
        return
    head = headline(run)
    if not _is_as_written(run, head, path):
        with path.open("rb") as file:
            try:
                stored = json.load(file)
            except ValueError as error:
                raise InvalidInputError(f"{ENVELOPE} is not JSON: {brief(str(error))}") from None
        for words in _changes(run, stored, json.loads(json.dumps(envelope(run, head)))):
            found.fault(f"{ENVELOPE}: {words} as the transcripts give.")
    summary = run.folder / SUMMARY
    if summary.exists() and run.settings["callproof_version"] == __version__:
        fresh = as_markdown(summary_blocks(run, head))
        if read_text(summary).split() != fresh.split():
            found.fault(f"{SUMMARY} is not what the transcripts give.")


def _is_as_written(run: Run, head: Object, path: Path) -> bool:
    """The usual case, decided without holding either envelope."""
    with TemporaryFile("w+", encoding="ascii") as fresh, path.open(encoding="latin-1") as stored:
        write_envelope(run, head, fresh)
        fresh.seek(0)
        return all(line == stored.readline() for line in fresh) and not stored.read(1)
