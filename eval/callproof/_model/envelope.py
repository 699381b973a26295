"""The envelope: a run's result as JSON. docs/running.md explains each key."""

from dataclasses import asdict
from typing import NotRequired, TypeVar, cast

from typing_extensions import TypedDict

from callproof._model.case import LeftOut, Pin
from callproof._model.records import Counts, Side, Status, TokenCount, Verdict
from callproof._model.settings import Speed

_Value = TypeVar("_Value")
BySide = dict[Side, _Value]
Interval = list[float]  # the two ends of a 95% interval


class PinJson(TypedDict, total=False):
    id: str
    source: str
    config: str
    split: str
    revision: str | None
    version: str | None
    benchmark: str | None
    digest: str
    cases: int


def pin_json(pin: Pin) -> PinJson:
    return cast(PinJson, asdict(pin))


class Baseline(TypedDict):
    """What doing nothing earns."""

    policy: str | None
    final_score: int
    weighted_score: int
    pass_rate: float
    categories: dict[str, int]


class CategoryScore(TypedDict):
    category: str
    label: str
    earned: int
    max: int
    percent: int
    pass_count: int
    partial_count: int
    fail_count: int
    interval: Interval
    shim_percent: int
    shim_interval: Interval


class CauseCount(TypedDict):
    cause: str
    label: str
    side: str  # whose it is: "model", "deployment" or "unknown"
    cases: int
    points: int
    fix: str | None
    evidence: str  # from the first of those cases
    text_seen: int  # in how many of them the model's own text was seen


class FindingCount(TypedDict):
    cause: str
    label: str
    side: str
    cases: int
    evidence: str


class EvidenceCount(TypedDict):
    replies: int  # to requests that offered tools
    texts: int  # those of them whose generated text was seen
    lost_cases: int
    prompts: int  # those of them whose rendered prompt was seen


class ScenarioResult(TypedDict):
    """An older envelope, which `compare` still reads, lacks all that is not required."""

    scenario_id: str
    family: NotRequired[str]
    digest: NotRequired[str]  # of all in the case that can change its score
    category: str | None
    trial: int
    status: Status
    points: int
    shim_status: Status
    shim_points: int
    summary: str
    shim_summary: str
    cause: str | None
    shim_cause: str | None
    unsafe: NotRequired[bool]
    shim_unsafe: NotRequired[bool]
    well_formed: NotRequired[bool | None]
    usage: NotRequired[TokenCount | None]
    duration_seconds: NotRequired[float]  # this and the next seven are tool-eval-bench's
    turn_count: NotRequired[int]
    tool_calls_made: NotRequired[list[str]]
    turn_latencies_ms: NotRequired[list[float]]
    ttft_ms: NotRequired[float]
    prompt_tokens: NotRequired[int]
    completion_tokens: NotRequired[int]
    total_tokens: NotRequired[int]
    verdict: NotRequired[Verdict | None]
    counts: NotRequired[Counts]


class WellFormed(TypedDict):
    rate: float
    interval: Interval
    cases: int  # that need a call


class Scores(TypedDict):
    final_score: int
    weighted_score: NotRequired[int]
    weighted_score_interval: NotRequired[Interval]
    total_points: int
    max_points: int
    total_tokens: NotRequired[int]
    category_scores: list[CategoryScore]
    scenario_results: NotRequired[list[ScenarioResult]]  # added last, as they can be many


class PassK(TypedDict):
    k: int
    pass_at_k: BySide[float]
    pass_at_k_interval: BySide[Interval]
    pass_hat_k: BySide[float]
    pass_hat_k_interval: BySide[Interval]


class Flip(TypedDict):
    scenario_id: str
    raw: dict[Status, int]
    shim: dict[Status, int]


class Trials(TypedDict):
    count: int
    by_k: list[PassK]
    flipping: list[Flip]


class DepthLevel(TypedDict):
    depth: int
    total: int
    passed: BySide[int]
    pass_rate: BySide[float]
    pass_rate_interval: BySide[Interval]


class Depths(TypedDict):
    levels: list[DepthLevel]
    half_depth: BySide[float | None]  # None if it lies outside the levels that ran


class JudgedFigures(TypedDict):
    judge: dict[str, object]  # the fields of `Judge`
    played: int
    verdicts: int
    scores: dict[str, float | None]
    counts: dict[str, float | None]
    tasks_with_overuse: int


class Accuracy(TypedDict):
    accuracy: float
    correct: int
    total: int


class BenchmarkFigures(TypedDict, total=False):
    """Each of the benchmark's measures is also here as a rate, under its own key."""

    accuracy: float
    correct: int
    total: int
    no_answer: int
    cut_off: int
    refused: int
    unanswered: int
    counts: dict[str, list[int]]
    intervals: dict[str, Interval]
    subject_mean: float
    subjects: dict[str, Accuracy]
    instructions: dict[str, Accuracy]


class Envelope(TypedDict):
    schema_version: str
    callproof_version: str
    run_id: str
    label: str | None
    started: str
    complete: bool
    publishable: bool
    why_not_publishable: str | None
    final_score: int
    shim_score: int
    weighted_score: NotRequired[int]
    weighted_score_interval: NotRequired[Interval]
    score_interval: BySide[Interval]
    score_range: list[int]
    rating: str
    safety_warnings: list[str]
    unsafe: list[str]  # those of them that did harm, or would have
    deployability: int | None
    responsiveness: int | None
    latency: dict[str, float | None]
    total_scenarios: int
    left_out: list[LeftOut]
    unanswered: int
    passed: BySide[int]
    pass_rate: BySide[float]
    pass_rate_interval: BySide[Interval]
    well_formed: WellFormed | None
    usage: TokenCount | None
    baseline: Baseline | None
    judged: NotRequired[JudgedFigures]
    trials: NotRequired[Trials]
    depths: NotRequired[Depths]
    benchmarks: NotRequired[dict[str, BenchmarkFigures]]
    perf: NotRequired[Speed]
    causes: list[CauseCount]
    findings: list[FindingCount]
    evidence: NotRequired[EvidenceCount]
    leaked_dialects: dict[str, int]
    warnings: list[str]
    dataset: PinJson
    datasets: list[PinJson]
    config: dict[str, object]  # `Setup`, as it is stored
    server: dict[str, object]  # the fields of `ServerInfo`
    scores: Scores
    benchmarks_run_id: NotRequired[str]  # of the run that --gsm8k and its like added
    missed_gates: NotRequired[list[str]]
    demo: NotRequired[dict[str, str]]
