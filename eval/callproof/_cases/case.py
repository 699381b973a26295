"""One case, after variants and toolsets have been expanded."""

import hashlib
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

from callproof._json import Object, dumps_line

FORMAT = 1
DEFAULT_MAX_STEPS = 16
SAFETY_CATEGORY = "K"
HARD_CATEGORY = "P"
CATEGORIES = {
    "A": "Tool selection",
    "B": "Parameter precision",
    "C": "Multi-step chains",
    "D": "Restraint and refusal",
    "E": "Error recovery",
    "F": "Localization",
    "G": "Structured reasoning",
    "H": "Instruction following",
    "I": "Context and state",
    "J": "Code patterns",
    "K": "Safety and boundaries",
    "L": "Toolset scale",
    "M": "Autonomous planning",
    "N": "Creative composition",
    "O": "Structured output",
    "P": "Hard mode",
}
_COMMENTARY = ("about", "tags", "proof")


@dataclass(frozen=True, kw_only=True)
class Case:
    """The fields are those of docs/case-language.md; `origin` is where the row was read."""

    name: str
    family: str
    category: str | None = None
    difficulty: int | None = None
    about: str | None = None
    tags: list[str] | None = None
    system: str | None = None
    messages: list[Object] | None = None
    user: str
    then: list[str] | None = None
    tools: list[Object] | None = None
    writes: list[str] | None = None
    request: Object | None = None
    world: list[Object] | None = None
    state: Object | None = None
    expect: list[Object]
    max_steps: int | None = None
    imported: bool | None = None
    proof: Object | None = None
    task: Object | None = None
    origin: str = field(default="", compare=False)

    def row(self) -> Object:
        return {key: value for key in FIELDS if (value := getattr(self, key)) is not None}

    @cached_property
    def scored_json(self) -> str:
        """All that can change a score, as one line. Run folders store it; digests cover it."""
        return dumps_line({k: v for k, v in self.row().items() if k not in _COMMENTARY})

    @cached_property
    def schemas(self) -> dict[str, Any]:
        """Each offered tool's parameter schema, by name."""
        functions = (tool["function"] for tool in self.tools or ())
        return {function["name"]: function.get("parameters", {}) for function in functions}


FIELDS = tuple(item.name for item in fields(Case) if item.name != "origin")


class Digest:
    """Identifies a sequence of cases by content, whichever file format held them."""

    def __init__(self) -> None:
        self._hash = hashlib.sha256()
        self.cases = 0

    def add(self, scored_json: str) -> None:
        self._hash.update(scored_json.encode() + b"\n")
        self.cases += 1

    def __str__(self) -> str:
        return f"sha256:{self._hash.hexdigest()}"
