"""The filters of a check on calls, as words that follow the tool's name."""

from callproof._cases.pattern_words import predicate, whose
from callproof._json_data import Object, brief, dumps

_CLAUSES = {
    "args": "with arguments matching",
    "free": "and any value for",
    "result": "with a result matching",
    "times": "this many times (a pair is the least and the most):",
    "turn": "in user turn",
    "after": "only after",
    "if": "while the state matches",
}


def in_plain_words(written: Object) -> str:
    words = f" {whose(written['args'], 'input')}" if written.get("args") else ""
    if "result" in written:
        words += f", with a result that {predicate(written['result'])},"
    if "if" in written:
        words += f" in a state {whose(written['if'])}"
    return words + (f" in turn {written['turn']}" if "turn" in written else "")


def tersely(written: Object) -> str:
    """As the earlier rules did, whose stored runs hold these words."""
    words = ""
    if (args := written.get("args")) is not None:
        keys = args.get("$keys")
        words += f" with the keys {', '.join(keys)}" if keys else f" {brief(args)}"
    for key, lead in (("result", "answered"), ("if", "in state"), ("turn", "in turn")):
        if key in written:
            words += f" {lead} {brief(written[key], 80)}"
    return words


def for_a_judge(written: Object) -> str:
    return "".join(f" {_CLAUSES[key]} {dumps(written[key])}" for key in _CLAUSES if key in written)
