import json
import time

import pytest

import callproof
from callproof import errors
from callproof._play.filler import prose
from support.cases import ping_case, pings
from support.cli import cli
from support.endpoint import Raw, completion, delta, message_of

MODELS = {"/v1/models": {"data": [{"id": "m", "owned_by": "vllm", "max_model_len": 4000}]}}


def words(request):
    return sum(len(message["content"].split()) for message in request["messages"])


def counting(request, usage=True):
    """A server whose tokens are words."""
    counts = {"prompt_tokens": words(request), "completion_tokens": 3} if usage else None
    if not request.get("stream"):
        step = pings(request) if "tools" in request else "Hello."
        return completion(message_of(step)) | {"usage": counts}

    def chunks():
        ending = delta("length") | {
            "usage": counts,
            "timings": {"draft_n": 4, "draft_n_accepted": 1},
        }
        for chunk in [delta(content="a")] * 3 + [ending]:
            time.sleep(0.01)
            yield f"data: {json.dumps(chunk)}\n\n".encode()

    return Raw(chunks())


def test_perf_sweeps_lengths_and_concurrency_with_unique_prompts(serve):
    server = serve(counting, MODELS)
    sweep = ("--perf-prompts", 300, 5000, "--perf-concurrency", 1, 2, "--perf-rounds", 2)
    flags = ("--suite", "gate", "--limit", 1, "--base-url", server.url, "--perf", *sweep)
    points = cli(*flags, "--json").json["perf"]["points"]
    assert [(p["concurrency"], "error" in p) for p in points] == [
        (1, False),
        (2, False),
        (1, True),
        (2, True),
    ]
    first = points[0]
    assert first["prompt_tokens"] == pytest.approx(300, rel=0.05)
    assert (first["completion_tokens"], first["draft_acceptance"]) == (3, 0.25)
    assert all(first[key] > 0 for key in ("ttft_ms", "prefill_tps", "decode_tps", "total_tps"))
    openings = [r["messages"][0]["content"][:9] for r in server.requests if r.get("ignore_eos")]
    assert len(set(openings)) == len(openings) == 2 + 2 + 4
    assert "Prefill, tok/s" in cli(*flags).out


def test_perf_guesses_no_token_counts(serve):
    server = serve(lambda request: counting(request, usage=False))
    sweep = {"perf_prompts": 50, "perf_concurrency": 1, "perf_rounds": 1}
    envelope = callproof.evaluate([ping_case()], base_url=server.url, perf=True, **sweep)
    (point,) = envelope["perf"]["points"]
    assert point["ttft_ms"] > 0
    assert point["prefill_tps"] is point["decode_tps"] is point["total_tps"] is None
    assert "no token counts" in envelope["warnings"][0]


def test_pressure_fills_its_share_between_the_system_prompt_and_the_case(serve):
    server = serve(counting, MODELS, answers_warm_up=False)
    row = ping_case(system="Be exact.")
    first, again, other = (
        callproof.evaluate([row], base_url=server.url, context_pressure=0.5, seed=seed)
        for seed in (1, 1, 2)
    )
    assert first["final_score"] == 100
    assert first["config"]["filler"]["tokens"] == pytest.approx(2000, rel=0.05)
    assert first["config"]["filler"] == again["config"]["filler"] != other["config"]["filler"]
    sent = [request for request in server.requests if "tools" in request]
    assert sent[0]["messages"] == sent[1]["messages"] != sent[2]["messages"]
    assert words(sent[0]) == first["config"]["filler"]["tokens"] + 3
    assert [sent[0]["messages"][at]["content"] for at in (0, -1)] == ["Be exact.", "ping"]


def test_pressure_is_refused_when_it_cannot_be_measured(serve):
    def truncating(request):
        return counting(request) | {"usage": {"prompt_tokens": min(words(request), 900)}}

    for server, says in [
        (serve(counting), "--context-size"),
        (serve(pings, MODELS), "do not follow the prompt"),
        (serve(truncating, MODELS, answers_warm_up=False), "cutting prompts"),
    ]:
        with pytest.raises(errors.InvalidInputError, match=says):
            callproof.evaluate([ping_case()], base_url=server.url, context_pressure=0.5)


def test_the_filler_never_changes():
    assert prose(0, 1) == "Under low cloud a lone fox stirred a little above the meadow."


@pytest.mark.real
def test_perf_and_pressure_on_a_real_server(llama):
    envelope = callproof.evaluate(
        "gate",
        limit=1,
        base_url=llama.base_url,
        max_tokens=16,
        timeout=300,
        context_pressure=0.03,
        perf=True,
        perf_prompts=100,
        perf_concurrency=1,
        perf_tokens=8,
        perf_rounds=1,
    )
    assert envelope["config"]["filler"]["tokens"] == pytest.approx(0.03 * 8192, rel=0.1)
    (point,) = envelope["perf"]["points"]
    assert (point["completion_tokens"], point["prompt_tokens"]) == (8, pytest.approx(100, abs=15))
    assert point["server_prefill_tps"] >= point["prefill_tps"] > 0
