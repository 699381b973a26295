"""Runs of earlier releases, with their misses put in today's words."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import repeat
from typing import TypeVar

from callproof._kinds import kind_of
from callproof._model.case import Case
from callproof._model.records import FULL_POINTS, SIDES, Grade, Record
from callproof._play.episode import job_in
from callproof._play.replay import Replayer, without_waiting
from callproof._results.blocks import Text
from callproof._results.folder import Run
from callproof._results.saved import SavedRun
from callproof.errors import InvalidInputError

_Run = TypeVar("_Run", Run, Run | SavedRun)


def retold(run: _Run) -> _Run:
    if not isinstance(run, Run) or run.settings.rules.explains or kind_of(run).uses_real_tools:
        return run
    return _Retold(run)


def notes_on_retelling(run: Run) -> list[Text]:
    words = "An earlier release graded it. The grades stand, and the mistakes are described anew."
    return [Text(words)] if isinstance(run, _Retold) else []


class _Retold(Run):
    """Its grades stay as they are stored, and so does whose fault each was."""

    def __init__(self, run: Run) -> None:
        super().__init__(run.folder)
        rules = replace(self.settings.rules, explains=True, excuses_reads=True)
        self._wordy = replace(self.settings, rules=rules)
        self._replayer = Replayer(self._wordy, kind_of(run))
        self._told: dict[int, list[Grade]] = {}  # by slot, as a report reads a run several times

    def records(self, *, transcripts: bool = False) -> Iterator[Record]:
        cases = (own for _, case in self.cases() for own in repeat(case, self.trials))
        stored = zip(super().records(transcripts=True), cases, strict=True)
        for slot, (record, case) in enumerate(stored):
            if not record.is_graded or record.raw.points == record.shim.points == FULL_POINTS:
                yield record
                continue
            if slot not in self._told:
                self._told[slot] = self._grades(record, case)
            yield replace(record, raw=self._told[slot][0], shim=self._told[slot][1])

    def _grades(self, record: Record, case: Case) -> list[Grade]:
        fresh, job = record, job_in(self._wordy, record.index, case, record.trial)
        with suppress(InvalidInputError):  # the stored words then stand; `verify` names the damage
            fresh = without_waiting(self._replayer.replay(job, record.transcript))
        whose = self.settings.rules.whose
        return [
            new if (old.outcome, whose(old.cause)) == (new.outcome, whose(new.cause)) else old
            for old, new in ((record.on(side), fresh.on(side)) for side in SIDES)
        ]
