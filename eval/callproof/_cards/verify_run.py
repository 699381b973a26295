"""Whether a run's numbers follow from its transcripts."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryFile

from callproof import __version__
from callproof._cards.first_summary import as_first_written
from callproof._cards.pins import find_pinned, naming_problem, origin_of
from callproof._cases.validate import row_problems
from callproof._kinds import kind_of
from callproof._kinds.result import summary_of
from callproof._model.envelope import Envelope
from callproof._model.outputs import Verified
from callproof._model.records import Record
from callproof._model.rules import current_rules
from callproof._play.differences import Difference, differences
from callproof._play.episode import job_in
from callproof._play.replay import Replayer, ReplayError, without_waiting
from callproof._results.blocks import Table, as_markdown
from callproof._results.envelope import with_results, write_envelope
from callproof._results.folder import ENVELOPE, RESULTS, SUMMARY, Run
from callproof._results.journal import stored_object
from callproof._run.pressure import filler_problem
from callproof._text import count, read_text
from callproof.errors import InvalidInputError

_MAX_PROBLEMS = 50
_WORDING = ("fix", "label")


@dataclass
class Verification:
    """`problems` fail it. `notes` say what it left unchecked."""

    problems: list[str] = field(default_factory=list)
    problem_count: int = 0
    notes: list[str] = field(default_factory=list)
    replayed: int = 0

    @property
    def verified(self) -> bool:
        return not self.problem_count

    def fail(self, problem: str) -> None:
        self.problem_count += 1
        if len(self.problems) < _MAX_PROBLEMS:
            self.problems.append(problem)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """A stranger's file that cannot be read is a problem like any other."""
        try:
            yield
        except InvalidInputError as error:
            self.fail(str(error))
        except FileNotFoundError as error:
            self.fail(f"{Path(error.filename).name} is missing.")
        except RecursionError:
            self.fail("A stored value is nested too deeply.")
        except OverflowError:
            self.fail("A stored number is too large.")

    def as_json(self, subject: str) -> Verified:
        return Verified(
            result=subject,
            verified=self.verified,
            faults=self.problems,
            fault_count=self.problem_count,
            notes=self.notes,
            replayed=self.replayed,
        )


def verify_run(run: Run, local: str | None = None, *, pins: bool = True) -> Verification:
    """`local` is a copy of the cases. Without `pins`, the run's own copy is taken on trust."""
    found = Verification()
    with found.reading():
        if (version := run.settings.callproof_version) != __version__:
            found.notes.append(
                f"callproof {version} graded the run, and {__version__} replayed it."
            )
        run.check_cases()
        if pins:
            _check_pins(run, found, local)
        _check_settings(run, found)
        if kind_of(run).uses_real_tools:
            found.notes.append("What real tools returned and the judge replied is taken as stored.")
        # Each stage relies on the ones before it.
        for stage in (_check_journal, _check_records, _check_reports):
            if found.verified:
                stage(run, found)
    return found


def _check_pins(run: Run, found: Verification, local: str | None) -> None:
    for suite in run.suites():
        dataset = suite.pin
        is_pinned = local or dataset.is_published
        for case in suite.cases:
            if not is_pinned and (problems := row_problems(case.row())):
                found.fail(f"{case.name}: not a valid case: {problems[0]}")
        if not is_pinned:
            found.notes.append(
                f"{dataset.id} is not published, so the run's own copy of the cases was used. "
                "--suite names a copy to check it against."
            )
            continue
        cases = find_pinned(dataset, kind_of(run).selection(dataset, run.setup), local)
        if local and dataset.is_published and cases.pin.source != dataset.source:
            found.notes.append(f"The cases are those of your copy; {dataset.label} was not read.")
            continue
        origin = origin_of(dataset)
        if problem := naming_problem(dataset, cases) or origin.problem:
            found.fail(problem)
        elif origin.note:
            found.notes.append(origin.note)


def _check_settings(run: Run, found: Verification) -> None:
    """Most flags show in each request, which the replay compares. These do not."""
    options = run.setup.options
    if problem := filler_problem(run.setup.filler, options, run.settings.server.context_size):
        found.fail(problem)
    if prompt := options.system_prompt:
        found.notes.append(
            f"A system prompt of {count(len(prompt), 'character')} went before each case, and "
            "could hold answers. `callproof reproduce CARD --dry-run` shows all of it."
        )


def _check_journal(run: Run, found: Verification) -> None:
    """A resumed case follows its `error` line. Any other repeat is a second try."""
    settled, retried = bytearray(run.size * run.trials), run.settings.retried_failed
    for _, record in run.journal.lines():
        if settled[run.journal.slot(record)]:
            found.fail(f"{record.label(run.trials)}: graded more than once.")
        settled[run.journal.slot(record)] |= not record.needs_playing(retried)
    if retried:
        found.notes.append("Failed cases were run again (--retry-failed): it is not publishable.")


def _check_records(run: Run, found: Verification) -> None:
    kind = kind_of(run)
    replayer, readings = Replayer(run.settings, kind), run.journal.readings()
    for index, case in run.cases():
        kind.check_case(case)
        for trial, reading in enumerate(islice(readings, run.trials)):
            not_run = Record.not_run(case, index, trial)
            name = not_run.label(run.trials)
            grades, summed = reading or ({}, not_run)
            if not summed.is_graded:
                found.fail(f"{name}: {'no reply' if summed.error else f'missing from {RESULTS}'}.")
                continue
            job = job_in(run.settings, index, case, trial)
            try:
                fresh = without_waiting(replayer.replay(job, summed.transcript))
            except ReplayError as error:
                found.fail(f"{name}: {error}.")
                continue
            found.replayed += 1
            changes = chain(
                differences(grades, fresh.stored_grades()),
                differences(summed.stored(), fresh.stored()),
            )
            if change := next(changes, None):
                found.fail(f"{name}: {change} as the replay gives.")


def _has_our_wording(run: Run) -> bool:
    return run.settings.rules.wording == current_rules().wording


def _changes(run: Run, stored: object, fresh: object) -> Iterator[Difference]:
    """An envelope from before the wording changed may say things otherwise, and lack newer keys."""
    for change in differences(stored, fresh):
        if _has_our_wording(run) or not (change.path.endswith(_WORDING) or change.is_new_key):
            yield change


def _check_reports(run: Run, found: Verification) -> None:
    path, summary = run.folder / ENVELOPE, run.folder / SUMMARY
    if not path.exists():  # published transcripts have none; the card's numbers stand for it
        return
    envelope = kind_of(run).envelope(run)
    if not _is_as_written(envelope, run, path):
        stored = stored_object(path.read_bytes(), ENVELOPE)
        for change in _changes(run, stored, with_results(envelope, run)):
            found.fail(f"{ENVELOPE}: {change} as the transcripts give.")
    if summary.exists() and not _says(run, envelope, read_text(summary)):
        found.fail(f"{SUMMARY} is not what the transcripts give.")


def _says(run: Run, envelope: Envelope, stored: str) -> bool:
    """In an earlier wording, only the rows of the tables can be compared."""
    blocks = summary_of(run, kind_of(run), envelope)
    if _has_our_wording(run):
        return stored.split() == as_markdown(blocks).split()
    lines = {"".join(line.split()) for line in stored.splitlines()}

    def is_there(table: Table) -> bool:
        return {"".join(row.split()) for row in as_markdown([table]).splitlines()[2:]} <= lines

    # A run that this release finished has today's tables, whatever its rules are.
    tables = (block for block in blocks if isinstance(block, Table))
    return all(is_there(t) or is_there(as_first_written(t, envelope)) for t in tables)


def _is_as_written(envelope: Envelope, run: Run, path: Path) -> bool:
    """The usual case, decided without holding either envelope."""
    with TemporaryFile("w+", encoding="ascii") as fresh, path.open(encoding="latin-1") as stored:
        write_envelope(envelope, run, fresh)
        fresh.seek(0)
        return all(line == stored.readline() for line in fresh) and not stored.read(1)
