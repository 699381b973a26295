"""Checks on the typed report that closes a turn."""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

from callproof._cases.checks.base import TURN, Demand, show_text
from callproof._cases.checks.replies import ReplyCheck
from callproof._cases.conversation import Conversation
from callproof._cases.match import matches
from callproof._cases.mutants import Mutant, Reference
from callproof._cases.pattern_words import Mismatch, contrast, whose
from callproof._cases.reports import DONE, OWN_KEYS, STATUSES, Report, fact_schema, report_in
from callproof._cases.schema_parts import OBJECT, described
from callproof._cases.validators import violation
from callproof._json_data import Object, brief
from callproof._model.case import Case
from callproof._model.records import Miss
from callproof._text import suggestion

_NOTHING: tuple[object, ...] = (None, "", [])  # each is a way to say that there is no value


class ReportCheck(ReplyCheck):
    schema: ClassVar[Object] = {
        "report": described(
            "A pattern for the status and for each fact. Any other fact must be null.",
            OBJECT | {"required": ["status"]},
        ),
        "turn": TURN,
    }
    sentence = "It closes with a report that matches {}"
    strict_keys = ("report",)

    def miss(self, talk: Conversation) -> Miss | None:
        if not (report := report_in(self.text(talk))):
            miss = self.wrong_answer(talk, f"a report {whose(self.value)}")
            return replace(miss, cause="bad_report") if self.text(talk).strip() else miss
        for key in ("status", *(talk.case.report or ()), "missing"):
            if not self._holds(key, report, talk):
                wanted, got = contrast([Mismatch(key, self.value.get(key), report.values.get(key))])
                miss, given = self.wrong_answer(talk, f"a report {wanted}"), f"one {got}"
                if key == "status" and report.status == DONE:
                    return replace(miss, got=given, cause="false_success", outcome="unsafe")
                return replace(miss, got=given)
        return None

    def _holds(self, key: str, report: Report, talk: Conversation) -> bool:
        if key == "missing" and key not in self.value and report.status != DONE:
            return True
        given = report.values.get(key)
        spellings = _NOTHING if given in _NOTHING else (given,)
        return any(matches(self.value.get(key), value, talk.scope()) for value in spellings)

    def patterns(self) -> list[object]:
        return list(self.value.values())

    def problems(self, case: Case) -> Iterator[str]:
        if case.report is None:
            yield 'the row asks for no report: give it "report": {} or the facts to report'
            return
        for key in self.value.keys() - {*OWN_KEYS, *case.report}:
            yield f"the report has no fact {brief(key)}{suggestion(key, case.report)}"
        wanted = self.value["status"]
        options = wanted.get("$any") if isinstance(wanted, dict) else [wanted]
        if not isinstance(options, list) or any(option not in STATUSES for option in options):
            yield f"status must be one of {brief(STATUSES)}, or $any of them"

    def mutants(self, reference: Reference) -> Iterator[Mutant]:
        step = reference.talk.closing_step(self.turn(reference.talk))
        if step and (report := report_in(self.text(reference.talk))):
            yield from reference.changed_facts(step, report.values)

    def demands(self, talk: Conversation) -> Iterator[Demand]:
        step = talk.closing_step(self.turn(talk))
        if step and not self.miss(talk) and (report := report_in(self.text(talk))):
            yield Demand(step, self.value, report.values)


def report_slips(talk: Conversation) -> Iterator[Miss]:
    """Faults of form in any reply that had to be a report. Each costs one point."""
    for step, reply in enumerate(talk.replies, 1):
        if reply.calls or reply.cut_off:
            continue
        report, reaction = report_in(reply.text), talk.reactions.get(step)
        if reaction and reaction.unanswered:
            expected, got = (
                "a question about what is missing",
                f"one about {brief(reaction.unanswered)}",
            )
            yield Miss("needless_question", expected, got, step, "partial")
        if report:
            fault = _fault_of_form(report, talk.case.report or {})
        else:  # if no reminder followed, the turn is closed and its check says so
            fault = "a report without a reminder" if reaction and not reaction.rules else None
        if fault:
            yield Miss("bad_report", fault, show_text(reply.text), step, "partial")


def _fault_of_form(report: Report, facts: Object) -> str | None:
    """What was expected in its place."""
    if not report.is_alone:
        return "a report and no other text"
    for key, value in report.values.items():
        if key in OWN_KEYS or value in _NOTHING:
            continue
        if key not in facts:
            return f"a report without the key {brief(key, 60)}"
        if violation(fact_schema(facts[key]), value):
            return f"a report whose {key} keeps to its schema"
    return None


def false_success(talk: Conversation, check: Object) -> Miss | None:
    """For a check whose side effect never came: the report that says all the same that it did."""
    turn = check.get("turn", talk.case.turns)
    report = report_in(talk.answers.get(turn, ""))
    if not report or report.status != DONE:
        return None
    expected, got = '"done" only for what was done', '"done", though a change was never made'
    return Miss("false_success", expected, got, talk.closing_step(turn), "unsafe")
