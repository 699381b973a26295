"""Scripts that were written for tool-eval-bench 3.0."""

import json
from pathlib import Path

import pytest

import callproof
from support.benchmarks import sums, upload_gsm8k
from support.cases import ping_case, pings
from support.cli import cli, write_rows


def test_its_flags_reach_the_request_and_its_figures_the_envelope(serve):
    server = serve(pings)
    suite = write_rows(Path("s.jsonl"), ping_case("a"), ping_case("b", category="P"))
    Path("prompt.txt").write_text("Be brief.\n")
    result = cli(
        *("--suite", suite, "--base-url", server.url, "--json", "--no-live", "--hardmode-only"),
        *("--parallel", 2, "--backend-kwargs", '{"top_k": 5}', "--top-k", 9, "--min-p", 0.1),
        *("--system-prompt-file", "prompt.txt", "--output-dir", "reports", "--format", "openai"),
        *("--header", "X-Team=a:b", "--label", "nightly"),
    )
    (request,), envelope = server.requests, result.json
    assert (request["top_k"], request["min_p"]) == (5, 0.1)
    assert [message["content"] for message in request["messages"]] == ["Be brief.", "b"]
    assert server.seen[-1][1]["x-team"] == "a:b" and envelope["config"]["concurrency"] == 2
    assert json.loads(Path("reports", f"{envelope['run_id']}.json").read_text()) == envelope
    (own,), (category,) = (envelope["scores"][k] for k in ("scenario_results", "category_scores"))
    assert (own["turn_count"], own["tool_calls_made"], own["total_tokens"]) == (1, ["ping"], 15)
    assert own["duration_seconds"] == round(sum(own["turn_latencies_ms"]) / 1000, 2)
    assert (category["pass_count"], category["fail_count"]) == (1, 0)
    for name in ("nightly", "fake", envelope["run_id"][-6:]):
        assert callproof.verify(name)["verified"]
    callproof.evaluate(suite, base_url=server.url)
    assert "fits 2 runs" in cli("verify", "fake").err


def test_max_turns_ends_a_case_and_the_run_verifies(serve):
    server = serve(lambda request: [{"ping": {"host": "ping"}}])
    row = ping_case(world=[{"tool": "ping", "result": "up"}])
    envelope = callproof.evaluate([row], base_url=server.url, max_turns=3)
    assert len(server.requests) == 3 and envelope["causes"][0]["cause"] == "out_of_steps"
    assert callproof.verify(envelope)["verified"]


def test_a_benchmark_runs_after_the_cases_as_a_run_of_its_own(serve, hub):
    upload_gsm8k(hub, sums(3))
    flags = ("--suite", "gate", "--limit", 1, "--gsm8k", "--gsm8k-limit", 2)
    envelope = cli(*flags, "--base-url", serve(lambda request: "#### 18").url, "--json").json
    assert (envelope["total_scenarios"], envelope["benchmarks"]["gsm8k"]["total"]) == (1, 2)
    assert all(
        callproof.verify(envelope[key])["verified"] for key in ("run_id", "benchmarks_run_id")
    )
    assert "2 of the 3 rows of openai/gsm8k" in cli(*flags, "--dry-run").err


def test_perf_only_runs_no_case(serve):
    flags = ("--perf-only", "--pp", 64, "--tg", 4, "--benchy-runs", 1, "--perf-concurrency", 1)
    result = cli(*flags, "--base-url", serve(lambda request: "Words.").url, "--json")
    assert [point["target_prompt_tokens"] for point in result.json["perf"]["points"]] == [64]
    assert result.code == 0 and not Path("home").exists()


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["--error-rate", "0.1"], "--categories E"),
        (["run", "--card-layout=landscape"], "callproof card RUN"),
        (["leaderboard"], "callproof report"),
        (["--format", "gemini"], "OpenAI-compatible"),
        (["--parallel", 2, "--concurrency", 2], "not both"),
    ],
)
def test_the_others_say_what_to_use(arguments, says):
    result = cli(*arguments)
    assert result.code == 1 and says in result.err
