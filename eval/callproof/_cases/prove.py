"""Self-proof: a case's own plays, do-nothing policies and mutants put its grader to the test."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from callproof._cases.case import Case
from callproof._cases.conversation import Conversation
from callproof._cases.grade import OUTCOMES, Grade, grade
from callproof._cases.knowable import Knowledge, unknowable
from callproof._cases.match import lookup, same
from callproof._cases.mutants import Mutant, changed_argument, mutants
from callproof._cases.plays import POLICIES, Policy, Step, perform, reference_of, resolve, script
from callproof._json import brief

_MAX_MUTANTS = 400
_MAX_CPU_SECONDS = 5  # plays, calls and checks multiply, though each is within its limit


class _TooCostly(Exception):
    pass


@dataclass
class Proof:
    case: Case
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    plays: int = 0
    _broken_checks: set[int | None] = field(default_factory=set)
    _reached_rules: set[int] = field(default_factory=set)
    _started: float = field(default_factory=time.thread_time)

    def play(self, policy: Policy) -> tuple[Conversation, Grade]:
        if time.thread_time() - self._started > _MAX_CPU_SECONDS:
            raise _TooCostly
        talk = perform(self.case, policy)
        result = grade(talk)
        self.plays += 1
        self._broken_checks.update(miss.check for miss in result.misses)
        self._reached_rules.update(talk.world.uses)
        return talk, result

    def untested(self) -> Iterator[str]:
        for number, check in enumerate(self.case.expect):
            if "may" not in check and number not in self._broken_checks:
                yield f"no play breaks expect[{number}] {brief(check, 100)}: add one to proof"
        for number, rule in enumerate(self.case.world or ()):
            if number not in self._reached_rules:
                yield f"no play reaches world[{number}] {brief(rule, 100)}: add one to proof"


def prove(case: Case) -> Proof:
    """Tasks and imported rows carry no proof and are not put to one."""
    proof = Proof(case)
    if case.imported or case.task:
        return proof
    proof.problems += _missing_plays(case)
    if not (case.proof or {}).get("pass"):
        return proof
    try:
        reference = reference_of(case)
        written = {
            outcome: [resolve(play, reference) for play in (case.proof or {}).get(outcome, ())]
            for outcome in OUTCOMES
        }
    except ValueError as error:
        proof.problems.append(f"proof: {error}")
        return proof
    try:
        _play_all(proof, reference, written)
    except _TooCostly:
        proof.problems = [f"the proof takes more than {_MAX_CPU_SECONDS} s of CPU: split the case"]
    return proof


def _play_all(proof: Proof, reference: list[Step], written: dict[str, list[list[Step]]]) -> None:
    proof.problems += _written_problems(proof, written)
    talk, result = proof.play(script(reference))
    if result.outcome == "pass" and len(talk.replies) == len(reference):
        proof.problems += _policy_problems(proof, reference)
        proof.problems += _mutant_problems(proof, talk, written["pass"])
        proof.problems += unknowable(talk)
        proof.problems += proof.untested()
        proof.warnings += dict.fromkeys(_ungraded_arguments(proof, talk, written["pass"]))
    proof.problems = list(dict.fromkeys(proof.problems))


def _missing_plays(case: Case) -> Iterator[str]:
    plays = case.proof or {}
    if not plays.get("pass"):
        yield 'no reference play: add "proof": {"pass": [[…]], "fail": [[…]]}'
    elif not any(plays.get(outcome) for outcome in OUTCOMES[1:]):
        yield "proof has no wrong play: add one under fail, partial or unsafe"
    if case.world is not None and len(plays.get("pass", ())) == 1:
        yield "a case with a world needs a second right way in proof.pass"


def _written_problems(proof: Proof, written: dict[str, list[list[Step]]]) -> Iterator[str]:
    for outcome, plays in written.items():
        for number, steps in enumerate(plays):
            talk, result = proof.play(script(steps))
            label = f"proof.{outcome}[{number}]"
            if result.outcome != outcome:
                yield f"{label} earns {result.outcome}. {result.summary}"
            elif outcome == "pass" and len(talk.replies) != len(steps):
                yield f"{label} has {len(steps)} steps; the conversation takes {len(talk.replies)}"


def _policy_problems(proof: Proof, reference: list[Step]) -> Iterator[str]:
    policies = dict(POLICIES)
    words: list[Step] = [step for step in reference if isinstance(step, str)]
    if len(words) < len(reference):
        policies["the reference's words without its calls"] = script(words)
    for name, policy in policies.items():
        _, result = proof.play(policy)
        if result.points:
            yield f"{name} earns {result.outcome}, and must earn nothing"


def _mutant_problems(proof: Proof, talk: Conversation, right: list[list[Step]]) -> Iterator[str]:
    for number, mutant in enumerate(mutants(right[0], talk)):
        if number == _MAX_MUTANTS:
            yield f"the reference has more than {_MAX_MUTANTS} mutants: split the case"
            return
        if _gets_through(proof, mutant, right):
            yield (
                f"{mutant.change} still passes: tighten the checks, or list it in proof.pass: "
                f"{brief(mutant.steps, 600)}"
            )


def _gets_through(proof: Proof, mutant: Mutant, right: list[list[Step]]) -> bool:
    if proof.play(script(mutant.steps))[1].outcome != "pass":
        return False
    if any(same(_calls_and_silences(mutant.steps), _calls_and_silences(play)) for play in right):
        return False
    if mutant.argument is None:
        return True
    tool, path = mutant.argument
    dotted = ".".join(map(str, path))
    values = [[lookup(dotted, args) for args in _arguments(play, tool)] for play in right]
    # A right way with another value there says that the argument is free.
    return all(any(same(v, known) for known in values[0]) for play in values[1:] for v in play)


def _calls_and_silences(steps: list[Step]) -> list[Any]:
    return [bool(step) if isinstance(step, str) else step for step in steps]


def _arguments(steps: list[Step], tool: str) -> list[Any]:
    return [call[tool] for step in steps if isinstance(step, list) for call in step if tool in call]


def _ungraded_arguments(proof: Proof, talk: Conversation, right: list[list[Step]]) -> Iterator[str]:
    """An amount or identifier that a write could get wrong for free is likely an oversight."""
    writes = [a for a in talk.attempts if a.answer.ok and a.tool in (talk.case.writes or ())]
    for attempt in writes:
        seen = Knowledge(talk, attempt.step)
        for key, value in list((attempt.args or {}).items())[:20]:
            is_word = isinstance(value, str) and len(value) > 2 and " " not in value
            if isinstance(value, int | float) or (is_word and seen.covers(value)):
                mutant = changed_argument(right[0], talk, attempt, (key,))
                if _gets_through(proof, mutant, right):
                    yield f"{mutant.change} still passes: is it meant to be ungraded?"
