"""Everything that is wrong with an expanded row, in words that an author can act on."""

import json
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import islice
from typing import Any

from callproof._cases.case import FORMAT
from callproof._cases.checks import ANY_TOOL, CALL_KINDS, prerequisite, text_pattern
from callproof._cases.ifeval import instruction_problems
from callproof._cases.match import as_list, operator_of, pattern_problems
from callproof._cases.mentions import texts_in
from callproof._cases.schema import CHECK_FIELDS, EXPANDED_CASE
from callproof._cases.task import task_problems
from callproof._cases.validators import compile_schema
from callproof._json import Object, brief, dumps
from callproof._text import suggestion

_MAX_AFTER_CHAIN = 8
_MAX_PATTERN_VALUES = 5000  # each is tried on every call or reply
_MAX_REGEXES = 200  # a short one can take megabytes and milliseconds to compile
_MAX_PROBLEMS = 20  # for a row; each may search hundreds of names for a suggestion
_PATTERN_KEYS = ("args", "result", "if", "calls", "state", "json")


def row_problems(row: Object) -> list[str]:
    if isinstance(row.get("format"), int) and row["format"] > FORMAT:
        return [f"format {row['format']} is newer than this callproof reads; upgrade callproof"]
    if not _validator().is_valid(row):
        errors = list(_validator().iter_errors(row))
        return list(dict.fromkeys(line for error in errors for line in _structural(error)))
    return list(islice(task_problems(row) if "task" in row else _semantic(row), _MAX_PROBLEMS))


@cache
def _validator() -> Any:
    import jsonschema_rs

    return jsonschema_rs.Draft202012Validator(EXPANDED_CASE, offline=True)


def _structural(error: Any) -> Iterator[str]:
    path = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in error.instance_path)
    place = f"{path.removeprefix('.')}: " if path else ""
    keyword = error.schema_path[-1]
    if keyword == "additionalProperties":
        node: Any = EXPANDED_CASE
        for part in error.schema_path[:-1]:
            node = node[part]
        known = [*node["properties"], *([] if path else ["expect_tool", "expect_keys", "vary"])]
        for key in error.kind.unexpected:
            yield f"{place}unknown field {brief(key)}{suggestion(key, known)}"
    elif keyword == "required":
        yield f'{place}missing field "{error.kind.property}"'
    elif keyword == "pattern":
        yield f"{place}must not be blank"
    elif keyword in ("maxItems", "maxLength"):
        yield f"{place}longer than the limit of {error.kind.limit}"
    else:
        message = error.message
        yield place + (message if len(message) < 200 else f"{message[:80]}…{message[-100:]}")


def _values_in(value: Any) -> int:
    if isinstance(value, (dict, list)):
        return 1 + sum(map(_values_in, value.values() if isinstance(value, dict) else value))
    return 1


def _has_too_many_regexes(json_text: str) -> bool:
    return json_text.count('"$re": "') + json_text.count('"pattern": "') > _MAX_REGEXES


def _semantic(row: Object) -> Iterator[str]:
    conditions = [[rule.get("args"), rule.get("if")] for rule in row.get("world", ())]
    patterns = [row["expect"], conditions]
    if _values_in(patterns) > _MAX_PATTERN_VALUES or _has_too_many_regexes(dumps(patterns)):
        yield (
            f"checks and rules hold more than the limit of {_MAX_PATTERN_VALUES:,} values "
            f"or {_MAX_REGEXES} regexes"
        )
        return
    functions = [tool["function"] for tool in row.get("tools", ())]
    offered = {function["name"]: function.get("parameters", {}) for function in functions}
    yield from _tool_problems(dumps(functions), bool(row.get("imported")))
    for name in row.get("writes", ()):
        yield from _unoffered("writes", name, offered)
    yield from _request_problems(row.get("request", {}), offered)
    for number, rule in enumerate(row.get("world", ())):
        yield from _rule_problems(f"world[{number}]", rule, offered)
    if not row["expect"]:
        yield "expect: needs at least one check"
    for number, check in enumerate(row["expect"]):
        yield from _check_problems(f"expect[{number}]", check, row, offered)


@lru_cache(maxsize=256)
def _tool_problems(functions_json: str, imported: bool) -> tuple[str, ...]:
    if not imported and _has_too_many_regexes(functions_json):
        return (f"the tools hold more than the limit of {_MAX_REGEXES} regexes",)
    problems, names = [], set()
    for function in json.loads(functions_json):
        place, schema = f"tool {brief(function['name'])}", function.get("parameters", {})
        if function["name"] in names:
            problems.append(f"{place} is offered twice")
        names.add(function["name"])
        try:
            _refuse_outside_references(schema)
            if not imported:  # imported schemas are sent, never applied
                compile_schema(dumps(schema))
        except ValueError as error:
            problems.append(f"{place}: {error}")
    return tuple(problems)


def _refuse_outside_references(schema: Any) -> None:
    """A server that turns the schema into a grammar might follow them."""
    previous = ""
    for text in texts_in(schema) if '"$ref"' in dumps(schema) else ():
        if previous == "$ref" and ("/" in text or "." in text) and not text.startswith("#"):
            raise ValueError(f'$ref {brief(text)} must point inside the schema ("#/…")')
        previous = text


def _unoffered(place: str, name: str, offered: Object) -> Iterator[str]:
    if name not in offered:
        yield f"{place}: the tool {brief(name)} is not offered{suggestion(name, offered)}"


def _request_problems(request: Object, offered: Object) -> Iterator[str]:
    choice = request.get("tool_choice")
    if choice is not None and not offered:
        yield "request.tool_choice needs tools"
    elif isinstance(choice, dict):
        function = choice.get("function")
        name = function.get("name") if isinstance(function, dict) else None
        yield from _unoffered("request.tool_choice", str(name), offered)
    try:
        _refuse_outside_references(request)
    except ValueError as error:
        yield f"request: {error}"


def _rule_problems(place: str, rule: Object, offered: Object) -> Iterator[str]:
    yield from _unoffered(place, rule["tool"], offered)
    if ("result" in rule) == ("error" in rule):
        yield f'{place}: give either "result" or "error"'
    yield from _undeclared(place, rule, offered.get(rule["tool"], {}))
    if any(key.startswith("$") for key in rule.get("set", ())):
        yield f"{place}.set: its keys must be state keys, not operators"
    patterns = [rule.get("args"), rule.get("if"), *_gets([rule.get("set"), rule.get("result")])]
    yield from (f"{place}: {problem}" for problem in pattern_problems(patterns))


def _gets(template: Any) -> Iterator[Object]:
    if operator_of(template) == "$get":
        yield template
    elif isinstance(template, dict | list):
        for part in template.values() if isinstance(template, dict) else template:
            yield from _gets(part)


def _undeclared(place: str, holder: Object, schema: Object) -> Iterator[str]:
    """A misspelt argument would make a `never` check hold for ever."""
    declared = schema.get("properties")
    if isinstance(declared, dict) and not schema.get("additionalProperties"):
        for key in holder.get("args", ()):
            if not key.startswith("$") and key not in declared:
                yield f"{place}: the tool has no argument {brief(key)}{suggestion(key, declared)}"


def _check_problems(
    place: str, check: Object, row: Object, offered: Object, depth: int = 0
) -> Iterator[str]:
    kind = next((key for key in check if key in CHECK_FIELDS), None)
    if kind is None:
        hint = next(filter(None, (suggestion(key, CHECK_FIELDS) for key in check)), "")
        yield f"{place}: a check needs one of the keys {', '.join(CHECK_FIELDS)}{hint}"
        return
    if (kind == "any" and depth) or depth > _MAX_AFTER_CHAIN:
        yield f"{place}: checks are nested too deeply"
        return
    for route_number, route in enumerate(check.get("any", ())):
        for number, part in enumerate(route):
            inner = f"{place}.any[{route_number}][{number}]"
            yield from _check_problems(inner, part, row, offered, depth + 1)
    if kind in CALL_KINDS and check[kind] != ANY_TOOL:
        yield from _unoffered(place, check[kind], offered)
        if not row.get("imported"):
            yield from _undeclared(place, check, offered.get(check[kind], {}))
    if kind == "follows":
        yield from (
            f"{place}: {p}" for p in instruction_problems(check[kind], check.get("with", {}))
        )
    if "after" in check:
        after = prerequisite(check["after"])
        yield from _check_problems(f"{place}.after", after, row, offered, depth + 1)
    if check.get("turn", 1) > len(row.get("then", ())) + 1:
        yield f"{place}: there is no turn {check['turn']}"
    times = check.get("times")
    if any(isinstance(number, float) for number in (check.get("turn"), *as_list(times))):
        yield f"{place}: write turn and times without a decimal point"
    if isinstance(times, list) and times[1] is not None and times[0] > times[1]:
        yield f"{place}: times is [min, max], not {brief(times)}"
    patterns = [check[key] for key in _PATTERN_KEYS if key in check]
    patterns += [text_pattern(check[key]) for key in ("say", "never_say") if key in check]
    yield from (f"{place}: {problem}" for problem in pattern_problems(patterns))
