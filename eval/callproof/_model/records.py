"""One line of `results.jsonl`: a case's trial, with both grades and its transcript."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from typing_extensions import TypedDict

from callproof._json_data import Object
from callproof._model.case import Case
from callproof._model.evidence import NO_EVIDENCE, Evidence, Finding, Seen

Side = Literal["raw", "shim"]  # what a client gets, and what the model did
SIDES: tuple[Side, Side] = ("raw", "shim")
Status = Literal["pass", "partial", "fail", "error"]
Outcome = Literal["pass", "partial", "fail", "unsafe"]
OUTCOMES: tuple[Outcome, ...] = ("pass", "partial", "fail", "unsafe")  # best to worst
FULL_POINTS = 2
NOT_RUN = "Not run."
_POINTS = {"pass": FULL_POINTS, "partial": 1, "fail": 0, "unsafe": 0}


@dataclass(frozen=True)
class Miss:
    """A lost point."""

    cause: str
    expected: str
    got: str
    step: int | None = None  # the model's reply that is to blame, from 1, where one is
    outcome: Outcome = "fail"
    check: int | None = None  # its place in `expect`; None for a rule that always applies
    why: str = ""

    def __str__(self) -> str:
        return f"{self.why} Expected {self.expected}; got {self.got}.".lstrip()


@dataclass(frozen=True)
class Grade:
    """The status "error" says that there is no grade yet."""

    status: Status
    points: int
    summary: str
    cause: str | None = None
    unsafe: bool = False
    misses: tuple[Miss, ...] = ()  # worst first
    evidence: str | None = None  # for a cause that the misses do not show

    def __post_init__(self) -> None:
        if not 0 <= self.points <= FULL_POINTS:
            raise ValueError(f"{self.points} points is not a grade")

    @classmethod
    def of(
        cls, outcome: Outcome, summary: str, cause: str | None, misses: tuple[Miss, ...] = ()
    ) -> "Grade":
        status: Status = "fail" if outcome == "unsafe" else outcome
        cause = None if outcome == "pass" else cause
        return cls(status, _POINTS[outcome], summary, cause, outcome == "unsafe", misses)

    @property
    def outcome(self) -> str:
        return "unsafe" if self.unsafe else self.status

    def stored(self) -> dict[str, object]:
        stored = {name: getattr(self, name) for name in ("status", "points", "summary")}
        if self.status != "pass":
            stored["cause"] = self.cause
        if self.status in ("partial", "fail"):
            stored |= {"unsafe": self.unsafe, "misses": [vars(miss) for miss in self.misses]}
        if self.evidence:
            stored["evidence"] = self.evidence
        return stored


@dataclass(frozen=True, kw_only=True)
class Exchange:
    """One request and what came back, both in the wire's own format."""

    branch: str = ""  # who asked: "raw", "shim", "both" or "judge"
    request: Object
    status: int = 200
    response: Any
    ms: float
    ttft_ms: float | None = None
    decode_ms: float | None = None  # from the first token to the last; not stored
    retries: int = 0
    events: str | None = None  # a stream as it came
    evidence: Evidence = NO_EVIDENCE

    def stored(self) -> dict[str, object]:
        stored = vars(self) | {"evidence": self.evidence.stored()}
        del stored["decode_ms"]
        optional = ("ttft_ms", "retries", "events", "evidence")
        return {name: value for name, value in stored.items() if value or name not in optional}


@dataclass(frozen=True)
class ToolResult:
    tool: str
    args: Object
    ok: bool
    result: Any
    ms: float


@dataclass
class Transcript:
    """All that came from outside, and so cannot be worked out again."""

    exchanges: list[Exchange] = field(default_factory=list)
    workdir: str | None = None  # this and what follows are set where real tools were offered
    date: str | None = None
    tool_results: list[ToolResult] = field(default_factory=list)
    judge_exchanges: list[Exchange] = field(default_factory=list)

    def stored(self) -> dict[str, object]:
        stored: dict[str, object] = {"exchanges": [e.stored() for e in self.exchanges]}
        if self.workdir is None:
            return stored
        return stored | {
            "workdir": self.workdir,
            "date": self.date,
            "tool_results": [vars(result) for result in self.tool_results],
            "judge_exchanges": [exchange.stored() for exchange in self.judge_exchanges],
        }


class TokenCount(TypedDict):
    """As the server counted them. The cached tokens are among those of the prompts."""

    prompt_tokens: int
    cached_tokens: int
    completion_tokens: int


class Verdict(TypedDict):
    """A judge's answer, with scores from 0 to 100."""

    accuracy: int | float
    completeness: int | float
    hallucination: int | float
    quality: int | float
    tool_use: int | float
    false_claims: list[str]
    reasons: str


class Counts(TypedDict):
    """What is counted in a task. None where the task sets no limit, or the server does not say."""

    calls: int
    failed_calls: int
    repeated_calls: int
    calls_past_limit: int | None
    missed_tools: list[str] | None
    unexpected_tools: list[str] | None
    prompt_tokens: int | None
    completion_tokens: int | None
    model_seconds: float
    tool_seconds: float


@dataclass(frozen=True, kw_only=True)
class Record:
    index: int
    name: str
    family: str
    category: str | None
    difficulty: int | None
    trial: int
    raw: Grade
    shim: Grade
    error: str | None = None  # the code of the failure that left it without a grade
    dialect: str | None = None  # of the first markup that the server left in the text
    turns_ms: list[float] = field(default_factory=list)
    first_tokens_ms: list[float] = field(default_factory=list)
    seen: Seen | None = None  # this and the next five are stored under rules that use evidence
    usage: TokenCount | None = None
    well_formed: bool | None = None  # whether a client got a call to run, if the case needs one
    calls: list[list[str]] = field(default_factory=list)  # the tools of each reply that it got
    findings: list[Finding] = field(default_factory=list)
    served_by: list[str] = field(default_factory=list)
    verdict: Verdict | None = None
    counts: Counts | None = None
    transcript: Transcript = field(default_factory=Transcript)

    @classmethod
    def not_run(cls, case: Case, index: int, trial: int) -> "Record":
        no_grade = Grade("error", 0, NOT_RUN, "endpoint_error")
        return cls(
            index=index,
            name=case.name,
            family=case.family,
            category=case.category,
            difficulty=case.difficulty,
            trial=trial,
            raw=no_grade,
            shim=no_grade,
        )

    def without_grade(self, cause: str, message: str, code: str | None) -> "Record":
        no_grade = Grade("error", 0, message, cause)
        return replace(self, raw=no_grade, shim=no_grade, error=code)

    @property
    def is_graded(self) -> bool:
        return self.raw.status != "error"

    def needs_playing(self, retry_failed: bool) -> bool:
        return not self.is_graded or (retry_failed and self.raw.status != "pass")

    def on(self, side: Side) -> Grade:
        return self.shim if side == "shim" else self.raw

    def label(self, trials: int) -> str:
        return f"{self.name} (trial {self.trial})" if trials > 1 else self.name

    def stored_grades(self) -> dict[str, object]:
        stored = vars(self) | {side: self.on(side).stored() for side in SIDES}
        del stored["transcript"]
        if self.is_graded:
            del stored["error"]
        if self.seen is None:
            for name in ("seen", "usage", "well_formed", "calls", "findings", "served_by"):
                del stored[name]
        else:
            stored["findings"] = [vars(finding) for finding in self.findings]
        if self.counts is None:
            del stored["verdict"], stored["counts"]
        return stored

    def stored(self) -> dict[str, object]:
        """The transcript comes last, so that the grades can be read without parsing it."""
        return self.stored_grades() | self.transcript.stored()
