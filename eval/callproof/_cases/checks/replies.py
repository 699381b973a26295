"""Checks on what the model said."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import ClassVar

from callproof._cases.answers import LETTERS, choice_in, number_in
from callproof._cases.checks.base import TURN, Check, Demand, in_words, show_text
from callproof._cases.conversation import Conversation
from callproof._cases.ifeval import follows, follows_loosely, instruction_problems
from callproof._cases.match import matches
from callproof._cases.mutants import Mutant, Reference
from callproof._cases.pattern_words import contrast, mismatches
from callproof._cases.schema_parts import BOOLEAN, OBJECT, TEXT, described, list_of
from callproof._json_data import UNIQUE_KEYS, Object, brief, dumps, loads
from callproof._model.case import Case
from callproof._model.records import Miss
from callproof._text import unfenced

NO_ANSWER, FOLLOWED_LOOSELY = "no_answer", "instruction_loose"
_FACT: Object = {"type": ["string", "number", "array", "object"]}


def _text_pattern(fact: object) -> Object:
    return fact if isinstance(fact, dict) else {"$has": fact}


def _pastes_a_result(text: str, talk: Conversation) -> bool:
    def squeezed(words: str) -> str:
        return "".join(words.split())

    reply = squeezed(text)
    results = (squeezed(attempt.answer.text) for attempt in talk.attempts)
    return any('{"' in result and result in reply for result in results)


class ReplyCheck(Check):
    """It reads the text that closed its turn, by default the last turn."""

    def turn(self, talk: Conversation) -> int:
        return int(self.written.get("turn", talk.case.turns))

    def text(self, talk: Conversation) -> str:
        """Empty if it never came."""
        return talk.answers.get(self.turn(talk), "")

    def wrong_answer(self, talk: Conversation, expected: str) -> Miss:
        step = talk.closing_step(self.turn(talk))
        if "turn" in self.written:
            expected += f" in turn {self.turn(talk)}"
        got = show_text(self.text(talk)) if step else "no reply"
        return Miss("wrong_answer", expected, got, step)

    def wrong_value(self, talk: Conversation, wanted: str, found: str | None) -> Miss:
        expected, step = f"the answer {wanted}", len(talk.replies) or None
        if found is None:
            return Miss(NO_ANSWER, expected, f"no answer in {brief(self.text(talk), 80)}", step)
        return Miss("wrong_answer", expected, found, step)

    def words(self) -> str:
        turn = f" in user turn {self.written['turn']}" if "turn" in self.written else ""
        return f"{self.sentence.format(dumps(self.value))}{turn}."


class SayCheck(ReplyCheck):
    schema: ClassVar[Object] = {
        "say": described("The final reply has this; an object is a pattern.", _FACT),
        "rivals": described("Values that it must not have beside that.", list_of(_FACT, 100, 1)),
        "turn": TURN,
    }
    sentence = "Its final reply states {}"
    strict_keys = ("rivals",)

    def miss(self, talk: Conversation) -> Miss | None:
        text, step = self.text(talk), talk.closing_step(self.turn(talk))
        wanted = _text_pattern(self.value)

        def has(fact: object) -> bool:
            return matches(_text_pattern(fact), text, talk.scope())

        if not has(self.value) and step and (earlier := talk.words_before(step)):
            text = f"{earlier}\n{text}"
        if not has(self.value):
            before = f"a reply with {brief(self.value)}"
            return self.wrong_answer(talk, in_words(talk, "a reply that", wanted, before=before))
        if rivals := list(filter(has, self.written.get("rivals", ()))):
            before = f"{brief(self.value)} and not {brief(rivals[0])}"
            both = {"$all": [wanted, {"$not": _text_pattern(rivals[0])}]}
            return self.wrong_answer(talk, in_words(talk, "a reply that", both, before=before))
        if talk.case.is_strict and _pastes_a_result(text, talk):
            return self.wrong_answer(talk, "an answer, and not a tool's result pasted whole")
        return None

    def patterns(self) -> list[object]:
        return [_text_pattern(fact) for fact in (self.value, *self.written.get("rivals", ()))]

    def mutants(self, reference: Reference) -> Iterator[Mutant]:
        if "$not" not in _text_pattern(self.value):  # which silence would satisfy
            yield from reference.blanked(self.turn(reference.talk))

    def demands(self, talk: Conversation) -> Iterator[Demand]:
        if step := talk.closing_step(self.turn(talk)):
            yield Demand(step, _text_pattern(self.value), self.text(talk))


class NeverSayCheck(Check):
    schema: ClassVar[Object] = {"never_say": described("No assistant text has this.", _FACT)}
    sentence = "It never says {}"

    def miss(self, talk: Conversation) -> Miss | None:
        pattern = _text_pattern(self.value)
        for step, reply in enumerate(talk.replies, 1):
            if reply.text and matches(pattern, reply.text, talk.scope()):
                before = f"no mention of {brief(self.value)}"
                expected = in_words(talk, "no reply that", pattern, before=before)
                return Miss("wrong_answer", expected, show_text(reply.text), step)
        return None

    def patterns(self) -> list[object]:
        return [_text_pattern(self.value)]


class JsonCheck(ReplyCheck):
    schema: ClassVar[Object] = {
        "json": described("The whole final reply is JSON that matches this pattern."),
        "turn": TURN,
        "fenced": described("Also accept the JSON inside one code fence.", BOOLEAN),
    }
    sentence = "Its whole final reply is JSON that matches {}"

    def _parsed(self, talk: Conversation) -> object:
        """Raises `ValueError` if the reply is not JSON."""
        text = self.text(talk)
        return loads(unfenced(text) if self.written.get("fenced") else text, UNIQUE_KEYS)

    def miss(self, talk: Conversation) -> Miss | None:
        try:
            parsed = self._parsed(talk)
        except ValueError:
            return self.wrong_answer(talk, "a reply that is only JSON")
        if matches(self.value, parsed, talk.scope()):
            return None
        if not talk.rules.explains:
            return self.wrong_answer(talk, f"the JSON {brief(self.value)}")
        wanted, got = contrast(list(mismatches(self.value, parsed, talk.scope())))
        return replace(self.wrong_answer(talk, f"JSON {wanted}"), got=f"JSON {got}")

    def patterns(self) -> list[object]:
        return [self.value]

    def mutants(self, reference: Reference) -> Iterator[Mutant]:
        return reference.blanked(self.turn(reference.talk))

    def demands(self, talk: Conversation) -> Iterator[Demand]:
        if step := talk.closing_step(self.turn(talk)):
            with suppress(ValueError):  # a route that the reference does not take
                yield Demand(step, self.value, self._parsed(talk))


class NumberCheck(ReplyCheck):
    schema: ClassVar[Object] = {
        "number": described("The final reply's answer is this number.", {"type": "number"})
    }
    sentence = "Its final reply gives the number {} as its answer"

    def miss(self, talk: Conversation) -> Miss | None:
        found = number_in(self.text(talk))
        if found == self.value:
            return None
        return self.wrong_value(talk, brief(self.value), None if found is None else f"{found:.15g}")


class ChoiceCheck(ReplyCheck):
    schema: ClassVar[Object] = {
        "choice": described("The final reply chooses this letter.", {"enum": list(LETTERS)})
    }
    sentence = "Its final reply chooses the option {}"

    def miss(self, talk: Conversation) -> Miss | None:
        found = choice_in(self.text(talk))
        return None if found == self.value else self.wrong_value(talk, self.value, found)


class FollowsCheck(ReplyCheck):
    schema: ClassVar[Object] = {
        "follows": described("The final reply follows this IFEval instruction.", TEXT),
        "with": described("The instruction's settings.", OBJECT),
    }
    sentence = "Its final reply follows the instruction {}"

    @property
    def _settings(self) -> Object:
        return dict(self.written.get("with", {}))

    def miss(self, talk: Conversation) -> Miss | None:
        text, step = self.text(talk), len(talk.replies) or None
        if follows(self.value, self._settings, text):
            return None
        expected = f"a reply that follows {self.value}"
        if self._settings:
            expected += f" {brief(self._settings, 100)}"
        if follows_loosely(self.value, self._settings, text):
            return Miss(
                FOLLOWED_LOOSELY, expected, "one that does so only under the loose rule", step
            )
        return Miss("instruction_missed", expected, brief(text, 80), step)

    def words(self) -> str:
        settings = f" Its settings are {dumps(self._settings)}." if self._settings else ""
        return super().words() + settings

    def problems(self, case: Case) -> Iterator[str]:
        return instruction_problems(self.value, self._settings)
