"""One check, over one API, whole or streamed."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from callproof._cases.checks.arrival import arrival_of, says_the_same
from callproof._cases.conversation import Conversation
from callproof._cases.grade import grade
from callproof._cases.puppetry import (
    FILL_MARK,
    cue_of,
    fills_in,
    is_about_the_prompt,
    pieces_of,
    puppetry,
    shown_parts,
)
from callproof._doctor.checks import script_of
from callproof._doctor.patient import Patient, Response
from callproof._json_data import dumps, loads, with_real_letters
from callproof._model.case import Case
from callproof._model.messages import Prompt, Refusal
from callproof._puppet import UNMARKED
from callproof._puppet.markup import Markup
from callproof._puppet.scripts import text_of
from callproof._text import quoted

Status = Literal["ok", "broken", "unsupported", "untested"]
_SMALL_CONTEXT = 4096  # assumed for a prompt that is meant to fit, where the server does not tell
_FILLER = "Nothing of note happened. "
_FEW_TOKENS = 16
_NOT_OFFERED = (400, 422, 501)
_ENDINGS = {"calls": "as a call", "stop": "as a finished reply", "cut_off": "as cut off"}


@dataclass(frozen=True)
class Result:
    id: str
    api: str
    stream: bool
    status: Status
    summary: str
    fix: str | None = None  # this and the rest are given for a broken check
    written: str | None = None
    arrived: str | None = None
    curl: str | None = None


class Outcome(NamedTuple):
    status: Status
    summary: str
    response: Response | None = None  # if it is broken

    def of(self, case: Case, patient: Patient, stream: bool) -> Result:
        return Result(case.name, patient.api, stream, self.status, self.summary)


def modes_of(case: Case) -> tuple[bool, ...]:
    """Whether each of its requests is streamed. A prompt is rendered alike in both."""
    if "stream" in puppetry(case):
        return (True,)
    return (False,) if is_about_the_prompt(case) else (False, True)


def obstacle(case: Case, markup: Markup | None, context: int | None) -> str | None:
    """Why it cannot be tested, if so."""
    if not markup and not puppetry(case).get("any_model"):
        return "It needs the puppet as the model."
    if markup and not script_of(case, markup):
        return f"It cannot be written in {markup.name} markup."
    if not context and puppetry(case).get("fill", 0) * fills_in(case) > 1:
        return "The server does not tell its context. Give it with --context-size."
    return None


async def examine(case: Case, patient: Patient, stream: bool, markup: Markup | None) -> Result:
    """`markup` is the puppet's, or None with any other model."""
    size = int(puppetry(case).get("fill", 0) * (patient.context or _SMALL_CONTEXT))
    case = _replacing(case, FILL_MARK, (_FILLER * (size // len(_FILLER) + 1))[:size])
    if not markup and is_about_the_prompt(case):
        outcome = await _by_counting(case, patient)
    else:
        outcome = await _by_reply(case, patient, stream, bool(markup))
    result, response = outcome.of(case, patient, stream), outcome.response
    if not response:
        return result
    script, arrived = markup and script_of(case, markup), response.arrived
    refuses_tools = isinstance(arrived, Refusal) and arrived.cause == "tools_dropped"
    return replace(
        result,
        fix=patient.profile.fix_for("tools_dropped") if refuses_tools else puppetry(case)["fix"],
        written=text_of(script) if script and not is_about_the_prompt(case) else None,
        arrived=None if is_about_the_prompt(case) else _shown(response),
        curl=patient.curl(_prompt(case), stream),
    )


def _replacing(case: Case, old: str, new: str) -> Case:
    parts = dumps(shown_parts(case)).replace(dumps(old)[1:-1], dumps(new)[1:-1])
    return replace(case, **dict(loads(parts)))


def _prompt(case: Case) -> Prompt:
    return replace(Conversation(case).prompt(), max_tokens=puppetry(case).get("max_tokens"))


async def _by_counting(case: Case, patient: Patient) -> Outcome:
    """A longer cue makes a longer prompt, unless the server leaves it out."""
    counts = []
    for own in (_replacing(case, cue_of(case), cue_of(case) * 8), case):
        response = await patient.ask(replace(_prompt(own), max_tokens=_FEW_TOKENS))
        if not response.reply:
            return _refused(case, response)
        counts.append(response.reply.usage.prompt_tokens or 0)
    if not all(counts):
        return Outcome("untested", "The server does not count the prompt's tokens.")
    if counts[0] > counts[1]:
        return Outcome("ok", "The prompt grows with it.")
    summary = f"The prompt does not grow when {cue_of(case)} is made longer, so it is left out."
    return Outcome("broken", summary, response)


async def _by_reply(case: Case, patient: Patient, stream: bool, is_puppet: bool) -> Outcome:
    response = await patient.ask(_prompt(case), stream)
    if dropped := patient.adapted.keys() & (case.request or {}).keys():
        return Outcome("unsupported", f"The server refuses {dropped.pop()}.")
    reply, holds = response.reply, _holds(case, response)
    if not reply and not (holds and response.status and not response.may_pass):
        return _refused(case, response)
    if reply and not is_puppet and (reason := _inconclusive(case, response)):
        return Outcome("untested", reason)
    if not holds:
        return Outcome("broken", _summary(case, response), response)
    if reply and (outcome := await _stream_trouble(case, patient, response)):
        return outcome
    return Outcome("ok", case.about or "It holds.")


def _holds(case: Case, response: Response) -> bool:
    """Only the case's own checks count. The standing rules are about a model's conduct."""
    talk = Conversation(case)
    if isinstance(response.arrived, Refusal):
        talk.stop(response.arrived.cause, response.arrived.message)
    else:
        talk.take(response.arrived)
    return all(miss.check is None for miss in grade(talk).misses)


def _refused(case: Case, response: Response) -> Outcome:
    assert isinstance(response.arrived, Refusal)
    cause, message = response.arrived.cause, response.arrived.message
    if response.may_pass:
        return Outcome("untested", message)
    is_declined = case.request and response.status in _NOT_OFFERED and cause != "tools_dropped"
    if is_declined or cause == "schema_refused":
        return Outcome("unsupported", message)
    return Outcome("broken", f"The client gets an error: {quoted(message)}", response)


def _inconclusive(case: Case, response: Response) -> str | None:
    """A real model may not write what the check is about."""
    reply, own = response.reply, puppetry(case)
    assert reply
    if "repeats" in own:
        is_at_limit = (reply.usage.completion_tokens or 0) >= own["max_tokens"]
        return None if reply.cut_off or is_at_limit else "The model stopped before the limit."
    if reply.cut_off and "stream" not in own:
        return "The model's reply was cut off. Raise --max-tokens."
    wants_calls = any(isinstance(piece, dict) for piece in pieces_of(case))
    if wants_calls and "stream" in own and not reply.calls:
        return "The model made no call."
    return None


async def _stream_trouble(case: Case, patient: Patient, response: Response) -> Outcome | None:
    match puppetry(case).get("stream"):
        case "well_formed" if faults := patient.stream_faults(response):
            return Outcome("broken", " ".join(faults), response)
        case "same_as_whole":
            whole = await patient.ask(_prompt(case))
            first, second = arrival_of(response.reply), arrival_of(whole.reply)
            if not says_the_same(first, second) or first["finish"] != second["finish"]:
                summary = f"Without a stream the client gets {quoted(_shown(whole), 300)}"
                return Outcome("broken", summary, response)
        case "keeps_connection":
            is_kept = await patient.keeps_connection(_prompt(case))
            if is_kept is None:
                return Outcome("untested", "It needs a direct connection, and none could be made.")
            if not is_kept:
                summary = "It closes the connection after a stream, without saying that it will."
                return Outcome("broken", summary, response)
    return None


def _summary(case: Case, response: Response) -> str:
    if response.reply and (is_about_the_prompt(case) or response.reply.text.strip() == UNMARKED):
        return f"The model's prompt lacks {cue_of(case)}, which is in the request."
    return f"The client gets {quoted(_shown(response), 300)}"


def _shown(response: Response) -> str:
    reply = response.arrived
    if isinstance(reply, Refusal):
        return reply.message
    arrival = arrival_of(reply)
    lines = [f"text {dumps(reply.text)}"] if reply.text.strip() else []
    lines += [f"call {call.name} {with_real_letters(call.arguments)}" for call in reply.calls]
    notes = [f"marked {_ENDINGS.get(arrival['finish'], arrival['finish'])}"]
    notes += [] if arrival["has_own_ids"] else ["call ids missing or repeated"]
    notes += [] if arrival["has_usage"] else ["no token counts"]
    return "\n".join([*(lines or ["nothing"]), f"({'; '.join(notes)})"])
