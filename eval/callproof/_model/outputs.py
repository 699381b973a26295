"""What the functions of the Python API return. Each is also what its command's `--json` prints."""

from dataclasses import dataclass
from typing import Literal, NotRequired

from typing_extensions import TypedDict

from callproof._json_data import Object
from callproof._model.envelope import Envelope, Interval, PinJson, WellFormed
from callproof._model.records import Side, Status


class ProofCounts(TypedDict):
    ok: bool
    problems: list[str]
    warnings: list[str]
    proved: int
    unproved: int
    plays: int
    texts: int


class Changes(TypedDict):
    """The names of the rows that differ between two versions of a dataset."""

    added: list[str]
    changed: list[str]
    removed: list[str]
    reworded: list[str]  # changed only in what no score depends on: `about`, `tags` and `proof`
    reordered: bool
    unreadable: bool  # some older rows could not be compared


class Edit(TypedDict):
    """One field's change, and the rows that have it. A value is JSON text, cut to what differs."""

    names: list[str]
    field: str
    before: str | None  # None if there was none
    after: str | None


class PullRequest(TypedDict):
    name: str
    commit: str
    changes: Changes
    edits: list[Edit]
    other_files: list[str]  # changed, and not ours, so no check covers them
    least_next: str | None


class CheckResult(ProofCounts):
    pull_requests: list[PullRequest]


class BuildInfo(TypedDict):
    """What `build` says of its output. Readers recompute whatever a score depends on."""

    name: str
    version: str
    kind: Literal["cases", "calibration"]
    rows: int
    digest: str  # of the rows' scored content
    source_digest: str  # of the files under source/


class BuildResult(ProofCounts, BuildInfo):
    out: str


class ImportResult(TypedDict):
    out: str
    cases: int
    files: dict[str, int]
    skipped: list[str]
    unpassable: list[str]
    notes: list[str]


class PushResult(Changes):
    edits: list[Edit]
    repo: str
    is_new_repo: bool
    dry_run: bool
    commit: str | None
    is_new: bool
    tag: str | None
    least_next_tag: str | None
    pr_url: str | None
    pr_revision: str | None
    digest: str
    uploaded: list[str]
    deleted: list[str]


class ComparedRun(TypedDict):
    run_id: str
    label: str
    score: float
    interval: Interval
    unanswered: int
    left_out: int
    no_better_than_nothing: bool


class PairedTest(TypedDict, total=False):
    side: Side
    difference: float
    interval: Interval
    p_value: float | None
    verdict: Literal["better", "worse", "undecided", "incomplete"]
    cases_needed: int | None
    needed_for: float | None


class CaseChange(TypedDict):
    scenario_id: str
    category: str | None
    points: float
    before: str
    after: str
    cause: str | None
    summary: str


class CategoryChange(TypedDict):
    category: str
    label: str
    cases: int
    difference: float
    regressions: int
    improvements: int


class Rank(TypedDict):
    """`run`, `beats` and `tied_with` are places in the comparison's `runs`."""

    run: int
    rank: int | None
    beats: list[int]
    tied_with: list[int]


class GateFigures(TypedDict, total=False):
    """What a gate in CI goes by."""

    new_failures: list[str]  # the cases in which a later run lost points, or became unsafe
    families_at_stake: int  # those in which the first run has points to lose
    edited: list[str]  # the cases that --by-name paired although they differ


class CompareResult(PairedTest, GateFigures, total=False):
    """Two runs get a paired test and its details. More get a `ranking`."""

    whose: dict[str, float]  # the difference, split by whose fault each lost point was
    against_first: list["CompareResult"]  # with a ranking: each later run's test and details
    schema_version: str
    complete: bool
    cases: int
    families: int
    runs: list[ComparedRun]
    settings: dict[str, list[object]]
    warnings: list[str]
    regressions: list[str]
    improvements: list[str]
    safety_regressions: list[str]
    changes: list[CaseChange]
    categories: list[CategoryChange]
    other_side: PairedTest
    benchmarks: dict[str, PairedTest]
    ranking: list[Rank]


RungVerdict = Literal["holds", "damaged", "undecided"]


class Measured(TypedDict):
    """A run on the cases that count. What is None belongs to a file that gave no run."""

    run_id: str | None
    model: str
    label: str
    cases: int
    score: float | None
    score_interval: Interval | None
    well_formed: WellFormed | None
    no_better_than_nothing: bool
    tokens: int  # that the server processed
    bytes: NotRequired[int]  # on a ladder


class Rung(Measured):
    verdict: RungVerdict
    difference: float | None
    interval: Interval | None
    reasons: list[str]
    complete: bool
    stopped_early: bool
    baseline_tokens: int  # the reference's, on the same cases


class BaselineResult(GateFigures):
    schema_version: str
    side: Side
    margin: float
    baseline: Measured
    rungs: list[Rung]
    warnings: list[str]


class TranscriptsLink(TypedDict):
    repo: str
    revision: str


CardResult = TypedDict(
    "CardResult",
    {
        "model-index": list[Object],  # in the Hub's format
        "transcripts": TranscriptsLink,
        "replaced": list[str],  # a line for each earlier result that gave way
        "readme": str,
        "written": list[str],
        "removed": list[str],  # files of `.eval_results/` that no result belongs in
        "repo": str,
        "commit": str,
        "changed": bool,
        "pr_url": str | None,
        "pr_revision": str | None,
    },
    total=False,
)


class LadderResult(BaselineResult):
    pick: Rung | None
    card: NotRequired[CardResult]


class Verified(TypedDict):
    result: str
    verified: bool
    faults: list[str]  # the first problems
    fault_count: int
    notes: list[str]  # what was left unchecked
    replayed: int


class VerifyResult(TypedDict):
    verified: bool
    results: list[Verified]
    not_checked: list[str]
    cannot_prove: str


ClaimVerdict = Literal["exact", "within_noise", "another_model", "not_reproduced"]  # best to worst


class FlippedCase(TypedDict):
    name: str
    published: list[int]  # passes, and tries
    measured: list[int]


class RerunMetric(TypedDict):
    type: str
    name: str
    claimed: float
    verdict: ClaimVerdict
    measured: float
    difference: float
    tolerance: float
    flipped: list[FlippedCase]
    p_value: float | None


class ChangedSetting(TypedDict):
    setting: str
    claimed: object  # None where it is not known
    measured: object


class Rerun(TypedDict):
    result: str
    verdict: ClaimVerdict
    reproduced: bool
    run_id: str
    dataset: PinJson
    metrics: list[RerunMetric]
    same_model: bool | None  # None where that cannot be told
    model_note: str | None  # what shows that it was another, or may have been
    with_transcripts: bool
    differences: list[ChangedSetting]
    unpinned: list[str]
    transcripts_problem: str | None
    warnings: list[str]


class ReproduceResult(TypedDict):
    reproduced: bool
    verdict: ClaimVerdict
    rule: str
    results: list[Rerun]
    not_run: list[str]


class LeaderboardRow(TypedDict):
    rank: int | None
    source: str
    model: str  # as it was served, whatever the card's repo is called
    setup: str
    run_id: str | None
    value: float
    interval: Interval
    raw: float | None
    shim: float | None
    evidence: Literal["verified", "own_run", "claimed", "failed"]
    fault: str | None
    no_better_than_nothing: bool


class RankedApart(TypedDict):
    prompt: str  # what was sent besides the cases
    rows: list[LeaderboardRow]


class Leaderboard(TypedDict):
    schema_version: str
    dataset: PinJson
    scope: str
    side: Side
    metric: str
    measure: str
    rows: list[LeaderboardRow]
    apart: list[RankedApart]
    left_out: list[str]


class ReportResult(TypedDict, total=False):
    """Runs give `runs` and `comparison`. Cards give a `leaderboard`."""

    files: dict[str, str]
    runs: list[Envelope]
    comparison: CompareResult | None
    leaderboard: Leaderboard


@dataclass(frozen=True)
class GradeResult:
    """A conversation's grade: as a client gets it, and with `shim_` as the model wrote it."""

    status: Status
    points: int
    cause: str | None
    summary: str
    unsafe: bool
    shim_status: Status
    shim_points: int
    shim_cause: str | None
    shim_summary: str
    shim_unsafe: bool
