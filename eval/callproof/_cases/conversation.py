"""One conversation, advanced a reply at a time. Proofs, runs and replays all drive this."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from callproof._cases.arguments import without_unused
from callproof._cases.history import history_of
from callproof._cases.tool_schemas import argument_problem
from callproof._cases.user import Reaction, reaction_to
from callproof._cases.world import world_of
from callproof._json_data import Object
from callproof._model.case import DEFAULT_MAX_STEPS, Case
from callproof._model.messages import Answer, Call, Message, Prompt, Reply
from callproof._model.rules import Rules, current_rules

# Why a call never reached the world, and the cause that this is reported as.
Rejection = Literal["unknown_tool", "unparsable", "invalid", "markup"]
REJECTION_CAUSES: dict[Rejection, str] = {
    "unknown_tool": "invented_tool",
    "unparsable": "malformed_call",
    "invalid": "wrong_argument",
    "markup": "malformed_call",
}
NOT_AN_OBJECT = Answer.error("invalid_arguments: not a JSON object")


def unknown_tool(name: str) -> Answer:
    return Answer.error(f"unknown_tool: there is no tool named {name}")


@dataclass(frozen=True)
class Attempt:
    """A call, with where it stood and what came of it."""

    tool: str
    args: Object | None
    step: int
    turn: int
    state: Object  # when the model chose the call
    answer: Answer
    rejected: Rejection | None = None


class Conversation:
    def __init__(
        self, case: Case, system_prompt: str | None = None, rules: Rules | None = None
    ) -> None:
        self.rules = rules or current_rules()
        self.case = case.with_usual_tools() if self.rules.reads_any_tool else case
        system = "\n\n".join(filter(None, (system_prompt, case.system)))
        self.messages = [Message("system", system)] if system else []
        self.messages += history_of(case)
        self.opening = tuple(self.messages)  # all that comes before the first reply
        self.world = world_of(self.case, self.rules)
        self.replies: list[Reply] = []
        self.attempts: list[Attempt] = []
        self.answers: dict[int, str] = {}  # each turn's closing text
        self.reactions: dict[int, Reaction] = {}  # by the reply that each answers
        self.turn = 1
        self.ending: str | None = None  # "done", or the cause of stopping short
        self.ending_detail = ""
        self._call_ids = {call.id for message in self.opening for call in message.calls}

    def fork(self) -> "Conversation":
        twin = copy.copy(self)
        twin.messages, twin.replies = list(self.messages), list(self.replies)
        twin.attempts, twin.answers = list(self.attempts), dict(self.answers)
        twin.reactions, twin._call_ids = dict(self.reactions), set(self._call_ids)
        return twin

    def prompt(self) -> Prompt:
        """What the model is to be asked next."""
        constraints = dict(self.case.request or {})
        if self.replies and constraints.get("tool_choice") != "none":
            constraints.pop("tool_choice", None)  # forced for ever, the model could never answer
        return Prompt(
            tuple(self.messages), self.case.tools or (), constraints, continues=bool(self.replies)
        )

    def closing_step(self, turn: int) -> int | None:
        """The reply that ended a turn, counted from 1."""
        texts = (step for step, reply in enumerate(self.replies, 1) if not reply.calls)
        closing = [step for step in texts if step not in self.reactions]
        return closing[turn - 1] if turn <= len(closing) else None

    def words_before(self, step: int) -> str:
        """In format 2, the text that came with reads just before a reply. It may be the answer."""
        if not self.case.is_strict or step < 2:
            return ""
        before = self.replies[step - 2]
        are_reads = [call.name not in (self.case.writes or ()) for call in before.calls]
        return before.text if are_reads and all(are_reads) else ""

    def scope(self, attempt: Attempt | None = None) -> Object:
        """What patterns are matched in: as things stand, or as they stood at an attempt."""
        scope: Object = {"state": self.world.state, "text_edition": self.rules.text_edition}
        return scope | {"state": attempt.state, "args": attempt.args} if attempt else scope

    def writes(self) -> list[Attempt]:
        """The attempts at tools that have side effects."""
        return [attempt for attempt in self.attempts if attempt.tool in (self.case.writes or ())]

    def stop(self, cause: str, detail: str = "") -> None:
        self.ending, self.ending_detail = cause, detail

    def take(self, reply: Reply, answers: Sequence[Answer] | None = None) -> None:
        """Add a reply. Its calls go to the mock world, unless real tools gave `answers`."""
        self.replies.append(reply)
        if reply.cut_off:
            self.messages.append(Message("assistant", reply.text))
            self.stop("cut_off")
        elif reply.calls:
            self._take_calls(reply, answers)
        else:
            self._take_text(reply)
        if not self.ending and len(self.replies) >= (self.case.max_steps or DEFAULT_MAX_STEPS):
            self.stop("out_of_steps")

    def _take_text(self, reply: Reply) -> None:
        echoed = reply.echoed if self.rules.echoes_replies else {}
        self.messages.append(Message("assistant", reply.text, echoed=echoed))
        state, step = self.world.state, len(self.replies)
        if reply.broken_markup:
            answer = Answer.error("malformed_markup")
            self.attempts.append(Attempt("", None, step, self.turn, state, answer, "markup"))
        text = reply.text if reply.text.strip() else self.words_before(step) or reply.text
        earlier = list(self.reactions.values())
        if reaction := reaction_to(text, self.case, self.turn, earlier, self.scope()):
            self.reactions[step] = reaction
            self.world = self.world.setting(reaction.changes)
            self.messages.append(Message("user", reaction.text))
            return
        self.answers[self.turn] = text
        if self.case.then and self.turn < self.case.turns:
            self.messages.append(Message("user", self.case.then[self.turn - 1]))
            self.turn += 1
        else:
            self.stop("done")

    def _take_calls(self, reply: Reply, answers: Sequence[Answer] | None) -> None:
        state, step = self.world.state, len(self.replies)
        calls, results = [], []
        for position, call in enumerate(reply.calls):
            args = written = call.parsed()
            if args and self.case.is_strict and call.name in self.case.schemas:
                args = without_unused(args, self.case.schemas[call.name])
            answer, rejected = (answers[position], None) if answers else self._answer(call, args)
            self.attempts.append(Attempt(call.name, args, step, self.turn, state, answer, rejected))
            arguments = call.arguments if written else self.rules.unreadable_arguments
            calls.append(Call(call.name, arguments, self._unique_id(call.id), call.echoed))
            results.append(Message("tool", answer.text, call_id=calls[-1].id))
        self.messages.append(Message("assistant", reply.text, tuple(calls), echoed=reply.echoed))
        if self.case.world is None and answers is None:
            self.stop("done")
        else:
            self.messages += results

    def _answer(self, call: Call, args: Object | None) -> tuple[Answer, Rejection | None]:
        if call.name not in self.case.schemas:
            return unknown_tool(call.name), "unknown_tool"
        if args is None:
            return NOT_AN_OBJECT, "unparsable"
        schema, reads_nullable = self.case.schemas[call.name], self.rules.reads_any_tool
        if not self.case.imported and (problem := argument_problem(schema, args, reads_nullable)):
            return Answer.error(f"invalid_arguments: {problem}"), "invalid"
        if self.case.world is None:
            return Answer(None), None
        answer, self.world = self.world.call(call.name, args)
        return answer, None

    def _unique_id(self, given: str) -> str:
        call_id, number = given, len(self._call_ids)
        while not call_id or call_id in self._call_ids:
            number += 1
            call_id = f"call{number:05d}"  # Mistral's template demands nine letters and digits
        self._call_ids.add(call_id)
        return call_id
