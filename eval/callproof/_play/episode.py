"""One case, played and graded twice: raw and shim. Everything that plays a case calls `play`."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from callproof._cases.conversation import NOT_AN_OBJECT, Conversation, unknown_tool
from callproof._cases.grade import grade
from callproof._json_data import Object, dumps
from callproof._model.case import Case
from callproof._model.messages import Answer, Call, Refusal, Reply
from callproof._model.records import Grade, Record
from callproof._model.rules import Rules, current_rules
from callproof._model.settings import Filler, Settings
from callproof._play.blame import blamed
from callproof._play.filler import behind_filler
from callproof._play.outside import Outside
from callproof._text import has_surrogate
from callproof._wire.failures import Failure
from callproof.shim import recover
from callproof.shim._reasoning import split_reasoning


@dataclass(frozen=True, kw_only=True)
class Job:
    """A trial of a case, with those of the run's settings that shape its conversation."""

    case: Case
    index: int = 0
    trial: int = 0
    rules: Rules = field(default_factory=current_rules)
    system_prompt: str | None = None
    filler: Filler | None = None


def job_in(settings: Settings, index: int, case: Case, trial: int) -> Job:
    setup = settings.setup
    return Job(
        case=case,
        index=index,
        trial=trial,
        rules=settings.rules,
        system_prompt=setup.options.system_prompt,
        filler=setup.filler,
    )


class Grader(Protocol):
    """What a play needs from the kind of run that it is part of."""

    def staged(self, case: Case, outside: Outside) -> Case:
        """The case as the model meets it."""

    async def graded(self, record: Record, episode: "Episode") -> Record:
        """The final record. The one passed in holds the grades that the case's checks give."""


async def play(job: Job, grader: Grader, outside: Outside) -> Record:
    record = replace(Record.not_run(job.case, job.index, job.trial), transcript=outside.transcript)
    case = grader.staged(behind_filler(job.case, job.filler), outside)
    episode = Episode(Conversation(case, job.system_prompt, job.rules), outside)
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
    return await grader.graded(record, episode)


class Episode:
    """The two sides share one conversation until a reply leaks a call as markup in its text.

    There it forks: raw takes the reply as text, and shim takes the calls.
    """

    def __init__(self, talk: Conversation, outside: Outside) -> None:
        self.raw = self.shim = talk
        self.outside = outside
        self.dialect: str | None = None

    @property
    def is_forked(self) -> bool:
        return self.shim is not self.raw

    async def converse(self) -> None:
        while not self.raw.ending:
            reply = await self.outside.ask("raw" if self.is_forked else "both", self.raw.prompt())
            if not self.is_forked and (recovered := self._recovered(reply)):
                self.shim = self.raw.fork()
                await self._take(self.shim, recovered)
            await self._take(self.raw, reply)
        while not self.shim.ending:
            reply = await self.outside.ask("shim", self.shim.prompt())
            await self._take(self.shim, self._recovered(reply) or reply)

    def _recovered(self, reply: Reply | Refusal) -> Reply | None:
        recovered, dialect = read_markup(reply, self.raw.case.tools, self.raw.rules)
        self.dialect = self.dialect or dialect
        return recovered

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

    def grades(self) -> tuple[Grade, Grade]:
        """Raw and shim, each with the cause that is to blame."""
        shim = blamed(grade(self.shim), self.shim)
        if not self.is_forked:
            return shim, shim
        raw = grade(self.raw)
        # Where parsing the markup would not have helped, the shim's cause says what would.
        cause = "markup_unparsed" if shim.points > raw.points else shim.cause
        return replace(raw, cause=cause) if raw.misses else raw, shim


def read_markup(
    reply: Reply | Refusal, tools: Sequence[Object] | None, rules: Rules
) -> tuple[Reply | None, str | None]:
    """The reply as the shim reads it, if that differs, and the markup's dialect."""
    if isinstance(reply, Refusal) or reply.calls or reply.cut_off or not tools:
        return None, None
    found = recover(reply.content, tools)
    if not (found.calls or found.malformed) or found.dialect not in rules.markups:
        return None, None
    if found.malformed:
        return replace(reply, broken_markup=True), found.dialect
    calls = tuple(Call(call["name"], dumps(call["arguments"])) for call in found.calls)
    text = split_reasoning(found.content)[1].strip()
    return replace(reply, text=text, calls=calls), found.dialect
