"""Validate source datasets and prove every case."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import cast

from callproof._calib.samples import checked_samples
from callproof._cases.proof.prove import prove
from callproof._data.locate import Stored
from callproof._data.rows import uniquely_named
from callproof._data.source import MANIFEST, Source, toml_place
from callproof._events import listener
from callproof._hub.card_rules import license_problem
from callproof._model.case import Case
from callproof._model.outputs import ProofCounts
from callproof._release.similar import NearDuplicates
from callproof._text import count

_STEPS_A_LINE = 5_000_000  # of progress: about a second of proving


@dataclass
class Findings:
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    proved: int = 0
    unproved: int = 0
    plays: int = 0
    texts: int = 0

    def counts(self) -> ProofCounts:
        return cast(ProofCounts, {"ok": not self.problems} | asdict(self))

    def add(self, other: "Findings", reword: Callable[[str], str]) -> None:
        self.problems += map(reword, other.problems)
        self.warnings += map(reword, other.warnings)
        self.proved += other.proved
        self.unproved += other.unproved
        self.plays += other.plays
        self.texts += other.texts


def check_sources(sources: Sequence[Source | Stored], findings: Findings | None = None) -> Findings:
    findings = findings or Findings()
    local = [source for source in sources if isinstance(source, Source)]
    findings.warnings += (warning for source in local for warning in manifest_warnings(source))
    for source in sources:
        if source.kind == "cases":
            similar = NearDuplicates(findings.warnings)
            for _ in proved(source.cases(findings.problems), findings, similar):
                pass
        elif isinstance(source, Source):
            findings.texts += len(checked_samples(source, local, findings.problems))
    return findings


def manifest_warnings(source: Source) -> list[str]:
    """Only `push` must refuse these."""
    problem = license_problem(source.manifest.license)
    return [f"{toml_place(source.path / MANIFEST, 'license')}: {problem}"] if problem else []


def proved(
    cases: Iterable[Case], findings: Findings, similar: NearDuplicates | None = None
) -> Iterator[Case]:
    """Pass each case on, after adding its proof to `findings`."""
    # Variants repeat a problem, so only the first of each source line is reported.
    failed_line = warned_line = None
    steps = 0
    first_idle, idle = "", 0
    for case in uniquely_named(cases, findings.problems):
        if case.only_forbids_calls:
            first_idle, idle = first_idle or f"{case.origin}: {case.name}", idle + 1
        if case.origin == failed_line:
            yield case
            continue
        proof = prove(case)
        findings.plays += proof.plays
        findings.unproved += not case.needs_proof
        findings.proved += case.needs_proof and not proof.problems
        if (steps := steps + proof.steps) > _STEPS_A_LINE:
            steps = 0
            listener().tell(f"{count(findings.proved, 'case')} proved so far, up to {case.name}.")
        if proof.problems:
            failed_line = case.origin
            findings.problems += [f"{case.origin}: {case.name}: {p}" for p in proof.problems]
        if proof.warnings and case.origin != warned_line:
            warned_line = case.origin
            findings.warnings += [f"{case.origin}: {case.name}: {w}" for w in proof.warnings]
        if similar and not case.puppet:  # checks of a server are meant to differ in one thing
            similar.add(case)
        yield case
    if idle:
        others = f" and {count(idle - 1, 'other')} like it" if idle > 1 else ""
        findings.warnings.append(
            f"{first_idle}: doing nothing passes this case{others}, as it only forbids calls. "
            "A run says what doing nothing earns."
        )
