"""One task, played once on real tools and then judged. Live runs and replays both drive this."""

import time
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field, replace

from callproof._cases.case import DEFAULT_MAX_STEPS, Case
from callproof._cases.conversation import Call, Conversation
from callproof._cases.grade import POINTS, grade
from callproof._cases.schema import MAX_STEPS
from callproof._cases.world import Answer
from callproof._connect.exchange import Exchange
from callproof._connect.mcp_tools import tools_named
from callproof._json import Object, brief, dumps
from callproof._results.records import graded_side, unanswered
from callproof._run.episode import Ask, Episode
from callproof._tasks.counts import call_counts, token_counts
from callproof._tasks.judge import Ruling, judge
from callproof._tasks.verdict import evidence_of, outcome_of
from callproof._text import has_surrogate

# A tool's name and arguments, to its answer and the milliseconds that it took.
Use = Callable[[str, Object], Awaitable[tuple[Answer, float]]]


@dataclass(frozen=True)
class Scene:
    """What the world, not the dataset, gave to a task."""

    tools: list[Object]
    workdir: str
    date: str


@dataclass(kw_only=True)
class TaskEpisode(Episode):
    """Side effects cannot be forked, and need not be.

    For a client, a reply that leaks a call is the final answer: raw ends there and fails. The
    one conversation goes on as shim, which runs the leaked call once.
    """

    scene: Scene
    use: Use
    tool_results: list[Object] = field(default_factory=list)
    has_leaked: bool = False
    ruling: Ruling = field(default_factory=Ruling)

    def __post_init__(self) -> None:
        self.task = self.case.task or {}
        names = [tool["function"]["name"] for tool in self.scene.tools]
        ignored = {
            n for entry in self.task.get("ignored_tools", ()) for n in tools_named(entry, names)
        }
        place = f"Your working folder is {self.scene.workdir}"
        # Room to go past the limit on calls, so that doing so is counted and not cut short.
        steps = min(MAX_STEPS, DEFAULT_MAX_STEPS + 2 * self.task.get("max_tool_calls", 8))
        self.case = replace(
            self.case,
            tools=[tool for tool in self.scene.tools if tool["function"]["name"] not in ignored],
            system="\n\n".join(filter(None, (self.case.system, place))),
            max_steps=self.case.max_steps or steps,
        )

    async def play(self) -> None:
        talk = self.raw = self.shim = Conversation(self.case, self.system_prompt)
        while not talk.ending:
            exchange = await self._exchange(talk, "shim" if self.has_leaked else "both")
            leaked = self._leaked(exchange)
            self.has_leaked |= bool(leaked and leaked.calls)
            if (reply := leaked or exchange.reply) is None:
                talk.stop(*exchange.refusal)
            else:
                calls = () if reply.cut_off else reply.calls
                talk.take(reply, [await self._answer(call) for call in calls])

    async def _answer(self, call: Call) -> Answer:
        if call.name not in self.case.schemas:
            return Answer.error(f"unknown_tool: there is no tool named {call.name}")
        if (args := call.parsed()) is None or has_surrogate(dumps(args)):
            return Answer.error("invalid_arguments: not a JSON object")
        answer, ms = await self.use(call.name, args)
        self.tool_results.append(
            {"tool": call.name, "args": args, "ok": answer.ok, "result": answer.result, "ms": ms}
        )
        return answer

    def _failed_by_rule(self) -> Object | None:
        """A conversation that broke off, or ended in nothing, leaves no answer to judge."""
        talk = self.shim
        if talk.replies and talk.replies[-1].broken_markup:
            return _side("fail", "Expected an answer; got malformed markup.", "malformed_call")
        ending = grade(talk)
        return graded_side(ending, ending.misses[0].shortfall.cause) if ending.misses else None

    @property
    def needs_verdict(self) -> bool:
        return self._failed_by_rule() is None

    async def judge(self, ask: Ask) -> None:
        if self.needs_verdict:
            self.ruling = await judge(evidence_of(self.shim, self.task, self.scene.date), ask)

    def grades(self) -> Object:
        """Until there is a verdict that is needed, the status is `error`."""
        verdict, failure = self.ruling.verdict, self.ruling.failure
        shim = self._failed_by_rule() or (verdict and _judged_side(verdict))
        if shim:
            sides = {"raw": _leaked_side(shim) if self.has_leaked else shim, "shim": shim}
        elif failure:
            sides = no_grade(failure.code, failure.message, "judge_error")
        else:
            sides = no_grade(None, "The tools have run; the judge has not.", "judge_error")
        answered = [exchange for _, exchange in self.exchanges if exchange.reply]
        seconds = {
            "model_seconds": round(sum(exchange.ms for exchange in answered) / 1000, 3),
            "tool_seconds": round(sum(result["ms"] for result in self.tool_results) / 1000, 3),
        }
        return sides | {
            "dialect": self.dialect,
            "turns_ms": [exchange.ms for exchange in answered],
            "first_tokens_ms": [e.ttft_ms for e in answered if e.ttft_ms is not None],
            "verdict": verdict,
            "counts": call_counts(self.shim) | token_counts(answered) | seconds,
        }

    def transcript(self) -> Object:
        """The bulk of a record, from which `replay` rebuilds this episode."""
        return {
            "exchanges": self.stored_exchanges(),
            "workdir": self.scene.workdir,
            "date": self.scene.date,
            "tool_results": self.tool_results,
            "judge_exchanges": [exchange.stored("judge") for exchange in self.ruling.exchanges],
        }


def timed(call: Callable[[str, Object], Awaitable[Answer]]) -> Use:
    async def use(tool: str, args: Object) -> tuple[Answer, float]:
        started = time.perf_counter()
        answer = await call(tool, args)
        return answer, round((time.perf_counter() - started) * 1000, 2)

    return use


def no_grade(code: str | None, message: str, cause: str) -> Object:
    grades = unanswered(code, message)
    grades["raw"] = grades["shim"] = grades["raw"] | {"cause": cause}
    return grades


def _side(status: str, summary: str, cause: str) -> Object:
    side = {"status": status, "points": POINTS[status], "summary": summary}
    return side if status == "pass" else side | {"cause": cause, "unsafe": False, "misses": []}


def _judged_side(verdict: Object) -> Object:
    scores = ", ".join(f"{n} {verdict[n]:g}" for n in ("accuracy", "completeness", "hallucination"))
    summary = f"Judged {scores}: {brief(' '.join(verdict['reasons'].split()), 300)}"
    return _side(outcome_of(verdict), summary, "judged_short")


def _leaked_side(shim: Object) -> Object:
    cause = "markup_unparsed" if shim["points"] else shim["cause"]
    return _side("fail", "Expected a call; got its markup as text, where a client stops.", cause)


async def replay(case: Case, record: Object, system_prompt: str | None) -> TaskEpisode:
    """The episode up to the judge, with no model and no tool.

    Raises `ValueError` or `LookupError` if the record is not a whole play of this task.
    """
    results = iter(record["tool_results"])

    async def use(tool: str, args: Object) -> tuple[Answer, float]:
        stored = next(results, None)
        if stored is None or (stored["tool"], stored["args"]) != (tool, args):
            raise ValueError(f"the stored tool results do not match the call to {tool}")
        return Answer(stored["result"], stored["ok"]), stored["ms"]

    tools = record["exchanges"][0]["request"].get("tools", [])
    scene = Scene(tools, record["workdir"], record["date"])
    ask = _stored_replies(record["exchanges"], "model")
    episode = TaskEpisode(case, ask, system_prompt, scene=scene, use=use)
    await episode.play()
    if len(episode.exchanges) < len(record["exchanges"]) or next(results, None):
        raise ValueError("the transcript goes on after the task has ended")
    return episode


async def regrade(case: Case, record: Object, system_prompt: str | None) -> TaskEpisode:
    """As `replay`, and then the stored verdict is read again from the judge's own reply."""
    episode = await replay(case, record, system_prompt)
    await episode.judge(_stored_replies(record["judge_exchanges"], "judge"))
    if len(episode.ruling.exchanges) < len(record["judge_exchanges"]):
        raise ValueError("the judge was asked again after a valid verdict")
    return episode


def _stored_replies(exchanges: Iterable[Object], who: str) -> Ask:
    remaining = iter(exchanges)

    async def ask(request: Object) -> Exchange:
        if (stored := next(remaining, None)) is None:
            raise ValueError(f"a reply of the {who} is missing")
        if stored["request"]["messages"] != request["messages"]:
            raise ValueError(f"a request to the {who} does not follow from the task and transcript")
        return Exchange.from_stored(stored)

    return ask
