"""A scriptable OpenAI-compatible endpoint on loopback."""

import json
import socket
import struct
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from callproof._cases.plays import perform, reference_of, script
from callproof._data.suites import open_suite

WARM_UP = "Say hello."
RESET = object()


@dataclass
class Raw:
    """A reply sent as it is. The body is JSON, bytes, or an iterator of bytes."""

    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)


def completion(message, finish_reason=None):
    finish_reason = finish_reason or ("tool_calls" if message.get("tool_calls") else "stop")
    choice = {
        "index": 0,
        "finish_reason": finish_reason,
        "message": {"role": "assistant"} | message,
    }
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
    return {"object": "chat.completion", "model": "fake", "choices": [choice], "usage": usage}


def message_of(step):
    """A step of a play (text, or a list of {tool: arguments}) as an assistant message."""
    if isinstance(step, str):
        return {"content": step}
    calls = [
        {
            "id": f"id{number}",
            "type": "function",
            "function": {"name": name, "arguments": a if isinstance(a, str) else json.dumps(a)},
        }
        for number, call in enumerate(step)
        for name, a in call.items()
    ]
    return {"content": None, "tool_calls": calls}


def messages_of(steps):
    """A play as the assistant's side of a chat."""
    return [{"role": "assistant"} | message_of(step) for step in steps]


def events(*chunks):
    """A stream of the given chunks."""
    lines = [f"data: {c if isinstance(c, str) else json.dumps(c)}\n\n".encode() for c in chunks]
    return Raw(iter(lines), headers={"Content-Type": "text/event-stream"})


def delta(finish_reason=None, **fields):
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish_reason}]}


def streamed(body):
    choice = body["choices"][0]
    text, chunks = choice["message"].get("content") or "", [delta(role="assistant")]
    chunks += [delta(content=text[at : at + 7]) for at in range(0, len(text), 7)]
    for index, call in enumerate(choice["message"].get("tool_calls") or ()):
        name, arguments = call["function"]["name"], call["function"]["arguments"]
        chunks.append(delta(tool_calls=[call | {"index": index, "function": {"name": name}}]))
        for at in range(0, len(arguments), 7):
            part = {"arguments": arguments[at : at + 7]}
            chunks.append(delta(tool_calls=[{"index": index, "function": part}]))
    usage = {"choices": [], "usage": body.get("usage")}
    return events(*chunks, delta(choice["finish_reason"]), usage, "[DONE]")


def reference_player(suite, write=lambda step: step):
    """Answers each case of a suite with its reference play. `write` may respell a step."""
    plays = {}
    for case in open_suite(str(suite)).cases:
        opening = [*filter(None, [case.system]), *(m.get("content") for m in case.messages or ())]
        earlier = sum(m["role"] == "assistant" for m in case.messages or ())
        results = [a.answer.text for a in perform(case, script(reference_of(case))).attempts]
        plays.setdefault(case.question, []).append((opening, results, earlier, reference_of(case)))

    def answer(request):
        texts = [message["content"] for message in request["messages"]]
        known = (play for text in texts for play in plays.get(text, ()))
        fitting = (play for play in known if all(text in texts for text in play[0]))
        # Variants that open alike are told apart by their tool results.
        *_, earlier, steps = max(fitting, key=lambda play: sum(text in texts for text in play[1]))
        at = sum(m["role"] == "assistant" for m in request["messages"]) - earlier
        return write(steps[at]) if at < len(steps) else ""

    return answer


class FakeEndpoint(ThreadingHTTPServer):
    """`answer(request)` returns a step of a play, a completion, a `Raw` or `RESET`.

    `routes` maps other paths to replies. The warm-up is answered here and left out of `requests`.
    """

    daemon_threads = True
    request_queue_size = 256

    def __init__(self, answer, routes=None, prefix="/v1", answers_warm_up=True):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer, self.prefix, self.answers_warm_up = answer, prefix, answers_warm_up
        self.routes = {f"{prefix}/models": {"data": [{"id": "fake"}]}} | (routes or {})
        self.requests, self.seen = [], []  # chat bodies; (path, headers) of every request
        self.bodies = []  # the bytes of every POST, the warm-up included
        self.is_dead = False
        self.url = f"http://127.0.0.1:{self.server_port}{prefix}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        self.is_dead = True
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def route(self):
        self.server.seen.append((self.path, dict(self.headers)))
        path = self.path.split("?")[0]
        return "/" + path.split("/", 3)[3] if path.startswith("http") else path  # as a proxy

    def do_GET(self):
        reply = self.server.routes.get(self.route(), Raw({"error": "no such route"}, 404))
        self.send(reply() if callable(reply) else reply)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.bodies.append(body)
        request = json.loads(body)
        if self.route() != f"{self.server.prefix}/chat/completions":
            reply = self.server.routes.get(self.route(), Raw({"error": "no such route"}, 404))
            return self.send(reply(request) if callable(reply) else reply)
        if request["messages"][-1]["content"] == WARM_UP and self.server.answers_warm_up:
            reply = "Hello."
        else:
            self.server.requests.append(request)
            reply = self.server.answer(request)
        if isinstance(reply, str | list):
            reply = completion(message_of(reply))
        self.send(streamed(reply) if request.get("stream") and isinstance(reply, dict) else reply)

    def send(self, reply):
        if reply is RESET or self.server.is_dead:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.close_connection = True
            return self.connection.close()
        reply = reply if isinstance(reply, Raw) else Raw(reply)
        body = (
            json.dumps(reply.body).encode() if isinstance(reply.body, dict | list) else reply.body
        )
        whole = isinstance(body, bytes)
        framing = {"Content-Length": len(body)} if whole else {"Transfer-Encoding": "chunked"}
        self.send_response_only(reply.status)
        for name, value in ({"Content-Type": "application/json"} | framing | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        if whole:
            return self.wfile.write(body)
        for chunk in body:
            if chunk is RESET:  # a whole stream, and then the connection is closed unannounced
                self.close_connection = True
                break
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")
