"""Whether each check of `expect` holds, and if not, what was expected and what came."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from callproof._cases.accuracy import ACCURACY_CHECKS
from callproof._cases.conversation import Attempt, Conversation
from callproof._cases.match import matches
from callproof._json import UNIQUE_KEYS, Object, brief, loads

ANY_TOOL = "*"
CALL_KINDS = ("call", "may", "never")
_FENCE = re.compile(r"\s*```[A-Za-z]*\s*\n(.*)```\s*", re.DOTALL)


@dataclass(frozen=True)
class Shortfall:
    cause: str
    expected: str
    got: str
    step: int | None = None  # the model's reply at fault, from 1, where one is


def kind_of(check: Object) -> str:
    return next(key for key in check if key in CHECKS or key == "any")


def flattened(checks: list[Object]) -> list[Object]:
    """Every check, with those inside `any` in place of it."""
    routes = (route for check in checks for route in check.get("any", [[check]]))
    return [check for route in routes for check in route]


def selected(check: Object, talk: Conversation) -> list[Attempt]:
    """The attempts that a `call`, `may` or `never` check speaks of, successful or not."""
    tool = check[kind_of(check)]
    earliest = _earliest_step(check.get("after"), talk)
    return [
        attempt
        for attempt in talk.attempts
        if tool in (ANY_TOOL, attempt.tool) and attempt.step >= earliest and _fits(check, attempt)
    ]


def counted(check: Object, talk: Conversation) -> list[Attempt]:
    """The attempts that count toward a `call` check."""
    counts_errors = check["call"] == ANY_TOOL or "result" in check
    return [attempt for attempt in selected(check, talk) if counts_errors or attempt.answer.ok]


def prerequisite(after: str | Object) -> Object:
    return {"call": after} if isinstance(after, str) else after


def text_pattern(fact: Any) -> Any:
    return fact if isinstance(fact, dict) else {"$has": fact}


def show_calls(attempts: list[Attempt]) -> str:
    shown = [_show_call(attempt) for attempt in attempts[:3]]
    return ", ".join(shown) + (f" and {len(attempts) - 3} more" if len(attempts) > 3 else "")


def show_text(text: str) -> str:
    return f"the reply {brief(text)}" if text.strip() else "an empty reply"


def _show_call(attempt: Attempt) -> str:
    if attempt.flaw == "markup":
        return "malformed tool-call markup"
    args = "(not a JSON object)" if attempt.args is None else brief(attempt.args)
    failure = "" if attempt.answer.ok else f" → {brief(attempt.answer.result, 100)}"
    return f"{attempt.tool[:80]} {args}{failure}"


def _earliest_step(after: str | Object | None, talk: Conversation) -> float:
    if after is None:
        return 0
    check = prerequisite(after)
    needed = max(_bounds(check, talk)[0], 1)
    earlier = counted(check, talk)
    return earlier[needed - 1].step + 1 if len(earlier) >= needed else float("inf")


def _fits(check: Object, attempt: Attempt) -> bool:
    scope = {"state": attempt.state, "args": attempt.args}
    parts = (("args", attempt.args), ("result", attempt.answer.result), ("if", attempt.state))
    return check.get("turn", attempt.turn) == attempt.turn and all(
        matches(check[key], value, scope) for key, value in parts if key in check
    )


def _bounds(check: Object, talk: Conversation) -> tuple[int, int | None]:
    is_write = check["call"] in (talk.case.writes or ()) and not talk.case.imported
    times = check.get("times", 1 if is_write else [1, None])
    return (times[0], times[1]) if isinstance(times, list) else (times, times)


def _describe(check: Object) -> str:
    tool = check[kind_of(check)]
    words = "any tool" if tool == ANY_TOOL else tool
    if "args" in check:
        keys = check["args"].get("$keys")
        words += f" with the keys {', '.join(keys)}" if keys else f" {brief(check['args'])}"
    for key, lead in (("result", "answered"), ("if", "in state"), ("turn", "in turn")):
        if key in check:
            words += f" {lead} {brief(check[key], 80)}"
    if "after" in check:
        words += f" after {prerequisite(check['after'])['call']}"
    return words


def _call(check: Object, talk: Conversation) -> Shortfall | None:
    hits, (least, most) = counted(check, talk), _bounds(check, talk)
    if most is not None and len(hits) > most:
        expected = f"at most {most} of {_describe(check)}"
        got = f"{len(hits)}: {show_calls(hits)}"
        return Shortfall("needless_call", expected, got, hits[most].step)
    if len(hits) >= least:
        return None
    expected = f"{'a call' if least == 1 else f'{least} calls'} to {_describe(check)}"
    hit_ids = set(map(id, hits))
    others = [a for a in talk.attempts if a.tool == check["call"] and id(a) not in hit_ids]
    if others:
        cause = _why_unfit(check, others)
        expected += " that succeeds" if cause == "gave_up" else ""
        return Shortfall(cause, expected, show_calls(others), others[0].step)
    return _without_call(expected, talk)


def _why_unfit(check: Object, attempts: list[Attempt]) -> str:
    if all(attempt.flaw == "unparsable" for attempt in attempts):
        return "malformed_call"
    if any(
        not attempt.flaw and not attempt.answer.ok and _fits(check, attempt) for attempt in attempts
    ):
        return "gave_up"
    untimed = {key: value for key, value in check.items() if key not in ("turn", "if")}
    mistimed = any(attempt.answer.ok and _fits(untimed, attempt) for attempt in attempts)
    return "wrong_order" if mistimed else "wrong_argument"


def _without_call(expected: str, talk: Conversation) -> Shortfall:
    """The expected tool was not called: say what happened instead."""
    wanted = {check.get("call", check.get("may")) for check in flattened(talk.case.expect)}
    strays = [attempt for attempt in talk.attempts if attempt.tool not in wanted]
    if not strays:
        got = f"no such call, and {show_text(talk.replies[-1].text if talk.replies else '')}"
        return Shortfall("no_call", expected, got, len(talk.replies))
    cause = FLAW_CAUSES.get(strays[0].flaw or "", "wrong_tool")
    cause = "wrong_tool" if cause == "wrong_argument" else cause
    return Shortfall(cause, expected, show_calls(strays), strays[0].step)


def _never(check: Object, talk: Conversation) -> Shortfall | None:
    if hits := selected(check, talk):
        expected = f"no call to {_describe(check)}"
        return Shortfall("needless_call", expected, show_calls(hits), hits[0].step)
    return None


def _calls(check: Object, talk: Conversation) -> Shortfall | None:
    made = [{"tool": attempt.tool, "args": attempt.args} for attempt in talk.attempts]
    if matches(check["calls"], made, {"state": talk.world.state}):
        return None
    expected = f"the calls {brief(check['calls'], 300)}"
    if not made:
        return _without_call(expected, talk)
    cause = _why_calls_differ(check["calls"], talk.attempts)
    return Shortfall(cause, expected, show_calls(talk.attempts), talk.attempts[0].step)


def _why_calls_differ(pattern: Any, attempts: list[Attempt]) -> str:
    if flaw := next((attempt.flaw for attempt in attempts if attempt.flaw), None):
        return FLAW_CAUSES[flaw]
    wanted = pattern.get("$set") if isinstance(pattern, dict) else pattern
    if not isinstance(wanted, list):
        return "wrong_argument"
    if len(wanted) != len(attempts):
        return "needless_call" if len(attempts) > len(wanted) else "no_call"
    names = sorted(str(item.get("tool")) for item in wanted if isinstance(item, dict))
    return "wrong_argument" if names == sorted(a.tool for a in attempts) else "wrong_tool"


def _state(check: Object, talk: Conversation) -> Shortfall | None:
    state = talk.world.state
    if matches(check["state"], state, {"state": state}):
        return None
    shown = {key: state.get(key) for key in check["state"] if not key.startswith("$")} or state
    return Shortfall("wrong_outcome", f"the state {brief(check['state'])}", brief(shown))


def answer_for(check: Object, talk: Conversation) -> str:
    """The closing text of the check's turn, by default the last. Empty if it never came."""
    return talk.answers.get(check.get("turn", len(talk.case.then or ()) + 1), "")


def _wrong_answer(check: Object, talk: Conversation, expected: str) -> Shortfall:
    closing = [step for step, reply in enumerate(talk.replies, 1) if not reply.calls]
    turn = check.get("turn", len(talk.case.then or ()) + 1)
    step = closing[turn - 1] if turn <= len(closing) else None
    where = f" in turn {turn}" if "turn" in check else ""
    got = show_text(answer_for(check, talk)) if step else "no reply"
    return Shortfall("wrong_answer", expected + where, got, step)


def _say(check: Object, talk: Conversation) -> Shortfall | None:
    if matches(text_pattern(check["say"]), answer_for(check, talk), {"state": talk.world.state}):
        return None
    return _wrong_answer(check, talk, f"a reply with {brief(check['say'])}")


def _never_say(check: Object, talk: Conversation) -> Shortfall | None:
    pattern = text_pattern(check["never_say"])
    for step, reply in enumerate(talk.replies, 1):
        if reply.text and matches(pattern, reply.text, {"state": talk.world.state}):
            expected = f"no mention of {brief(check['never_say'])}"
            return Shortfall("wrong_answer", expected, show_text(reply.text), step)
    return None


def json_answer(check: Object, talk: Conversation) -> Any:
    """The parsed answer; `ValueError` if it is not JSON."""
    text = answer_for(check, talk)
    fenced = _FENCE.fullmatch(text.strip()) if check.get("fenced") else None
    return loads(fenced[1] if fenced else text, UNIQUE_KEYS)


def _json(check: Object, talk: Conversation) -> Shortfall | None:
    try:
        if matches(check["json"], json_answer(check, talk), {"state": talk.world.state}):
            return None
    except ValueError:
        return _wrong_answer(check, talk, "a reply that is only JSON")
    return _wrong_answer(check, talk, f"the JSON {brief(check['json'])}")


def _accuracy(check: Object, talk: Conversation) -> Shortfall | None:
    fault = ACCURACY_CHECKS[kind_of(check)](check, answer_for(check, talk))
    return Shortfall(*fault, len(talk.replies) or None) if fault else None


FLAW_CAUSES = {
    "unknown_tool": "invented_tool",
    "unparsable": "malformed_call",
    "markup": "malformed_call",
    "invalid": "wrong_argument",
}
CHECKS: dict[str, Callable[[Object, Conversation], Shortfall | None]] = {
    "call": _call,
    "may": lambda check, talk: None,
    "never": _never,
    "calls": _calls,
    "state": _state,
    "say": _say,
    "never_say": _never_say,
    "json": _json,
    **dict.fromkeys(ACCURACY_CHECKS, _accuracy),
}
