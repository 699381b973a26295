"""A stored transcript, played through the world and the grader with no model."""

from collections.abc import Coroutine, Iterator
from typing import Any, TypeVar, cast

from callproof._cases.case import Case
from callproof._connect.exchange import Exchange
from callproof._connect.secrets import REDACTED
from callproof._connect.server import ServerInfo
from callproof._json import Object, brief, dumps_line
from callproof._results.records import record_head
from callproof._run.episode import Episode
from callproof._run.filler import behind_filler
from callproof._run.options import SAMPLING, Options
from callproof._run.target import Target, request_fields, trial_fields
from callproof._run.task_episode import regrade
from callproof.errors import InvalidInputError

_REPLY_BUDGET = ("max_tokens", "max_completion_tokens")  # left out where the context is short
_MOST_SENTENCES = 1_000_000
_ABSENT = object()
_T = TypeVar("_T")


class Mismatch(Exception):
    """The transcript is not one that this case, with these settings, could have given."""


def differences(stored: Any, fresh: Any, path: str = "") -> Iterator[tuple[str, str]]:
    """Where two JSON values differ, each place with its own key and with words."""
    if isinstance(stored, dict) and isinstance(fresh, dict):
        for key in stored | fresh:
            pair = stored.get(key, _ABSENT), fresh.get(key, _ABSENT)
            if pair[0] != pair[1]:
                yield from differences(*pair, f"{path}.{key}".removeprefix("."))
    elif isinstance(stored, list) and isinstance(fresh, list):
        if len(stored) != len(fresh):
            yield path, f"{path} has {len(stored)} entries, not {len(fresh)}"
            return
        for position, (one, other) in enumerate(zip(stored, fresh, strict=True)):
            yield from differences(one, other, f"{path}[{position}]")
    elif stored != fresh:
        one, other = ("absent" if v is _ABSENT else brief(v, 100) for v in (stored, fresh))
        yield path, f"{path} is {one}, not {other}"


class Replayer:
    """Replays the records of one run. `config` is the run's own."""

    def __init__(self, config: Object) -> None:
        sampling = {name: config[name] for name in SAMPLING if name in config}
        options = Options(**sampling, backend=config["backend"])
        self._filler = config.get("filler")
        if self._filler and self._filler["sentences"] > _MOST_SENTENCES:
            raise InvalidInputError(
                f"The filler is over the limit of {_MOST_SENTENCES:,} sentences."
            )
        self._system_prompt = options.system_prompt
        self._adapted: Object = config["adapted"]
        # --backend may have given the server another label than the one that shaped the requests.
        backends = dict.fromkeys((config["backend"], "llamacpp", "vllm", "ollama", "anthropic", ""))
        self._shapes = [
            request_fields(options, Target([], config["model"], ServerInfo(backend=backend)))
            for backend in backends
        ]

    def regraded(self, case: Case, index: int, trial: int, record: Object) -> Object:
        """The record that follows from the stored replies. Raises `Mismatch`."""
        if not isinstance(record.get("exchanges"), list):
            raise Mismatch("it has no transcript")
        replay = self._case if case.task is None else self._task
        return record_head(case, index, trial) | replay(case, trial, record)

    def _task(self, case: Case, trial: int, record: Object) -> Object:
        """Real tools cannot be run again, so their stored results are taken as they are."""
        try:
            episode = _finish(regrade(case, record, self._system_prompt))
        except (ValueError, LookupError, TypeError) as error:
            raise Mismatch(str(error)) from None
        for number, (_, exchange) in enumerate(episode.exchanges, 1):
            own = {"messages": exchange.request["messages"], "tools": episode.case.tools or None}
            if difference := self._difference(exchange.request, own, trial):
                raise Mismatch(f"request {number} is not what the task gives: {difference}")
        return episode.grades() | episode.transcript()

    def _case(self, case: Case, trial: int, record: Object) -> Object:
        stored = record["exchanges"]

        async def ask(request: Object) -> Exchange:
            number = len(episode.exchanges) + 1
            if number > len(stored):
                raise Mismatch(f"the transcript ends before request {number}")
            try:
                exchange = Exchange.from_stored(stored[number - 1])
                difference = self._difference(exchange.request, request, trial)
            except (ValueError, LookupError, TypeError, AttributeError) as error:
                raise Mismatch(f"exchange {number} is damaged: {error}") from None
            if difference:
                raise Mismatch(f"request {number} is not what the case gives: {difference}")
            return exchange

        episode = Episode(behind_filler(case, self._filler), ask, self._system_prompt)
        _finish(episode.play())
        if (used := len(episode.exchanges)) < len(stored):
            raise Mismatch(f"the conversation ends after {used} of its {len(stored)} exchanges")
        return episode.grades() | {"exchanges": episode.stored_exchanges()}

    def _difference(self, sent: Object, request: Object, trial: int) -> str | None:
        first = None
        for shape in self._shapes:
            expected = self._expected(shape, request, trial, sent)
            if not (found := next(differences(sent, expected), None)):
                return None
            first = first or found[1]
        return first

    def _expected(self, shape: Object, request: Object, trial: int, sent: Object) -> Object:
        expected = {}
        for name, value in (shape | request | trial_fields(shape, trial)).items():
            # A refused field was sent as it is until the refusal, and as adapted after it.
            new_name = name if name in sent else self._adapted.get(name, name)
            if (
                value is None
                or not new_name
                or (new_name in _REPLY_BUDGET and new_name not in sent)
            ):
                continue
            is_hidden = name not in request and name in sent and REDACTED in dumps_line(value)
            expected[new_name] = sent[name] if is_hidden else value
        return expected


def _finish(play: Coroutine[Any, Any, _T]) -> _T:
    """A replay never waits, so it needs no event loop, and works inside a running one."""
    try:
        play.send(None)
    except StopIteration as done:
        return cast(_T, done.value)
    raise RuntimeError("a replay must not wait")
