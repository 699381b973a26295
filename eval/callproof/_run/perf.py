"""`--perf`: speed by prompt length and concurrency, from the server's own token counts."""

import asyncio
import secrets
import statistics
import time
from collections.abc import Callable, Iterable

from callproof._connect.endpoint import Endpoint
from callproof._connect.exchange import Exchange
from callproof._connect.failures import Failure
from callproof._connect.server import ServerInfo
from callproof._json import Object
from callproof._run.filler import prose
from callproof._run.options import Options

_SAMPLE_SENTENCES = 12
_USUAL_TOKENS_PER_SENTENCE = 16.0  # only sizes prompts; no figure rests on it
_CAN_IGNORE_EOS = ("llamacpp", "vllm", "sglang")


class _Prober:
    def __init__(self, endpoint: Endpoint, server: ServerInfo) -> None:
        self._endpoint = endpoint
        self._fields: Object = {"stream": True, "stream_options": {"include_usage": True}}
        if server.backend in _CAN_IGNORE_EOS:
            self._fields["ignore_eos"] = True
        if server.backend == "llamacpp":
            self._fields["cache_prompt"] = False

    async def ask(self, sentences: int, output_tokens: int) -> Exchange:
        # A random opening leaves a prefix cache nothing to reuse.
        diary = f"{secrets.randbelow(10**9):09d}. {prose(0, sentences)}"
        messages = [{"role": "user", "content": f"{diary}\nContinue this diary at length."}]
        request = self._fields | {"messages": messages, "max_tokens": output_tokens}
        return await self._endpoint.chat(request)

    async def sizer(self) -> Callable[[int], int]:
        """From a wanted prompt length to the number of sentences that gives it."""
        bare, sample = [
            (await self.ask(sentences, 8)).count("usage", "prompt_tokens") or 0
            for sentences in (0, _SAMPLE_SENTENCES)
        ]
        each = (sample - bare) / _SAMPLE_SENTENCES
        return lambda tokens: max(
            0, round((tokens - bare) / (each if each >= 1 else _USUAL_TOKENS_PER_SENTENCE))
        )


async def measure(
    endpoint: Endpoint, server: ServerInfo, options: Options, warn: Callable[[str], None]
) -> Object:
    """A point that cannot be measured carries an `error`, and no figures."""
    prober, points = _Prober(endpoint, server), list[Object]()
    result = {"output_tokens": options.perf_tokens, "rounds": options.perf_rounds, "points": points}
    try:
        sentences_for = await prober.sizer()
    except Failure as failure:
        warn(f"--perf measured nothing. {failure}")
        return result
    for length in options.perf_prompts:
        for level in options.perf_concurrency:
            if length + options.perf_tokens > (server.context_size or float("inf")):
                figures = {"error": f"It does not fit the context of {server.context_size:,}."}
            else:
                figures = await _point(prober, sentences_for(length), level, options)
            points.append({"target_prompt_tokens": length, "concurrency": level} | figures)
            if "error" in figures:
                warn(f"--perf skips {length:,} tokens at concurrency {level}. {figures['error']}")
    if any(point.get("prompt_tokens", 0) is None for point in points):
        warn("The server reports no token counts, so --perf gives only the time to first token.")
    return result


async def _point(prober: _Prober, sentences: int, level: int, options: Options) -> Object:
    exchanges: list[Exchange] = []
    started = time.perf_counter()
    for _ in range(options.perf_rounds):
        asked = (prober.ask(sentences, options.perf_tokens) for _ in range(level))
        for answer in await asyncio.gather(*asked, return_exceptions=True):
            if isinstance(answer, Failure):
                return {"error": answer.message}
            if isinstance(answer, BaseException):
                raise answer
            if answer.reply is None or answer.retries:  # a wait for a retry is not speed
                return {"error": "A request needed a retry." if answer.reply else answer.refusal[1]}
            exchanges.append(answer)
    return _figures(exchanges, time.perf_counter() - started)


def _figures(exchanges: list[Exchange], seconds: float) -> Object:
    def median(values: Iterable[float | None]) -> float | None:
        known = [value for value in values if value is not None]
        return round(statistics.median(known), 1) if known else None

    def counts(*path: str) -> list[float | None]:
        return [exchange.count(*path) for exchange in exchanges]

    def total(*path: str) -> float:
        return sum(filter(None, counts(*path)))

    written, drafted = counts("usage", "completion_tokens"), total("timings", "draft_n")
    return {
        "prompt_tokens": median(counts("usage", "prompt_tokens")),
        "completion_tokens": median(written),
        "ttft_ms": median(exchange.ttft_ms for exchange in exchanges),
        "prefill_tps": median(map(_prefill_speed, exchanges)),
        "decode_tps": median(map(_decode_speed, exchanges)),
        "total_tps": None if None in written else round(sum(filter(None, written)) / seconds, 1),
        "draft_acceptance": total("timings", "draft_n_accepted") / drafted if drafted else None,
        "server_prefill_tps": median(counts("timings", "prompt_per_second")),
        "server_decode_tps": median(counts("timings", "predicted_per_second")),
    }


def _prefill_speed(exchange: Exchange) -> float | None:
    tokens = exchange.count("usage", "prompt_tokens")
    cached = exchange.count("usage", "prompt_tokens_details", "cached_tokens") or 0
    return 1000 * (tokens - cached) / exchange.ttft_ms if tokens and exchange.ttft_ms else None


def _decode_speed(exchange: Exchange) -> float | None:
    """The first token belongs to the prefill."""
    tokens = exchange.count("usage", "completion_tokens") or 0
    return 1000 * (tokens - 1) / exchange.decode_ms if tokens > 1 and exchange.decode_ms else None
