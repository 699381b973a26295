"""The callback inside a real LiteLLM proxy, before a server that replays stored replies."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import openai
import pytest
from openai.lib.streaming.chat import ChatCompletionStreamState

from callproof.shim import recover
from support import official_rows, recorded
from support.cli import cli, write_rows
from support.litellm_proxy import KEY, litellm_proxy

pytestmark = [pytest.mark.real, pytest.mark.xdist_group("litellm")]
BOTH_WAYS = pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])

TOOLS = [{"type": "function", "function": {"name": "f", "parameters": {"type": "object"}}}]
LEAK = 'On it.\n<tool_call>{"name": "f", "arguments": {"n": 1}}</tool_call>'
LEAKED = [{"name": "f", "arguments": {"n": 1}}]
USAGE = {"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18}


class Replay(BaseHTTPRequestHandler):
    """Answers with the choices stored under the last message's text."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/v1/embeddings":
            vector = {"object": "embedding", "index": 0, "embedding": [0.5]}
            return self.send_json({"object": "list", "data": [vector], "usage": USAGE})
        if self.path != "/v1/chat/completions":
            return self.refuse()
        choices = self.server.replies[request["messages"][-1]["content"]]
        if request.get("stream"):
            return self.send_stream(choices)
        whole = [
            {
                "index": index,
                "finish_reason": choice.get("finish", "stop"),
                "message": {
                    "role": "assistant",
                    "content": choice["text"],
                    **choice.get("and", {}),
                },
            }
            for index, choice in enumerate(choices)
        ]
        self.send_json({"object": "chat.completion", "choices": whole, "usage": USAGE})

    def do_GET(self):
        if self.path.startswith("/"):
            return self.send_error(404)
        self.refuse()

    def refuse(self):
        self.server.elsewhere.append(self.path)
        self.send_error(403)

    do_CONNECT = refuse

    def begin(self, content_type):
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.end_headers()

    def send_json(self, body):
        self.begin("application/json")
        self.wfile.write(json.dumps({"id": "c", "created": 1, "model": "m", **body}).encode())

    def event(self, **body):
        chunk = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m", **body}
        self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())

    def send_stream(self, choices):
        self.begin("text/event-stream")
        for start in range(0, max(len(choice["text"]) for choice in choices), 13):
            for index, choice in enumerate(choices):
                if piece := choice["text"][start : start + 13]:
                    self.event(choices=[{"index": index, "delta": {"content": piece}}])
        for index, choice in enumerate(choices):
            if "wait" in choice:
                choice["waited"] = choice["wait"].wait(20)
            if "error" in choice:
                return self.event(error={"message": choice["error"]})
            if "and" in choice:
                self.event(choices=[{"index": index, "delta": choice["and"]}])
            finish = choice.get("finish", "stop")
            self.event(choices=[{"index": index, "delta": {}, "finish_reason": finish}])
        self.event(choices=[], usage=USAGE)
        self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def upstream():
    with ThreadingHTTPServer(("127.0.0.1", 0), Replay) as server:
        server.replies, server.elsewhere = {}, []
        server.base_url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()
    assert server.elsewhere == []


@pytest.fixture(scope="module")
def client(upstream, tmp_path_factory):
    with (
        litellm_proxy(upstream.base_url, tmp_path_factory.mktemp("litellm")) as base_url,
        openai.OpenAI(base_url=base_url, api_key=KEY, max_retries=0) as client,
    ):
        yield client


@pytest.fixture
def request_for(upstream):
    def store(*choices, **fields):
        prompt = f"reply {len(upstream.replies)}"
        upstream.replies[prompt] = choices
        messages = [{"role": "user", "content": prompt}]
        return {"model": "m", "messages": messages, "tools": TOOLS, **fields}

    return store


def complete(client, request, stream):
    """The reply as the official client assembles it."""
    if not stream:
        return client.chat.completions.create(**request)
    state = ChatCompletionStreamState()
    usage = {"include_usage": True}
    for chunk in client.chat.completions.create(**request, stream=True, stream_options=usage):
        state.handle_chunk(chunk)
    return state.current_completion_snapshot


def outcome(choice):
    functions = [call.function for call in choice.message.tool_calls or []]
    calls = [{"name": each.name, "arguments": json.loads(each.arguments)} for each in functions]
    return choice.message.content or "", calls, choice.finish_reason


@BOTH_WAYS
def test_markup_in_every_dialect_reaches_the_client_as_tool_calls(client, request_for, stream):
    for row in recorded("markup"):
        reply = complete(client, request_for({"text": row["content"]}, tools=row["tools"]), stream)
        text, calls, finish = outcome(reply.choices[0])
        assert json.dumps(calls) == json.dumps(row["calls"]), row["id"]
        assert finish == ("tool_calls" if calls else "stop"), row["id"]
        assert reply.usage.total_tokens == 18
        ids = {call.id for call in reply.choices[0].message.tool_calls or []}
        assert len(ids) == len(calls) and all(re.fullmatch("[A-Za-z0-9]{9}", id) for id in ids)
        if "<think>" not in row["content"]:  # which LiteLLM itself moves out of a plain reply
            assert text == recover(row["content"], row["tools"]).content, row["id"]


@BOTH_WAYS
@pytest.mark.parametrize(
    ("finish", "fields"),
    [
        ("length", {}),
        ("content_filter", {}),
        ("stop", {"tool_choice": "none"}),
        ("stop", {"tools": openai.omit}),
    ],
)
def test_nothing_is_recovered_where_no_call_may_be(client, request_for, stream, finish, fields):
    reply = complete(client, request_for({"text": LEAK, "finish": finish}, **fields), stream)
    assert outcome(reply.choices[0]) == (LEAK, [], finish)


@BOTH_WAYS
def test_a_reply_with_tool_calls_of_its_own_is_left_alone(client, request_for, stream):
    function = {"name": "g", "arguments": "{}"}
    own = {"tool_calls": [{"index": 0, "id": "own", "type": "function", "function": function}]}
    request = request_for({"text": LEAK, "and": own, "finish": "tool_calls"})
    (choice,) = complete(client, request, stream).choices
    assert outcome(choice) == (LEAK, [{"name": "g", "arguments": {}}], "tool_calls")


def test_several_choices_are_each_recovered_unless_they_are_streamed(client, request_for):
    request = request_for({"text": LEAK}, {"text": "No need."}, {"text": LEAK}, n=3)
    called = ("On it.", LEAKED, "tool_calls")
    choices = complete(client, request, stream=False).choices
    assert list(map(outcome, choices)) == [called, ("No need.", [], "stop"), called]
    choices = complete(client, request, stream=True).choices
    assert [outcome(choice)[:2] for choice in choices] == [(LEAK, []), ("No need.", []), (LEAK, [])]


@BOTH_WAYS
def test_a_lone_surrogate_in_an_argument_stays_json(client, request_for, stream):
    request = request_for({"text": LEAK.replace("1", r'"\ud800 é\u0000"')})
    _, calls, _ = outcome(complete(client, request, stream).choices[0])
    assert calls == [{"name": "f", "arguments": {"n": "\ud800 é\0"}}]


def test_prose_reaches_the_client_while_the_model_is_still_writing(client, request_for):
    choice = {"text": LEAK, "wait": threading.Event()}
    text = ""
    for chunk in client.chat.completions.create(**request_for(choice), stream=True):
        text += chunk.choices[0].delta.content or ""
        if text == "On it.":
            choice["wait"].set()
    assert choice["waited"] and text == "On it."


def test_a_stream_that_fails_gives_back_its_text_and_the_error(client, request_for):
    request = request_for({"text": LEAK, "error": "the engine died"})
    text = ""
    with pytest.raises(openai.APIError, match="the engine died"):
        for chunk in client.chat.completions.create(**request, stream=True):
            assert not chunk.choices[0].delta.tool_calls
            text += chunk.choices[0].delta.content or ""
    assert text == LEAK


def test_other_endpoints_pass_through(client, request_for):
    assert client.embeddings.create(model="m", input="x").data[0].embedding == [0.5]
    messages = request_for({"text": LEAK})["messages"]
    body = {"model": "m", "messages": messages, "max_tokens": 99, "stream": True}
    body["tools"] = [{"name": "f", "input_schema": {"type": "object"}}]
    lines = client.post("/messages", body=body, cast_to=str).splitlines()
    events = [json.loads(line[5:]) for line in lines if line.startswith("data: {")]
    assert "".join(event.get("delta", {}).get("text", "") for event in events) == LEAK


def recorded_cases():
    """Pairs of a reply that real software left in `content`, and a case that it may meet."""
    for row in recorded("llama-server-replies"):
        if "leak" in row["what"]:
            (tool, *_) = tools = row["request"]["body"]["tools"]
            text = row["body"]["choices"][0]["message"]["content"]
            yield text, {"tools": tools, "expect": tool["function"]["name"]}
    for row in official_rows("bfcl/replies-Qwen3-8B-FC.jsonl.gz")[::150]:
        names = sorted({"f", *(call["name"] for call in row["calls"])})
        tools = [{"type": "function", "function": {"name": name}} for name in names]
        expected = row["calls"] if "irrelevance" not in row["category"] else []
        yield row["text"], {"tools": tools, "expect": expected}


@pytest.mark.official
def test_the_callback_lifts_a_runs_raw_rate_to_its_shim_rate(client, upstream, tmp_path):
    rows = []
    for number, (text, case) in enumerate(recorded_cases()):
        rows.append({"name": f"case-{number}", "user": f"recorded {number}", **case})
        upstream.replies[rows[-1]["user"]] = [{"text": text}]
    suite = write_rows(tmp_path / "recorded.jsonl", *rows)

    def run(base_url, *flags):
        flags += ("--base-url", base_url, "--model", "m", "--api-key", KEY, "--no-warmup")
        done = cli("run", "--suite", suite, "--json", *flags)
        assert done.code == 0, done.err
        results = done.json["scores"]["scenario_results"]
        return [row["status"] for row in results], [row["shim_status"] for row in results]

    raw, shim = run(upstream.base_url)
    assert (len(rows), raw.count("pass"), shim.count("pass")) == (26, 8, 23)
    assert run(client.base_url) == (shim, shim)
    assert run(client.base_url, "--stream") == (shim, shim)
