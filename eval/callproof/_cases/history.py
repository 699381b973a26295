"""The messages that come with a case, before the model's first reply."""

from collections.abc import Iterator

from callproof._json_data import Object, brief, dumps
from callproof._model.case import Case, text_in
from callproof._model.messages import OPENING_ROLES, Call, Message

SENT_AS_WRITTEN = ("name", "reasoning_content")


def history_of(case: Case) -> list[Message]:
    messages = list(map(message_of, case.messages or ()))
    return [*messages, Message("user", case.user)] if case.user else messages


def message_of(written: Object) -> Message:
    calls = tuple(map(_call, written.get("tool_calls", ())))
    content, call_id = written.get("content"), written.get("tool_call_id", "")
    echoed: Object = {"content": None} if content is None else {}
    echoed |= {key: written[key] for key in SENT_AS_WRITTEN if key in written}
    parts = content if isinstance(content, list) else ()
    return Message(written["role"], text_in(content), calls, call_id, echoed, parts)


def _call(written: Object) -> Call:
    name, arguments = written["function"]["name"], written["function"]["arguments"]
    return Call(name, arguments if isinstance(arguments, str) else dumps(arguments), written["id"])


def history_problems(case: Case) -> Iterator[str]:
    """Servers refuse a call without its result, and a result without its call."""
    waiting: list[str] = []
    for number, written in enumerate(case.messages or ()):
        place, message = f"messages[{number}]", message_of(written)
        if message.calls and message.role != "assistant":
            yield f"{place}: only the assistant has tool_calls"
        if written.get("content") is None and not message.calls:
            yield f'{place}: missing field "content"'
        if message.role != "tool":
            if waiting:
                yield f"{place}: the call {brief(waiting[0])} before it has no result"
            waiting = [call.id for call in message.calls]
        elif message.call_id in waiting:
            waiting.remove(message.call_id)
        else:
            yield f"{place}: tool_call_id must name a call that has no result yet"
    if waiting:
        yield f"messages: the call {brief(waiting[0])} has no result"
    last = [m["role"] for m in case.messages or () if m["role"] not in OPENING_ROLES][-1:]
    if not case.user and last not in (["user"], ["tool"]):
        yield 'missing field "user": add it, or end "messages" with a user turn or a tool result'
