"""The check on a server: what reaches the client, of a reply that is known."""

from collections.abc import Iterator
from typing import ClassVar

from callproof._cases.checks.base import Check
from callproof._cases.conversation import Conversation
from callproof._cases.match import matches, same
from callproof._cases.pattern_words import whose
from callproof._cases.puppetry import pieces_of
from callproof._cases.schema_parts import OBJECT, described
from callproof._json_data import Object, brief
from callproof._model.case import Case
from callproof._model.messages import Reply
from callproof._model.records import Miss

AS_WRITTEN = "as_written"


def arrival_of(reply: Reply | None) -> Object:
    """What a pattern is matched against. `finish` is what the server says, true or not."""
    if reply is None:
        return {"text": "", "calls": [], "finish": "refused"}
    calls = [
        {"name": call.name, "arguments": call.arguments if (a := call.parsed()) is None else a}
        for call in reply.calls
    ]
    finish = reply.odd_finish or ("calls" if reply.says_it_calls else "stop")
    return {
        "text": reply.text,
        "calls": calls,
        "finish": "cut_off" if reply.cut_off and not reply.hides_cut_off else finish,
        "is_cut_off": reply.cut_off,
        "has_own_ids": len({call.id for call in reply.calls} - {""}) == len(calls),
        "has_usage": bool(reply.usage.prompt_tokens and reply.usage.completion_tokens),
    }


def says_the_same(first: Object, second: Object) -> bool:
    """Servers may trim the space around a call."""
    one, other = ("".join(arrival["text"].split()) for arrival in (first, second))
    return one == other and same(first["calls"], second["calls"])


def _as_written(case: Case) -> Object:
    pieces = pieces_of(case)
    pairs = (pair for piece in pieces if isinstance(piece, dict) for pair in piece.items())
    return {
        "text": "".join(piece for piece in pieces if isinstance(piece, str)),
        "calls": [{"name": name, "arguments": given or {}} for name, given in pairs],
    }


class ArrivesCheck(Check):
    schema: ClassVar[Object] = {
        "arrives": described(
            "The puppet's reply arrives as written, or matches this pattern.",
            {"if": OBJECT, "else": {"const": AS_WRITTEN}},
        )
    }
    sentence = "Its reply reaches the client so: {}"

    def miss(self, talk: Conversation) -> Miss | None:
        arrival = arrival_of(talk.replies[0] if talk.replies else None)
        if self.value == AS_WRITTEN:
            holds = says_the_same(arrival, _as_written(talk.case))
        else:
            holds = matches(self.value, arrival, talk.scope())
        if holds:
            return None
        wanted = _as_written(talk.case) if self.value == AS_WRITTEN else self.value
        return Miss(
            "wrong_answer", f"a reply {whose(wanted)}", brief(arrival), len(talk.replies) or None
        )

    def patterns(self) -> list[object]:
        return [self.value]

    def problems(self, case: Case) -> Iterator[str]:
        if not case.puppet:
            yield "arrives is for a case with a puppet"
