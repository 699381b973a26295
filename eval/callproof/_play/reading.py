"""What the model did in a step, where that is not what a client got."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from callproof._cases.tool_schemas import fits
from callproof._json_data import Object, dumps
from callproof._model.evidence import Evidence
from callproof._model.messages import Call, Refusal, Reply
from callproof._model.rules import Rules
from callproof._text import one_line, quoted, shortened
from callproof.shim import Call as Written
from callproof.shim._reasoning import split_reasoning
from callproof.shim._recover import Recovery, recover_as
from callproof.shim._traces import calls_among_strays, markup_in, only_mentions_tags

LEFT_AS_TEXT = "markup_unparsed"
_NOT_SAID = re.compile(r"<[^<>]{0,80}>|assistant|analysis|commentary|final|\W")  # tags and roles
_LONGEST_STOP = 30  # letters; a stop string is generated, and rightly kept from the client
_Calls = list[tuple[str, object]]


@dataclass(frozen=True)
class Reading:
    reply: Reply | None  # None if the evidence shows a difference, but not what was meant
    cause: str  # what the server did
    detail: str
    dialect: str | None = None  # of markup that was left in the text


def read(
    arrived: Reply | Refusal, evidence: Evidence, tools: Sequence[Object] | None, rules: Rules
) -> Reading | None:
    """None unless the model's own reply is known to differ from the one that arrived."""
    if not tools:
        return None
    if isinstance(arrived, Refusal):
        if evidence.written is None:
            return None
        reading = _from_written(Reply(), evidence, tools, rules)
        return reading and replace(reading, cause=arrived.cause)
    left = None if arrived.cut_off else _from_content(arrived, tools, rules)
    if evidence.written is None:
        return left
    written = _from_written(arrived, evidence, tools, rules)
    # The generated text counts only where it tells more than the text that the client got.
    tells_more = left and written and written.reply and _gist(written.reply) != _gist(left.reply)
    return written if tells_more or not left else left


def answer_in(written: str, arrived: Reply) -> str:
    """What follows the reasoning that the server set apart, whose tags we may not know."""
    thought = arrived.reasoning.strip()
    return written.partition(thought)[2] if thought and thought in written else written


def _recovered(text: str, tools: Sequence[Object], rules: Rules) -> Recovery:
    found = recover_as(rules.shim_edition, text, tools)
    may_be_prose = found.malformed and rules.uses_evidence
    if may_be_prose and only_mentions_tags(text, tools, rules.shim_edition):
        return Recovery([], None, text, malformed=False)
    return found


def _from_content(arrived: Reply, tools: Sequence[Object], rules: Rules) -> Reading | None:
    if arrived.calls and not rules.uses_evidence:
        return None
    found = _recovered(arrived.content, tools, rules)
    if not found.calls and not found.malformed:
        return None
    detail = f"The text holds {quoted(arrived.content, 240)}."
    own = _reply_of(found, arrived, rules)
    if not arrived.calls:
        return Reading(own, LEFT_AS_TEXT, detail, found.dialect)
    # A parser that breaks off half way leaves the call in the text, beside an empty one or none.
    missing = [call for call in own.calls if _listed([call])[0] not in _listed(arrived.calls)]
    if not missing:
        return None
    names = {call.name for call in missing}
    kept = [call for call in arrived.calls if call.parsed() or call.name not in names]
    detail += f" The client got {_shown(arrived)}."
    return Reading(replace(own, calls=(*kept, *missing)), LEFT_AS_TEXT, detail, found.dialect)


def _from_written(
    arrived: Reply, evidence: Evidence, tools: Sequence[Object], rules: Rules
) -> Reading | None:
    text = answer_in(evidence.written or "", arrived)
    detail = f"The model wrote {quoted(text, 240)}. The client got {_shown(arrived)}."
    is_forced = evidence.forced_at is not None
    if is_forced and evidence.own_text is None:
        return Reading(
            None, "unclear_text", "A grammar overruled the model, whose own text is not known."
        )
    if evidence.own_text_cut_off and is_forced and arrived.calls:
        return Reading(Reply(text, content=text, cut_off=True), "call_forced", detail)
    if evidence.own_text_cut_off or (arrived.cut_off and not is_forced):
        return None
    found = _recovered(text, tools, rules)
    own = _reply_of(found, replace(arrived, cut_off=False), rules)
    if not found.calls and not found.malformed:
        return _from_plain_text(own, arrived, evidence, tools, rules, detail)
    # Stray tags do not spoil a good call that the server found among them.
    sound = found.calls or calls_among_strays(text, tools, rules.shim_edition)[0]
    if not arrived.cut_off and _agree(sound, arrived, evidence.is_blurred, tools):
        return None
    if evidence.is_blurred and "\ufffd" in dumps(found.calls):
        return Reading(None, "unclear_text", detail)
    return Reading(own, "call_forced" if is_forced else _change(own, arrived), detail)


def _from_plain_text(
    own: Reply,
    arrived: Reply,
    evidence: Evidence,
    tools: Sequence[Object],
    rules: Rules,
    detail: str,
) -> Reading | None:
    """A text in which we find no call may hold one in a markup that only the server can read."""
    if arrived.calls:
        is_readable = _recovered(evidence.text or "", tools, rules).calls
        return Reading(own, "call_forced", detail) if is_readable else None
    written, got = own.text.strip(), arrived.text.strip()
    if evidence.forced_at is not None or not written.startswith(got):
        return None
    rest = written.removeprefix(got)
    letters = len(_NOT_SAID.sub("", rest))
    is_cut = letters > _LONGEST_STOP or (letters and markup_in(rest, rules.shim_edition))
    return Reading(own, "text_swallowed", detail) if is_cut else None


def _agree(
    written: Sequence[Written], arrived: Reply, is_blurred: bool, tools: Sequence[Object]
) -> bool:
    own: _Calls = [(call.name, call.arguments) for call in written]
    got = _listed(arrived.calls)
    if not own or own == got:
        return bool(own)
    if is_blurred:
        return _ascii(own) == _ascii(got)
    # In a markup without types, 90210 is a number or a text, unless the schema says which.
    schemas = {tool["function"]["name"]: tool["function"].get("parameters") or {} for tool in tools}
    fit = (name in schemas and fits(schemas[name], args) for name, args in own + got)
    return _untyped(own) == _untyped(got) and all(fit)


def _untyped(calls: _Calls) -> str:
    """Without the quotation marks that say which values are texts."""
    return re.sub(r'(\\.)|"', r"\1", json.dumps(calls, sort_keys=True))


def _change(own: Reply, arrived: Reply) -> str:
    if len(arrived.calls) < max(len(own.calls), 1):
        return "call_swallowed"
    pairs = zip(own.calls, arrived.calls, strict=False)
    return "call_renamed" if any(a.name != b.name for a, b in pairs) else "call_changed"


def _reply_of(found: Recovery, arrived: Reply, rules: Rules) -> Reply:
    """`arrived`, with the text and the calls that the shim found."""
    calls = tuple(Call(call["name"], dumps(call["arguments"])) for call in found.calls)
    text = split_reasoning(found.content, rules.shim_edition)[1]
    text = text.strip() if calls else text
    echoed = arrived.echoed | ({"content": text} if rules.echoes_replies else {})
    return replace(arrived, text=text, calls=calls, broken_markup=found.malformed, echoed=echoed)


def _listed(calls: Sequence[Call]) -> _Calls:
    return [(call.name, call.parsed()) for call in calls]


def _gist(reply: Reply | None) -> tuple[object, ...]:
    return (_listed(reply.calls), reply.broken_markup, reply.cut_off) if reply else ()


def _ascii(calls: _Calls) -> bytes:
    return json.dumps(calls, ensure_ascii=False, sort_keys=True).encode("ascii", "ignore")


def _shown(arrived: Reply) -> str:
    calls = ", ".join(
        f"{call.name[:80]} {shortened(one_line(call.arguments), 120)}" for call in arrived.calls[:3]
    )
    return calls or (f"the text {quoted(arrived.text)}" if arrived.text.strip() else "nothing")
