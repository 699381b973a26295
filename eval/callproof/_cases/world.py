"""The mock world that answers a model's calls."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from callproof._cases.match import MISSING, lookup, matches, operator_of
from callproof._json_data import Object, check_depth, dumps
from callproof._model.case import Case
from callproof._model.messages import Answer

NOT_FOUND = "not_found"
_MAX_COPIED = 100_000


class World(Protocol):
    """A world never changes: a call gives a new one. So a conversation can fork for free."""

    @property
    def state(self) -> Object:
        """What `state` and `if` patterns are matched against."""

    @property
    def rules_used(self) -> Collection[int]:
        """The places in the case's `world` that have answered, for the proof."""

    def call(self, tool: str, args: Object) -> tuple[Answer, "World"]: ...


def world_of(case: Case) -> World:
    return RuleWorld(case.world or [], case.state or {})


@dataclass(frozen=True)
class RuleWorld:
    """The first rule that fits a call answers it."""

    rules: list[Object]
    state: Object
    rules_used: Mapping[int, int] = field(default_factory=dict)  # and how often

    def call(self, tool: str, args: Object) -> tuple[Answer, World]:
        scope = {"state": self.state, "args": args}
        for number, rule in enumerate(self.rules):
            if (
                rule["tool"] == tool
                and self.rules_used.get(number, 0) != rule.get("times")
                and matches(rule.get("args", {}), args, scope)
                and matches(rule.get("if", {}), self.state, scope)
            ):
                return self._apply(number, scope)
        return Answer.error(NOT_FOUND), self

    def _apply(self, number: int, scope: Object) -> tuple[Answer, World]:
        rule = self.rules[number]
        used = {**self.rules_used, number: self.rules_used.get(number, 0) + 1}
        try:
            changes, result = _filled([rule.get("set", {}), rule.get("result")], scope)
        except ValueError:
            return Answer.error("too_large"), RuleWorld(self.rules, self.state, used)
        answer = Answer.error(rule["error"]) if "error" in rule else Answer(result)
        return answer, RuleWorld(self.rules, self.state | changes, used)


def _filled(template: Any, scope: Object) -> Any:
    """`template` with each `$get` replaced. Bounded, as state can be copied into itself."""
    copied = 0

    def fill(part: Any) -> Any:
        nonlocal copied
        if operator_of(part) == "$get":
            value = lookup(part["$get"], scope)
            if value is MISSING:
                return None
            check_depth(value)
            copied += len(dumps(value))
            if copied > _MAX_COPIED:
                raise ValueError("too much copied")
            return value
        if isinstance(part, dict):
            return {key: fill(item) for key, item in part.items()}
        return [fill(item) for item in part] if isinstance(part, list) else part

    return fill(template)
