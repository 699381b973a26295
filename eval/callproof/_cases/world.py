"""The mock world: rules that answer calls, and the state that they change."""

from dataclasses import dataclass, field
from typing import Any

from callproof._cases.match import MISSING, lookup, matches, operator_of
from callproof._json import Object, check_depth, dumps

NOT_FOUND = "not_found"
_MAX_COPIED = 100_000


@dataclass(frozen=True)
class Answer:
    """What a tool returned. An error's `result` is `{"error": text}`."""

    result: Any
    ok: bool = True

    @classmethod
    def error(cls, text: str) -> "Answer":
        return cls({"error": text}, ok=False)

    @property
    def text(self) -> str:
        return self.result if isinstance(self.result, str) else dumps(self.result)


@dataclass
class World:
    rules: list[Object]
    state: Object  # replaced, never changed in place, so earlier states stay valid
    uses: dict[int, int] = field(default_factory=dict)

    def copy(self) -> "World":
        return World(self.rules, self.state, dict(self.uses))

    def answer(self, tool: str, args: Object) -> Answer:
        scope = {"state": self.state, "args": args}
        for number, rule in enumerate(self.rules):
            if (
                rule["tool"] == tool
                and self.uses.get(number, 0) != rule.get("times")
                and matches(rule.get("args", {}), args, scope)
                and matches(rule.get("if", {}), self.state, scope)
            ):
                self.uses[number] = self.uses.get(number, 0) + 1
                try:
                    changes, result = _filled([rule.get("set", {}), rule.get("result")], scope)
                except ValueError:
                    return Answer.error("too_large")
                self.state = self.state | changes
                return Answer.error(rule["error"]) if "error" in rule else Answer(result)
        return Answer.error(NOT_FOUND)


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
            if (copied := copied + len(dumps(value))) > _MAX_COPIED:
                raise ValueError("too much copied")
            return value
        if isinstance(part, dict):
            return {key: fill(item) for key, item in part.items()}
        return [fill(item) for item in part] if isinstance(part, list) else part

    return fill(template)
