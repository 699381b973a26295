"""Validate source datasets and prove every case."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from callproof._cases.case import Case
from callproof._cases.prove import prove
from callproof._data.calibration import checked_samples
from callproof._data.rows import uniquely_named
from callproof._data.source import Source


@dataclass
class Findings:
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    proved: int = 0
    unproved: int = 0
    plays: int = 0
    texts: int = 0


def check_sources(sources: list[Source]) -> Findings:
    findings = Findings()
    for source in sources:
        if source.manifest.kind == "cases":
            for _ in proved(source.cases(findings.problems), findings):
                pass
        else:
            findings.texts += len(checked_samples(source, sources, findings.problems))
    return findings


def proved(cases: Iterable[Case], findings: Findings) -> Iterator[Case]:
    """Pass each case on, after adding its proof to `findings`."""
    faulty = doubted = None  # variants repeat a fault, so report one variant of each line
    for case in uniquely_named(cases, findings.problems):
        proof = prove(case)
        findings.plays += proof.plays
        findings.unproved += bool(case.imported)
        findings.proved += not case.imported and not proof.problems
        if proof.problems and case.origin != faulty:
            faulty = case.origin
            findings.problems += [f"{case.origin}: {case.name}: {p}" for p in proof.problems]
        if proof.warnings and case.origin != doubted:
            doubted = case.origin
            findings.warnings += [f"{case.origin}: {case.name}: {w}" for w in proof.warnings]
        yield case
