"""One case, after variants and toolsets have been expanded."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Literal, Required

from typing_extensions import TypedDict

from callproof._json_data import Object, dumps_line
from callproof._model.tools import usual_function

FORMAT = 1  # of manifests and calibration text, and of a case that names none
NEWEST_CASE_FORMAT = 2
DEFAULT_MAX_STEPS = 16
MAX_STEPS = 800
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


class TaskCommit(TypedDict, total=False):
    message: Required[str]
    author: str
    date: str
    files: dict[str, str]
    remove: list[str]


class Task(TypedDict, total=False):
    """What makes a case open-ended: docs/tasks.md."""

    check: Required[str]
    expected_tools: list[str]
    ignored_tools: list[str]
    max_tool_calls: int
    files: dict[str, str]
    commits: list[TaskCommit]


class Puppetry(TypedDict, total=False):
    """What makes a case a check of a server: docs/doctor.md."""

    fix: Required[str]
    cue: str
    writes: list[str | Object]
    repeats: str
    tokens: list[str]
    max_tokens: int
    fill: float
    stream: Literal["same_as_whole", "well_formed", "keeps_connection"]
    any_model: bool
    may_crash: bool


@dataclass(frozen=True, kw_only=True)
class Case:
    """The fields are those of docs/case-language.md; `origin` is where the row was read."""

    format: int | None = None  # None for format 1, whose digests do not cover it
    name: str
    family: str
    category: str | None = None
    difficulty: int | None = None
    depth: int | None = None
    about: str | None = None
    tags: list[str] | None = None
    system: str | None = None
    messages: list[Object] | None = None
    user: str | None = None  # None if `messages` holds all that comes before the first reply
    then: list[str] | None = None
    reactions: list[Object] | None = None
    report: Object | None = None
    tools: list[Object] | None = None
    writes: list[str] | None = None
    request: Object | None = None
    world: list[Object] | None = None
    state: Object | None = None
    tables: Object | None = None
    expect: list[Object]
    max_steps: int | None = None
    imported: bool | None = None
    proof: Object | None = None
    task: Task | None = None
    puppet: Puppetry | None = None
    origin: str = field(default="", compare=False)

    @property
    def turns(self) -> int:
        """How many requests the user makes. A reaction starts no new turn."""
        return len(self.then or ()) + 1

    @property
    def is_strict(self) -> bool:
        """Whether arguments are closed and words are held to more, as they are from format 2."""
        return self.format is not None

    @property
    def question(self) -> str:
        """What the user last said before the model's first reply."""
        said = [m["content"] for m in self.messages or () if m["role"] == "user"]
        return self.user or (text_in(said[-1]) if said else "")

    @property
    def is_variant(self) -> bool:
        """Whether `--variants` counts it. Other rows of a family, such as turns, all run."""
        return not self.is_strict or f"{self.name}/".startswith(f"{self.family}/")

    @property
    def only_forbids_calls(self) -> bool:
        return all(check.get("never") == "*" for check in self.expect) and not self.task

    @property
    def needs_proof(self) -> bool:
        is_exempt = self.imported or self.task or self.puppet
        return not is_exempt and bool(self.proof or not self.only_forbids_calls)

    def row(self) -> Object:
        return {key: value for key in FIELDS if (value := getattr(self, key)) is not None}

    @cached_property
    def scored_json(self) -> str:
        """All that can change a score, as one line. Run folders store it; digests cover it."""
        return dumps_line({k: v for k, v in self.row().items() if k not in _COMMENTARY})

    def with_usual_tools(self) -> "Case":
        """Its own tools stay as they were written, since digests cover them."""
        if all("parameters" in tool["function"] for tool in self.tools or ()):
            return self
        tools = [tool | {"function": usual_function(tool["function"])} for tool in self.tools or ()]
        return replace(self, tools=tools)

    @cached_property
    def schemas(self) -> dict[str, Object]:
        """Each offered tool's parameter schema, by name."""
        functions = (tool["function"] for tool in self.tools or ())
        return {function["name"]: function.get("parameters", {}) for function in functions}


FIELDS = tuple(item.name for item in fields(Case) if item.name != "origin")


def text_in(content: str | list[Object] | None) -> str:
    """The text of a message's content, which may be a list of parts."""
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if part["type"] == "text")
    return content or ""


def case_of(row: Object, origin: str = "") -> Case:
    """A row that is known to be valid."""
    values = {"family": row["name"]} | row
    if values.get("format") == FORMAT:
        del values["format"]
    return Case(**values, origin=origin)


@dataclass(frozen=True, kw_only=True)
class Pin:
    """Which cases a result is of. It is stored and published, so it never holds a local path.

    `id` is a Hub repo only when `source` is "hub". Otherwise it is a bundled suite's name, a
    file's or folder's name, or "rows". Only on a card that someone else wrote can `config` and
    `split` be unknown.
    """

    id: str
    source: Literal["bundled", "hub", "file", "rows"]
    config: str | None = "default"
    split: str | None = "test"
    revision: str | None = None  # the Hub commit that was read
    version: str | None = None
    benchmark: str | None = None
    digest: str = ""  # this and `cases` are filled in once the cases have been read
    cases: int = 0

    @property
    def is_published(self) -> bool:
        return self.source in ("bundled", "hub")

    @property
    def label(self) -> str:
        if self.revision:
            return f"{self.id}@{self.revision[:8]}"
        return f"{self.id} {self.version}" if self.version else self.id

    @property
    def reference(self) -> str:
        """As `--suite` takes it."""
        return f"{self.id}@{self.revision}" if self.revision else self.id

    def of(self, cases: Iterable[Case]) -> "Pin":
        """The same pin, with the digest and count of these cases."""
        digest = Digest()
        for case in cases:
            digest.add(case.scored_json)
        return replace(self, digest=str(digest), cases=digest.cases)


class LeftOut(TypedDict):
    """That a run has only some of a dataset's rows."""

    dataset: str
    ran: int
    rows: int | None  # None if --limit ended the reading, and they could not be counted
    message: str  # with how to run the rest


@dataclass(frozen=True)
class Suite:
    """`cases` is read once, lazily, and raises `SourceError` if any row that it read is bad."""

    pin: Pin
    cases: Iterable[Case]
    size: Callable[[], int | None] = lambda: None  # of the whole dataset, if that is quick to tell
    left_out: Callable[[], LeftOut | None] = lambda: None  # known once `cases` has been read


def case_digest(scored_json: str) -> str:
    """Enough to tell a case from another of its name."""
    return hashlib.sha256(scored_json.encode()).hexdigest()[:24]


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
