"""The check on the list of all calls at once."""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

from callproof._cases.checks.base import Check, Demand, show_calls
from callproof._cases.checks.missing import missing_call
from callproof._cases.conversation import REJECTION_CAUSES, Attempt, Conversation
from callproof._cases.match import matches
from callproof._cases.mutants import Mutant, Reference
from callproof._cases.pattern_words import contrast, distance, mismatches, predicate, whose
from callproof._cases.schema_parts import described
from callproof._json_data import Object, brief, dig
from callproof._model.records import Miss
from callproof._text import count


class CallsCheck(Check):
    schema: ClassVar[Object] = {
        "calls": described('A pattern for the list of all attempts, each {"tool", "args"}.')
    }
    sentence = "The list of all its calls matches {}"

    @property
    def _listed(self) -> list[object] | None:
        """A pattern for each call, where it gives them one by one."""
        listed = self.value.get("$set") if isinstance(self.value, dict) else self.value
        return listed if isinstance(listed, list) else None

    @property
    def needs_a_call(self) -> bool:
        return bool(self._listed)

    def miss(self, talk: Conversation) -> Miss | None:
        if matches(self.value, _calls_made(talk), talk.scope()):
            return None
        expected = (
            self._in_words() if talk.rules.explains else f"the calls {brief(self.value, 300)}"
        )
        if not (attempts := talk.attempts):
            return missing_call(expected, talk, self.written)
        cause = self._why_they_differ(attempts)
        miss = Miss(cause, expected, show_calls(attempts), attempts[0].step)
        return self._narrowed(miss, talk) if talk.rules.explains else miss

    @property
    def _named(self) -> list[Object] | None:
        """Its patterns, if each is of a call to one tool."""
        named = [p for p in self._listed or () if isinstance(p, dict) and _is_plain(p)]
        return named if named == self._listed else None

    def _in_words(self) -> str:
        if (named := self._named) is None:
            return f"a list of calls that {predicate(self.value)}"
        calls = (f"{p['tool']} {whose(p.get('args', {}), 'input')}" for p in named)
        order = ", in this order" if len(named) > 1 and isinstance(self.value, list) else ""
        return f"exactly {count(len(named), 'call')}{order}: {'; '.join(calls)}".removesuffix(": ")

    def _narrowed(self, miss: Miss, talk: Conversation) -> Miss:
        """To the arguments that differ, of the first call that nothing matches."""
        wanted, spare, scope = [], list(talk.attempts), talk.scope()
        for pattern in self._named or ():
            fitting = (
                a for a in spare if matches(pattern, {"tool": a.tool, "args": a.args}, scope)
            )
            if attempt := next(fitting, None):
                spare.remove(attempt)
            else:
                wanted.append(pattern)
        for pattern in wanted if miss.cause == "wrong_argument" else ():
            own = (a for a in spare if a.tool == pattern["tool"] and a.args is not None)
            tries = [(list(mismatches(pattern.get("args", {}), a.args, scope)), a) for a in own]
            found, nearest = min(tries, key=lambda one: distance(one[0]), default=([], None))
            if found and nearest:
                expected, got = contrast(found, "input")
                expected = f"a call to {pattern['tool']} {expected}"
                return Miss(miss.cause, expected, f"one {got}", nearest.step)
        return replace(miss, step=spare[0].step) if spare else miss

    def _why_they_differ(self, attempts: list[Attempt]) -> str:
        if rejections := [attempt.rejected for attempt in attempts if attempt.rejected]:
            return REJECTION_CAUSES[rejections[0]]
        if (wanted := self._listed) is None:
            return "wrong_argument"
        if len(wanted) != len(attempts):
            return "needless_call" if len(attempts) > len(wanted) else "no_call"
        names = sorted(str(item.get("tool")) for item in wanted if isinstance(item, dict))
        return "wrong_argument" if names == sorted(a.tool for a in attempts) else "wrong_tool"

    def patterns(self) -> list[object]:
        return [self.value]

    def mutants(self, reference: Reference) -> Iterator[Mutant]:
        for attempt in reference.talk.attempts:
            yield Mutant(f"dropping {attempt.tool}", reference.without([attempt]))

    def demands(self, talk: Conversation) -> Iterator[Demand]:
        if talk.attempts:
            yield Demand(talk.attempts[-1].step, self.value, _calls_made(talk))


def _is_plain(pattern: Object) -> bool:
    return isinstance(dig(pattern, "tool"), str) and isinstance(pattern.get("args", {}), dict)


def _calls_made(talk: Conversation) -> list[Object]:
    return [{"tool": attempt.tool, "args": attempt.args} for attempt in talk.attempts]
