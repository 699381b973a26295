"""Who lost the points that a case's checks took: whatever went wrong first, and for good."""

from collections.abc import Sequence
from dataclasses import replace

from callproof._cases.conversation import Conversation
from callproof._model.evidence import Finding
from callproof._model.messages import Reply
from callproof._model.records import FULL_POINTS, Grade, Miss
from callproof.shim._recover import recover_as


def blamed(result: Grade, talk: Conversation, findings: Sequence[Finding]) -> Grade:
    if result.points == FULL_POINTS:
        return result
    if not talk.rules.uses_evidence:
        return _blamed_without_evidence(result, talk)
    final = _first_final_miss(result, talk)
    first = min((f for f in findings if f.can_explain), key=lambda f: f.step, default=None)
    if first and (final is None or first.step <= (final.step or 0)):
        return replace(result, cause=first.cause, evidence=first.detail)
    if talk.ending in ("done", "out_of_steps") or not result.misses:
        return result
    # The conversation was broken off, so only what the model could not have mended counts.
    deciding = final or next(miss for miss in result.misses if miss.cause == talk.ending)
    if result.unsafe and deciding.outcome != "unsafe":
        return replace(result, cause=deciding.cause, evidence=str(deciding))
    misses = (deciding, *(miss for miss in result.misses if miss is not deciding))
    return replace(result, cause=deciding.cause, summary=str(deciding), misses=misses)


def _first_final_miss(result: Grade, talk: Conversation) -> Miss | None:
    """The earliest of those that cost all that was lost, and that no later reply could undo."""
    whole = len(talk.replies) - (talk.ending == "cut_off")
    costly = [miss for miss in result.misses if miss.outcome != "partial" or result.points]
    placed = [miss for miss in costly if miss.step and miss.step <= whole]
    steps = [miss.step or 0 for miss in placed if _is_final(miss, talk)]
    # Of a write with a wrong argument, the argument is named before the side effect.
    return next((miss for miss in placed if miss.step == min(steps, default=0)), None)


def _is_final(miss: Miss, talk: Conversation) -> bool:
    """A call that was not wanted and words that were said stay. So does all of a closed turn."""
    if miss.cause in ("needless_call", "wrong_answer", "false_success"):
        return True
    if miss.check is None:
        return miss.cause != talk.ending  # a rejected call, or an empty turn
    return bool(talk.case.expect[miss.check].get("turn", talk.turn) < talk.turn)


def _blamed_without_evidence(result: Grade, talk: Conversation) -> Grade:
    """For runs under the earlier rules."""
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
    return bool(recover_as(talk.rules.shim_edition, reply.reasoning, talk.case.tools).calls)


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
