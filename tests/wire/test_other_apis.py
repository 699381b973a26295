"""Runs over Messages and Responses."""

import json
import os
from pathlib import Path

import pytest

import callproof
from callproof._model.rules import current_rules
from callproof._wire.requests import WIRES
from callproof._wire.sse import EventStream
from support import official_rows
from support.cards import in_markup
from support.cases import ping_case
from support.cli import cli
from support.endpoint import Raw, completion, message_of, reference_player
from support.llama import serve_granite
from support.three_apis import APIS, SIGNATURE, three_apis

OTHERS = APIS[1:]
WITH_WORLD = ping_case(world=[{"tool": "ping", "result": "up"}])


def grades(envelope):
    results = envelope["scores"]["scenario_results"]
    return {result["scenario_id"]: result["status"] for result in results}


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("api", OTHERS)
def test_right_plays_score_100_and_verify(running, api, stream):
    server = running(three_apis(reference_player("scenarios")))
    run = callproof.evaluate(base_url=server.url, api=api, stream=stream, no_warmup=True)
    assert (run["final_score"], run["unanswered"]) == (100, 0)
    assert callproof.verify(run)["verified"]


@pytest.mark.parametrize("api", OTHERS)
def test_markup_is_recovered_and_a_card_is_verified_and_reproduced(running, hub, api):
    server = running(three_apis(reference_player("gate", in_markup)))
    run = callproof.evaluate(suite="gate", base_url=server.url, api=api, no_warmup=True)
    assert run["final_score"] < 20 and run["shim_score"] == 100
    callproof.card(run, readme="README.md", transcripts="alice/traces")
    assert callproof.verify("README.md")["verified"]
    server.seen.clear()
    assert cli("reproduce", "README.md", "--base-url", server.url).code == 0
    assert f"/v1/{api}" in dict(server.seen) and "/v1/chat/completions" not in dict(server.seen)
    callproof.report(run, html="r.html")
    assert "high tide in Brest" in Path("r.html").read_text()


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("api", OTHERS)
def test_reasoning_goes_back_with_its_signature(running, api, stream):
    def thinker(request):
        step = "Up." if request["messages"][-1]["role"] == "tool" else [{"ping": {"host": "ping"}}]
        return completion(message_of(step) | {"reasoning_content": "Let me think."})

    server = running(three_apis(thinker))
    run = callproof.evaluate([WITH_WORLD], base_url=server.url, api=api, stream=stream)
    last = json.dumps(server.sent[-1])
    assert run["final_score"] == 100 and SIGNATURE in last and "Let me think." in last
    assert callproof.verify(run)["verified"]


@pytest.mark.parametrize("api", OTHERS)
def test_a_resumed_run_keeps_its_api(running, api):
    player, is_down = reference_player("gate"), True

    def answer(request):
        return (
            Raw({"error": "busy"}, 503) if is_down and "Brest" in str(request) else player(request)
        )

    server = running(three_apis(answer))
    flags = ["--base-url", server.url, "--retries", 0, "--no-warmup", "--json"]
    assert cli("--suite", "gate", "--api", api, *flags).json["unanswered"] == 1
    is_down = False
    assert cli("--resume", "latest", *flags).json["final_score"] == 100
    assert "/v1/chat/completions" not in dict(server.seen)


def test_the_key_goes_in_the_header_that_messages_reads_and_is_not_stored(running, tmp_path):
    key, server = "sk-ant-0123456789abcdef", running(three_apis(lambda _: "No."))
    callproof.evaluate([ping_case()], base_url=server.url, api="messages", api_key=key)
    headers = {name.lower(): value for name, value in server.seen[-1][1].items()}
    assert (headers["x-api-key"], headers["anthropic-version"]) == (key, "2023-06-01")
    assert not any(key in path.read_text() for path in tmp_path.rglob("*.json*"))


@pytest.mark.parametrize("api", OTHERS)
def test_a_server_without_the_api_is_named_as_such(serve, api):
    result = cli("--suite", "gate", "--api", api, "--base-url", serve(lambda _: "").url)
    assert result.code == 2 and f"may not have /{api}" in result.err


@pytest.mark.official
@pytest.mark.parametrize("api", OTHERS)
def test_recorded_replies_are_read_as_the_same_servers_chat_reply_is(api):
    def calls_in(row):
        wire, response = WIRES[row["api"].partition("/")[0]], row["response"]
        if row["stream"]:
            stream = EventStream(wire.assembler(row["request"]))
            stream.feed(response.encode())
            response = stream.response()
        reply = wire.decode(response, row["request"], current_rules())
        assert wire.prompt_in(row["request"]).messages
        return [(call.name, call.parsed()) for call in reply.calls], reply.cut_off

    rows = [row for row in official_rows("servers/recordings.jsonl") if row["status"] == 200]
    chat = {(r["server"], r["note"]): r for r in rows if r["api"] == "chat/completions"}
    compared = 0
    for row in (row for row in rows if row["api"] == api):
        calls, is_cut_off = calls_in(row)
        assert is_cut_off == ("token limit" in row["note"])
        twin = chat.get((row["server"], row["note"]))
        if twin and not is_cut_off and "tool_choice none" not in row["note"]:
            assert calls == calls_in(twin)[0], row["note"]
            compared += 1
    assert compared >= 15


@pytest.mark.real
def test_a_real_model_gets_the_same_grades_over_each_api_and_each_card_verifies(hub):
    """All eight cases take two minutes, so they are played only on request."""
    limit = None if os.environ.get("CALLPROOF_TEST_GRANITE") else 2
    with serve_granite() as url:
        flags = {"suite": "gate", "base_url": url, "limit": limit}
        runs = {api: callproof.evaluate(api=api, **flags) for api in APIS}
    assert grades(runs["chat"]) == grades(runs["messages"]) == grades(runs["responses"])
    assert runs["chat"]["final_score"] > 50
    for api, run in runs.items():
        callproof.card(run, readme=f"{api}.md", transcripts=f"alice/{api}")
        assert callproof.verify(f"{api}.md")["verified"]
