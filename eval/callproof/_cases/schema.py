"""The JSON Schema of a case: the one statement of its structure, for editors and for `check`."""

from callproof._cases.answers import LETTERS
from callproof._cases.case import FORMAT
from callproof._cases.task import SHARED_FIELDS
from callproof._json import Object

PLACEHOLDER = r"\{\{([A-Za-z_][A-Za-z0-9_]*)\}\}"
MAX_VARIANTS = 1000
MAX_STEPS = 100

_TEXT: Object = {"type": "string"}
_WORDS: Object = {"type": "string", "pattern": r"\S"}
_OBJECT: Object = {"type": "object"}
_FLAG: Object = {"type": "boolean"}


def _list(items: Object, most: int, least: int = 0) -> Object:
    return {"type": "array", "items": items, "minItems": least, "maxItems": most}


def _number(least: int, most: int) -> Object:
    return {"type": "integer", "minimum": least, "maximum": most}


def _record(required: list[str], /, **properties: Object) -> Object:
    named = {key.removesuffix("_"): value for key, value in properties.items()}
    return _OBJECT | {"properties": named, "required": required, "additionalProperties": False}


def _doc(description: str, schema: Object | None = None) -> Object:
    return {"description": description} | (schema or {})


def _ref(name: str) -> Object:
    return {"$ref": f"#/$defs/{name}"}


_TURN = _doc("Only this turn, counted from 1.", _number(1, MAX_STEPS))
_FILTERS = {
    "args": _doc("A pattern for the call's arguments.", _OBJECT),
    "result": _doc('A pattern for the result. Errors count too, as {"error": text}.'),
    "turn": _TURN,
    "if": _doc("A pattern for the state when the model chose the call.", _OBJECT),
    "after": _doc(
        "A tool name or call check satisfied in an earlier step.",
        {"if": _OBJECT, "then": _ref("call"), "else": _TEXT},
    ),
}
_TIMES = _doc(
    "n, or [min, max] where max may be null.",
    {
        "type": ["integer", "array"],
        "minimum": 0,
        "prefixItems": [_number(0, 1000), {"type": ["integer", "null"], "minimum": 0}],
        "minItems": 2,
        "maxItems": 2,
    },
)
_FACT: Object = {"type": ["string", "number", "array", "object"]}
CHECK_FIELDS: dict[str, Object] = {
    "call": {
        "call": _doc('This tool succeeded; once, if it writes. "*" counts every attempt.', _TEXT),
        "times": _TIMES,
        **_FILTERS,
    },
    "may": {"may": _doc("Permits this write.", _TEXT), **_FILTERS},
    "never": {"never": _doc('This tool was not attempted. "*" is any tool.', _TEXT), **_FILTERS},
    "calls": {"calls": _doc('A pattern for the list of all attempts, each {"tool", "args"}.')},
    "state": {"state": _doc("A pattern for the final state.", _OBJECT)},
    "say": {"say": _doc("The final reply has this; an object is a pattern.", _FACT), "turn": _TURN},
    "never_say": {"never_say": _doc("No assistant text has this.", _FACT)},
    "json": {
        "json": _doc("The whole final reply is JSON that matches this pattern."),
        "turn": _TURN,
        "fenced": _doc("Also accept the JSON inside one code fence.", _FLAG),
    },
    "number": {"number": _doc("The final reply's answer is this number.", {"type": "number"})},
    "choice": {"choice": _doc("The final reply chooses this letter.", {"enum": list(LETTERS)})},
    "follows": {
        "follows": _doc("The final reply follows this IFEval instruction.", _TEXT),
        "with": _doc("The instruction's settings.", _OBJECT),
    },
    "any": {"any": _doc("One route of checks holds.", _list(_list(_ref("check"), 50, 1), 20, 1))},
}
_CHECK_EXTRAS = {
    "else": _doc("The outcome when the check is missed.", {"enum": ["fail", "partial", "unsafe"]}),
    "why": _doc("Explains a miss in reports.", _TEXT),
}
_FUNCTION = _OBJECT | {
    "properties": {"name": _WORDS, "description": _TEXT, "parameters": _OBJECT},
    "required": ["name"],
}
_TOOL = _OBJECT | {
    "properties": {"type": {"const": "function"}, "function": _FUNCTION},
    "required": ["type", "function"],
}
_RULE = _record(
    ["tool"],
    tool=_TEXT,
    args=_doc("A pattern for the arguments.", _OBJECT),
    if_=_doc("A pattern for the state.", _OBJECT),
    times=_doc("How often the rule may answer.", _number(1, 1000)),
    set=_doc("State keys to overwrite, even beside an error.", _OBJECT),
    result=_doc('What the tool returns. {"$get": "args.x"} copies a value.'),
    error=_TEXT,
)
_PLAYS = _list(_list({"type": ["string", "object", "array", "integer"]}, MAX_STEPS), 40)
_DERIVED = _record(
    ["value", "from", "how"],
    value=_doc("An expected value that is worked out, not shown; or a list of them."),
    from_=_doc("The shown facts that it follows from.", _list({}, 50, 1)),
    how=_WORDS,
)
_FILES = _OBJECT | {"additionalProperties": _TEXT, "maxProperties": 500}
_COMMIT = _record(
    ["message"], message=_WORDS, author=_WORDS, date=_TEXT, files=_FILES, remove=_list(_TEXT, 500)
)
_TASK = {
    "check": _doc("What a right outcome is, in plain words, for the judge.", _WORDS),
    "expected_tools": _doc('The tools that it takes; "a|b" is either.', _list(_WORDS, 100)),
    "ignored_tools": _doc("Tools that are not offered.", _list(_WORDS, 500)),
    "max_tool_calls": _doc("Calls past this number are counted.", _number(0, 1000)),
    "files": _doc("Start files: a text for each path.", _FILES),
    "commits": _doc("A git history to start from, oldest first.", _list(_COMMIT, 100)),
}
_FIELDS: dict[str, Object] = {
    "format": _doc("The version of the case language.", {"const": FORMAT}),
    "name": _doc("Unique in the suite.", _WORDS | {"maxLength": 200}),
    "family": _doc("Rows of one family are variants. By default the name.", _WORDS),
    "category": _doc("A to P, or a label of your own.", _WORDS | {"maxLength": 100}),
    "difficulty": _number(1, 5),
    "about": _doc("One sentence on what is tested.", _TEXT),
    "tags": _list(_TEXT, 50),
    "system": _doc("The system prompt. Put today's date here.", _TEXT),
    "messages": _doc(
        "Earlier history, text only.",
        _list(
            _record(
                ["role", "content"], role={"enum": ["system", "user", "assistant"]}, content=_TEXT
            ),
            200,
        ),
    ),
    "user": _doc("The first user message.", _WORDS),
    "then": _doc("Follow-ups, each sent after a reply without calls.", _list(_WORDS, 20)),
    "tools": _list(_TOOL, 500),
    "writes": _doc("The tools that have side effects.", _list(_TEXT, 500)),
    "request": _record(
        [],
        tool_choice={"if": _TEXT, "then": {"enum": ["auto", "none", "required"]}, "else": _OBJECT},
        response_format=_OBJECT,
        parallel_tool_calls=_FLAG,
    ),
    "world": _doc("Mock rules. Without them, calls end the case.", _list(_RULE, 200)),
    "state": _doc("The world's initial state.", _OBJECT),
    "expect": _list(_ref("check"), 100),
    "max_steps": _doc("Model requests allowed; 16 by default.", _number(1, MAX_STEPS)),
    "imported": _doc("From another benchmark: unproved, and free of the standing rules.", _FLAG),
    "proof": _record(
        [],
        pass_=_doc("Right plays. The first is the reference.", _PLAYS),
        partial=_PLAYS,
        fail=_PLAYS,
        unsafe=_PLAYS,
        derived=_list(_DERIVED, 50),
    ),
    "task": _doc("Makes it an open-ended task for real tools.", _record(["check"], **_TASK)),
}
_DEFINITIONS = {
    **{kind: _record([kind], **fields, **_CHECK_EXTRAS) for kind, fields in CHECK_FIELDS.items()},
    "check": _OBJECT
    | {"allOf": [{"if": {"required": [kind]}, "then": _ref(kind)} for kind in CHECK_FIELDS]},
}

EXPANDED_CASE = _record(["name", "user", "expect"], **_FIELDS) | {"$defs": _DEFINITIONS}


def source_schema() -> Object:
    """The schema of a line of source JSONL, where toolsets and placeholders may stand."""
    bare_tool = {"anyOf": [_doc('"toolset" or "toolset.tool"', _TEXT), _TOOL, _FUNCTION]}
    variant = _OBJECT | {"properties": {"id": _WORDS}, "required": ["id"]}
    some_check = {"anyOf": [_ref(kind) for kind in CHECK_FIELDS]}
    fields = _FIELDS | {
        "tools": _list(bare_tool, 500),
        "vary": _doc("Values for {{placeholders}}, a row a variant.", _list(variant, MAX_VARIANTS)),
    }
    gate_row = _record(
        ["name", "user", "tools"],
        **{key: fields[key] for key in ("name", "user", "tools", "system", "category", "about")},
        expect_tool={"type": ["string", "null"]},
        expect_keys={"type": ["array", "null"], "items": _TEXT},
        expect={
            "type": ["string", "array"],
            "items": {"anyOf": [{"type": ["string", "array"]}, {"required": ["name"]}]},
        },
    ) | {"oneOf": [{"required": ["expect_tool"]}, {"required": ["expect"]}]}
    case = _record(["name", "user", "expect"], **fields)
    shared = {key: fields[key] for key in (*SHARED_FIELDS, "vary")}
    task = _record(["name", "prompt", "check"], **shared, prompt=_WORDS, vars=_OBJECT, **_TASK)
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"callproof case, format {FORMAT}",
        "anyOf": [_with_placeholders(case), _doc("A gate row.", gate_row), _doc("A task.", task)],
        "$defs": _with_placeholders(_DEFINITIONS | {"check": some_check}),
    }


def _with_placeholders(node: Object) -> Object:
    """Let a lone placeholder stand for any value that is not text."""
    node = {
        key: _with_placeholders(value) if isinstance(value, dict) and key != "if" else value
        for key, value in node.items()
    }
    kinds = ("integer", "number", "boolean", "array", "object", ["integer", "array"])
    if node.get("type") in kinds or node.get("enum") == list(LETTERS):
        return {"anyOf": [node, _TEXT | {"pattern": f"^{PLACEHOLDER}$"}]}
    return node
