"""The mock world that answers a model's calls."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from callproof._cases.arguments import with_defaults
from callproof._cases.match import MISSING, lookup, matches, operator_of
from callproof._cases.tables import Refused, Table, first_rows, operation_of
from callproof._json_data import Object, check_depth, dumps
from callproof._model.case import Case
from callproof._model.messages import Answer
from callproof._model.rules import Rules

NOT_FOUND, TOO_LARGE = "not_found", "too_large"
_MAX_COPIED = 100_000


class World(Protocol):
    """A world never changes: a call gives a new one. So a conversation can fork for free."""

    @property
    def state(self) -> Object:
        """What `state` and `if` patterns are matched against."""

    @property
    def rules_used(self) -> Collection[int]:
        """The places in the case's `world` that have answered, for the proof."""

    @property
    def copied(self) -> int:
        """How many characters `$get` has copied, for the proof's limit on work."""

    def call(self, tool: str, args: Object) -> tuple[Answer, "World"]: ...

    def setting(self, changes: Object) -> "World":
        """The world with these state keys overwritten."""


def world_of(case: Case, rules: Rules) -> World:
    return RuleWorld(case, rules.text_edition, (case.state or {}) | first_rows(case))


@dataclass(frozen=True)
class RuleWorld:
    """The first rule that fits a call answers it."""

    case: Case
    text_edition: int
    state: Object
    rules_used: Mapping[int, int] = field(default_factory=dict)  # and how often
    copied: int = 0

    def call(self, tool: str, args: Object) -> tuple[Answer, World]:
        if self.case.is_strict:
            args = with_defaults(args, self.case.schemas[tool])
        scope = {"state": self.state, "args": args, "text_edition": self.text_edition}
        for number, rule in enumerate(self.case.world or ()):
            times = self.rules_used.get(number, 0)
            if (
                rule["tool"] == tool
                and times != rule.get("times")
                and matches(rule.get("args", {}), args, scope)
                and matches(rule.get("if", {}), self.state, scope)
            ):
                copier = _Copier(scope)
                answer, changes = self._apply(rule, args, copier)
                used = {**self.rules_used, number: times + 1}
                state, copied = self.state | changes, self.copied + copier.copied
                return answer, RuleWorld(self.case, self.text_edition, state, used, copied)
        return Answer.error(NOT_FOUND), self

    def setting(self, changes: Object) -> World:
        return replace(self, state=self.state | changes)

    def _apply(self, rule: Object, args: Object, copier: "_Copier") -> tuple[Answer, Object]:
        """The answer, and the state keys to overwrite."""
        templates = [rule.get("set", {}), rule.get("result"), rule.get("with", {})]
        try:
            changes, result, fixed = copier.filled(templates)
            if operation := operation_of(rule):
                table = Table(rule[operation], self.case.tables or {}, self.state)
                found, changes[table.name] = table.operate(operation, args | fixed)
                result = result if "result" in rule else _shown(found, rule.get("show"))
        except Refused as refusal:
            return Answer.error(str(refusal)), {}
        return Answer.error(rule["error"]) if "error" in rule else Answer(result), changes


def _shown(found: Object | list[Object], columns: list[str] | None) -> object:
    def part_of(row: Object) -> Object:
        return {key: value for key, value in row.items() if columns is None or key in columns}

    shown = list(map(part_of, found)) if isinstance(found, list) else part_of(found)
    if len(dumps(shown)) > _MAX_COPIED:
        raise Refused(TOO_LARGE)
    return shown


@dataclass
class _Copier:
    """Replaces each `$get` in one rule. Bounded, as state can be copied into itself."""

    scope: Object
    copied: int = 0

    def filled(self, template: Any) -> Any:
        if operator_of(template) == "$get":
            return self._value_at(template["$get"])
        if isinstance(template, dict):
            return {key: self.filled(item) for key, item in template.items()}
        return list(map(self.filled, template)) if isinstance(template, list) else template

    def _value_at(self, path: str) -> Any:
        value = lookup(path, self.scope)
        if value is MISSING:
            return None
        try:
            check_depth(value)
        except ValueError:
            raise Refused(TOO_LARGE) from None
        self.copied += len(dumps(value))
        if self.copied > _MAX_COPIED:
            raise Refused(TOO_LARGE)
        return value
