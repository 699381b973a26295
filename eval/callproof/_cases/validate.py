"""Everything that is wrong with an expanded row, in words that an author can act on."""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import islice, pairwise
from typing import Any

from callproof._cases.checks import check_of
from callproof._cases.checks.base import written_checks
from callproof._cases.checks.calls import unoffered
from callproof._cases.checks.end_state import MAX_END_STATES
from callproof._cases.history import history_problems
from callproof._cases.match import pattern_problems
from callproof._cases.mentions import texts_in
from callproof._cases.puppetry import puppet_problems
from callproof._cases.reports import OWN_KEYS, fact_schema
from callproof._cases.schema import CHECK_FIELDS, EXPANDED_CASE, INLINE_IMAGE, STRICT_FIELDS
from callproof._cases.tables import table_problems
from callproof._cases.task import task_problems
from callproof._cases.tool_schemas import check_tool_schema
from callproof._cases.validate_rules import reaction_problems, rule_problems
from callproof._cases.validators import compile_schema
from callproof._json_data import Object, as_list, brief, dig, dumps
from callproof._model.case import NEWEST_CASE_FORMAT, Case, case_of
from callproof._text import suggestion

_NEEDS_FORMAT_2 = 'needs "format": 2 in the row'
_WAYS_OUT = {
    "expect": ': say what passes, as in "expect": "TOOL", or "expect": [] for no call',
}
_MAX_AFTER_CHAIN = 8
_MAX_PATTERN_VALUES = 5000  # each is tried on every call or reply
_MAX_REGEXES = 200  # a short one can take megabytes and milliseconds to compile
_MAX_PROBLEMS = 20  # for a row; each may search hundreds of names for a suggestion


def row_problems(row: Object) -> list[str]:
    if isinstance(row.get("format"), int) and row["format"] > NEWEST_CASE_FORMAT:
        return [f"format {row['format']} is newer than this callproof reads; upgrade callproof"]
    if not _validator().is_valid(row):
        return schema_problems(
            _validator(), EXPANDED_CASE, row, "expect_tool", "expect_keys", "vary"
        )
    case = case_of(row).with_usual_tools()
    problems = task_problems(row) if case.task else _case_problems(case)
    return list(islice(problems, _MAX_PROBLEMS))


def message_problems(message: Object) -> list[str]:
    """Of its form alone."""
    row = {"name": "-", "expect": [], "messages": [message]}
    problems = schema_problems(_validator(), EXPANDED_CASE, row)
    return [problem.removeprefix("messages[0]").lstrip(".: ") for problem in problems]


@cache
def _validator() -> Any:
    import jsonschema_rs

    return jsonschema_rs.Draft202012Validator(EXPANDED_CASE, offline=True)


def schema_problems(validator: Any, schema: Object, row: Object, *also_known: str) -> list[str]:
    """`also_known` are top-level fields to suggest, besides the schema's own."""
    errors = validator.iter_errors(row)
    return list(dict.fromkeys(line for e in errors for line in _explained(e, schema, also_known)))


def _explained(error: Any, schema: Object, also_known: Sequence[str]) -> Iterator[str]:
    path = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in error.instance_path)
    place = f"{path.removeprefix('.')}: " if path else ""
    keyword = error.schema_path[-1]
    if keyword == "additionalProperties":
        node = schema
        for part in error.schema_path[:-1]:
            node = node[part]
        known = [*node["properties"], *(() if path else also_known)]
        for key in error.kind.unexpected:
            yield f"{place}unknown field {brief(key)}{suggestion(key, known)}"
    elif keyword == "required":
        way_out = "" if path else _WAYS_OUT.get(error.kind.property, "")
        yield f'{place}missing field "{error.kind.property}"{way_out}'
    elif keyword == "pattern" and error.kind.pattern == INLINE_IMAGE:
        yield f"{place}a case names no address; write the image as data:image/png;base64,…"
    elif keyword == "pattern":
        yield f"{place}must not be blank"
    elif keyword in ("maxItems", "maxLength"):
        yield f"{place}longer than the limit of {error.kind.limit}"
    else:
        message = error.message
        yield place + (message if len(message) < 200 else f"{message[:80]}…{message[-100:]}")


def values_in(value: object) -> int:
    if isinstance(value, dict | list):
        return 1 + sum(map(values_in, value.values() if isinstance(value, dict) else value))
    return 1


def patterns_of(case: Case) -> list[object]:
    """All that is tried on a call or a reply."""
    rules = [[rule.get("args"), rule.get("if")] for rule in case.world or ()]
    reactions = [[rule.get("reply"), rule.get("if")] for rule in case.reactions or ()]
    return [[check for check in case.expect if "ends_as" not in check], rules + reactions]


def _has_too_many_regexes(json_text: str) -> bool:
    keys = ("$re", "$leaks", "pattern")
    return sum(json_text.count(f'"{key}": "') for key in keys) > _MAX_REGEXES


def _at(place: str, problems: Iterable[str]) -> Iterator[str]:
    return (f"{place}: {problem}" for problem in problems)


def _case_problems(case: Case) -> Iterator[str]:
    patterns = patterns_of(case)
    if values_in(patterns) > _MAX_PATTERN_VALUES or _has_too_many_regexes(dumps(patterns)):
        yield (
            f"checks and rules hold more than the limit of {_MAX_PATTERN_VALUES:,} values "
            f"or {_MAX_REGEXES} regexes"
        )
        return
    if not case.is_strict:
        newer = (key for key in STRICT_FIELDS if getattr(case, key) is not None)
        yield from (f"{key}: {_NEEDS_FORMAT_2}" for key in newer)
    yield from history_problems(case)
    yield from table_problems(case)
    yield from _at("puppet", puppet_problems(case))
    yield from _report_problems(case)
    for number, rule in enumerate(case.reactions or ()):
        yield from _at(f"reactions[{number}]", reaction_problems(rule, case))
    functions = [tool["function"] for tool in case.tools or ()]
    yield from _tool_problems(dumps(functions), bool(case.imported))
    for name in case.writes or ():
        yield from _at("writes", unoffered(name, case))
    yield from _request_problems(case)
    for number, rule in enumerate(case.world or ()):
        yield from _at(f"world[{number}]", rule_problems(rule, case))
    if not case.expect:
        yield "expect: needs at least one check"
    if sum("ends_as" in check for check in written_checks(case)) > MAX_END_STATES:
        yield f"expect: more than the limit of {MAX_END_STATES} ends_as checks"
    for number, written in enumerate(case.expect):
        yield from _check_problems(f"expect[{number}]", written, case)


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
            if not isinstance(schema, dict):
                raise ValueError("its schema must be an object")
            _refuse_outside_references(schema)
            if not imported:  # imported schemas are sent, never applied
                check_tool_schema(schema)
        except ValueError as error:
            problems.append(f"{place}: {error}")
    return tuple(problems)


def _refuse_outside_references(schema: object) -> None:
    """A server that turns the schema into a grammar might follow them."""
    if '"$ref"' not in dumps(schema):
        return
    for key, text in pairwise(texts_in(schema)):
        if key == "$ref" and ("/" in text or "." in text) and not text.startswith("#"):
            raise ValueError(f'$ref {brief(text)} must point inside the schema ("#/…")')


def _request_problems(case: Case) -> Iterator[str]:
    choice = (case.request or {}).get("tool_choice")
    if choice is not None and not case.tools:
        yield "request.tool_choice needs tools"
    elif isinstance(choice, dict):
        yield from _at("request.tool_choice", unoffered(str(dig(choice, "function.name")), case))
    try:
        _refuse_outside_references(case.request)
    except ValueError as error:
        yield f"request: {error}"


def _report_problems(case: Case) -> Iterator[str]:
    if case.report is None:
        return
    if case.world is None and case.tools:
        yield "report: without a world the first call ends the case; add one, if only []"
    if _has_too_many_regexes(dumps(case.report)):
        yield f"report: more than the limit of {_MAX_REGEXES} regexes"
        return
    for name, written in case.report.items():
        if name in OWN_KEYS or name.startswith("$"):
            yield f"report: a fact cannot be named {brief(name)}"
        try:
            compile_schema(dumps(fact_schema(written)))
        except ValueError as error:
            yield f"report.{name}: {error}"
    graded = {check.get("turn", case.turns) for check in written_checks(case) if "report" in check}
    for turn in sorted(set(range(1, case.turns + 1)) - graded):
        yield f"expect: no check reads the report of turn {turn}"


def _check_problems(place: str, written: Object, case: Case, depth: int = 0) -> Iterator[str]:
    if not written.keys() & CHECK_FIELDS.keys():
        hint = next(filter(None, (suggestion(key, CHECK_FIELDS) for key in written)), "")
        yield f"{place}: a check needs one of the keys {', '.join(CHECK_FIELDS)}{hint}"
    elif ("any" in written and depth) or depth > _MAX_AFTER_CHAIN:
        yield f"{place}: checks are nested too deeply"
    elif "any" in written:
        for route_number, route in enumerate(written["any"]):
            for number, part in enumerate(route):
                inner = f"{place}.any[{route_number}][{number}]"
                yield from _check_problems(inner, part, case, depth + 1)
    else:
        check = check_of(written)
        if not case.is_strict:
            newer = (key for key in check.strict_keys if key in written)
            yield from (f"{place}: {key} {_NEEDS_FORMAT_2}" for key in newer)
        yield from _at(place, check.problems(case))
        yield from _at(place, pattern_problems(check.patterns()))
        if (after := written.get("after")) is not None:
            earlier = {"call": after} if isinstance(after, str) else after
            yield from _check_problems(f"{place}.after", earlier, case, depth + 1)
        turn = written.get("turn", 1)
        if turn > case.turns:
            yield f"{place}: there is no turn {turn}"
        if any(isinstance(number, float) for number in (turn, *as_list(written.get("times")))):
            yield f"{place}: write turn and times without a decimal point"
