"""Whether a point that a check took was really lost by the server."""

from dataclasses import replace

from callproof._cases.conversation import Conversation
from callproof._model.messages import Reply
from callproof._model.records import Grade
from callproof.shim import recover


def blamed(result: Grade, talk: Conversation) -> Grade:
    """The grade, with the deployment's cause where the conversation shows one."""
    if not result.misses or result.unsafe or talk.rules.whose(result.cause) == "deployment":
        return result
    if any(_call_in_reasoning(reply, talk) for reply in talk.replies):
        return replace(result, cause="call_in_reasoning")
    if _ignores_tool_choice(talk):
        return replace(result, cause="tool_choice_ignored")
    return result


def _call_in_reasoning(reply: Reply, talk: Conversation) -> bool:
    if reply.calls or reply.text.strip() or not talk.case.tools:
        return False
    found = recover(reply.reasoning, talk.case.tools)
    return bool(found.calls) and found.dialect in talk.rules.markups


def _ignores_tool_choice(talk: Conversation) -> bool:
    choice = (talk.case.request or {}).get("tool_choice", "auto")
    if choice == "none":  # only a call that the server itself parsed has an id
        return any(call.id for reply in talk.replies for call in reply.calls)
    if not talk.replies:
        return False
    first_calls = [call.name for call in talk.replies[0].calls]
    if isinstance(choice, dict):
        return choice["function"]["name"] not in first_calls
    return choice == "required" and not first_calls
