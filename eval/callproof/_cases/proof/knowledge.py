"""No expected value may be one that the model had no way to know."""

from collections.abc import Iterator
from typing import Any

from callproof._cases.checks import all_checks
from callproof._cases.conversation import Conversation
from callproof._cases.match import MISSING, matches, operator_of, same
from callproof._cases.mentions import mentions, texts_in
from callproof._cases.validators import regex_finds
from callproof._json_data import as_list, brief


class Knowledge:
    """What a model has seen before one of its replies, and what the author derives from it."""

    def __init__(self, talk: Conversation, step: int) -> None:
        case = talk.case
        reactions = [said.text for at, said in talk.reactions.items() if at < step]
        closed = sum(not reply.calls for reply in talk.replies[: step - 1]) - len(reactions)
        asked = [(case.then or [])[:closed], reactions]
        results = [attempt.answer.result for attempt in talk.attempts if attempt.step < step]
        opening = [[m.text, *(call.parsed() for call in m.calls)] for m in talk.opening]
        seen = [opening, asked, results, case.tools, case.request]
        self._text = "\n|\n".join(texts_in(seen))
        self._derived: list[Any] = []
        for entry in (case.proof or {}).get("derived", ()):
            if all(map(self.covers, entry["from"])):
                self._derived += as_list(entry["value"])

    def covers(self, value: Any) -> bool:
        if isinstance(value, dict | list):
            return all(map(self.covers, value.values() if isinstance(value, dict) else value))
        if value is None or value is MISSING or isinstance(value, bool) or value == "":
            return True
        return any(same(value, known) for known in self._derived) or mentions(self._text, value)

    def unknown(self, pattern: Any, value: Any) -> list[Any]:
        """The values that `pattern` demands without grounds. `value` is the reference's."""
        name = operator_of(pattern)
        operand = pattern[name] if name else pattern
        if name == "$any":
            options = [self.unknown(option, value) for option in operand]
            return min(options, key=len)
        if name in ("$all", "$set", "$some"):
            parts = [operand] if name == "$some" else operand
            items = [value] if name == "$all" or not isinstance(value, list) else value
            pairs = ((p, next((i for i in items if matches(p, i, {})), None)) for p in parts)
            return [fact for part, item in pairs for fact in self.unknown(part, item)]
        if name == "$re":
            sources = [self._text, *map(str, self._derived)]
            found = any(regex_finds(operand, source) for source in sources)
            return [] if found or (value and self.covers(value)) else [pattern]
        if name in ("$not", "$valid", "$get", "$leaks"):
            return []
        if name in (None, "$only") and isinstance(operand, dict):
            given = value if isinstance(value, dict) else {}
            return [f for key, p in operand.items() for f in self.unknown(p, given.get(key))]
        if name is None and isinstance(operand, list):
            items = [*(value if isinstance(value, list) else ()), *[None] * len(operand)]
            return [f for p, i in zip(operand, items, strict=False) for f in self.unknown(p, i)]
        if name in ("$like", "$time") and value and self.covers(value):
            return []
        return [fact for fact in as_list(operand) if not self.covers(fact)]


def unfair_demands(talk: Conversation) -> Iterator[str]:
    """A problem for each expected value that the model was not shown. `talk` is the reference."""
    known: dict[int, Knowledge] = {}
    for check in all_checks(talk.case):
        for step, pattern, value in check.demands(talk):
            if step not in known:
                known[step] = Knowledge(talk, step)
            for fact in known[step].unknown(pattern, value):
                yield (
                    f"the model cannot know {brief(fact, 80)} at step {step}: show it in a prompt, "
                    "a schema or an earlier result, or explain it in proof.derived"
                )
