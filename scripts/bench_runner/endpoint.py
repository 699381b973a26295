"""A fast loopback endpoint: it calls the first tool, then answers. Prints its URL."""

import asyncio
import json
import socket
import time
from typing import Any

from aiohttp import web

from callproof._cases.plays import placeholder

USAGE = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
tally: dict[str, Any] = {}


async def reset(request: web.Request) -> web.Response:
    """Report the traffic since the last reset, and set the latency."""
    report = dict(tally)
    tally.update(requests=0, busy=0.0, first=None, last=None)
    tally["latency"] = float(request.query.get("latency", 0))
    return web.json_response(report)


async def models(request: web.Request) -> web.Response:
    return web.json_response({"object": "list", "data": [{"id": "fake", "object": "model"}]})


def answer(body: dict[str, Any]) -> tuple[dict[str, Any], str]:
    if not body.get("tools") or body["messages"][-1]["role"] == "tool":
        return {"role": "assistant", "content": "That is done."}, "stop"
    tool = body["tools"][0]["function"]
    function = {"name": tool["name"], "arguments": json.dumps(placeholder(tool["parameters"]))}
    call = {"index": 0, "id": f"call{tally['requests']}", "type": "function", "function": function}
    return {"role": "assistant", "content": None, "tool_calls": [call]}, "tool_calls"


async def chat(request: web.Request) -> web.Response:
    body = await request.json()
    started = time.perf_counter()
    await asyncio.sleep(tally["latency"])
    tally["requests"] += 1
    if body.get("tools"):  # not a warm-up
        tally["busy"] += tally["latency"]
        tally["first"], tally["last"] = tally["first"] or started, time.perf_counter()
    message, finish_reason = answer(body)
    head = {"id": "x", "created": 0, "model": "fake", "usage": USAGE}
    choice = {"index": 0, "finish_reason": finish_reason}
    if body.get("stream"):
        chunk = head | {"object": "chat.completion.chunk", "choices": [choice | {"delta": message}]}
        events = f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"
        return web.Response(text=events, content_type="text/event-stream")
    whole = head | {"object": "chat.completion", "choices": [choice | {"message": message}]}
    return web.json_response(whole)


if __name__ == "__main__":
    app = web.Application()
    routes = {"/reset": reset, "/v1/models": models, "/v1/chat/completions": chat}
    app.add_routes([web.route("*", path, handler) for path, handler in routes.items()])
    listener = socket.create_server(("127.0.0.1", 0), backlog=512)
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    web.run_app(app, sock=listener, print=None, access_log=None)
