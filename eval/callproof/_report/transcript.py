"""A record's stored exchanges as conversations to read, with each miss beside its reply."""

from collections.abc import Iterator
from dataclasses import dataclass

from callproof._connect.exchange import Exchange
from callproof._connect.replies import first_choice, text_of
from callproof._json import Object, dumps
from callproof._results.causes import label_of
from callproof._results.records import SIDES
from callproof._run.filler import small_talk
from callproof.shim import recover

MAX_TEXT = 4000
_MAX_OPENING = 12  # examples may put many messages before the question


@dataclass(frozen=True)
class Miss:
    cause: str
    why: str
    expected: str
    got: str


@dataclass(frozen=True)
class Message:
    role: str  # as on the wire, or "model" for a reply under test, "server" or "note"
    text: str = ""
    calls: tuple[str, ...] = ()
    recovered: tuple[str, ...] = ()
    reasoning: str = ""
    cut_off: bool = False
    misses: tuple[Miss, ...] = ()


@dataclass(frozen=True)
class Branch:
    """`misses` are those that no one reply is at fault for."""

    side: str  # "raw", "shim", or "" when the two never parted
    status: str
    summary: str
    messages: tuple[Message, ...]
    misses: tuple[Miss, ...]


@dataclass(frozen=True)
class Transcript:
    tools: tuple[str, ...]
    opening: tuple[Message, ...]
    branches: tuple[Branch, ...]


def transcript_of(record: Object, filler: Object | None) -> Transcript:
    """`filler` is the run's setting of that name."""
    stored = record["exchanges"]
    request = stored[0]["request"] if stored else {"messages": []}
    opening = _opening(request["messages"], filler)
    forked = (
        record.get("dialect")
        or record["raw"] != record["shim"]
        or any(exchange["branch"] != "both" for exchange in stored)
    )
    sides = SIDES if forked else ("",)
    tools = tuple(_signature(tool["function"]) for tool in request.get("tools", ()))
    return Transcript(tools, opening, tuple(_branch(record, side) for side in sides))


def _opening(messages: list[Object], filler: Object | None) -> tuple[Message, ...]:
    shown = list(map(_sent, messages))
    if filler and (talk := small_talk(filler["seed"], filler["sentences"]))[0] in messages:
        start = messages.index(talk[0])
        note = f"{filler['tokens']:,} tokens of filler are not shown."
        shown[start : start + len(talk)] = [Message("note", note)]
    if (hidden := len(shown) - _MAX_OPENING) > 1:
        shown[1 : hidden + 1] = [Message("note", f"{hidden:,} earlier messages are not shown.")]
    return tuple(shown)


def _branch(record: Object, side: str) -> Branch:
    grade = record[side or "raw"]
    stored = [exchange for exchange in record["exchanges"] if exchange["branch"] in ("both", side)]
    placed: dict[int | None, list[Miss]] = {}
    for miss in grade.get("misses", ()):
        step = miss["step"] if miss["step"] in range(1, len(stored) + 1) else None
        shown = Miss(label_of(miss["cause"]), miss["why"], miss["expected"], miss["got"])
        placed.setdefault(step, []).append(shown)
    messages = tuple(_messages(stored, placed, side))
    status = "unsafe" if grade.get("unsafe") else grade["status"]
    summary = "" if placed else grade["summary"]
    return Branch(side, status, summary, messages, tuple(placed.get(None, ())))


def _messages(
    stored: list[Object], placed: dict[int | None, list[Miss]], side: str
) -> Iterator[Message]:
    for step, exchange in enumerate(stored, 1):
        yield _reply(Exchange.from_stored(exchange), tuple(placed.get(step, ())), side)
        if step < len(stored):  # what answered this reply is in the next request
            known = len(exchange["request"]["messages"]) + 1
            yield from map(_sent, stored[step]["request"]["messages"][known:])


def _reply(exchange: Exchange, misses: tuple[Miss, ...], side: str) -> Message:
    if (reply := exchange.reply) is None:
        return Message("server", exchange.refusal[1], misses=misses)
    recovered = []
    tools = exchange.request.get("tools")
    if side == "shim" and tools and not reply.calls and not reply.cut_off:
        found = recover(text_of(first_choice(exchange.response)["message"]), tools)
        recovered = [] if found.malformed else found.calls
    return Message(
        "model",
        _clipped(reply.text),
        calls=tuple(_call(call.name, call.arguments) for call in reply.calls),
        recovered=tuple(_call(call["name"], dumps(call["arguments"])) for call in recovered),
        reasoning=_clipped(reply.reasoning),
        cut_off=reply.cut_off,
        misses=misses,
    )


def _sent(message: Object) -> Message:
    content = message.get("content") or ""
    functions = (call["function"] for call in message.get("tool_calls") or ())
    return Message(
        message["role"],
        _clipped(content if isinstance(content, str) else dumps(content)),
        calls=tuple(_call(function["name"], function["arguments"]) for function in functions),
    )


def _call(name: str, arguments: str) -> str:
    return _clipped(f"{name}({arguments})")


def _signature(function: Object) -> str:
    schema = function.get("parameters") or {}
    required = schema.get("required") or ()
    names = (name + "?" * (name not in required) for name in schema.get("properties") or ())
    return f"{function['name']}({', '.join(names)})"


def _clipped(text: str) -> str:
    if len(text) <= MAX_TEXT:
        return text
    note = f"\n[… {len(text) - MAX_TEXT:,} characters more are in results.jsonl …]\n"
    return text[: MAX_TEXT // 2] + note + text[-MAX_TEXT // 2 :]
