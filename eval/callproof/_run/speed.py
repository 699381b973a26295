"""`--perf`: speed by prompt length and concurrency, from the server's own token counts."""

import asyncio
import secrets
import time

from callproof._events import warn
from callproof._model.messages import Message, Prompt, Refusal, Reply, Usage
from callproof._model.options import Options
from callproof._model.records import Exchange
from callproof._model.settings import ServerInfo, Speed, SpeedPoint
from callproof._play.filler import prose
from callproof._results.envelope import median_of
from callproof._wire.endpoint import Asked, Endpoint
from callproof._wire.failures import Failure

_SAMPLE_SENTENCES = 12
_USUAL_TOKENS_PER_SENTENCE = 16.0  # only sizes prompts; no figure rests on it


async def measure_speed(endpoint: Endpoint, server: ServerInfo, options: Options) -> Speed:
    speed = Speed(output_tokens=options.perf_tokens, rounds=options.perf_rounds, points=[])
    try:
        bare, sample = [await _prompt_tokens(endpoint, n) for n in (0, _SAMPLE_SENTENCES)]
    except Failure as failure:
        warn(f"--perf measured nothing. {failure}")
        return speed
    per_sentence = (sample - bare) / _SAMPLE_SENTENCES
    if per_sentence < 1:
        per_sentence = _USUAL_TOKENS_PER_SENTENCE
    for length in options.perf_prompts:
        sentences = max(0, round((length - bare) / per_sentence))
        for level in options.perf_concurrency:
            point = SpeedPoint(target_prompt_tokens=length, concurrency=level)
            if server.context_size and length + options.perf_tokens > server.context_size:
                point["error"] = f"It does not fit the context of {server.context_size:,}."
            else:
                point |= await _measured(endpoint, sentences, level, options)
            speed["points"].append(point)
            if "error" in point:
                warn(f"--perf skips {length:,} tokens at concurrency {level}. {point['error']}")
    if any(point.get("prompt_tokens", 0) is None for point in speed["points"]):
        warn("The server reports no token counts, so --perf gives only the time to first token.")
    return speed


async def _ask(endpoint: Endpoint, sentences: int, output_tokens: int) -> Asked:
    # A random opening leaves a prefix cache nothing to reuse.
    text = f"{secrets.randbelow(10**9):09d}. {prose(0, sentences)}\nContinue this diary at length."
    return await endpoint.ask(
        Prompt([Message("user", text)], max_tokens=output_tokens, is_timed=True)
    )


async def _prompt_tokens(endpoint: Endpoint, sentences: int) -> float:
    reply = (await _ask(endpoint, sentences, 8)).reply
    return (reply.usage.prompt_tokens or 0) if isinstance(reply, Reply) else 0


async def _measured(endpoint: Endpoint, sentences: int, level: int, options: Options) -> SpeedPoint:
    timed: list[tuple[Exchange, Usage]] = []
    started = time.perf_counter()
    for _ in range(options.perf_rounds):
        asking = (_ask(endpoint, sentences, options.perf_tokens) for _ in range(level))
        for asked in await asyncio.gather(*asking, return_exceptions=True):
            if isinstance(asked, Failure):
                return {"error": asked.message}
            if isinstance(asked, BaseException):
                raise asked
            if isinstance(asked.reply, Refusal):
                return {"error": asked.reply.message}
            if asked.exchange.retries:  # a wait for a retry is not speed
                return {"error": "A request needed a retry."}
            timed.append((asked.exchange, asked.reply.usage))
    return _figures(timed, time.perf_counter() - started)


def _figures(timed: list[tuple[Exchange, Usage]], seconds: float) -> SpeedPoint:
    usages = [usage for _, usage in timed]
    written = [usage.completion_tokens for usage in usages]
    drafted = sum(usage.drafted_tokens or 0 for usage in usages)
    accepted = sum(usage.accepted_tokens or 0 for usage in usages)
    return SpeedPoint(
        prompt_tokens=median_of(usage.prompt_tokens for usage in usages),
        completion_tokens=median_of(written),
        ttft_ms=median_of(exchange.ttft_ms for exchange, _ in timed),
        prefill_tps=median_of(_prefill_speed(*pair) for pair in timed),
        decode_tps=median_of(_decode_speed(*pair) for pair in timed),
        total_tps=None if None in written else round(sum(filter(None, written)) / seconds, 1),
        draft_acceptance=accepted / drafted if drafted else None,
        server_prefill_tps=median_of(usage.prefill_tps for usage in usages),
        server_decode_tps=median_of(usage.decode_tps for usage in usages),
    )


def _prefill_speed(exchange: Exchange, usage: Usage) -> float | None:
    if not usage.prompt_tokens or not exchange.ttft_ms:
        return None
    return 1000 * (usage.prompt_tokens - (usage.cached_tokens or 0)) / exchange.ttft_ms


def _decode_speed(exchange: Exchange, usage: Usage) -> float | None:
    """The first token belongs to the prefill."""
    tokens = usage.completion_tokens or 0
    return 1000 * (tokens - 1) / exchange.decode_ms if tokens > 1 and exchange.decode_ms else None
