"""What is wrong with one rule of a row's world, or of its user."""

from collections.abc import Iterator

from callproof._cases.checks.calls import undeclared_arguments, unoffered
from callproof._cases.match import operator_of, pattern_problems
from callproof._cases.tables import OPERATIONS, READS, undeclared
from callproof._json_data import Object, brief
from callproof._model.case import Case


def rule_problems(rule: Object, case: Case) -> Iterator[str]:
    yield from unoffered(rule["tool"], case)
    operations = [name for name in OPERATIONS if name in rule]
    answers = len(rule.keys() & {"result", "error"})
    if answers > 1 or not (answers or operations):
        yield 'give either "result" or "error"'
    if len(operations) > 1 or (not operations and rule.keys() & {"with", "show"}):
        yield f"give one of {', '.join(OPERATIONS)}"
    for name in operations:
        yield from undeclared(rule[name], case)
        if name not in READS and rule["tool"] not in (case.writes or ()):
            yield f"the tool {brief(rule['tool'])} changes a table, so it must be in writes"
    yield from undeclared_arguments(rule, case.schemas.get(rule["tool"], {}))
    yield from _set_problems(rule, case)
    if operator_of(rule.get("with")):
        yield "the keys of with must be columns, not operators"
    copied = _gets([rule.get("set"), rule.get("result"), rule.get("with")])
    yield from pattern_problems([rule.get("args"), rule.get("if"), *copied])


def _set_problems(rule: Object, case: Case) -> Iterator[str]:
    if any(key.startswith("$") for key in rule.get("set", ())):
        yield "the keys of set must be state keys, not operators"
    if rule.get("set", {}).keys() & (case.tables or {}).keys():
        yield "set cannot overwrite a table"


def reaction_problems(rule: Object, case: Case) -> Iterator[str]:
    if "asked" in rule and case.report is None:
        yield "asked reads the report, and the row asks for none"
    if rule.get("turn", 1) > case.turns:
        yield f"there is no turn {rule['turn']}"
    yield from _set_problems(rule, case)
    yield from pattern_problems([rule.get("reply"), rule.get("if")])


def _gets(template: object) -> Iterator[object]:
    if operator_of(template) == "$get":
        yield template
    elif isinstance(template, dict | list):
        for part in template.values() if isinstance(template, dict) else template:
            yield from _gets(part)
