"""One conversation, advanced a reply at a time. Proofs, runs and replays all drive this."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from callproof._cases.case import DEFAULT_MAX_STEPS, Case
from callproof._cases.validators import violation
from callproof._cases.world import Answer, World
from callproof._json import Object, loads

Flaw = Literal["unknown_tool", "unparsable", "invalid", "markup"]


@dataclass(frozen=True)
class Call:
    name: str
    arguments: str  # as written, JSON or not
    id: str = ""
    echoed: Object = field(default_factory=dict)  # what the server wants sent back with the call

    def parsed(self) -> Object | None:
        try:
            args = loads(self.arguments) if self.arguments.strip() else {}
        except ValueError:
            return None
        return args if isinstance(args, dict) else None


@dataclass(frozen=True)
class Reply:
    """A model's message. `text` holds no reasoning."""

    text: str = ""
    calls: tuple[Call, ...] = ()
    reasoning: str = ""
    cut_off: bool = False
    broken_markup: bool = False
    echoed: Object = field(default_factory=dict)


@dataclass(frozen=True)
class Attempt:
    """A call, with where it stood and what came of it."""

    tool: str
    args: Object | None
    step: int
    turn: int
    state: Object  # when the model chose the call
    answer: Answer
    flaw: Flaw | None = None


class Conversation:
    def __init__(self, case: Case, system_prompt: str | None = None) -> None:
        self.case = case
        system = "\n\n".join(filter(None, (system_prompt, case.system)))
        self.messages: list[Object] = [{"role": "system", "content": system}] if system else []
        self.messages += [*(case.messages or ()), {"role": "user", "content": case.user}]
        self.world = World(case.world or [], case.state or {})
        self.replies: list[Reply] = []
        self.attempts: list[Attempt] = []
        self.answers: dict[int, str] = {}  # each turn's closing text
        self.turn = 1
        self.ending: str | None = None  # "done", or the cause of stopping short
        self.ending_detail = ""
        self._call_ids: set[str] = set()

    def fork(self) -> "Conversation":
        twin = copy.copy(self)
        for name in ("messages", "world", "replies", "attempts", "answers", "_call_ids"):
            setattr(twin, name, getattr(self, name).copy())
        return twin

    def request(self) -> Object:
        """The case's part of the next chat request."""
        body: Object = {"messages": list(self.messages)}
        if self.case.tools:
            body["tools"] = self.case.tools
        body |= self.case.request or {}
        if self.replies and body.get("tool_choice") != "none":
            body.pop("tool_choice", None)  # forced for ever, the model could never answer
        return body

    def stop(self, cause: str, detail: str = "") -> None:
        self.ending, self.ending_detail = cause, detail

    def take(self, reply: Reply, answers: Sequence[Answer] | None = None) -> None:
        """Add a reply. Its calls go to the mock world, unless real tools gave `answers`."""
        self.replies.append(reply)
        if reply.cut_off:
            self.messages.append({"role": "assistant", "content": reply.text})
            self.stop("cut_off")
        elif reply.calls:
            self._take_calls(reply, answers)
        else:
            self._take_text(reply)
        if not self.ending and len(self.replies) >= (self.case.max_steps or DEFAULT_MAX_STEPS):
            self.stop("out_of_steps")

    def _take_text(self, reply: Reply) -> None:
        self.messages.append({"role": "assistant", "content": reply.text})
        self.answers[self.turn] = reply.text
        if reply.broken_markup:
            answer = Answer.error("malformed_markup")
            state, step = self.world.state, len(self.replies)
            self.attempts.append(Attempt("", None, step, self.turn, state, answer, "markup"))
        follow_ups = self.case.then or []
        if self.turn > len(follow_ups):
            self.stop("done")
        else:
            self.messages.append({"role": "user", "content": follow_ups[self.turn - 1]})
            self.turn += 1

    def _take_calls(self, reply: Reply, answers: Sequence[Answer] | None) -> None:
        state, step = self.world.state, len(self.replies)
        sent, results = [], []
        for position, call in enumerate(reply.calls):
            args = call.parsed()
            answer, flaw = (answers[position], None) if answers else self._answer(call.name, args)
            self.attempts.append(Attempt(call.name, args, step, self.turn, state, answer, flaw))
            call_id = self._unique_id(call.id)
            # Servers reject a history whose arguments are not JSON. The grade keeps the original.
            replayed = call.arguments if args else "{}"
            function = {"name": call.name, "arguments": replayed}
            sent.append({"id": call_id, "type": "function", "function": function} | call.echoed)
            results.append({"role": "tool", "tool_call_id": call_id, "content": answer.text})
        message: dict[str, Any] = {"role": "assistant", "content": reply.text, "tool_calls": sent}
        self.messages.append(message | reply.echoed)
        if self.case.world is None and answers is None:
            self.stop("done")
        else:
            self.messages += results

    def _answer(self, tool: str, args: Object | None) -> tuple[Answer, Flaw | None]:
        if tool not in self.case.schemas:
            return Answer.error(f"unknown_tool: there is no tool named {tool}"), "unknown_tool"
        if args is None:
            return Answer.error("invalid_arguments: not a JSON object"), "unparsable"
        if not self.case.imported and (problem := violation(self.case.schemas[tool], args)):
            return Answer.error(f"invalid_arguments: {problem}"), "invalid"
        return Answer(None) if self.case.world is None else self.world.answer(tool, args), None

    def _unique_id(self, given: str) -> str:
        number = len(self._call_ids)
        while not given or given in self._call_ids:
            given = f"call{(number := number + 1):05d}"  # Mistral's template demands nine
        self._call_ids.add(given)
        return given
