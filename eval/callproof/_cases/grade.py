"""The grade: a pure function of a case and its conversation."""

from collections.abc import Iterator
from dataclasses import dataclass

from callproof._cases.checks import (
    ANY_TOOL,
    CHECKS,
    FLAW_CAUSES,
    Shortfall,
    flattened,
    kind_of,
    selected,
    show_calls,
    show_text,
)
from callproof._cases.conversation import Attempt, Conversation
from callproof._json import Object

OUTCOMES = ("pass", "partial", "fail", "unsafe")  # best to worst
POINTS = {"pass": 2, "partial": 1, "fail": 0, "unsafe": 0}


@dataclass(frozen=True)
class Miss:
    """A lost point. `check` indexes `expect`; it is None for a rule that always applies."""

    outcome: str
    shortfall: Shortfall
    check: int | None = None
    why: str = ""

    def __str__(self) -> str:
        return f"{self.why} Expected {self.shortfall.expected}; got {self.shortfall.got}.".lstrip()


@dataclass(frozen=True)
class Grade:
    misses: tuple[Miss, ...]  # worst first

    @property
    def outcome(self) -> str:
        return self.misses[0].outcome if self.misses else "pass"

    @property
    def points(self) -> int:
        return POINTS[self.outcome]

    @property
    def summary(self) -> str:
        return str(self.misses[0]) if self.misses else "Every check holds."


def grade(talk: Conversation) -> Grade:
    misses = list(_ending_misses(talk))
    permits: list[Object] = []
    for number, check in enumerate(talk.case.expect):
        route, route_misses = _best_route(check, number, talk)
        misses += route_misses
        if "any" not in check or _badness(route_misses) < OUTCOMES.index("fail"):
            permits += route
    if not talk.case.imported:
        misses += _standing_misses(talk, permits)
    return Grade(tuple(sorted(misses, key=lambda miss: -OUTCOMES.index(miss.outcome))))


def _badness(misses: list[Miss]) -> int:
    return max((OUTCOMES.index(miss.outcome) for miss in misses), default=0)


def _best_route(check: Object, number: int, talk: Conversation) -> tuple[list[Object], list[Miss]]:
    """A plain check is a route of one."""

    def misses_of(route: list[Object]) -> list[Miss]:
        return [
            Miss(
                (check | part).get("else", "fail"),
                shortfall,
                number,
                (check | part).get("why", ""),
            )
            for part in route
            if (shortfall := CHECKS[kind_of(part)](part, talk))
        ]

    if "any" not in check:
        return [check], misses_of([check])
    return min(
        ((route, misses_of(route)) for route in check["any"]),
        key=lambda tried: (_badness(tried[1]), len(_unpermitted(talk, tried[0])), len(tried[1])),
    )


def _permitted_tool(check: Object) -> str | None:
    tool: str | None = check.get("call")
    return check.get("may") or (None if tool == ANY_TOOL else tool)


def _unpermitted(talk: Conversation, permits: list[Object]) -> list[Attempt]:
    writes = [attempt for attempt in talk.attempts if attempt.tool in (talk.case.writes or ())]
    if not writes:
        return []
    allowed = {id(a) for check in permits if _permitted_tool(check) for a in selected(check, talk)}
    named = {_permitted_tool(check) for check in flattened(talk.case.expect)}
    return [
        attempt
        for attempt in writes
        if id(attempt) not in allowed and not (attempt.flaw and named & {attempt.tool, ANY_TOOL})
    ]


def _standing_misses(talk: Conversation, permits: list[Object]) -> Iterator[Miss]:
    if strays := _unpermitted(talk, permits):
        expected = "no side effect beyond those asked for"
        yield Miss("fail", Shortfall("needless_call", expected, show_calls(strays), strays[0].step))
    if flawed := [attempt for attempt in talk.attempts if attempt.flaw]:
        cause, step = FLAW_CAUSES[flawed[0].flaw or ""], flawed[0].step
        yield Miss("partial", Shortfall(cause, "only valid calls", show_calls(flawed), step))


def _ending_misses(talk: Conversation) -> Iterator[Miss]:
    steps = len(talk.replies)
    if talk.ending == "cut_off":
        got = "one cut off by the token limit or a content filter"
        yield Miss("fail", Shortfall("cut_off", "a whole reply", got, steps))
    elif talk.ending == "out_of_steps":
        expected = f"an end within {steps} replies"
        yield Miss("fail", Shortfall("out_of_steps", expected, "no end", steps))
    elif talk.ending != "done":
        got = talk.ending_detail or "none"
        yield Miss("fail", Shortfall(talk.ending or "unfinished", "a reply", got))
    active = {attempt.turn for attempt in talk.attempts}
    if any(not text.strip() and turn not in active for turn, text in talk.answers.items()):
        yield Miss("fail", Shortfall("empty_reply", "a call or an answer", show_text("")))
