"""One case, played and graded twice: raw and shim. Everything that plays a case calls `play`."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol

from callproof._cases.conversation import NOT_AN_OBJECT, Conversation, unknown_tool
from callproof._cases.grade import grade
from callproof._json_data import dumps
from callproof._model.case import Case
from callproof._model.evidence import Evidence, Finding, Seen
from callproof._model.messages import Answer, Call, Refusal, Reply
from callproof._model.records import FULL_POINTS, Grade, Record
from callproof._model.rules import Rules, current_rules
from callproof._model.settings import Filler, Settings
from callproof._play.blame import blamed
from callproof._play.filler import behind_filler
from callproof._play.findings import findings_in
from callproof._play.outside import Branch, Outside
from callproof._play.reading import Reading, read
from callproof._play.steps import PlayedStep
from callproof._results.measures import is_well_formed, tokens_of, tools_called
from callproof._text import has_surrogate
from callproof._wire.failures import Failure


@dataclass(frozen=True, kw_only=True)
class Job:
    """A trial of a case, with those of the run's settings that shape its conversation."""

    case: Case
    index: int = 0
    trial: int = 0
    rules: Rules = field(default_factory=current_rules)
    system_prompt: str | None = None
    filler: Filler | None = None
    context_size: int | None = None
    failed_before: str | None = None  # the error that left it without a grade, when resumed


def job_in(settings: Settings, index: int, case: Case, trial: int) -> Job:
    setup = settings.setup
    return Job(
        case=replace(case, max_steps=most) if (most := setup.options.max_turns) else case,
        index=index,
        trial=trial,
        rules=settings.rules,
        system_prompt=setup.options.system_prompt,
        filler=setup.filler,
        context_size=settings.server.context_size,
    )


class Grader(Protocol):
    """What a play needs from the kind of run that it is part of."""

    def staged(self, case: Case, outside: Outside) -> Case:
        """The case as the model meets it."""

    async def graded(self, record: Record, episode: "Episode") -> Record:
        """The final record. The one passed in holds the grades that the case's checks give."""


async def play(job: Job, grader: Grader, outside: Outside) -> Record:
    record = replace(
        Record.not_run(job.case, job.index, job.trial),
        category=job.rules.category(job.case.category),
        transcript=outside.transcript,
    )
    case = grader.staged(behind_filler(job.case, job.filler), outside)
    episode = Episode(Conversation(case, job.system_prompt, job.rules), outside, job.context_size)
    try:
        await episode.converse()
    except Failure as failure:
        outside.failure = failure
        return record.without_grade(failure.cause, failure.message, failure.code)
    raw, shim = episode.grades()
    record = replace(
        record,
        raw=raw,
        shim=shim,
        dialect=episode.dialect,
        turns_ms=[exchange.ms for exchange in outside.answered],
        first_tokens_ms=[e.ttft_ms for e in outside.answered if e.ttft_ms is not None],
    )
    if job.rules.uses_evidence:
        record = _with_evidence(record, episode)
    return await grader.graded(record, episode)


def _with_evidence(record: Record, episode: "Episode") -> Record:
    replies = [(s, s.arrived) for s in episode.all_steps if isinstance(s.arrived, Reply)]
    offered = [step.evidence for step, _ in replies if step.prompt.tools]
    seen = Seen(
        replies=len(offered),
        texts=sum(evidence.written is not None for evidence in offered),
        prompts=sum(step.evidence.prompt is not None for step in episode.all_steps),
    )
    served_by = sorted({reply.served_by for _, reply in replies} - {""})
    return replace(
        record,
        seen=seen,
        usage=tokens_of(reply for _, reply in replies),
        well_formed=is_well_formed(episode.raw.case, episode.raw.replies),
        calls=tools_called(episode.raw.replies),
        findings=episode.findings,
        served_by=served_by,
    )


class Episode:
    """Raw takes each reply as a client gets it. Shim takes it as the model wrote it.

    They are one conversation up to the first step at which those differ. There it forks.
    """

    def __init__(self, talk: Conversation, outside: Outside, context_size: int | None) -> None:
        self.raw = self.shim = talk
        self.outside, self._context_size = outside, context_size
        self.all_steps: list[PlayedStep] = []
        self.fork: PlayedStep | None = None
        self._shim_steps: list[PlayedStep] = []

    async def converse(self) -> None:
        self._shim_steps = steps = await self._finish(self.raw, "both")
        if not any(step.differs for step in steps):
            await self._examine(self.raw, steps, wants_text=True)
        self.fork = next((step for step in steps if step.differs), None)
        if self.fork:
            self.outside.fork_after(self.fork.exchange)
            self.shim = self.fork.before.fork()
            await self._take(self.shim, self.fork.own)
            self._shim_steps = steps[: self.fork.number] + await self._finish(self.shim, "shim")
            await self._examine(self.shim, self._shim_steps, wants_text=False)

    async def _finish(self, talk: Conversation, branch: Branch) -> list[PlayedStep]:
        steps = []
        while not talk.ending:
            prompt, number = talk.prompt(), len(self.all_steps)
            exchange, arrived, _ = await self.outside.ask(branch, prompt)
            reading = self._read(arrived, exchange.evidence)
            evidence, retries = exchange.evidence, exchange.retries
            steps.append(
                PlayedStep(talk.fork(), prompt, number, arrived, evidence, reading, retries)
            )
            self.all_steps.append(steps[-1])
            await self._take(talk, steps[-1].own if branch == "shim" else arrived)
        return steps

    def _read(self, arrived: Reply | Refusal, evidence: Evidence) -> Reading | None:
        reading = read(arrived, evidence, self.raw.case.tools, self.raw.rules)
        if reading and self.outside.tools and isinstance(arrived, Reply) and arrived.calls:
            return replace(reading, reply=None)  # real tools have run, and cannot be forked
        return reading

    async def _examine(self, talk: Conversation, steps: list[PlayedStep], wants_text: bool) -> None:
        """If points were lost, get more evidence for the step that is to blame."""
        if not self.outside.examiner or not (misses := grade(talk).misses):
            return
        step = steps[(misses[0].step or len(steps)) - 1]
        if step.evidence.prompt is None:
            step.evidence = await self.outside.examine(
                step.exchange, step.prompt, step.arrived, wants_text
            )
            step.reading = self._read(step.arrived, step.evidence)

    async def _take(self, talk: Conversation, reply: Reply | Refusal) -> None:
        if isinstance(reply, Refusal):
            talk.stop(reply.cause, reply.message)
        elif self.outside.tools and not reply.cut_off:
            talk.take(reply, [await self._use_real_tool(call) for call in reply.calls])
        else:
            talk.take(reply)

    async def _use_real_tool(self, call: Call) -> Answer:
        """A real tool checks its own arguments."""
        if call.name not in self.raw.case.schemas:
            return unknown_tool(call.name)
        args = call.parsed()
        if args is None or has_surrogate(dumps(args)):
            return NOT_AN_OBJECT
        return await self.outside.use(call.name, args)

    @property
    def dialect(self) -> str | None:
        """Of the first markup that the server left in the text."""
        dialects = (step.reading.dialect for step in self._shim_steps if step.reading)
        return next(filter(None, dialects), None)

    @cached_property
    def findings(self) -> list[Finding]:
        if not self.shim.rules.uses_evidence:
            return []
        return findings_in(self.shim, self._shim_steps, self._context_size)

    def grades(self) -> tuple[Grade, Grade]:
        """Raw and shim, each with the cause that is to blame."""
        shim = blamed(grade(self.shim), self.shim, self.findings)
        return (self.raw_beside(shim, grade(self.raw)) if self.fork else shim), shim

    def raw_beside(self, shim: Grade, raw: Grade) -> Grade:
        """Where a faithful server would not have helped, the shim's cause says what would."""
        assert self.fork and self.fork.reading
        if raw.points == FULL_POINTS:
            return raw
        if shim.points > raw.points:
            reading = self.fork.reading  # markup that was left in the text is in the summary
            return replace(
                raw, cause=reading.cause, evidence=None if reading.dialect else reading.detail
            )
        evidence = shim.evidence or shim.summary
        if not self.fork.reading.dialect:
            evidence += f" {self.fork.reading.detail}"
        is_news = self.shim.rules.uses_evidence and evidence != raw.summary
        return replace(raw, cause=shim.cause, evidence=evidence if is_news else None)
