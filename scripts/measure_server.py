"""`--fast`, `--cache` and `--perf` against known answers. docs/measurements.md has the method.

python scripts/measure_server.py delays          --perf beside an endpoint with known delays
python scripts/measure_server.py timings         --perf beside llama-server's own timings
python scripts/measure_server.py fast            prompt tokens and time, with and without --fast
python scripts/measure_server.py fast-variants   the same on five variants of the core 15
python scripts/measure_server.py fast-scripted   the same on the core 15, played by their references
python scripts/measure_server.py fast-scripted-all   likewise on all 80
python scripts/measure_server.py cache           prompt tokens that --cache saves on those
python scripts/measure_server.py cache-order     granite's replies, with the cases in two orders
"""

import asyncio
import json
import os
import re
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any, cast
from urllib.request import ProxyHandler, build_opener

from aiohttp import web

from callproof import evaluate, load
from callproof._cases.plays import reference_of, reply_of
from callproof._data.suites import open_suite
from callproof._demo.model import get_model
from callproof._demo.server import serve
from callproof._results.folder import open_run

PREFILL_TPS, DECODE_TPS = 1000, 50
ONE_CASE: dict[str, Any] = {"suite": "gate", "limit": 1, "persist": False, "timeout": 600}


async def delayed_chat(request: web.Request) -> web.StreamResponse:
    """Its tokens are words, and they come on a fixed schedule."""
    body, started = await request.json(), time.perf_counter()
    if not body.get("stream"):
        return web.json_response({"choices": [{"message": {"content": "Hello."}}]})
    words, tokens = len(body["messages"][0]["content"].split()), body["max_tokens"]
    reply = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await reply.prepare(request)
    for number in range(tokens):
        due = started + words / PREFILL_TPS + number / DECODE_TPS
        await asyncio.sleep(due - time.perf_counter())
        ending = "length" if number == tokens - 1 else None
        chunk = {
            "choices": [{"delta": {"content": "a "}, "finish_reason": ending}],
            "usage": {"prompt_tokens": words, "completion_tokens": number + 1},
        }
        await reply.write(f"data: {json.dumps(chunk)}\n\n".encode())
    return reply


async def delays() -> None:
    app = web.Application()
    app.add_routes([web.post("/v1/chat/completions", delayed_chat)])
    await (runner := web.AppRunner(app)).setup()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        await web.SockSite(runner, listener).start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        result = await asyncio.to_thread(evaluate, base_url=url, model="m", perf=True, **ONE_CASE)
        await runner.cleanup()
    for point in cast(list[dict[str, Any]], result["perf"]["points"]):
        first, tokens = point["prompt_tokens"] / PREFILL_TPS, point["completion_tokens"]
        total = point["concurrency"] * tokens / (first + (tokens - 1) / DECODE_TPS)
        truth = {"ttft_ms": 1000 * first, "prefill_tps": PREFILL_TPS, "decode_tps": DECODE_TPS}
        show(point, truth | {"total_tps": total})


def timings() -> None:
    with serve(get_model("135M"), template="hermes", threads=1) as url:
        result = evaluate(base_url=url, perf=True, perf_concurrency=1, max_tokens=64, **ONE_CASE)
    for point in cast(list[dict[str, Any]], result["perf"]["points"]):
        show(point, {key: point[f"server_{key}"] for key in ("prefill_tps", "decode_tps")})


def show(point: dict[str, Any], truth: dict[str, float]) -> None:
    gaps = ", ".join(f"{key} {point[key]} ({point[key] / truth[key] - 1:+.1%})" for key in truth)
    print(f"{point['prompt_tokens']:.0f} tokens, {point['concurrency']} at once: {gaps}")


@contextmanager
def playing_references(upstream: str) -> Iterator[str]:
    """llama-server reads every prompt, but each reply is the next step of the case's reference.

    A model as small as ours seldom gets past its first request, which leaves a cache little to do.
    """
    plays = {  # padded, so that a step's place is the number of assistant messages before it
        case.user: ["" for m in case.messages or () if m["role"] == "assistant"]
        + reference_of(case)
        for case in open_suite("scenarios@1.0.0", None, None, 1).cases
    }
    direct = build_opener(ProxyHandler({}))

    class Relay(BaseHTTPRequestHandler):
        def relay(self) -> None:
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0))) or None
            with direct.open(upstream.removesuffix("/v1") + self.path, sent) as response:
                body = json.load(response)
            messages = json.loads(sent)["messages"] if sent else []
            if steps := next(
                (plays[m["content"]] for m in messages if m["content"] in plays), None
            ):
                reply = reply_of(steps[sum(m["role"] == "assistant" for m in messages)])
                calls = [
                    {"function": {"name": c.name, "arguments": c.arguments}} for c in reply.calls
                ]
                body["choices"] = [{"message": {"content": reply.text, "tool_calls": calls}}]
            self.send_response_only(200)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        do_GET = do_POST = relay

    with HTTPServer(("127.0.0.1", 0), Relay) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def fast(*, scripted: bool = False, **selection: Any) -> None:
    costs = []
    for is_fast in (False, True):
        with (
            serve(get_model("135M"), template="hermes", context=8192, threads=1) as served,
            playing_references(served) if scripted else nullcontext(served) as url,
        ):
            started, tokens = time.perf_counter(), 8 if scripted else 48
            selection |= {"fast": is_fast, "cache": "off", "max_tokens": tokens, "timeout": 600}
            result = evaluate(base_url=url, **selection)
            seconds = time.perf_counter() - started
        records = open_run(result["run_id"]).records(transcripts=True)
        replies = [e.response for r in records for e in r.transcript.exchanges if e.status == 200]
        tokens = sum(reply["timings"]["prompt_n"] for reply in replies)
        print(f"fast={is_fast}: {len(replies)} requests, {tokens:,} prompt tokens, {seconds:.0f} s")
        costs.append((tokens, seconds))
    print(f"Ratios: tokens {costs[1][0] / costs[0][0]:.2f}, time {costs[1][1] / costs[0][1]:.2f}")


def cache() -> None:
    """With the cache off, the server processes the whole of each of these prompts."""
    with (
        serve(get_model("135M"), template="hermes", context=8192, threads=1) as served,
        playing_references(served) as url,
    ):
        result = evaluate(base_url=url, max_tokens=8, timeout=600, no_evidence=True)
    usage = result["usage"]
    assert usage and result["final_score"] == 100
    whole, left = usage["prompt_tokens"], usage["prompt_tokens"] - usage["cached_tokens"]
    print(f"{left:,} of {whole:,} prompt tokens were processed: {left / whole:.2f}")


def cache_order() -> None:
    """Two variants of a family begin alike, so a cache between cases would have most to share."""
    rows = [row for row in load("scenarios@1.0.0") if re.fullmatch("TC-0[1-6](/2)?", row["name"])]
    seen = []
    with serve(get_model("granite"), context=8192, threads=1) as url:
        for ordered in (rows, rows[::-1]):
            result = evaluate(ordered, base_url=url, variants="all", max_tokens=128, timeout=600)
            records = open_run(result["run_id"]).records(transcripts=True)
            seen.append({r.name: [e.evidence for e in r.transcript.exchanges] for r in records})
    same = sum(replies == seen[1][name] for name, replies in seen[0].items())
    print(f"{same} of {len(rows)} conversations have the same tokens and mean log probabilities.")
    print(f"{sum(map(len, seen[0].values()))} replies, {result['usage']}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["CALLPROOF_HOME"] = home
        match sys.argv[1:]:
            case ["delays"]:
                asyncio.run(delays())
            case ["timings"]:
                timings()
            case ["fast"]:
                fast()
            case ["fast-variants"]:
                fast(short=True, variants=5)
            case ["fast-scripted"]:
                fast(short=True, scripted=True)
            case ["fast-scripted-all"]:
                fast(scripted=True)
            case ["cache"]:
                cache()
            case ["cache-order"]:
                cache_order()
            case _:
                sys.exit(__doc__)
