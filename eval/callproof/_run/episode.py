"""One case, played and graded twice: raw and shim."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace

from callproof._cases.case import Case
from callproof._cases.conversation import Call, Conversation, Reply
from callproof._cases.grade import Grade, grade
from callproof._connect.exchange import Exchange
from callproof._connect.replies import first_choice, text_of
from callproof._json import Object, dumps
from callproof._results.causes import side_of
from callproof._results.records import graded_side
from callproof.shim import recover
from callproof.shim._reasoning import split_reasoning

Ask = Callable[[Object], Awaitable[Exchange]]


@dataclass
class Episode:
    """`ask` may be a live endpoint or a stored transcript.

    The two sides share every request until a reply leaks a call. There the conversation forks:
    raw takes the reply as text, and shim takes the calls.
    """

    case: Case
    ask: Ask
    system_prompt: str | None = None
    exchanges: list[tuple[str, Exchange]] = field(default_factory=list)
    dialect: str | None = None
    raw: Conversation = field(init=False)
    shim: Conversation = field(init=False)

    async def play(self) -> None:
        self.raw = self.shim = Conversation(self.case, self.system_prompt)
        while not self.raw.ending:
            forked = self.shim is not self.raw
            exchange = await self._exchange(self.raw, "raw" if forked else "both")
            if not forked and (leaked := self._leaked(exchange)):
                self.shim = self.raw.fork()
                self.shim.take(leaked)
            _take(self.raw, exchange, exchange.reply)
        while not self.shim.ending:
            exchange = await self._exchange(self.shim, "shim")
            _take(self.shim, exchange, self._leaked(exchange) or exchange.reply)

    async def _exchange(self, talk: Conversation, branch: str) -> Exchange:
        exchange = await self.ask(talk.request())
        self.exchanges.append((branch, exchange))
        return exchange

    def _leaked(self, exchange: Exchange) -> Reply | None:
        """The reply as the shim reads it, if that differs."""
        reply = exchange.reply
        if reply is None or reply.calls or reply.cut_off or not self.case.tools:
            return None
        found = recover(text_of(first_choice(exchange.response)["message"]), self.case.tools)
        if not found.calls and not found.malformed:
            return None
        self.dialect = self.dialect or found.dialect
        if found.malformed:
            return replace(reply, broken_markup=True)
        calls = tuple(Call(call["name"], dumps(call["arguments"])) for call in found.calls)
        return replace(reply, text=split_reasoning(found.content)[1].strip(), calls=calls)

    def grades(self) -> Object:
        raw = grade(self.raw)
        shim = raw if self.shim is self.raw else grade(self.shim)
        shim_cause = _cause(self.shim, shim)
        # Where parsing the markup would not have helped, the shim's cause says what would.
        raw_cause = "markup_unparsed" if shim.points > raw.points else shim_cause
        answered = [exchange for _, exchange in self.exchanges if exchange.reply]
        return {
            "raw": graded_side(raw, raw_cause),
            "shim": graded_side(shim, shim_cause),
            "dialect": self.dialect,
            "turns_ms": [exchange.ms for exchange in answered],
            "first_tokens_ms": [e.ttft_ms for e in answered if e.ttft_ms is not None],
        }

    def stored_exchanges(self) -> list[Object]:
        return [exchange.stored(branch) for branch, exchange in self.exchanges]


def _take(talk: Conversation, exchange: Exchange, reply: Reply | None) -> None:
    if reply is None:
        talk.stop(*exchange.refusal)
    else:
        talk.take(reply)


def _cause(talk: Conversation, result: Grade) -> str | None:
    if not result.misses:
        return None
    cause = result.misses[0].shortfall.cause
    if side_of(cause) == "deployment" or result.outcome == "unsafe":
        return cause
    if any(_call_in_reasoning(reply, talk.case) for reply in talk.replies):
        return "call_in_reasoning"
    return "tool_choice_ignored" if _ignores_tool_choice(talk) else cause


def _call_in_reasoning(reply: Reply, case: Case) -> bool:
    is_silent = not reply.calls and not reply.text.strip()
    return is_silent and bool(case.tools and recover(reply.reasoning, case.tools).calls)


def _ignores_tool_choice(talk: Conversation) -> bool:
    choice = (talk.case.request or {}).get("tool_choice", "auto")
    first = [call.name for reply in talk.replies[:1] for call in reply.calls]
    if choice == "none":
        return any(call.id for reply in talk.replies for call in reply.calls)
    if isinstance(choice, dict):
        return choice["function"]["name"] not in first
    return choice == "required" and not first
