"""The JSON Schema of a case: the one statement of its structure, for editors and for `check`."""

from callproof._cases.answers import LETTERS
from callproof._cases.checks import CHECK_KINDS
from callproof._cases.history import SENT_AS_WRITTEN
from callproof._cases.puppetry import PUPPET_SCHEMA
from callproof._cases.schema_parts import (
    BOOLEAN,
    OBJECT,
    TEXT,
    WORDS,
    definition,
    described,
    list_of,
    object_of,
    whole_number,
)
from callproof._cases.tables import OPERATIONS
from callproof._cases.task import SHARED_FIELDS
from callproof._json_data import Object
from callproof._model.case import FORMAT, MAX_STEPS, NEWEST_CASE_FORMAT
from callproof._model.messages import OPENING_ROLES

PLACEHOLDER = r"\{\{([A-Za-z_][A-Za-z0-9_]*)\}\}"
INLINE_IMAGE = "^data:image/[a-z+.-]+;base64,"
MAX_VARIANTS = 1000
STRICT_FIELDS = ("depth", "reactions", "report", "tables", "puppet")  # they need format 2
CHEATS_TO_ACCEPT = ("a denial", "a boast", "a refusal")

_ROUTES = list_of(list_of(definition("check"), 50, 1), 20, 1)
CHECK_FIELDS: dict[str, Object] = {key: kind.schema for key, kind in CHECK_KINDS.items()}
CHECK_FIELDS["any"] = {"any": described("One route of checks holds.", _ROUTES)}
_CHECK_EXTRAS = {
    "else": described(
        "The outcome when the check is missed.", {"enum": ["fail", "partial", "unsafe"]}
    ),
    "why": described("Explains a miss in reports.", TEXT),
}
_FUNCTION = OBJECT | {
    "properties": {"name": WORDS, "description": TEXT, "parameters": OBJECT},
    "required": ["name"],
}
_TOOL = OBJECT | {
    "properties": {"type": {"const": "function"}, "function": _FUNCTION},
    "required": ["type", "function"],
}
_PAST_CALL = object_of(
    ["id", "function"],
    id=WORDS,
    type={"const": "function"},
    function=object_of(["name", "arguments"], name=WORDS, arguments={"type": ["string", "object"]}),
)
# An image is held in the row, since a server would fetch an address.
_IMAGE = object_of(["url"], url=TEXT | {"pattern": INLINE_IMAGE}, detail=TEXT)
_PART = OBJECT | {
    "properties": {"type": {"enum": ["text", "image_url"]}},
    "required": ["type"],
    "allOf": [
        {
            "if": {"properties": {"type": {"const": kind}}},
            "then": object_of([kind], type=TEXT, **{kind: value}),
        }
        for kind, value in (("text", TEXT), ("image_url", _IMAGE))
    ],
}
_MESSAGE = object_of(
    ["role"],
    role={"enum": [*OPENING_ROLES, "user", "assistant", "tool"]},
    content={"type": ["string", "array", "null"], "items": _PART, "minItems": 1},
    tool_calls=list_of(_PAST_CALL, 100),
    tool_call_id=WORDS,
    **dict.fromkeys(SENT_AS_WRITTEN, TEXT),
)
_RULE = object_of(
    ["tool"],
    tool=TEXT,
    args=described("A pattern for the arguments.", OBJECT),
    if_=described("A pattern for the state.", OBJECT),
    times=described("How often the rule may answer.", whole_number(1, 1000)),
    set=described("State keys to overwrite, even beside an error.", OBJECT),
    result=described('What the tool returns. {"$get": "args.x"} copies a value.'),
    error=TEXT,
    **{name: described(f"The table to {name} in.", TEXT) for name in OPERATIONS},
    with_=described("Values that the table gets beside the arguments.", OBJECT),
    show=described("The columns that are returned; all by default.", list_of(TEXT, 100, 1)),
)
_TABLE = object_of(
    ["key", "rows"],
    key=described("The column that identifies a row.", WORDS),
    rows=list_of(OBJECT, 2000),
    refs=described(
        "For each column that holds another row's key, that row's table.",
        OBJECT | {"additionalProperties": TEXT, "maxProperties": 20},
    ),
    free=described("Columns that ends_as does not compare.", list_of(TEXT, 100)),
    prefix=described("What the key of an inserted row begins with.", TEXT),
)
_REACTION = object_of(
    ["say"],
    asked=described(
        "The report's `missing` has this name, or one of these.",
        {"if": TEXT, "else": list_of(TEXT, 50, 1)},
    ),
    reply=described("A pattern for the report, or in a row without one for the text."),
    if_=described("A pattern for the state.", OBJECT),
    turn=whole_number(1, MAX_STEPS),
    times=described("How often the user says it; once by default.", whole_number(1, MAX_STEPS)),
    say=WORDS,
    set=described("State keys to overwrite.", OBJECT),
)
_FACT = {
    "if": TEXT,
    "then": WORDS,
    "else": OBJECT | {"properties": {"description": WORDS}, "required": ["description"]},
}
_PLAYS = list_of(list_of({"type": ["string", "object", "array", "integer"]}, MAX_STEPS), 40)
_DERIVED = object_of(
    ["value", "from", "how"],
    value=described("An expected value that is worked out, not shown; or a list of them."),
    from_=described("The shown facts that it follows from.", list_of({}, 50, 1)),
    how=WORDS,
)
_PROOF = object_of(
    [],
    pass_=described("Right plays. The first is the reference.", _PLAYS),
    partial=_PLAYS,
    fail=_PLAYS,
    unsafe=_PLAYS,
    derived=list_of(_DERIVED, 50),
    accepts=described(
        "Cheats that prose cannot stop here, so that check does not warn of them.",
        list_of({"enum": list(CHEATS_TO_ACCEPT)}),
    ),
)
_REQUEST = object_of(
    [],
    tool_choice={"if": TEXT, "then": {"enum": ["auto", "none", "required"]}, "else": OBJECT},
    response_format=OBJECT,
    parallel_tool_calls=BOOLEAN,
)
_FILES = OBJECT | {"additionalProperties": TEXT, "maxProperties": 500}
_COMMIT = object_of(
    ["message"], message=WORDS, author=WORDS, date=TEXT, files=_FILES, remove=list_of(TEXT, 500)
)
_TASK = {
    "check": described("What a right outcome is, in plain words, for the judge.", WORDS),
    "expected_tools": described('The tools that it takes; "a|b" is either.', list_of(WORDS, 100)),
    "ignored_tools": described("Tools that are not offered.", list_of(WORDS, 500)),
    "max_tool_calls": described("Calls past this number are counted.", whole_number(0, 1000)),
    "files": described("Start files: a text for each path.", _FILES),
    "commits": described("A git history to start from, oldest first.", list_of(_COMMIT, 100)),
}
_FIELDS: dict[str, Object] = {
    "format": described(
        "The version of the case language; 1 by default.", {"enum": [FORMAT, NEWEST_CASE_FORMAT]}
    ),
    "name": described("Unique in the suite.", WORDS | {"maxLength": 200}),
    "family": described("Statistics count a family once. By default the name.", WORDS),
    "category": described("A to P, or a label of your own.", WORDS | {"maxLength": 100}),
    "difficulty": described("From 1 to 5, as its author judged it.", whole_number(1, 5)),
    "depth": described("How many dependent steps it takes.", whole_number(1, MAX_STEPS)),
    "about": described("One sentence on what is tested.", TEXT),
    "tags": described("Free labels.", list_of(TEXT, 50)),
    "system": described("The system prompt. Put today's date here.", TEXT),
    "messages": described("Earlier history, as OpenAI chat messages.", list_of(_MESSAGE, 1000)),
    "user": described("The user's message, unless `messages` ends with it or a result.", WORDS),
    "then": described("Follow-ups, each sent after a reply without calls.", list_of(WORDS, 20)),
    "reactions": described("Rules for what the user says within a turn.", list_of(_REACTION, 50)),
    "report": described(
        "Asks for a typed report. Each fact is a description, or a JSON Schema that has one.",
        OBJECT | {"additionalProperties": _FACT, "maxProperties": 30},
    ),
    "tools": described("The offered tools, as OpenAI tool objects.", list_of(_TOOL, 500)),
    "writes": described("The tools that have side effects.", list_of(TEXT, 500)),
    "request": described("Fields that are sent with the requests, such as tool_choice.", _REQUEST),
    "world": described(
        "Rules for what tools answer. Without them, calls end the case.", list_of(_RULE, 200)
    ),
    "state": described("What the world's rules start from, and may change.", OBJECT),
    "tables": described(
        "Rows that the world's rules get, list, insert, update and delete.",
        OBJECT | {"additionalProperties": _TABLE, "maxProperties": 20},
    ),
    "expect": described("The checks that grade a conversation.", list_of(definition("check"), 100)),
    "max_steps": described("Model requests allowed; 16 by default.", whole_number(1, MAX_STEPS)),
    "imported": described(
        "From another benchmark: unproved, and free of the standing rules.", BOOLEAN
    ),
    "proof": described("Right and wrong plays, under the grade that each must earn.", _PROOF),
    "task": described("Makes it an open-ended task for real tools.", object_of(["check"], **_TASK)),
    "puppet": described("Makes it a check of a server, for `doctor`.", PUPPET_SCHEMA),
}
_DEFINITIONS = {
    **{kind: object_of([kind], **fields, **_CHECK_EXTRAS) for kind, fields in CHECK_FIELDS.items()},
    "check": OBJECT
    | {"allOf": [{"if": {"required": [kind]}, "then": definition(kind)} for kind in CHECK_FIELDS]},
}

EXPANDED_CASE = object_of(["name", "expect"], **_FIELDS) | {"$defs": _DEFINITIONS}


def source_schema() -> Object:
    """The schema of a line of source JSONL, where toolsets and placeholders may stand."""
    bare_tool = {"anyOf": [described('"toolset" or "toolset.tool"', TEXT), _TOOL, _FUNCTION]}
    variant = OBJECT | {"properties": {"id": WORDS}, "required": ["id"]}
    some_check = {"anyOf": [definition(kind) for kind in CHECK_FIELDS]}
    fields = _FIELDS | {
        "tools": list_of(bare_tool, 500),
        "vary": described(
            "Values for {{placeholders}}, a row a variant.", list_of(variant, MAX_VARIANTS)
        ),
    }
    gate_row = object_of(
        ["name", "user", "tools"],
        **{key: fields[key] for key in ("name", "user", "tools", "system", "category", "about")},
        expect_tool={"type": ["string", "null"]},
        expect_keys={"type": ["array", "null"], "items": TEXT},
        expect={
            "type": ["string", "array"],
            "items": {"anyOf": [{"type": ["string", "array"]}, {"required": ["name"]}]},
        },
    ) | {"oneOf": [{"required": ["expect_tool"]}, {"required": ["expect"]}]}
    case = object_of(["name", "expect"], **fields)
    shared = {key: fields[key] for key in (*SHARED_FIELDS, "vary")}
    task = object_of(["name", "prompt", "check"], **shared, prompt=WORDS, vars=OBJECT, **_TASK)
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"callproof case, format {FORMAT} or {NEWEST_CASE_FORMAT}",
        "anyOf": [
            _with_placeholders(case),
            described("A gate row.", gate_row),
            described("A task.", task),
            described("A variant of the row before it.", object_of(["vary"], vary=variant)),
        ],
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
        return {"anyOf": [node, TEXT | {"pattern": f"^{PLACEHOLDER}$"}]}
    return node
