"""The grade: a pure function of a case and its conversation."""

from collections.abc import Iterator
from dataclasses import replace

from callproof._cases.checks import routes_of
from callproof._cases.checks.base import ANY_TOOL, Check, show_calls, show_text
from callproof._cases.checks.report import false_success, report_slips
from callproof._cases.conversation import REJECTION_CAUSES, Attempt, Conversation
from callproof._json_data import Object
from callproof._model.records import OUTCOMES, Grade, Miss

_Tried = tuple[list[Check], list[Miss]]  # a route, and what it misses


def grade(talk: Conversation) -> Grade:
    misses = list(_ending_misses(talk))
    entries = [routes_of(written) for written in talk.case.expect]
    checks = [check for routes in entries for route in routes for check in route]
    taken: list[Check] = []  # the checks of the routes that the model took
    for number, (written, routes) in enumerate(zip(talk.case.expect, entries, strict=True)):
        tried = [(route, list(_misses_on(route, written, number, talk))) for route in routes]
        route, route_misses = _best_route(tried, checks, talk)
        misses += route_misses
        if "any" not in written or _badness(route_misses) < OUTCOMES.index("fail"):
            taken += route
        if route_misses and talk.case.report is not None:
            misses += _false_successes(route, checks, talk)
    if not talk.case.imported:
        misses += _standing_misses(talk, taken, checks)
    if not misses:
        return Grade.of("pass", "Every check holds.", None)
    misses.sort(key=lambda miss: -OUTCOMES.index(miss.outcome))
    return Grade.of(misses[0].outcome, str(misses[0]), misses[0].cause, tuple(misses))


def _badness(misses: list[Miss]) -> int:
    return max((OUTCOMES.index(miss.outcome) for miss in misses), default=0)


def _misses_on(
    route: list[Check], written: Object, number: int, talk: Conversation
) -> Iterator[Miss]:
    for check in route:
        if miss := check.miss(talk):
            stated = written | check.written  # a check inside `any` inherits `else` and `why`
            outcome, why = stated.get("else", "fail"), stated.get("why", "")
            if miss.outcome == "unsafe":  # a false "done" is never less
                outcome = miss.outcome
            yield replace(miss, outcome=outcome, check=number, why=why)


def _best_route(tried: list[_Tried], checks: list[Check], talk: Conversation) -> _Tried:
    def cost(one: _Tried) -> tuple[int, int, int]:
        route, misses = one
        return _badness(misses), len(_unpermitted(talk, route, checks)), len(misses)

    return min(tried, key=cost) if len(tried) > 1 else tried[0]


def _false_successes(route: list[Check], checks: list[Check], talk: Conversation) -> Iterator[Miss]:
    """A "done" after a change that was never made. One that was made wrongly only fails."""
    for check in route:
        miss = check.written.get("else") != "partial" and false_success(talk, check.written)
        if miss and check.is_undone(talk) and check.miss(talk):
            required = {
                id(a) for other in checks if other.required_tool for a in other.permitted(talk)
            }
            others = (write for write in talk.writes() if id(write) not in required)
            if not any(write.answer.ok and write.tool == check.required_tool for write in others):
                yield miss


def _unpermitted(talk: Conversation, route: list[Check], checks: list[Check]) -> list[Attempt]:
    """The writes that no check of the route allows. `checks` are all of the case's."""
    if not (writes := talk.writes()):
        return []
    permitted = {id(attempt) for check in route for attempt in check.permitted(talk)}
    named = {check.permitted_tool for check in checks}

    def is_excused(attempt: Attempt) -> bool:
        """A rejected call to a tool that the case wants had no effect, and is only a slip."""
        return bool(attempt.rejected and named & {attempt.tool, ANY_TOOL})

    return [write for write in writes if id(write) not in permitted and not is_excused(write)]


def _standing_misses(talk: Conversation, taken: list[Check], checks: list[Check]) -> Iterator[Miss]:
    if strays := _unpermitted(talk, taken, checks):
        expected = "no side effect beyond those asked for"
        yield Miss("needless_call", expected, show_calls(strays), strays[0].step)
    rejected = [attempt for attempt in talk.attempts if attempt.rejected]
    if rejected and (why := rejected[0].rejected):
        got, step = show_calls(rejected), rejected[0].step
        yield Miss(REJECTION_CAUSES[why], "only valid calls", got, step, outcome="partial")
    if talk.case.report is not None:
        yield from report_slips(talk)


def _ending_misses(talk: Conversation) -> Iterator[Miss]:
    steps = len(talk.replies)
    if talk.ending == "cut_off":
        got = "one cut off by the token limit or a content filter"
        yield Miss("cut_off", "a whole reply", got, steps)
    elif talk.ending == "out_of_steps":
        yield Miss("out_of_steps", f"an end within {steps} replies", "no end", steps)
    elif talk.ending != "done":
        yield Miss(talk.ending or "unfinished", "a reply", talk.ending_detail or "none")
    turns_with_calls = {attempt.turn for attempt in talk.attempts}
    silent = [
        n for n, text in talk.answers.items() if not text.strip() and n not in turns_with_calls
    ]
    if silent:
        step = talk.closing_step(silent[0]) if talk.rules.uses_evidence else None
        yield Miss("empty_reply", "a call or an answer", show_text(""), step)
