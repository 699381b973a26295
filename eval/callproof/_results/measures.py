"""What is measured in a play besides its grade: the tokens, and whether a call could be run."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from callproof._cases.checks import routes_of
from callproof._cases.tool_schemas import fits
from callproof._model.case import Case
from callproof._model.envelope import WellFormed
from callproof._model.messages import Call, Reply
from callproof._model.records import Record, TokenCount
from callproof._model.settings import Settings
from callproof._results.tally import Tally
from callproof._wire.endpoint import reply_in
from callproof._wire.requests import wire_of


def is_well_formed(case: Case, replies: Iterable[Reply]) -> bool | None:
    """Whether a client got a call that it can run, right or not. None if the case needs none."""
    if not any(all(any(c.needs_a_call for c in r) for r in routes_of(e)) for e in case.expect):
        return None
    return any(_can_run(call, case) for reply in replies for call in reply.calls)


def _can_run(call: Call, case: Case) -> bool:
    args = call.parsed()
    return call.name in case.schemas and args is not None and fits(case.schemas[call.name], args)


def tools_called(replies: Iterable[Reply]) -> list[list[str]]:
    return [[call.name[:200] for call in reply.calls] for reply in replies]


def well_formed_of(tally: Tally, trials: int) -> WellFormed | None:
    if not tally.possible:
        return None
    return WellFormed(
        rate=tally.rate, interval=tally.interval(), cases=-(-tally.possible // trials)
    )


def tokens_of(replies: Iterable[Reply]) -> TokenCount | None:
    """None unless the server counted them for every reply."""
    usages = [reply.usage for reply in replies]
    if not usages or any(None in (u.prompt_tokens, u.completion_tokens) for u in usages):
        return None
    return TokenCount(
        prompt_tokens=sum(round(usage.prompt_tokens or 0) for usage in usages),
        cached_tokens=sum(round(usage.cached_tokens or 0) for usage in usages),
        completion_tokens=sum(round(usage.completion_tokens or 0) for usage in usages),
    )


def added(one: TokenCount | None, other: TokenCount | None) -> TokenCount | None:
    if not one or not other:
        return one or other
    return TokenCount(
        prompt_tokens=one["prompt_tokens"] + other["prompt_tokens"],
        cached_tokens=one["cached_tokens"] + other["cached_tokens"],
        completion_tokens=one["completion_tokens"] + other["completion_tokens"],
    )


def processed(usage: TokenCount | None) -> int:
    if not usage:
        return 0
    return usage["prompt_tokens"] - usage["cached_tokens"] + usage["completion_tokens"]


def with_measures(record: Record, case: Case, settings: Settings) -> Record:
    """A record from before these were stored, with them worked out from its transcript."""
    if not record.is_graded:
        return record
    replies: list[tuple[str, Reply]] = []
    for exchange in record.transcript.exchanges:
        with suppress(ValueError):  # `verify` and `report` name a damaged exchange
            reply = reply_in(exchange, wire_of(settings.setup.options), settings.rules)
            replies += [(exchange.branch, reply)] if isinstance(reply, Reply) else []
    raw = [reply for branch, reply in replies if branch != "shim"]
    usage = tokens_of(reply for _, reply in replies)
    return replace(
        record, usage=usage, well_formed=is_well_formed(case, raw), calls=tools_called(raw)
    )
