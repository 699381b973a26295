"""What the records show about blame: each cause with its evidence, and how much there was."""

from collections import Counter
from collections.abc import Iterable, Iterator

from callproof._json_data import brief
from callproof._model.causes import WHOSE, label_of
from callproof._model.envelope import CauseCount, Envelope, EvidenceCount, FindingCount
from callproof._model.records import FULL_POINTS, NOT_RUN, Record
from callproof._model.settings import Settings
from callproof._results.blocks import Items, Text
from callproof._text import count
from callproof._wire.profiles import profile_named

_CHANGES = ("call_swallowed", "call_changed", "call_renamed", "call_forced", "text_swallowed")

RETRIED = "its failed cases were run again (--retry-failed), which can only raise the score"


class Blame:
    """Sums that grow with the number of causes, and not of cases."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._points, self._cases, self._with_text = Counter[str](), Counter[str](), Counter[str]()
        self._findings = Counter[str]()
        self._cause_examples: dict[str, str] = {}
        self._finding_examples: dict[str, str] = {}
        self.seen = EvidenceCount(replies=0, texts=0, lost_cases=0, prompts=0)
        self.served_by: set[str] = set()
        self.warnings: list[str] = []

    def add(self, record: Record) -> None:
        raw, seen = record.raw, record.seen
        if lost := FULL_POINTS - raw.points:
            cause = raw.cause or ""
            self._points[cause] += lost
            self._cases[cause] += 1
            self._with_text[cause] += bool(seen and seen["texts"])
            self._cause_examples.setdefault(cause, f"{record.name}: {raw.evidence or raw.summary}")
        if seen:
            self.seen["replies"] += seen["replies"]
            self.seen["texts"] += seen["texts"]
            self.seen["lost_cases"] += bool(lost)
            self.seen["prompts"] += bool(lost and seen["prompts"])
        self._findings.update({finding.cause for finding in record.findings} - {raw.cause})
        for finding in record.findings:
            if finding.cause != raw.cause:
                self._finding_examples.setdefault(finding.cause, f"{record.name}: {finding.detail}")
        self.served_by.update(record.served_by)
        if warning := undeserved(record):
            self.warnings.append(warning)

    def causes(self) -> list[CauseCount]:
        """Every raw point that was lost, by cause, the largest first."""
        profile = profile_named(self._settings.server.backend, self._settings.setup.backend)
        return [
            CauseCount(
                cause=cause,
                label=label_of(cause),
                side=self._settings.rules.whose(cause),
                cases=self._cases[cause],
                points=points,
                fix=profile.fix_for(cause),
                evidence=self._cause_examples[cause],
                text_seen=self._with_text[cause],
            )
            for cause, points in self._points.most_common()
        ]

    def findings(self) -> list[FindingCount]:
        """What was amiss in cases without being their cause."""
        return [
            FindingCount(
                cause=cause,
                label=label_of(cause),
                side=self._settings.rules.whose(cause),
                cases=cases,
                evidence=self._finding_examples[cause],
            )
            for cause, cases in sorted(self._findings.items(), key=lambda item: (-item[1], item[0]))
        ]


def undeserved(record: Record) -> str | None:
    """A warning, if the case earned more than the model's own replies would have."""
    changes = (finding for finding in record.findings if finding.cause in _CHANGES)
    if record.raw.points <= record.shim.points or not (change := next(changes, None)):
        return None
    earned = "passed" if record.raw.status == "pass" else "earned a point"
    reason = f"only because of the server ({label_of(change.cause)})"
    return f"{record.name} {earned} {reason}. {change.detail}"


def why_not_publishable(settings: Settings, served_by: Iterable[str]) -> str | None:
    """For a complete run. The words follow "not publishable, as"."""
    if settings.retried_failed:
        return RETRIED
    if settings.server_changed:
        return f"the deployment changed while it ran: {settings.server_changed}"
    if len(names := sorted(served_by)) > 1:
        return f"its replies came from more than one model: {brief(names, 300)}"
    return None


def evidence_blocks(envelope: Envelope) -> Iterator[Items | Text]:
    causes = [f"{cause['label']}: {cause['evidence']}" for cause in envelope["causes"]]
    causes = [line for line in causes if not line.endswith(NOT_RUN)]
    yield Items("Evidence, from the first case of each cause", causes)
    yield Items("Also seen, though not the cause", list(map(_finding_line, envelope["findings"])))
    if seen := envelope.get("evidence"):
        yield Text(_how_much(seen))


def _finding_line(found: FindingCount) -> str:
    cases = count(found["cases"], "case")
    return f"{found['label']} ({WHOSE[found['side']]}, {cases}): {found['evidence']}"


def _how_much(seen: EvidenceCount) -> str:
    if not seen["texts"] and not seen["prompts"]:
        return "The server did not show what the model wrote, so the blame rests on its replies."
    replies, lost = count(seen["replies"], "reply", "replies"), count(seen["lost_cases"], "case")
    words = f"The server showed what the model wrote in {seen['texts']:,} of {replies}"
    if seen["lost_cases"]:
        words += f", and the prompt that it read in {seen['prompts']:,} of {lost} that lost points"
    return f"{words}."
