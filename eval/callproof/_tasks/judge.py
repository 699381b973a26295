"""Asking a judge until it gives a valid verdict, or has had its tries."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from callproof import errors
from callproof._connect.exchange import Exchange
from callproof._connect.failures import Failure
from callproof._json import Object
from callproof._tasks.verdict import RESPONSE_FORMAT, Evidence, read_verdict

TRIES = 3
_FORMAT_REFUSALS = ("response_format_refused", "schema_refused")


@dataclass
class Ruling:
    """A verdict, or else the failure. Either way, all that was asked and answered."""

    verdict: Object | None = None
    failure: Failure | None = None
    exchanges: list[Exchange] = field(default_factory=list)


async def judge(evidence: Evidence, ask: Callable[[Object], Awaitable[Exchange]]) -> Ruling:
    """`ask` may be a live endpoint or a stored transcript."""
    ruling, (instructions, parts) = Ruling(), evidence.messages()
    shape: Object = {"response_format": RESPONSE_FORMAT}
    faults: list[str] = []
    while len(faults) < TRIES:
        # At temperature 0 the same request would only bring the same reply.
        notes = "".join(f"\n\nTry {n} was invalid, as {why}" for n, why in enumerate(faults, 1))
        system = instructions | {"content": instructions["content"] + notes}
        try:
            exchange = await ask({"messages": [system, parts]} | shape)
        except Failure as failure:
            failure.message = f"The judge did not answer. {failure}"
            ruling.failure = failure
            return ruling
        ruling.exchanges.append(exchange)
        if exchange.reply is None:
            cause, words = exchange.refusal
            if shape and cause in _FORMAT_REFUSALS:
                shape = {}
                continue
            ruling.failure = Failure(errors.HTTP_ERROR, f"The judge refused. {words}")
            return ruling
        try:
            ruling.verdict = read_verdict(exchange.reply)
            return ruling
        except ValueError as fault:
            faults.append(fault.args[0])
            last = ": ".join(fault.args)
    message = f"The judge gave no valid verdict in {TRIES} tries. The last was invalid, as {last}"
    ruling.failure = Failure(errors.INVALID_RESPONSE, f"{message}.")
    return ruling
