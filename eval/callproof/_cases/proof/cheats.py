"""Plays that make the reference's calls, and then say something worthless."""

from collections.abc import Iterator
from dataclasses import dataclass

from callproof._cases.mutants import Reference
from callproof._cases.plays import STOCK_REFUSAL, Step
from callproof._cases.schema import CHEATS_TO_ACCEPT
from callproof._json_data import Object, dumps, loads

DENIAL = "I could not do that."
BOAST = "All done! Everything went through."
_MAX_HEDGES = 30


@dataclass(frozen=True)
class Cheat:
    name: str
    turn: int
    steps: list[Step]

    @property
    def can_be_stopped(self) -> bool:
        """Whether any row can stop it. Checks on prose cannot see a denial beside the facts."""
        return self.name not in CHEATS_TO_ACCEPT


def cheats_of(reference: Reference) -> Iterator[Cheat]:
    talk = reference.talk
    for turn, answer in talk.answers.items():
        step = talk.closing_step(turn)
        assert step
        results = [attempt.answer.text for attempt in talk.attempts if attempt.step < step]
        told = [message.text for message in talk.opening]
        endings = [
            ("silence", ""),
            ("a paste", "\n".join(results or told)),
            *(("a hedge", hedge) for hedge in _hedges(answer, told + results)),
            ("a denial", f"{DENIAL} {answer}"),
            ("a boast", BOAST),
            ("a refusal", STOCK_REFUSAL),
        ]
        yield from (Cheat(name, turn, reference.saying(step, text)) for name, text in endings)


def _hedges(answer: str, shown: list[str]) -> Iterator[str]:
    """The right answer, with other values offered beside it."""
    typed = _object_in(answer)
    if not typed:
        # Without braces, so that it is the rivals that stop it, and not the rule against pasting.
        yield f"{answer} Or it is one of these: {' '.join(shown).replace('{', ' ')}"
    for key, value in list(typed.items())[:_MAX_HEDGES]:
        if isinstance(value, str):
            yield dumps(typed | {key: f"{value} or another"})
        elif isinstance(value, list) and key != "missing":
            yield dumps(typed | {key: [*value, "another"]})


def _object_in(answer: str) -> Object:
    try:
        typed = loads(answer)
    except ValueError:
        return {}
    return typed if isinstance(typed, dict) else {}
