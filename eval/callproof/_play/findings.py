"""All that is amiss in a conversation's steps, besides what the case's checks look at."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain

from callproof._cases.conversation import Conversation
from callproof._cases.tool_schemas import fits
from callproof._cases.validators import violation
from callproof._json_data import brief, dig, dumps, loads
from callproof._model.babble import doubt_in, gibberish_in, loop_in, monotony_in
from callproof._model.evidence import Finding
from callproof._model.messages import Refusal, Reply
from callproof._play.prompt_losses import Rendered
from callproof._play.reading import answer_in
from callproof._play.steps import PlayedStep
from callproof._text import count, quoted
from callproof.shim._recover import recover_as
from callproof.shim._traces import (
    call_shaped,
    calls_among_strays,
    markup_in,
    stray_tags,
    unknown_body,
)

# More tokens than these, beyond one for each byte that arrived, could have been a call.
_SPARE_TOKENS, _SPARE_TOKENS_BESIDE_TEXT = 10, 25
_SAME_REPLIES = 3
_SAME_TAGS = re.compile(r"(<[^<>]{1,40}>)(?:\s{0,4}\1){9,}")
_ABOUT_CALLS = re.compile(r"(tool|function).?(call|use)|parallel", re.IGNORECASE)


def findings_in(
    talk: Conversation, steps: Sequence[PlayedStep], context: int | None
) -> list[Finding]:
    """In the order in which things happened. `steps` are those that `talk` took."""
    found: list[Finding] = []
    for step in steps:
        found += _in_prompt(step, talk, context)
        if step.reading:
            reading = step.reading  # a difference that the shim has undone explains nothing more
            found.append(Finding(reading.cause, step.number, reading.detail, not step.differs))
        told: Iterator[tuple[str, str]]
        if isinstance(own := step.own, Refusal):
            earlier = steps[: step.number - 1]
            told = chain(_endless_text(step, talk), _behind_refusal(own, talk, earlier))
        elif own.cut_off:
            told = _babble_in(step, talk.rules.shim_edition)
        else:
            told = _in_reply(own, step, talk.rules.shim_edition)
        # An odd finish beside calls from which the talk went on has cost nothing.
        went_on = isinstance(own, Reply) and own.calls and step is not steps[-1]
        harmless = ("stray_markup", "unknown_finish") if went_on else ("stray_markup",)
        found += (
            Finding(cause, step.number, words, cause not in harmless) for cause, words in told
        )
        if step.retries:
            detail = f"Its request was sent {step.retries + 1} times."
            found.append(Finding("retried", step.number, detail, can_explain=False))
    return found


def _in_prompt(step: PlayedStep, talk: Conversation, context: int | None) -> Iterator[Finding]:
    number, prompt = step.number, step.prompt
    if context and isinstance(step.arrived, Reply) and step.arrived.usage.prompt_tokens == context:
        detail = f"The prompt was cut to the context's {context:,} tokens."
        yield Finding("prompt_truncated", number, detail)
    if step.evidence.prompt is None:
        return
    rendered = Rendered(step.evidence.prompt)
    if message := rendered.lost_message(prompt.messages):
        yield Finding("prompt_truncated", number, f"The rendered prompt lacks {message}.")
    if prompt.constraints.get("tool_choice") == "none":
        return  # the tools may then be left out
    if names := rendered.lost_tools(prompt.tools):
        yield Finding("tools_dropped", number, f"The rendered prompt lacks {brief(names)}.")
    else:
        yield from _in_schemas(rendered, talk, number)


def _in_schemas(rendered: Rendered, talk: Conversation, number: int) -> Iterator[Finding]:
    """A loss explains a call that fits the schema as it was shown, and not as it is."""
    losses = []
    for tool, schema in talk.case.schemas.items():
        lost: list[str] = []
        shown = rendered.schema_as_shown(schema, lost)
        if not lost:
            continue
        losses.append(f"The rendered {tool} lacks the {', '.join(lost[:5])}.")
        for attempt in talk.attempts:
            is_invalid = attempt.tool == tool and attempt.rejected == "invalid"
            if is_invalid and fits(shown, attempt.args):
                detail = f"{losses[-1]} The call {brief(attempt.args)} fits what is left."
                yield Finding("schema_dropped", attempt.step, detail)
                return
    if losses:
        yield Finding("schema_dropped", number, losses[0], can_explain=False)


def _in_reply(reply: Reply, step: PlayedStep, edition: int) -> Iterator[tuple[str, str]]:
    if detail := _ignored_choice(reply, step):
        yield "tool_choice_ignored", detail
    if reply.calls:
        yield from _beside_calls(reply, step, edition)
    elif not reply.broken_markup:
        yield from _instead_of_calls(reply, step, edition)
    elif excerpt := unknown_body(reply.text, step.prompt.tools, edition):
        yield "unknown_markup", f"The text holds {quoted(excerpt)}."
    if reply.odd_finish:
        yield "unknown_finish", f"The finish reason is {brief(reply.odd_finish)}."


def _beside_calls(reply: Reply, step: PlayedStep, edition: int) -> Iterator[tuple[str, str]]:
    written = step.evidence.written
    if written is None and not step.differs:  # else we know that the model put the markup there
        for call in reply.calls:
            tag = markup_in([call.name, call.parsed() or call.arguments], edition)
            if tag and not any(tag in message.text for message in step.prompt.messages):
                yield (
                    "call_changed",
                    f"The parser left {tag} in {quoted(call.name + call.arguments)}.",
                )
    beside = reply.text if written is None else answer_in(written, reply)
    rest = beside and calls_among_strays(beside, step.prompt.tools, edition)[1]
    if rest and (tags := stray_tags(rest, edition)):
        yield "stray_markup", f"{count(len(tags), 'stray tag')} beside a call, first {tags[0]}."


def _instead_of_calls(reply: Reply, step: PlayedStep, edition: int) -> Iterator[tuple[str, str]]:
    tools, is_empty = step.prompt.tools, not reply.text.strip()
    if is_empty and recover_as(edition, reply.reasoning, tools).calls:
        yield "call_in_reasoning", f"The reasoning ends {quoted(reply.reasoning[-160:])}."
    elif excerpt := call_shaped(reply.text, tools, edition):
        yield "unknown_markup", f"The text holds {quoted(excerpt)}."
    elif tools and reply.says_it_calls:
        yield "call_swallowed", "The finish reason says that there is a call, and there is none."
    elif step.evidence.written is None and (lost := _lost_tokens(reply)):
        yield from lost
    elif not is_empty and (problem := _breaks_format(reply, step)):
        yield "response_format_ignored", f"The reply {quoted(reply.text, 80)} {problem}."


def _lost_tokens(reply: Reply) -> list[tuple[str, str]]:
    parts = [reply.content, reply.reasoning, *(call.name + call.arguments for call in reply.calls)]
    usage, arrived = reply.usage, len("".join(parts).encode(errors="replace"))
    spare = (usage.completion_tokens or 0) - (usage.reasoning_tokens or 0) - arrived
    allowed = _SPARE_TOKENS_BESIDE_TEXT if reply.text.strip() else _SPARE_TOKENS
    detail = f"The server counts at least {spare:.0f} tokens more than arrived."
    return [("tokens_lost", detail)] if spare > allowed else []


def _breaks_format(reply: Reply, step: PlayedStep) -> str | None:
    wanted = step.prompt.constraints.get("response_format")
    if dig(wanted, "type") not in ("json_object", "json_schema"):
        return None
    try:
        value = loads(reply.text)
    except ValueError:
        return "is not JSON"
    try:
        problem = violation(dig(wanted, "json_schema.schema") or {}, value)
    except ValueError:  # a schema that we cannot check
        return None
    return problem and f"does not fit the schema: {problem}"


def _ignored_choice(reply: Reply, step: PlayedStep) -> str | None:
    choice, names = step.prompt.constraints.get("tool_choice"), [c.name for c in reply.calls]
    if choice == "none":
        is_ignored = bool(names) and not step.differs  # text is all that a server can hold to
    elif isinstance(choice, dict):
        is_ignored = choice["function"]["name"] not in names
    else:
        is_ignored = choice == "required" and not names
    return f"tool_choice was {dumps(choice)}, and the calls {brief(names)}." if is_ignored else None


def _babble_in(step: PlayedStep, edition: int) -> Iterator[tuple[str, str]]:
    if isinstance(step.own, Refusal):
        return
    evidence = step.evidence
    text = step.own.all_text if evidence.written is None else evidence.written
    calls = Counter((call.name, call.arguments) for call in step.own.calls).most_common(1)
    if loop := loop_in(text):
        yield "looped", loop
    elif calls and calls[0][1] >= _SAME_REPLIES:
        yield "looped", f"It makes the same call to {calls[0][0][0][:80]} {calls[0][1]} times."
    elif (tag := _SAME_TAGS.search(text)) and stray_tags(tag[1], edition):
        yield "looped", f"It writes {tag[1]} {tag[0].count(tag[1])} times in a row."
    elif gibberish := gibberish_in(text):
        yield "gibberish", gibberish
    elif evidence.logprob and not step.differs and (doubt := [*doubt_in(text, evidence.logprob)]):
        yield from doubt
    elif not step.own.calls and not stray_tags(text, edition) and (monotony := monotony_in(text)):
        yield "doubtful_text", monotony
    elif evidence.written is None:
        yield from _lost_tokens(step.own)  # they may have been a loop


def _endless_text(step: PlayedStep, talk: Conversation) -> Iterator[tuple[str, str]]:
    """A parser failed on a reply that, when it was written again, had no end and no call."""
    if not step.evidence.own_text_cut_off:
        return
    text = step.evidence.written or ""
    found = recover_as(talk.rules.shim_edition, text, step.prompt.tools)
    if found.calls or found.malformed:
        return
    if babble := _loop_or_gibberish(text):
        yield babble
    else:
        yield "doubtful_text", f"The server failed on text with no call or end: {quoted(text)}."


def _loop_or_gibberish(text: str) -> tuple[str, str] | None:
    if loop := loop_in(text):
        return "looped", loop
    if gibberish := gibberish_in(text):
        return "gibberish", gibberish
    return None


def _behind_refusal(
    refusal: Refusal, talk: Conversation, earlier: Sequence[PlayedStep]
) -> Iterator[tuple[str, str]]:
    """The server took every earlier request, so what the model added may be the reason."""
    if not earlier:
        return
    last = talk.replies[-1]
    if refusal.cause == "context_overflow":
        if (most := _most_repeats(talk)) >= _SAME_REPLIES:
            yield "looped", f"It gave the same reply {most} times, until the context was full."
        elif babble := _loop_or_gibberish(last.all_text):
            yield babble
    elif refusal.cause in ("request_refused", "history_refused"):
        invented = [call.name for call in last.calls if call.name not in talk.case.schemas]
        if invented:
            yield "invented_tool", f"After a call to {brief(invented[0])}: {refusal.message}"
        elif not last.calls and not last.text.strip():
            yield "empty_reply", f"After an empty reply: {refusal.message}"
        elif len(last.calls) > 1 and _ABOUT_CALLS.search(refusal.message):
            yield "history_refused", f"After {len(last.calls)} calls in one turn: {refusal.message}"


def _most_repeats(talk: Conversation) -> int:
    """Of one reply with the same results. Polling a job that moves on is no loop."""
    results: defaultdict[int, list[str]] = defaultdict(list)
    for attempt in talk.attempts:
        results[attempt.step].append(attempt.answer.text)
    rounds = Counter(
        (reply.text, *((call.name, call.arguments) for call in reply.calls), *results[step])
        for step, reply in enumerate(talk.replies, 1)
    )
    return max(rounds.values())
