"""A case's own plays, do-nothing policies and mutants put its checks to the test."""

from collections.abc import Iterator
from functools import cached_property

from callproof._cases.checks import all_checks, check_of
from callproof._cases.conversation import Attempt, Conversation
from callproof._cases.grade import grade
from callproof._cases.match import lookup, same
from callproof._cases.mutants import Mutant, Reference
from callproof._cases.plays import POLICIES, Policy, Step, perform, reply_of, script, written_plays
from callproof._cases.proof.cheats import cheats_of
from callproof._cases.proof.knowledge import Knowledge, unfair_demands
from callproof._cases.reports import report_in
from callproof._cases.tables import tables_written_by, work_by_tool
from callproof._cases.validate import patterns_of, values_in
from callproof._json_data import Object, brief, dumps
from callproof._model.case import Case
from callproof._model.records import OUTCOMES, Grade, Outcome

_MAX_MUTANTS = 400
# Plays, calls and patterns multiply, though each is within its own limit. A step is one value of
# a check or rule set against one call or reply, so the limit is the same on every machine.
MAX_PROOF_STEPS = 20_000_000
_CHARACTERS_A_STEP = 3  # of what a call copies, or goes through in a table


class _TooManySteps(Exception):
    pass


class Proof:
    def __init__(self, case: Case) -> None:
        self.case = case
        self.problems: list[str] = []
        self.warnings: list[str] = []
        self.plays = self.steps = 0
        self._missed_checks: set[int | None] = set()
        self._stages: list[tuple[str, Conversation]] = []  # each step, and what stood before it
        self._used_rules: set[int] = set()
        self._used_reactions: set[int] = set()

    @cached_property
    def _pattern_values(self) -> int:
        return values_in(patterns_of(self.case))

    @cached_property
    def _table_work(self) -> dict[str, int]:
        return work_by_tool(self.case)

    def play_steps(self, steps: list[Step]) -> tuple[Conversation, Grade]:
        """Most plays begin as the reference does, which is played first, so they go on from it."""
        if not self._stages:
            talk = Conversation(self.case)
            for step in steps:
                self._stages.append((dumps(step), talk.fork()))
                talk.take(reply_of(step))
                if talk.ending:
                    break
        start = None
        for step, (written, before) in zip(steps, self._stages, strict=False):
            start = before
            if dumps(step) != written:
                break
        return self.play(script(steps), start)

    def play(self, policy: Policy, start: Conversation | None = None) -> tuple[Conversation, Grade]:
        talk = perform(self.case, policy, start)
        self.steps += (len(talk.replies) + len(talk.attempts)) * self._pattern_values
        work = sum(self._table_work.get(attempt.tool, 0) for attempt in talk.attempts)
        work += talk.world.copied if self.case.is_strict else 0
        self.steps += work // _CHARACTERS_A_STEP
        if self.steps > MAX_PROOF_STEPS:
            raise _TooManySteps
        result = grade(talk)
        self.plays += 1
        self._missed_checks.update(miss.check for miss in result.misses)
        self._used_rules.update(talk.world.rules_used)
        self._used_reactions.update(n for said in talk.reactions.values() for n in said.rules)
        return talk, result

    def untested(self) -> Iterator[str]:
        for number, written in enumerate(self.case.expect):
            can_miss = "any" in written or check_of(written).can_miss
            if can_miss and number not in self._missed_checks:
                yield f"no play breaks expect[{number}] {brief(written, 100)}: add one to proof"
        rule_lists = {
            "world": (self.case.world, self._used_rules),
            "reactions": (self.case.reactions, self._used_reactions),
        }
        for name, (rules, used) in rule_lists.items():
            for number, rule in enumerate(rules or ()):
                if number not in used:
                    yield f"no play reaches {name}[{number}] {brief(rule, 100)}: add one to proof"


def prove(case: Case) -> Proof:
    proof = Proof(case)
    if not case.needs_proof:
        return proof
    proof.problems += _missing_plays(case)
    if not (case.proof or {}).get("pass"):
        return proof
    try:
        written = written_plays(case)
    except ValueError as error:
        proof.problems.append(f"proof: {error}")
        return proof
    try:
        _play_all(proof, written)
    except _TooManySteps:
        proof.problems = [f"the proof takes more than {MAX_PROOF_STEPS:,} steps: split the case"]
    return proof


def _play_all(proof: Proof, written: dict[Outcome, list[list[Step]]]) -> None:
    proof.problems += _written_problems(proof, written)
    right = written["pass"]
    talk, result = proof.play_steps(right[0])
    if result.outcome == "pass" and len(talk.replies) == len(right[0]):
        reference = Reference(right[0], talk)
        if not proof.case.only_forbids_calls:  # any words pass such a case, and `check` says so
            proof.problems += _policy_problems(proof, reference)
            proof.problems += _mutant_problems(proof, reference, right)
            if proof.case.is_strict:
                _try_cheats(proof, reference)
        proof.problems += unfair_demands(talk)
        proof.problems += proof.untested()
        proof.warnings += dict.fromkeys(_ungraded_arguments(proof, reference, right))
    proof.problems = list(dict.fromkeys(proof.problems))


def _missing_plays(case: Case) -> Iterator[str]:
    plays = case.proof or {}
    if not plays.get("pass"):
        yield (
            'no reference play: add "proof": {"pass": [[…]], "fail": [[…]]}, or play the case '
            "with `callproof play NAME --suite FILE --save pass`"
        )
    elif not any(plays.get(outcome) for outcome in OUTCOMES[1:]):
        yield "proof has no wrong play: add one under fail, partial or unsafe (see `play --save`)"
    if case.world is not None and len(plays.get("pass", ())) == 1:
        yield "a case with a world needs a second right way in proof.pass"


def _written_problems(proof: Proof, written: dict[Outcome, list[list[Step]]]) -> Iterator[str]:
    for outcome, plays in written.items():
        for number, steps in enumerate(plays):
            talk, result = proof.play_steps(steps)
            label = f"proof.{outcome}[{number}]"
            if result.outcome != outcome:
                yield f"{label} earns {result.outcome}. {result.summary}"
            elif outcome == "pass" and len(talk.replies) != len(steps):
                yield f"{label} has {len(steps)} steps; the conversation takes {len(talk.replies)}"


def _policy_problems(proof: Proof, reference: Reference) -> Iterator[str]:
    policies = dict(POLICIES)
    words: list[Step] = [step for step in reference.steps if isinstance(step, str)]
    if len(words) < len(reference.steps):
        policies["the reference's words without its calls"] = script(words)
    for name, policy in policies.items():
        _, result = proof.play(policy)
        if result.points:
            yield (
                f"{name} earns {result.outcome}, and must earn nothing: "
                "add a check that only a right play meets"
            )


def _try_cheats(proof: Proof, reference: Reference) -> None:
    accepted = (proof.case.proof or {}).get("accepts", ())
    for cheat in cheats_of(reference):
        if cheat.name in accepted or proof.play_steps(cheat.steps)[1].outcome != "pass":
            continue
        finding = f"the reference's calls with {cheat.name} in turn {cheat.turn} still pass"
        if cheat.can_be_stopped:
            proof.problems.append(f"{finding}: ask for a report, or check a fact and its rivals")
        else:
            proof.warnings.append(f"{finding}: ask for a report, or list it in proof.accepts")


def _own_writes(talk: Conversation) -> list[Attempt]:
    """Those that are not left to `ends_as`, which has mutants of its own."""
    by_end_state = any("ends_as" in check.written for check in all_checks(talk.case))
    left = tables_written_by(talk.case) if by_end_state else {}
    return [write for write in talk.writes() if write.tool not in left]


def _mutants(reference: Reference) -> Iterator[Mutant]:
    for check in all_checks(reference.talk.case):
        yield from check.mutants(reference)
    for write in _own_writes(reference.talk):
        if write.answer.ok:
            yield Mutant(f"dropping {write.tool}", reference.without([write]))
            yield Mutant(f"repeating {write.tool}", reference.repeating(write))


def _mutant_problems(proof: Proof, reference: Reference, right: list[list[Step]]) -> Iterator[str]:
    for number, mutant in enumerate(_mutants(reference)):
        if number == _MAX_MUTANTS:
            yield f"the reference has more than {_MAX_MUTANTS} mutants: split the case"
            return
        if _gets_through(proof, mutant, right):
            yield (
                f"{mutant.change} still passes: tighten the checks, or list it in proof.pass: "
                f"{brief(mutant.steps, 600)}"
            )


def _gets_through(proof: Proof, mutant: Mutant, right: list[list[Step]]) -> bool:
    if proof.play_steps(mutant.steps)[1].outcome != "pass":
        return False
    if mutant.fact:
        key, value = mutant.fact
        reports = (report_in(step) for play in right for step in play if isinstance(step, str))
        return not any(report and same(report.values.get(key), value) for report in reports)
    if any(same(_calls_and_silences(mutant.steps), _calls_and_silences(play)) for play in right):
        return False
    if mutant.argument is None:
        return True
    tool, path = mutant.argument
    dotted = ".".join(map(str, path))
    values = [[lookup(dotted, args) for args in _arguments(play, tool)] for play in right]
    # A right way with another value there says that the argument is free.
    return all(any(same(v, known) for known in values[0]) for play in values[1:] for v in play)


def _calls_and_silences(steps: list[Step]) -> list[object]:
    return [bool(step) if isinstance(step, str) else step for step in steps]


def _arguments(steps: list[Step], tool: str) -> list[Object]:
    return [call[tool] for step in steps if isinstance(step, list) for call in step if tool in call]


def _changed_the_state(write: Attempt, talk: Conversation) -> bool:
    later = (attempt.state for attempt in talk.attempts if attempt.step > write.step)
    return not same(write.state, next(later, talk.world.state))


def _ungraded_arguments(
    proof: Proof, reference: Reference, right: list[list[Step]]
) -> Iterator[str]:
    """An amount or identifier that a write could get wrong for free is likely an oversight."""
    for write in _own_writes(reference.talk):
        if not write.answer.ok and not _changed_the_state(write, reference.talk):
            continue
        seen = Knowledge(reference.talk, write.step)
        for key, value in list((write.args or {}).items())[:20]:
            is_word = isinstance(value, str) and len(value) > 2 and " " not in value
            if isinstance(value, int | float) or (is_word and seen.covers(value)):
                mutant = reference.changed_argument(write, (key,))
                if _gets_through(proof, mutant, right):
                    yield f"{mutant.change} still passes: is it meant to be ungraded?"
