"""A case's `puppet`: what the scripted model writes for it, and at which cue."""

from collections.abc import Iterator

from callproof._cases.mentions import texts_in
from callproof._cases.schema_parts import (
    BOOLEAN,
    OBJECT,
    TEXT,
    WORDS,
    described,
    list_of,
    object_of,
    whole_number,
)
from callproof._json_data import Object, brief, dumps
from callproof._model.case import Case, Puppetry

FILL_MARK = "@@fill@@"
_MOST_FILLS = 4

_CALL = OBJECT | {
    "minProperties": 1,
    "maxProperties": 1,
    "additionalProperties": {"type": ["object", "string", "null"]},
}
PUPPET_SCHEMA = object_of(
    ["fix"],
    fix=described("What is likely to mend a server that fails it.", WORDS),
    cue=described("The text in the prompt that calls up the script; @@NAME@@ by default.", WORDS),
    writes=described(
        "The reply: prose, and calls as {tool: arguments}. By default, that the cue was seen.",
        list_of({"if": TEXT, "else": _CALL}, 20, 1),
    ),
    repeats=described("Follows `writes` again and again, until the token limit.", WORDS),
    tokens=described("The reply token by token, in place of `writes`.", list_of(TEXT, 100, 1)),
    max_tokens=described("The token limit of the request.", whole_number(16, 4096)),
    fill=described(
        f"The share of the context that each {FILL_MARK} stands for.",
        {"type": "number", "exclusiveMinimum": 0, "maximum": 2},
    ),
    stream=described(
        "What must also hold of the stream.",
        {"enum": ["same_as_whole", "well_formed", "keeps_connection"]},
    ),
    any_model=described("It can be run without the puppet too.", BOOLEAN),
    may_crash=described("It is run last, and only on request.", BOOLEAN),
)


def puppetry(case: Case) -> Puppetry:
    assert case.puppet
    return case.puppet


def cue_of(case: Case) -> str:
    return puppetry(case).get("cue") or f"@@{case.name}@@"


def is_about_the_prompt(case: Case) -> bool:
    """Whether it only asks if its cue reaches the model."""
    return not puppetry(case).keys() & {"writes", "tokens"}


def pieces_of(case: Case) -> list[str | Object]:
    """The default names the case, since another's cue may be in the prompt when its own is lost."""
    own = puppetry(case)
    return own.get("writes") or ["".join(own.get("tokens", [f"Seen {case.name}."]))]


def shown_parts(case: Case) -> Object:
    """The fields that become the prompt."""
    return {name: getattr(case, name) for name in ("system", "messages", "user", "tools")}


def shows(case: Case, text: str) -> bool:
    parts = shown_parts(case)
    return text in dumps(parts) or any(text in own for own in texts_in(parts))


def fills_in(case: Case) -> int:
    return dumps(shown_parts(case)).count(FILL_MARK)


def puppet_problems(case: Case) -> Iterator[str]:
    if not (own := case.puppet):
        return
    if not shows(case, cue_of(case)):
        yield f"the cue {brief(cue_of(case))} is in none of the messages and tools"
    if "tokens" in own and own.keys() & {"writes", "repeats"}:
        yield "give tokens or writes, not both"
    if "repeats" in own and not {"writes", "max_tokens"} <= own.keys():
        yield "repeats needs writes and max_tokens"
    if ("fill" in own) != (0 < fills_in(case) <= _MOST_FILLS):
        yield f"fill goes with 1 to {_MOST_FILLS} of {FILL_MARK} in the prompt"
    if case.world is not None or case.then or case.reactions:
        yield "a check has one reply, so it takes no world, then or reactions"
