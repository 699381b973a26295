"""What every kind of check can say about itself."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import ClassVar, NamedTuple

from callproof._cases.conversation import Attempt, Conversation
from callproof._cases.mutants import Mutant, Reference
from callproof._cases.pattern_words import predicate
from callproof._cases.schema_parts import described, whole_number
from callproof._json_data import Object, brief, dumps
from callproof._model.case import MAX_STEPS, Case
from callproof._model.records import Miss

ANY_TOOL = "*"
TURN = described("Only this turn, counted from 1.", whole_number(1, MAX_STEPS))


class Demand(NamedTuple):
    """A pattern that a check holds the model to at one step, and the reference's value there."""

    step: int
    pattern: object
    value: object


class Check(ABC):
    """A kind must give `schema`, `sentence` and `miss`. The rest serves validation and proofs."""

    schema: ClassVar[Object]  # the JSON Schema of each of its keys
    sentence: ClassVar[str]  # for a judge; `{}` stands for its value
    can_miss: ClassVar[bool] = True
    strict_keys: ClassVar[tuple[str, ...]] = ()  # those of its keys that need format 2

    def __init__(self, key: str, written: Object) -> None:
        self.written = written
        self.value = written[key]

    @abstractmethod
    def miss(self, talk: Conversation) -> Miss | None:
        """What was expected and what came, unless the check holds."""

    def words(self) -> str:
        return f"{self.sentence.format(dumps(self.value))}."

    def patterns(self) -> list[object]:
        """The patterns in it, which are validated."""
        return []

    def problems(self, case: Case) -> Iterable[str]:
        """What is wrong with it, beyond its schema and its patterns."""
        return ()

    def mutants(self, reference: Reference) -> Iterable[Mutant]:
        """Changes to the reference play that it must catch."""
        return ()

    def demands(self, talk: Conversation) -> Iterable[Demand]:
        """What the model must have had a way to know. `talk` is the reference, played."""
        return ()

    def permitted(self, talk: Conversation) -> list[Attempt]:
        """The attempts whose side effects it allows."""
        return []

    def is_undone(self, talk: Conversation) -> bool:
        """Given that it is missed: whether that is for a change that was never made."""
        return False

    @property
    def permitted_tool(self) -> str | None:
        return None

    @property
    def required_tool(self) -> str | None:
        return None

    @property
    def needs_a_call(self) -> bool:
        """True if it is sure to miss when no tool is called."""
        return False


def written_checks(case: Case) -> Iterator[Object]:
    """Every check as it is written, with those inside `any` in its place."""
    routes = (route for entry in case.expect for route in entry.get("any", [[entry]]))
    return (check for route in routes for check in route)


def in_words(talk: Conversation, lead: str, pattern: object, *, before: str) -> str:
    """`before` is the wording of the earlier rules, which their stored runs hold."""
    return f"{lead} {predicate(pattern)}" if talk.rules.explains else before


def show_calls(attempts: list[Attempt], longest: int = 160) -> str:
    shown = ", ".join(_show_call(attempt, longest) for attempt in attempts[:3])
    return f"{shown} and {len(attempts) - 3} more" if len(attempts) > 3 else shown


def show_text(text: str) -> str:
    return f"the reply {brief(text)}" if text.strip() else "an empty reply"


def _show_call(attempt: Attempt, longest: int) -> str:
    if attempt.rejected == "markup":
        return "malformed tool-call markup"
    args = "(not a JSON object)" if attempt.args is None else brief(attempt.args, longest)
    error = "" if attempt.answer.ok else f" → {brief(attempt.answer.result, 100)}"
    return f"{attempt.tool[:80]} {args}{error}"
