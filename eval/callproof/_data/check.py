"""Validate source datasets and prove every case."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from callproof._cases.case import Case
from callproof._cases.prove import prove
from callproof._data.calibration import checked_samples
from callproof._data.locate import Stored
from callproof._data.rows import uniquely_named
from callproof._data.similar import NearDuplicates
from callproof._data.source import Source


@dataclass
class Findings:
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    proved: int = 0
    unproved: int = 0
    plays: int = 0
    texts: int = 0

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
    for source in sources:
        if source.kind == "cases":
            similar = NearDuplicates(findings.warnings)
            for _ in proved(source.cases(findings.problems), findings, similar):
                pass
        elif isinstance(source, Source):
            findings.texts += len(checked_samples(source, local, findings.problems))
    return findings


def proved(
    cases: Iterable[Case], findings: Findings, similar: NearDuplicates | None = None
) -> Iterator[Case]:
    """Pass each case on, after adding its proof to `findings`."""
    faulty = doubted = None  # variants repeat a fault, so stop at the first of each line
    for case in uniquely_named(cases, findings.problems):
        if case.origin == faulty:
            yield case
            continue
        proof = prove(case)
        findings.plays += proof.plays
        findings.unproved += bool(case.imported or case.task)
        findings.proved += not (case.imported or case.task) and not proof.problems
        if proof.problems:
            faulty = case.origin
            findings.problems += [f"{case.origin}: {case.name}: {p}" for p in proof.problems]
        if proof.warnings and case.origin != doubted:
            doubted = case.origin
            findings.warnings += [f"{case.origin}: {case.name}: {w}" for w in proof.warnings]
        if similar:
            similar.add(case)
        yield case
