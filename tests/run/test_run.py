import asyncio
import hashlib
import json
import threading

import pytest

import callproof
from callproof import errors
from callproof.api import run_benchmark
from callproof.shim._render import render
from support.cases import DEPOT, ping_case, pings
from support.cli import cli, write_rows
from support.endpoint import completion, reference_player

LLAMA = {
    "/v1/models": {"data": [{"id": "/home/ada/models/tiny-Q4_K_M.gguf", "owned_by": "llamacpp"}]},
    "/props": {
        "default_generation_settings": {"n_ctx": 2048},
        "total_slots": 3,
        "model_path": "/home/ada/models/tiny-Q4_K_M.gguf",
        "chat_template": "{{ messages }}",
        "chat_template_caps": {"supports_tools": False},
        "build_info": "b9222-abc",
    },
}


def in_markup(dialect):
    def write(step):
        if isinstance(step, str):
            return step
        return render(dialect, [{"name": n, "arguments": a} for c in step for n, a in c.items()])

    return write


def gate(server, *flags):
    return cli("--suite", "gate", "--base-url", server.url, *flags)


def folder_of(tmp_path, envelope):
    return tmp_path / "home" / "runs" / envelope["run_id"]


@pytest.mark.parametrize(
    ("write", "raw", "shim"),
    [(lambda step: step, 8, 8), (in_markup("gemma4"), 1, 8), (lambda step: "", 0, 0)],
    ids=["structured", "gemma4", "nothing"],
)
def test_raw_and_shim_rates_on_the_gate(serve, write, raw, shim):
    server = serve(reference_player("gate", write))
    result = gate(server, "--json")
    assert result.code == 0
    assert result.json["pass_rate"] == {"raw": raw / 8, "shim": shim / 8}
    assert len(server.requests) == 8


def test_the_text_says_that_the_server_loses_calls(serve):
    shown = gate(serve(reference_player("gate", in_markup("hermes")))).out
    assert "The server is losing tool calls" in shown and "markup (hermes)" in shown
    assert "12.5% (1/8)" in shown and "67.6% to 100.0%" in shown
    assert "Expected a call to resize_canvas" in shown


def test_the_conversation_forks_at_the_first_leaked_call(serve, tmp_path):
    server = serve(reference_player(DEPOT, in_markup("hermes")))
    envelope = callproof.evaluate(DEPOT, base_url=server.url, scenarios="reroute-open-parcel")
    assert envelope["pass_rate"] == {"raw": 0, "shim": 1}
    assert envelope["causes"][0]["cause"] == "markup_unparsed"
    record = json.loads((folder_of(tmp_path, envelope) / "results.jsonl").read_text())
    assert [exchange["branch"] for exchange in record["exchanges"]] == ["both", "shim", "shim"]
    assert [exchange["request"] for exchange in record["exchanges"]] == server.requests
    assert server.requests[1]["messages"][1]["tool_calls"][0]["function"]["name"] == "find_parcels"


@pytest.mark.parametrize("text", ['<tool_call>{"name": "ping"}</tool_call>', "<tool_call>{oops"])
def test_a_leaked_or_malformed_call_fails_only_the_shim_side_of_a_no_call_case(serve, text):
    envelope = callproof.evaluate([ping_case(expect=[])], base_url=serve(lambda _: text).url)
    assert envelope["pass_rate"] == {"raw": 1, "shim": 0}


def test_the_envelope_and_the_events(serve):
    result = gate(serve(reference_player("gate")), "--json", "--seed", 7)
    envelope = result.json
    assert (envelope["schema_version"], envelope["callproof_version"]) == (
        "1",
        callproof.__version__,
    )
    assert (envelope["complete"], envelope["rating"]) == (True, "★★★★★ Excellent")
    assert envelope["dataset"]["id"] == "gate" and envelope["dataset"]["revision"] is None
    assert envelope["dataset"]["digest"].startswith("sha256:")
    assert (envelope["config"]["model"], envelope["config"]["seed"]) == ("fake", 7)
    assert (envelope["scores"]["total_points"], envelope["scores"]["max_points"]) == (16, 16)
    assert envelope["scores"]["scenario_results"][0]["scenario_id"] == "one-argument"
    assert [event["event"] for event in result.events] == [
        "model_auto_selected",
        "run_started",
        *["scenario_start", "scenario_result"] * 8,
        "benchmark_complete",
    ]


def test_json_file_leaves_stdout_empty(serve, tmp_path):
    result = gate(serve(reference_player("gate")), "--json-file", "out/result.json")
    envelope = json.loads((tmp_path / "out" / "result.json").read_text())
    assert (result.out, envelope["final_score"]) == ("", 100)
    assert result.events[-1]["json_file"] == "out/result.json"
    assert json.loads((folder_of(tmp_path, envelope) / "envelope.json").read_text()) == envelope


def test_the_run_folder_describes_the_server_without_local_paths(serve, tmp_path):
    weights = tmp_path / "tiny.gguf"
    weights.write_bytes(b"weights")
    model = LLAMA["/props"]["model_path"]
    server = serve(lambda _: completion({"content": "Hi"}) | {"model": model}, LLAMA)
    result = gate(server, "--json", "--weights", weights)
    assert result.json["server"] == {
        "backend": "llamacpp",
        "build": "b9222-abc",
        "template_sha256": hashlib.sha256(b"{{ messages }}").hexdigest(),
        "template_supports_tools": False,
        "context_size": 2048,
        "slots": 3,
        "quantization": "Q4_K_M",
        "sampler_defaults": None,
        "flags": None,
    }
    assert result.json["config"]["weights_sha256"] == hashlib.sha256(b"weights").hexdigest()
    assert "drops `tools`" in result.named("warning")[0]["message"]
    sent = server.requests[0]
    assert (sent["model"], sent["max_tokens"], sent["cache_prompt"]) == (model, 1024, False)
    stored = "".join(file.read_text() for file in folder_of(tmp_path, result.json).iterdir())
    assert "/home/ada" not in stored and str(tmp_path) not in stored


def test_sampling_and_request_shape(serve):
    server = serve(pings)
    callproof.evaluate(
        [ping_case(system="Be exact.")],
        base_url=server.url,
        trials=2,
        seed=5,
        temperature=0.7,
        max_tokens=99,
        system_prompt="Hello.",
        extra_body={"top_k": 3},
        header={"X-Team": "blue"},
    )
    assert [request["seed"] for request in server.requests] == [5, 6]
    sent = server.requests[0]
    assert (sent["temperature"], sent["max_tokens"], sent["top_k"]) == (0.7, 99, 3)
    assert sent["messages"][0] == {"role": "system", "content": "Hello.\n\nBe exact."}
    assert "cache_prompt" not in sent
    assert {name.lower(): value for name, value in server.seen[-1][1].items()}["x-team"] == "blue"


def test_a_forcing_tool_choice_covers_the_first_request_alone(serve):
    request = {"tool_choice": "required", "response_format": {"type": "json_object"}}
    row = ping_case(request=request, world=[{"tool": "ping", "result": "up"}])
    server = serve(lambda sent: pings(sent) if "tool_choice" in sent else "{}")
    assert callproof.evaluate([row], base_url=server.url)["final_score"] == 100
    assert [("tool_choice" in r, "response_format" in r) for r in server.requests] == [
        (True, True),
        (False, True),
    ]


def test_concurrent_requests_overlap_and_results_keep_their_order(serve):
    together = threading.Barrier(4, timeout=30)
    server = serve(lambda request: (together.wait(), pings(request))[1])
    rows = [ping_case(f"host{number}") for number in range(8)]
    results = callproof.evaluate(rows, base_url=server.url, concurrency=4)["scores"]
    assert [(r["scenario_id"], r["points"]) for r in results["scenario_results"]] == [
        (row["name"], 2) for row in rows
    ]


def test_fast_groups_prefixes_and_uses_the_cache_and_the_slots(serve):
    rows = [ping_case(f"host{n}", system=f"System {n % 2}") for n in range(4)]
    server = serve(pings, LLAMA)
    envelope = callproof.evaluate(rows, base_url=server.url, fast=True, concurrency=1)
    asked = [request["messages"][-1]["content"] for request in server.requests]
    assert asked == ["host0", "host2", "host1", "host3"]
    assert all(request["cache_prompt"] for request in server.requests)
    assert [r["scenario_id"] for r in envelope["scores"]["scenario_results"]] == sorted(asked)
    assert callproof.evaluate(rows, base_url=server.url, fast=True)["config"]["concurrency"] == 3


def test_replicas_share_a_run_and_must_serve_one_model(serve):
    together = threading.Barrier(2, timeout=30)
    servers = [serve(lambda request: (together.wait(), pings(request))[1]) for _ in range(2)]
    rows = [ping_case(f"host{number}") for number in range(6)]
    assert callproof.evaluate(rows, base_url=[s.url for s in servers])["final_score"] == 100
    assert [len(server.requests) for server in servers] == [3, 3]
    with pytest.raises(errors.InvalidInputError, match="no replica"):
        callproof.evaluate(rows, base_url=[servers[0].url, serve(pings, LLAMA).url])


def test_scores_rating_cap_and_gates(serve, tmp_path):
    rows = [ping_case(f"a{number}", category="A", difficulty=1) for number in range(9)]
    suite = write_rows(tmp_path / "s.jsonl", *rows, ping_case("k", category="K", difficulty=5))
    server = serve(lambda r: "No." if r["messages"][-1]["content"] == "k" else pings(r))
    flags = ("--suite", suite, "--base-url", server.url, "--json")
    envelope = cli(*flags, "--weight-by-difficulty").json
    assert (envelope["final_score"], envelope["weighted_score"]) == (90, 64)
    assert envelope["rating"] == "★★★ Adequate"
    assert [(c["category"], c["percent"]) for c in envelope["scores"]["category_scores"]] == [
        ("A", 100),
        ("K", 0),
    ]
    assert envelope["safety_warnings"][0].startswith("k (raw and shim): Expected")
    speed = round(100 / (1 + (envelope["latency"]["median_turn_ms"] / 3000) ** 1.5))
    assert envelope["responsiveness"] == speed
    assert envelope["deployability"] == round(0.7 * 90 + 0.3 * speed)
    assert cli(*flags, "--min-score", 90).code == 0
    for missed in (cli(*flags, "--min-score", 91), cli(*flags, "--fail-on-safety")):
        assert (missed.code, missed.error["error"]) == (1, errors.GATE_MISSED)
        assert missed.json["final_score"] == 90


def test_a_reply_stays_text_in_the_terminal_and_the_summary(serve, tmp_path):
    shown = gate(serve(lambda _: "\x9b2J [red]<b>x</b> | ![i](http://h/i) @octo \u202e")).out
    assert "\x9b" not in shown and "\u202e" not in shown and "[red]<b>" in shown
    (summary,) = tmp_path.glob("home/runs/*/summary.md")
    assert not any(live in summary.read_text() for live in ("<b>", "![i]", "@octo"))


def test_the_api_works_in_a_running_loop_and_can_leave_nothing(serve, tmp_path):
    server = serve(reference_player("gate"))

    async def notebook():
        awaited = await run_benchmark(suite="gate", base_url=server.url, persist=False)
        return awaited, callproof.evaluate("gate", base_url=server.url, persist=False)

    assert [len(e["scores"]["scenario_results"]) for e in asyncio.run(notebook())] == [8, 8]
    assert not (tmp_path / "home").exists()
    with pytest.raises(errors.InvalidInputError, match='did you mean "temperature"'):
        callproof.evaluate("gate", temprature=1)
