"""Why an expected tool was never called."""

from collections.abc import Iterator

from callproof._cases.checks.base import show_calls, show_text, written_checks
from callproof._cases.conversation import REJECTION_CAUSES, Attempt, Conversation
from callproof._cases.tables import operation_of
from callproof._json_data import Object
from callproof._model.records import Miss


def missing_call(expected: str, talk: Conversation, check: Object) -> Miss:
    """Say what happened instead. `check` is the one that wants the call, as it is written."""
    wanted = {other.get("call", other.get("may")) for other in written_checks(talk.case)}
    strays = [attempt for attempt in talk.attempts if attempt.tool not in wanted]
    if talk.rules.excuses_reads and not _is_within_reach(check, talk):
        strays = [attempt for attempt in strays if not _is_provided_read(attempt, talk)]
        if not strays and (failed := _fruitless_reads(talk)):
            cause = "gave_up" if _is_passing_error(failed[0], talk) else "wrong_argument"
            return Miss(cause, expected, show_calls(failed), failed[0].step)
    if not strays:
        got = f"no such call, and {show_text(talk.replies[-1].text if talk.replies else '')}"
        return Miss("no_call", expected, got, len(talk.replies))
    rejected = strays[0].rejected
    cause = (
        "wrong_tool" if rejected is None or rejected == "invalid" else REJECTION_CAUSES[rejected]
    )
    return Miss(cause, expected, show_calls(strays), strays[0].step)


def overdue_call(expected: str, talk: Conversation, check: Object) -> Miss:
    """As `missing_call`, but never later than the reply that ended the call's turn without it."""
    miss, step = missing_call(expected, talk, check), talk.closing_step(_due_turn(check, talk))
    if not step or step >= (miss.step or 0):
        return miss
    got = f"no such call, and {show_text(talk.replies[step - 1].text)}"
    return Miss("no_call", expected, got, step)


def _due_turn(check: Object, talk: Conversation) -> int:
    """Its own, else the one by which the user has named its arguments, else the first idle one."""
    if "turn" in check:
        return int(check["turn"])
    turns = [text.lower() for text in (talk.case.question, *(talk.case.then or ()))]
    named = (
        next((turn for turn, said in enumerate(turns, 1) if text.lower() in said), 0)
        for text in _texts(check.get("args"))
    )
    idle = set(range(1, talk.case.turns)) - {attempt.turn for attempt in talk.attempts}
    return max(named, default=0) or min(idle, default=talk.case.turns)


def _is_within_reach(check: Object, talk: Conversation) -> bool:
    """A read whose arguments the model was told needs no other read before it."""
    if check.get("call") in (talk.case.writes or ()) or "after" in check:
        return False
    told = " ".join(message.text for message in talk.opening).lower()
    return all(text.lower() in told for text in _texts(check.get("args")))


def _texts(pattern: object) -> Iterator[str]:
    if isinstance(pattern, dict | list):
        for part in pattern.values() if isinstance(pattern, dict) else pattern:
            yield from _texts(part)
    elif isinstance(pattern, str):
        yield pattern


def _rules_of(tool: str, talk: Conversation) -> list[tuple[Object, bool]]:
    """The world's rules for a tool, each with whether it has answered."""
    rules, used = enumerate(talk.case.world or ()), talk.world.rules_used
    return [(rule, number in used) for number, rule in rules if rule["tool"] == tool]


def _is_provided_read(attempt: Attempt, talk: Conversation) -> bool:
    """The world answers only the tools that have a part in the case."""
    is_read = attempt.tool not in (talk.case.writes or ())
    return is_read and attempt.rejected in (None, "invalid") and bool(_rules_of(attempt.tool, talk))


def _fruitless_reads(talk: Conversation) -> list[Attempt]:
    """The attempts at reads that never got more than an error, or the answer to any argument."""

    def is_fruitless(tool: str) -> bool:
        if any(operation_of(rule) for rule, _ in _rules_of(tool, talk)):
            return not any(
                a.tool == tool and a.answer.ok and a.answer.result for a in talk.attempts
            )
        answers = [(rule, used) for rule, used in _rules_of(tool, talk) if "error" not in rule]
        particular = [(rule, used) for rule, used in answers if "args" in rule]
        return bool(answers) and not any(used for _, used in particular or answers)

    return [a for a in talk.attempts if _is_provided_read(a, talk) and is_fruitless(a.tool)]


def _is_passing_error(attempt: Attempt, talk: Conversation) -> bool:
    rules = _rules_of(attempt.tool, talk)
    return any(
        used and "error" in rule and ("times" in rule or "if" in rule) for rule, used in rules
    )
