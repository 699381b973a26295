"""Checks on the state and the tables that the model's calls left."""

import json
import math
from collections.abc import Iterator
from functools import lru_cache
from typing import ClassVar

from callproof._cases.checks.base import Check, Demand
from callproof._cases.conversation import Attempt, Conversation
from callproof._cases.match import lookup, matches, same
from callproof._cases.mutants import Mutant, Reference
from callproof._cases.pattern_words import contrast, mismatches, whose
from callproof._cases.schema_parts import OBJECT, described, list_of
from callproof._cases.tables import first_rows, graded_part, tables_written_by
from callproof._cases.world import world_of
from callproof._json_data import Object, brief, dumps
from callproof._model.case import MAX_STEPS, Case, case_of
from callproof._model.records import Miss
from callproof._model.rules import Rules

_CALL = OBJECT | {"additionalProperties": OBJECT, "minProperties": 1, "maxProperties": 1}
# Of the reference's writes, so many are mutated, and traced to what the model was shown.
_MUTATED_WRITES, _TRACED_WRITES = 3, 20
MAX_END_STATES = 4  # in one case


class StateCheck(Check):
    schema: ClassVar[Object] = {"state": described("A pattern for the final state.", OBJECT)}
    sentence = "The tools' final state matches {}"

    def miss(self, talk: Conversation) -> Miss | None:
        state = talk.world.state
        if matches(self.value, state, talk.scope()):
            return None
        if talk.rules.explains:
            return self._explained(talk)
        shown = {key: state.get(key) for key in self.value if not key.startswith("$")} or state
        return Miss("wrong_outcome", f"the state {brief(self.value)}", brief(shown))

    def _explained(self, talk: Conversation) -> Miss:
        """The step to blame is the one after which the state stood as it ended, if any."""
        found = list(mismatches(self.value, talk.world.state, talk.scope()))
        path = f"state.{found[0].path}".rstrip(".")
        final = lookup(path, talk.scope())
        before = (a.step for a in talk.attempts if not same(lookup(path, talk.scope(a)), final))
        wanted, got = contrast(found)
        step = max(before, default=None)
        return Miss("wrong_outcome", f"a final state {wanted}", f"one {got}", step)

    def is_undone(self, talk: Conversation) -> bool:
        return bool(talk.case.writes) and not talk.writes()

    def patterns(self) -> list[object]:
        return [self.value]


class EndsAsCheck(Check):
    schema: ClassVar[Object] = {
        "ends_as": described(
            'The tables end as these calls leave them. "reference" stands for its writes.',
            {"if": {"const": "reference"}, "else": list_of(_CALL, MAX_STEPS)},
        )
    }
    sentence = "The records end as these calls would leave them: {}"
    strict_keys = ("ends_as",)

    def _right_state(self, talk: Conversation) -> Object:
        return _state_after(dumps(self.value), talk.case.scored_json, talk.rules)

    def miss(self, talk: Conversation) -> Miss | None:
        right = self._right_state(talk)
        misses = [
            self._wrong_row(name, key, wanted, got, talk)
            for name, table in (talk.case.tables or {}).items()
            for key, wanted, got in _differences(right[name], talk.world.state[name], table)
        ]
        return min(misses, key=lambda miss: miss.step or MAX_STEPS, default=None)

    def _wrong_row(
        self, table: str, key: str, wanted: Object | None, got: Object | None, talk: Conversation
    ) -> Miss:
        """The step to blame is the one after which the row stood as it ended."""
        step, final = None, talk.world.state[table].get(key)
        for write in talk.writes():
            if write.state[table].get(key) is not final:
                step = write.step

        def row(columns: Object) -> str:
            return whose({column: {"$eq": value} for column, value in columns.items()})

        expected = f"{key} in {table}"
        expected = f"no row {expected}" if wanted is None else f"a row {expected} {row(wanted)}"
        return Miss(
            "wrong_outcome", expected, "no such row" if got is None else f"one {row(got)}", step
        )

    def is_undone(self, talk: Conversation) -> bool:
        def changed_rows(state: Object) -> int:
            tables = (talk.case.tables or {}).items()
            return sum(len(list(_differences(first[n], state[n], table))) for n, table in tables)

        first = first_rows(talk.case)
        return changed_rows(talk.world.state) < changed_rows(self._right_state(talk))

    def permitted(self, talk: Conversation) -> list[Attempt]:
        tools = tables_written_by(talk.case)
        return [write for write in talk.writes() if write.tool in tools]

    def problems(self, case: Case) -> Iterator[str]:
        if not case.tables:
            yield "ends_as needs tables"
        if self.value == "reference":
            yield '"reference" needs a first play in proof.pass, and cannot stand inside any'
            return
        for call in self.value:
            if (tool := next(iter(call))) not in (case.writes or ()):
                yield f"ends_as lists writes, and {brief(tool, 80)} is none"

    def _graded_writes(self, talk: Conversation, most: int) -> Iterator[tuple[Attempt, Object]]:
        """Each with its graded arguments. All are graded alike, so of many a spread will do."""
        written = tables_written_by(talk.case)
        writes = [write for write in reversed(self.permitted(talk)) if write.answer.ok]
        for write in writes[:: max(math.ceil(len(writes) / most), 1)]:
            table = (talk.case.tables or {})[written[write.tool]]
            yield write, graded_part(write.args or {}, table)

    def mutants(self, reference: Reference) -> Iterator[Mutant]:
        for write, graded in self._graded_writes(reference.talk, _MUTATED_WRITES):
            yield Mutant(f"dropping {write.tool}", reference.without([write]))
            yield from (reference.changed_argument(write, (key,)) for key in graded)

    def demands(self, talk: Conversation) -> Iterator[Demand]:
        for write, graded in self._graded_writes(talk, _TRACED_WRITES):
            yield Demand(write.step, graded, write.args)


@lru_cache(maxsize=MAX_END_STATES)
def _state_after(calls_json: str, case_json: str, rules: Rules) -> Object:
    """A proof grades one case many times."""
    world = world_of(case_of(json.loads(case_json)), rules)
    for call in json.loads(calls_json):
        _, world = world.call(*next(iter(call.items())))
    return world.state


def _differences(
    wanted: Object, got: Object, table: Object
) -> Iterator[tuple[str, Object | None, Object | None]]:
    """The key of each row that differs, and on each side the columns that do, or None."""
    for key in wanted | got:
        if repr(wanted.get(key)) == repr(got.get(key)):  # quick, and unlike == it tells 1 from true
            continue
        one, other = (
            graded_part(rows[key], table) if key in rows else None for rows in (wanted, got)
        )
        if one is None or other is None:
            yield key, one, other
        elif columns := [c for c in one | other if not same(one.get(c), other.get(c))]:
            yield key, {c: one.get(c) for c in columns}, {c: other.get(c) for c in columns}
