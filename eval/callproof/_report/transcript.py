"""A record's exchanges as conversations to read, with each miss beside its reply."""

import json
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from callproof._json_data import Object, as_list, dig, with_real_letters
from callproof._model.causes import NO_GRADE, label_of
from callproof._model.evidence import Evidence
from callproof._model.messages import Call, Message, Prompt, Refusal, Reply
from callproof._model.records import SIDES, Grade, Miss, Record, Side
from callproof._model.rules import Rules
from callproof._model.settings import Filler
from callproof._play.filler import small_talk
from callproof._play.reading import Reading, read
from callproof._results.folder import Run
from callproof._text import quoted
from callproof._wire.endpoint import reply_in
from callproof._wire.profiles import profile_named
from callproof._wire.requests import wire_of
from callproof.errors import InvalidInputError

_MAX_TEXT = 4000
_MAX_OPENING = 12  # examples may put many messages before the question
_FAULTS = {
    "model": "The model's fault: {}.",
    "deployment": "The server's fault: {}.",
    "unknown": "It is not known whose fault it was: {}.",
}


@dataclass(frozen=True)
class ShownMessage:
    role: str  # a message's own, or "model" for a reply under test, "server" or "note"
    text: str = ""
    calls: tuple[str, ...] = ()
    recovered: tuple[str, ...] = ()
    reasoning: str = ""
    cut_off: bool = False
    misses: tuple[Miss, ...] = ()
    is_first_wrong: bool = False
    prompt: str = ""  # as the server rendered it for this reply


@dataclass(frozen=True)
class ShownBranch:
    side: Side | None  # None when the two sides never parted
    status: str
    fault: str  # whose it was, and the cause
    evidence: str  # for a cause that the misses do not show
    fix: str
    messages: tuple[ShownMessage, ...]
    misses: tuple[Miss, ...]  # those that no one reply is to blame for


@dataclass(frozen=True)
class ShownTranscript:
    tools: tuple[str, ...]
    opening: tuple[ShownMessage, ...]
    branches: tuple[ShownBranch, ...]


class _Step(NamedTuple):
    branch: str
    prompt: Prompt
    reply: Reply | Refusal
    evidence: Evidence


def shown_transcripts(
    run: Run, wanted: Collection[int]
) -> dict[int, dict[ShownTranscript, list[int]]]:
    """By each wanted case's index: its transcripts, each with the trials that had it."""
    found: dict[int, dict[ShownTranscript, list[int]]] = {index: {} for index in wanted}
    for record in run.records(transcripts=True):
        if record.index in found:
            found[record.index].setdefault(_transcript(run, record), []).append(record.trial)
    return found


def _transcript(run: Run, record: Record) -> ShownTranscript:
    wire, exchanges = wire_of(run.setup.options), record.transcript.exchanges
    rules = run.settings.rules
    try:
        steps = [
            _Step(e.branch, wire.prompt_in(e.request), reply_in(e, wire, rules), e.evidence)
            for e in exchanges
        ]
    except ValueError as error:
        raise InvalidInputError(f"{run.journal.path}: damaged: {record.name}: {error}") from None
    first = steps[0].prompt if steps else Prompt([])
    is_forked = any(step.branch != "both" for step in steps)
    sides = SIDES if is_forked or record.dialect or record.raw != record.shim else (None,)
    return ShownTranscript(
        tuple(_signature(tool["function"]) for tool in first.tools),
        _opening(list(first.messages), run.setup.filler),
        tuple(_branch(run, record, steps, side) for side in sides),
    )


def _opening(messages: list[Message], filler: Filler | None) -> tuple[ShownMessage, ...]:
    shown = list(map(_sent, messages))
    if filler and (talk := small_talk(filler.seed, filler.sentences))[0] in messages:
        start, note = messages.index(talk[0]), f"{filler.tokens:,} tokens of filler are not shown."
        shown[start : start + len(talk)] = [ShownMessage("note", note)]
    if (hidden := len(shown) - _MAX_OPENING) > 1:
        shown[1 : hidden + 1] = [
            ShownMessage("note", f"{hidden:,} earlier messages are not shown.")
        ]
    return tuple(shown)


def _branch(run: Run, record: Record, steps: list[_Step], side: Side | None) -> ShownBranch:
    result, rules = record.on(side or "raw"), run.settings.rules
    own = [step for step in steps if step.branch in ("both", side)]
    readings = [read(step.reply, step.evidence, step.prompt.tools, rules) for step in own]
    first_wrong, detail = _first_wrong(result, record, readings)
    messages = []
    for number, (step, reading) in enumerate(zip(own, readings, strict=True), 1):
        misses = _misses_at(number, result)
        recovered = reading.reply if reading and side == "shim" else None
        written = step.evidence.written if reading and not reading.dialect else None
        is_as_written = recovered and written  # else the reply itself shows all that it can
        shown = _reply(Reply(written or "") if is_as_written else step.reply, recovered, misses)
        if number == first_wrong:
            shown = replace(shown, is_first_wrong=True, prompt=_clipped(step.evidence.prompt or ""))
        messages.append(shown)
        if written and not is_as_written:
            messages.append(ShownMessage("note", f"The model wrote: {_clipped(written)}"))
        if recovered and recovered.broken_markup and (why := _json_fault(shown.text)):
            messages.append(ShownMessage("note", f"The call's JSON is broken: {why}."))
        if number < len(own):  # what answered this reply is in the next request
            messages += map(_sent, own[number].prompt.messages[len(step.prompt.messages) + 1 :])
    profile = profile_named(run.settings.server.backend, run.setup.backend)
    return ShownBranch(
        side=side,
        status=result.outcome,
        fault=_fault(result.cause, rules),
        evidence=result.evidence or detail or ("" if result.misses else result.summary),
        fix=profile.fix_for(result.cause or "") or "",
        messages=tuple(messages),
        misses=tuple(miss for miss in result.misses if miss.step not in range(1, len(own) + 1)),
    )


def _misses_at(step: int, result: Grade) -> tuple[Miss, ...]:
    """Where a check faults a call, the rules that always apply would only say so again."""
    misses = tuple(miss for miss in result.misses if miss.step == step)
    checked = tuple(miss for miss in misses if miss.check is not None)
    is_said = any(miss.cause in ("wrong_argument", "needless_call") for miss in checked)
    return checked if is_said and any(miss.cause == result.cause for miss in checked) else misses


def _first_wrong(
    result: Grade, record: Record, readings: list[Reading | None]
) -> tuple[int | None, str]:
    """The reply at which the case's own cause begins, with what the evidence says of it."""
    if result.status in ("pass", "error"):
        return None, ""
    for number, reading in enumerate(readings, 1):
        if reading and reading.cause == result.cause:
            return number, reading.detail
    for finding in record.findings:
        if finding.cause == result.cause and finding.step <= len(readings):
            return finding.step, finding.detail
    return min((miss.step for miss in result.misses if miss.step), default=len(readings)), ""


def _json_fault(text: str) -> str | None:
    _, brace, rest = text.partition("{")
    with suppress(ValueError, RecursionError):  # for which there is no place to show
        try:
            json.JSONDecoder().raw_decode(brace + rest if brace else "{}")
        except json.JSONDecodeError as error:
            place = quoted(error.doc[max(0, error.pos - 20) : error.pos + 20])
            return f"{error.msg.removesuffix(' at')}, near {place}"
    return None


def _fault(cause: str | None, rules: Rules) -> str:
    if cause in NO_GRADE:
        return "It has no grade yet."
    return _FAULTS[rules.whose(cause)].format(label_of(cause)) if cause else ""


def _reply(
    reply: Reply | Refusal, recovered: Reply | None, misses: tuple[Miss, ...]
) -> ShownMessage:
    if isinstance(reply, Refusal):
        return ShownMessage("server", reply.message, misses=misses)
    return ShownMessage(
        "model",
        _clipped(reply.text),
        calls=_calls(reply.calls),
        recovered=_calls(recovered.calls if recovered else ()),
        reasoning=_clipped(reply.reasoning),
        cut_off=reply.cut_off,
        misses=misses,
    )


def _sent(message: Message) -> ShownMessage:
    return ShownMessage(message.role, _clipped(message.text), _calls(message.calls))


def _calls(calls: Iterable[Call]) -> tuple[str, ...]:
    return tuple(_clipped(f"{call.name}({with_real_letters(call.arguments)})") for call in calls)


def _signature(function: Object) -> str:
    # An MCP server wrote a task's schemas, so they may have any shape.
    properties = dig(function, "parameters.properties")
    required = as_list(dig(function, "parameters.required"))
    parameters = properties if isinstance(properties, dict) else {}
    names = (name if name in required else f"{name}?" for name in parameters)
    return f"{function['name']}({', '.join(names)})"


def _clipped(text: str) -> str:
    if len(text) <= _MAX_TEXT:
        return text
    note = f"\n[… {len(text) - _MAX_TEXT:,} characters more are in results.jsonl …]\n"
    return text[: _MAX_TEXT // 2] + note + text[-_MAX_TEXT // 2 :]
