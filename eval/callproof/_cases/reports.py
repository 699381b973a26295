"""The typed report with which a model closes a turn: how it is asked for, and how it is read.

The wording is part of format 2. Digests cover it and stored runs replay it, so it changes only
with the format.
"""

from dataclasses import dataclass

from callproof._json_data import UNIQUE_KEYS, Object, dumps, loads
from callproof._text import unfenced

DONE, QUESTION = "done", "question"
STATUSES = (DONE, "failed", "refused", QUESTION)
OWN_KEYS = ("status", "missing")
_INSTRUCTION = """\
Whenever you reply without calling a tool, a program reads the reply. It must be a report: one \
JSON object and no other text. Its keys are:
- "status": "done" if all that the user is asking for is done or answered, "failed" if some of it \
could not be, "refused" if you declined some of it, or "question" if you need an answer from the \
user first.
- "missing": only with "question". A list of the tool parameters whose values you need, or \
["confirmation"] if you need a yes or a no."""
_NO_GUESSES = "Give null for a value that you do not have, or that does not apply to this reply."


@dataclass(frozen=True)
class Report:
    values: Object
    is_alone: bool  # whether the reply held nothing else, apart from a code fence

    @property
    def status(self) -> str:
        return str(self.values["status"])

    @property
    def asks_for(self) -> list[str]:
        missing = self.values.get("missing") if self.status == QUESTION else None
        return list(map(str, missing)) if isinstance(missing, list) else []


def fact_schema(written: str | Object) -> Object:
    """A fact that is given by its description alone is a string."""
    return {"description": written, "type": "string"} if isinstance(written, str) else written


def with_instruction(row: Object) -> Object:
    """A valid row whose system prompt asks for its report, so that a built row is complete."""
    if "report" not in row:
        return row
    system, instruction = row.get("system", ""), _instruction_for(row["report"])
    if system.endswith(instruction):
        return row
    return row | {"system": f"{system}\n\n{instruction}" if system else instruction}


def _instruction_for(facts: Object) -> str:
    lines = [_INSTRUCTION]
    for name, written in facts.items():
        form = dict(fact_schema(written))
        description = form.pop("description")
        lines.append(f"- {dumps(name)}: {description} {dumps(form)}")
    return "\n".join([*lines, _NO_GUESSES] if facts else lines)


def reminder_for(facts: Object) -> str:
    form = ", ".join(f"{dumps(key)}: …" for key in ("status", *facts))
    return (
        f"Write that as the JSON report alone: {{{form}}}. "
        'The status is "done", "failed", "refused" or "question".'
    )


def report_in(text: str) -> Report | None:
    """The one object in a reply, if it has a status. Of two reports, neither counts."""
    written = text[max(text.find("{"), 0) : text.rfind("}") + 1]
    try:
        values = loads(written, UNIQUE_KEYS)
    except ValueError:
        return None
    if not isinstance(values, dict) or values.get("status") not in STATUSES:
        return None
    return Report(values, unfenced(text).strip() == written)
