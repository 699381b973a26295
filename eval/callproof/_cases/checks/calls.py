"""Checks on the calls that the model made."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import ClassVar

from callproof._cases.arguments import unasked
from callproof._cases.checks.base import ANY_TOOL, TURN, Check, Demand, show_calls, written_checks
from callproof._cases.checks.filter_words import for_a_judge, in_plain_words, tersely
from callproof._cases.checks.missing import missing_call, overdue_call
from callproof._cases.conversation import Attempt, Conversation
from callproof._cases.match import lookup, matches
from callproof._cases.mutants import Mutant, Reference
from callproof._cases.pattern_words import (
    LONGEST_VALUE,
    Mismatch,
    contrast,
    distance,
    mismatches,
)
from callproof._cases.schema_parts import OBJECT, TEXT, definition, described, list_of, whole_number
from callproof._json_data import Object, as_list, brief, dumps
from callproof._model.case import Case
from callproof._model.records import Miss
from callproof._text import count, suggestion

_FILTERS = {
    "args": described("A pattern for the call's arguments.", OBJECT),
    "result": described('A pattern for the result. Errors count too, as {"error": text}.'),
    "turn": TURN,
    "if": described("A pattern for the state when the model chose the call.", OBJECT),
    "after": described(
        "A tool name or call check satisfied in an earlier step.",
        {"if": OBJECT, "then": definition("call"), "else": TEXT},
    ),
}
_FREE = described("Arguments that may have any value, or none.", list_of(TEXT, 100))
_TIMES = {
    "type": ["integer", "array"],
    "minimum": 0,
    "prefixItems": [whole_number(0, 1000), {"type": ["integer", "null"], "minimum": 0}],
    "minItems": 2,
    "maxItems": 2,
}


class _ToolCheck(Check):
    """Its value is a tool, and its other keys narrow down which attempts at it are meant."""

    _selection: tuple[Conversation, int, list[Attempt]] | None = None

    @cached_property
    def prerequisite(self) -> "CallCheck | None":
        after = self.written.get("after")
        if after is None:
            return None
        return _Prerequisite("call", {"call": after} if isinstance(after, str) else after)

    def selected(self, talk: Conversation) -> list[Attempt]:
        """The attempts that it speaks of, successful or not. One grade asks many times."""
        known = self._selection
        if not known or known[0] is not talk or known[1] != len(talk.attempts):
            known = self._selection = talk, len(talk.attempts), self._select(talk)
        return known[2]

    def _select(self, talk: Conversation) -> list[Attempt]:
        earliest = self.prerequisite.step_after(talk) if self.prerequisite else 0
        return [
            attempt
            for attempt in talk.attempts
            if self.value in (ANY_TOOL, attempt.tool)
            and attempt.step >= earliest
            and self.fits(attempt, talk)
            and self.is_on_time(attempt, talk)
        ]

    def fits(self, attempt: Attempt, talk: Conversation) -> bool:
        parts = (("args", attempt.args), ("result", attempt.answer.result))
        return all(self._matches(key, value, attempt, talk) for key, value in parts)

    def is_on_time(self, attempt: Attempt, talk: Conversation) -> bool:
        in_turn = self.written.get("turn", attempt.turn) == attempt.turn
        return in_turn and self._matches("if", attempt.state, attempt, talk)

    def _matches(self, key: str, value: object, attempt: Attempt, talk: Conversation) -> bool:
        return key not in self.written or matches(self.written[key], value, talk.scope(attempt))

    def describe(self, talk: Conversation) -> str:
        tool: str = "any tool" if self.value == ANY_TOOL else self.value
        words = tool + (in_plain_words if talk.rules.explains else tersely)(self.written)
        after = f" after {self.prerequisite.value}" if self.prerequisite else ""
        return words + after if after or not talk.rules.explains else words.removesuffix(",")

    def words(self) -> str:
        return f"{self.sentence.format(dumps(self.value))}{for_a_judge(self.written)}."

    def patterns(self) -> list[object]:
        return [self.written[key] for key in ("args", "result", "if") if key in self.written]

    def problems(self, case: Case) -> Iterator[str]:
        if self.value != ANY_TOOL:
            yield from unoffered(self.value, case)
            if not case.imported:
                yield from undeclared_arguments(self.written, case.schemas.get(self.value, {}))


class NeverCheck(_ToolCheck):
    schema: ClassVar[Object] = {
        "never": described('This tool was not attempted. "*" is any tool.', TEXT),
        **_FILTERS,
    }
    sentence = "It never calls {}"

    def miss(self, talk: Conversation) -> Miss | None:
        if hits := self.selected(talk):
            got = show_calls(hits, LONGEST_VALUE) if talk.rules.explains else show_calls(hits)
            return Miss("needless_call", f"no call to {self.describe(talk)}", got, hits[0].step)
        return None


class MayCheck(_ToolCheck):
    schema: ClassVar[Object] = {
        "may": described("Permits this write.", TEXT),
        "times": described("At most so many times.", whole_number(1, 1000)),
        "free": _FREE,
        **_FILTERS,
    }
    sentence = "It may call {}"
    can_miss: ClassVar[bool] = False
    strict_keys = ("free",)

    def miss(self, talk: Conversation) -> Miss | None:
        return None

    def fits(self, attempt: Attempt, talk: Conversation) -> bool:
        return super().fits(attempt, talk) and not self.unasked_in(attempt, talk)

    def unasked_in(self, attempt: Attempt, talk: Conversation) -> list[str]:
        """In format 2, the arguments that it does not name, of an attempt that otherwise fits."""
        if not talk.case.is_strict or "args" not in self.written:
            return []
        free = self.written.get("free", ())
        args = {key: value for key, value in (attempt.args or {}).items() if key not in free}
        schema = talk.case.schemas.get(attempt.tool)
        return list(unasked(self.written["args"], args, schema, talk.scope(attempt)))

    @property
    def permitted_tool(self) -> str | None:
        return str(self.value)

    def permitted(self, talk: Conversation) -> list[Attempt]:
        selected = self.selected(talk)
        if "times" not in self.written:
            return selected
        return [attempt for attempt in selected if not attempt.rejected][: self.written["times"]]

    def problems(self, case: Case) -> Iterator[str]:
        yield from super().problems(case)
        free = self.written.get("free", ())
        if any(key in free for key in self.written.get("args", ())):
            yield "an argument cannot be both in args and free"
        yield from undeclared_arguments({"args": free}, case.schemas.get(self.value, {}))

    def mutants(self, reference: Reference) -> Iterator[Mutant]:
        if "args" in self.written:
            for attempt in self.selected(reference.talk):
                yield from reference.changed_arguments(attempt, self.written["args"])

    def demands(self, talk: Conversation) -> Iterator[Demand]:
        if "args" in self.written:
            for attempt in self.selected(talk):
                yield Demand(attempt.step, self.written["args"], attempt.args)


class CallCheck(MayCheck):
    """A call that is required is also permitted."""

    schema: ClassVar[Object] = {
        "call": described(
            'This tool succeeded; once, if it writes. "*" counts every attempt.', TEXT
        ),
        "times": described("n, or [min, max] where max may be null.", _TIMES),
        "free": _FREE,
        **_FILTERS,
    }
    sentence = "It calls {}"
    can_miss = True

    @property
    def permitted_tool(self) -> str | None:
        return None if self.value == ANY_TOOL else str(self.value)

    @property
    def required_tool(self) -> str | None:
        return self.permitted_tool

    @property
    def needs_a_call(self) -> bool:
        return bool(as_list(self.written.get("times", 1))[0])

    def permitted(self, talk: Conversation) -> list[Attempt]:
        return self.selected(talk) if self.permitted_tool else []

    def is_undone(self, talk: Conversation) -> bool:
        least, _ = self.bounds(talk.case)
        return self.value in (talk.case.writes or ()) and len(self.counted(talk)) < least

    def counted(self, talk: Conversation) -> list[Attempt]:
        counts_errors = self.value == ANY_TOOL or "result" in self.written
        return [attempt for attempt in self.selected(talk) if counts_errors or attempt.answer.ok]

    def bounds(self, case: Case) -> tuple[int, int | None]:
        is_write = self.value in (case.writes or ()) and not case.imported
        times = self.written.get("times", 1 if is_write else [1, None])
        return (times[0], times[1]) if isinstance(times, list) else (times, times)

    def step_after(self, talk: Conversation) -> float:
        """The first step at which this check has been satisfied."""
        needed, hits = max(self.bounds(talk.case)[0], 1), self.counted(talk)
        return hits[needed - 1].step + 1 if len(hits) >= needed else math.inf

    def miss(self, talk: Conversation) -> Miss | None:
        hits, (least, most) = self.counted(talk), self.bounds(talk.case)
        if most is not None and len(hits) > most:
            expected = (
                f"at most {count(most, 'call')} to" if talk.rules.explains else f"at most {most} of"
            )
            expected += f" {self.describe(talk)}"
            got = f"{len(hits)}: {show_calls(hits)}"
            return Miss("needless_call", expected, got, hits[most].step)
        if len(hits) >= least:
            return None
        expected = f"{'a call' if least == 1 else f'{least} calls'} to {self.describe(talk)}"
        hit_ids = set(map(id, hits))
        others = [a for a in talk.attempts if a.tool == self.value and id(a) not in hit_ids]
        if talk.rules.explains:
            return self._explained(expected, self._meant_for_it(others, talk), talk)
        if not others:
            return missing_call(expected, talk, self.written)
        cause = self._why_none_counts(others, talk)
        expected += " that succeeds" if cause == "gave_up" else ""
        return Miss(cause, expected, show_calls(others), others[0].step)

    def _meant_for_it(self, attempts: list[Attempt], talk: Conversation) -> list[Attempt]:
        """Without those that another check wants, or that belong to another turn."""
        rivals = (
            MayCheck("call" if "call" in written else "may", written)
            for written in written_checks(talk.case)
            if written is not self.written
            and self.value == written.get("call", written.get("may"))
            and written.keys() & {"args", "result"}
        )
        taken = {id(attempt) for rival in rivals for attempt in rival.selected(talk)}
        turn = self.written.get("turn")
        own = (a for a in attempts if turn in (None, a.turn) or self.fits(a, talk))
        return [attempt for attempt in own if id(attempt) not in taken]

    def _explained(self, expected: str, attempts: list[Attempt], talk: Conversation) -> Miss:
        """It speaks of the attempt that came nearest."""
        if not attempts:
            return overdue_call(expected, talk, self.written)
        cause = self._why_none_counts(attempts, talk)
        readable = [attempt for attempt in attempts if attempt.args is not None] or attempts
        nearest = min(readable, key=lambda attempt: distance(self._wrong_arguments(attempt, talk)))
        if cause == "wrong_argument" and (found := self._wrong_arguments(nearest, talk)):
            wanted, got = contrast(found, "input")
            return Miss(cause, f"a call to {self.value} {wanted}", f"one {got}", nearest.step)
        expected += " that succeeds" if cause == "gave_up" else ""
        return Miss(cause, expected, show_calls([nearest], LONGEST_VALUE), nearest.step)

    def _wrong_arguments(self, attempt: Attempt, talk: Conversation) -> list[Mismatch]:
        scope = talk.scope(attempt)
        return list(mismatches(self.written.get("args", {}), attempt.args, scope)) or [
            Mismatch(path, {"$absent": True}, lookup(f"args.{path}", scope))
            for path in self.unasked_in(attempt, talk)
        ]

    def _why_none_counts(self, attempts: list[Attempt], talk: Conversation) -> str:
        if all(attempt.rejected == "unparsable" for attempt in attempts):
            return "malformed_call"
        fitting = [attempt for attempt in attempts if self.fits(attempt, talk)]
        if any(not a.rejected and not a.answer.ok and self.is_on_time(a, talk) for a in fitting):
            return "gave_up"
        return "wrong_order" if any(a.answer.ok for a in fitting) else "wrong_argument"

    def problems(self, case: Case) -> Iterator[str]:
        yield from super().problems(case)
        least, most = self.bounds(case)
        if most is not None and least > most:
            yield f"times is [min, max], not {brief([least, most])}"

    def mutants(self, reference: Reference) -> Iterator[Mutant]:
        hits = self.counted(reference.talk)
        if self.required_tool and hits and self.bounds(reference.talk.case)[0]:
            yield Mutant(f"dropping {self.value}", reference.without(hits))
            if self.prerequisite:
                first = self.prerequisite.counted(reference.talk)[0]
                steps = reference.without(hits)
                steps.insert(first.step - 1, [{hit.tool: hit.args} for hit in hits])
                yield Mutant(f"calling {self.value} before {first.tool}", steps)
        yield from super().mutants(reference)


class _Prerequisite(CallCheck):
    """The call that `after` names. It only marks a moment, so its arguments are open."""

    def unasked_in(self, attempt: Attempt, talk: Conversation) -> list[str]:
        return []


def unoffered(tool: str, case: Case) -> Iterator[str]:
    if tool not in case.schemas:
        yield f"the tool {brief(tool)} is not offered{suggestion(tool, case.schemas)}"


def undeclared_arguments(written: Object, schema: Object) -> Iterator[str]:
    """A misspelt argument would make a `never` check hold for ever."""
    declared = schema.get("properties")
    if isinstance(declared, dict) and not schema.get("additionalProperties"):
        for key in written.get("args", ()):
            if not key.startswith("$") and key not in declared:
                yield f"the tool has no argument {brief(key)}{suggestion(key, declared)}"
