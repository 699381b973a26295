"""A play whose outside is a conversation that someone else had with the model."""

from collections.abc import Iterable

from callproof._cases.conversation import Conversation
from callproof._cases.history import history_of
from callproof._cases.task import refuse_task
from callproof._json_data import Object, dumps, loads
from callproof._model.case import Case
from callproof._model.messages import Call, Prompt, Refusal, Reply
from callproof._model.outputs import GradeResult
from callproof._model.records import Exchange
from callproof._model.rules import current_rules
from callproof._play.episode import Grader, Job, play
from callproof._play.outside import Outside
from callproof._play.replay import without_waiting
from callproof._wire.chat import Chat
from callproof._wire.chat_replies import read_message, read_reply
from callproof._wire.endpoint import Asked
from callproof._wire.profiles import UNKNOWN_SERVER
from callproof.errors import InvalidInputError


def grade_messages(case: Case, messages: Iterable[object], grader: Grader) -> GradeResult:
    """The assistant's messages are the model's replies. The case's own world answers them."""
    refuse_task(case)
    replies = _replies(case, list(messages))
    no_exchange = Exchange(request={}, response=None, ms=0)

    async def ask(prompt: Prompt) -> Asked:
        step = sum(message.role == "assistant" for message in prompt.messages) - len(_history(case))
        if step < len(replies):
            return Asked(no_exchange, replies[step])
        return Asked(no_exchange, Refusal("unfinished", "none, as the messages end here"))

    record = without_waiting(play(Job(case=case), grader, Outside(ask)))
    raw, shim = (
        (g.status, g.points, g.cause, g.summary, g.unsafe) for g in (record.raw, record.shim)
    )
    return GradeResult(*raw, *shim)


def first_request(case: Case, for_template: bool) -> Object:
    refuse_task(case)
    request: Object = loads(dumps(Chat().encode(Conversation(case).prompt(), UNKNOWN_SERVER)))
    for message in request["messages"] if for_template else ():
        message["content"] = message["content"] or ""
        for function in (call["function"] for call in message.get("tool_calls", ())):
            function["arguments"] = Call("", function["arguments"]).parsed() or {}
    return request


def _history(case: Case) -> list[str]:
    """What the assistant says in the history that comes with the case."""
    return [message.text for message in history_of(case) if message.role == "assistant"]


def _replies(case: Case, messages: list[object]) -> list[Reply]:
    replies: list[Reply] = []
    history, last = _history(case), history_of(case)[-1]
    for number, given in enumerate(messages, 1):
        written = given.model_dump() if hasattr(given, "model_dump") else given  # from `openai`
        try:
            message = read_message(written)
        except ValueError as error:
            raise InvalidInputError(f"message {number}: {error}") from None
        if message.role == "assistant" and isinstance(written, dict):
            replies.append(read_reply(written, current_rules()))
        elif history and message.text == last.text and [r.content for r in replies] == history:
            replies, history = [], []  # those were the case's own, and not the model's
    return replies
