"""Servers that are tried only against a stand-in, which answers as their docs and source say."""

import json
from pathlib import Path

import pytest

import callproof
from callproof._wire.address import parse_address
from callproof._wire.profiles import profile_at
from support.blame import KILN, LOOK, MARKUP, NO_CALL, blamed, error, kiln_case, spent
from support.cards import carded, published_text, ran
from support.cases import tool
from support.cli import cli
from support.endpoint import FakeEndpoint, Raw, completion, delta, events, message_of

END = 0


def listing(**entry):
    return {"/v1/models": {"data": [{"id": "m", **entry}]}}


def ids_of(text):
    return [*map(ord, text), END]


def tokenizer(key, keeps_specials=lambda request: True, render=json.dumps):
    def detokenize(request):
        text = "".join(chr(n) if n else "<|end|>" for n in request["tokens"])
        return {key: text if keeps_specials(request) else text.replace("<tool_call>", "")}

    return {"/detokenize": detokenize, "/tokenize": lambda r: {"tokens": ids_of(render(r))}}


def swallowing(written, key, content=""):
    def answer(request):
        choice = {key: ids_of(written)} if request.get("return_token_ids") else {}
        if request.get("stream"):
            chunk = delta("stop", content=content)
            chunk["choices"][0] |= choice
            return events(chunk)
        reply = spent(len(written), content)
        reply["choices"][0] |= choice
        return reply

    return answer


VLLM = listing(owned_by="vllm") | tokenizer("prompt")
SGLANG = listing(owned_by="sglang") | tokenizer("text", lambda r: r["skip_special_tokens"] is False)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(("routes", "key"), [(VLLM, "token_ids"), (SGLANG, "response_token_ids")])
def test_token_ids_show_a_swallowed_call(serve, routes, key, stream):
    found = blamed(serve(swallowing(MARKUP, key), routes), stream=stream)
    assert (found.statuses, found.blame) == (("fail", "pass"), ("call_swallowed", "deployment"))
    assert MARKUP in found.evidence and found.envelope["evidence"]["texts"] == 1


def test_a_pass_that_the_server_gave_brings_a_warning_with_the_case(serve):
    server = serve(swallowing(f"Sure. {MARKUP}", "token_ids", "Sure."), VLLM)
    found = blamed(server, kiln_case("quiet", expect=NO_CALL))
    assert found.statuses == ("pass", "fail")
    assert found.envelope["warnings"][0].startswith("quiet passed only because of the server")
    remarks, _, listed = cli("report", "latest", "--markdown", "-").out.partition(
        "## Cases that earned"
    )
    assert "1 case earned points only because of the server." in remarks
    assert "quiet passed only because of the server" in listed


def without(key):
    return lambda request: json.dumps({k: v for k, v in request.items() if k != key})


@pytest.mark.parametrize(
    ("render", "blame"),
    [
        (without("tools"), ("tools_dropped", "deployment")),
        (without("messages"), ("prompt_truncated", "deployment")),
        (json.dumps, ("no_call", "model")),
        (lambda request: json.dumps(json.dumps(request, sort_keys=True)), ("no_call", "model")),
    ],
)
def test_a_prompt_that_lost_a_part(serve, render, blame):
    server = serve(lambda _: "No idea.", VLLM | tokenizer("prompt", render=render))
    found = blamed(server, kiln_case(user='Is the "Östra" furnace\nstill <glowing>?'))
    assert (found.blame, found.envelope["evidence"]["prompts"]) == (blame, 1)


@pytest.mark.parametrize(
    ("kiln", "blame"),
    [("North", ("schema_dropped", "deployment")), ("south", ("wrong_argument", "model"))],
)
def test_a_lost_keyword_explains_only_a_call_that_breaks_it(serve, kiln, blame):
    strict = json.loads(json.dumps(KILN))
    strict["function"]["parameters"]["properties"]["kiln"]["pattern"] = "^[a-z]+$"
    routes = VLLM | tokenizer("prompt", render=lambda r: json.dumps(r | {"tools": [KILN]}))
    found = blamed(
        serve(lambda _: [{"kiln_status": {"kiln": kiln}}], routes), kiln_case(tools=[strict])
    )
    assert found.blame == blame and (blame[1] != "model" or "schema_dropped" in found.findings)


def test_a_flag_turns_evidence_off_and_an_unknown_server_is_asked_for_none(serve):
    for routes, flags in ((VLLM, {"no_evidence": True}), (tokenizer("prompt"), {})):
        server = serve(swallowing(MARKUP, "token_ids"), routes)
        assert blamed(server, **flags).blame == ("tokens_lost", "unknown")
        assert server.requests[0].keys() == {
            "model",
            "messages",
            "tools",
            "temperature",
            "max_tokens",
        }
        assert len(server.bodies) == 2  # with the warm-up


def test_lookups_that_fail_leave_less_evidence_and_the_same_grade(serve):
    found = blamed(serve(swallowing(MARKUP, "token_ids"), listing(owned_by="vllm")))
    assert found.blame == ("tokens_lost", "unknown") and found.envelope["evidence"]["texts"] == 0


def test_published_evidence_verifies_and_edited_evidence_does_not(serve, hub):
    envelope = blamed(serve(swallowing(MARKUP, "token_ids"), VLLM)).envelope
    card = callproof.card(envelope, readme="README.md", transcripts="alice/traces")
    assert card["model-index"][0]["results"][0]["metrics"][1]["args"]["texts_seen"] == "1"
    assert callproof.verify("README.md")["verified"]
    results = Path("home", "runs", envelope["run_id"], "results.jsonl")
    before, _, after = results.read_text().rpartition("north")
    results.write_text(f"{before}south{after}")
    assert not callproof.verify(envelope)["verified"]


def with_logprobs(reply, *tokens):
    reply["choices"][0]["logprobs"] = {"content": [{"token": t, "logprob": -0.1} for t in tokens]}
    return reply | {"usage": {"completion_tokens": len(tokens) + 1}}


def ollama(generated=None):
    return listing(id="m:latest", owned_by="library") | {
        "/api/generate": lambda request: {"response": generated, "done_reason": "stop"},
        "/api/show": {
            "template": "{{ .Prompt }}",
            "parameters": 'top_k      20\nstop       "x"',
            "details": {"quantization_level": "Q4_K_M"},
        },
        "/api/ps": {"models": [{"name": "n:latest"}, {"name": "m:latest", "context_length": 2048}]},
    }


@pytest.mark.parametrize(
    ("written", "blame"),
    [
        ("You. " * 60, ("looped", "model")),
        ("The user comments on the query(s) are a good solver", ("doubtful_text", "unknown")),
        (MARKUP[:50], ("server_parse_error", "deployment")),
    ],
)
def test_a_parser_is_not_blamed_for_text_with_no_call_and_no_end(serve, written, blame):
    def answer(request):
        if request.get("_debug_render_only"):
            return {"_debug_info": {"rendered_template": json.dumps(request)}}
        return error("Failed to parse input at pos 41", 500)

    routes = ollama() | {"/api/generate": {"response": written, "done_reason": "length"}}
    assert blamed(serve(answer, routes), model="m").blame == blame


def test_ollama_tells_who_it_is_and_needs_no_tag(serve):
    envelope = blamed(serve(lambda _: LOOK, ollama()), model="m").envelope
    told = envelope["server"]
    assert (told["context_size"], told["quantization"], envelope["warnings"]) == (
        2048,
        "Q4_K_M",
        [],
    )
    assert (
        told["sampler_defaults"] == {"top_k": 20, "repeat_penalty": 1.1} and told["template_sha256"]
    )


@pytest.mark.parametrize(
    ("temperature", "blame"),
    [(0, ("call_swallowed", "deployment")), (1, ("unclear_text", "unknown"))],
)
def test_a_split_character_is_asked_for_again_where_the_reply_repeats(serve, temperature, blame):
    exact = MARKUP.replace("north", "北")

    def answer(request):
        if request.get("_debug_render_only"):
            return {"_debug_info": {"rendered_template": json.dumps(request)}}
        return with_logprobs(spent(0), *exact.replace("北", "\ufffd\ufffd"))

    row = kiln_case(expect=[{"call": "kiln_status", "args": {"kiln": "北"}}])
    assert blamed(serve(answer, ollama(exact)), row, temperature=temperature).blame == blame


def test_a_split_character_in_a_call_that_arrived_is_no_change(serve):
    reply = with_logprobs(
        completion(message_of([{"kiln_status": {"kiln": "北"}}])),
        *MARKUP.replace("north", "\ufffd"),
    )
    found = blamed(serve(lambda _: reply, ollama()), kiln_case(expect=[{"call": "kiln_status"}]))
    assert (found.statuses, found.findings) == (("pass", "pass"), {})


def test_half_the_tokens_are_no_evidence(serve):
    reply = with_logprobs(completion(message_of(LOOK)), *MARKUP[:40]) | {
        "usage": {"completion_tokens": 80}
    }
    found = blamed(serve(lambda _: reply, ollama()))
    assert (found.statuses, found.envelope["evidence"]["texts"]) == (("pass", "pass"), 0)


def test_a_key_among_the_tokens_is_not_stored(serve, tmp_path):
    key = "sk-live-9f8e7d6c5b4a"
    chunks = [delta(content="") for _ in range(2)]
    for chunk, token in zip(chunks, (key[:9], key[9:]), strict=True):
        chunk["choices"][0]["logprobs"] = {"content": [{"token": token}]}
    blamed(serve(lambda _: events(*chunks, delta("stop")), ollama()), api_key=key, stream=True)
    stored = "".join(path.read_text() for path in tmp_path.glob("home/runs/*/*"))
    assert "[redacted]" in stored and key[9:] not in stored


HEALTHY = {"/health": {"status": "ok"}}
LISTED = {"object": "model", "created": 1}


@pytest.mark.parametrize(
    ("backend", "routes"),
    [
        ("transformers", listing(**LISTED, owned_by="Qwen", status={"value": "loaded"}) | HEALTHY),
        ("mlx", listing(**LISTED) | HEALTHY),
        ("unknown", listing(**LISTED, owned_by="me") | HEALTHY),
        ("unknown", listing(**LISTED)),
    ],
)
def test_servers_are_told_apart_by_their_lists(serve, backend, routes):
    assert blamed(serve(lambda _: LOOK, routes)).envelope["server"]["backend"] == backend


def test_lm_studio_tells_its_context_and_quantization(serve):
    entry = {"id": "m", "quantization": "4bit", "loaded_context_length": 4096}
    routes = listing(owned_by="organization_owner") | {"/api/v0/models": {"data": [entry]}}
    told = blamed(serve(lambda _: LOOK, routes)).envelope["server"]
    assert (told["context_size"], told["quantization"]) == (4096, "4BIT")


def test_an_azure_deployment_is_used_as_it_is_given():
    server = FakeEndpoint(lambda _: LOOK, prefix="/openai/deployments/gpt-4o-mini-2024-07-18-eu")
    server.routes.clear()
    try:
        url = f"{server.url}/chat/completions?api-version=2024-10-21"
        envelope = callproof.evaluate([kiln_case()], base_url=url, api_key="0123456789abcdef")
    finally:
        server.stop()
    path, headers = server.seen[-1]
    assert url.endswith(path) and {k.lower(): v for k, v in headers.items()}["api-key"]
    assert (envelope["final_score"], envelope["server"]["backend"]) == (100, "azure")
    assert (envelope["config"]["model"], envelope["warnings"]) == ("gpt-4o-mini-2024-07-18-eu", [])


@pytest.mark.parametrize(
    ("url", "backend", "has_token"),
    [
        ("https://router.huggingface.co/v1", "huggingface", True),
        ("http://router.huggingface.co/v1", "huggingface", False),
        ("https://router.huggingface.co.example/v1", None, False),
        ("https://openrouter.ai/api/v1", "openrouter", False),
        ("https://acme.openai.azure.com/openai/v1", "azure", False),
    ],
)
def test_hosted_apis_are_known_by_their_urls_and_get_only_their_own_key(
    monkeypatch, url, backend, has_token
):
    monkeypatch.setenv("HF_TOKEN", "hf_0123456789abcdef")
    address = parse_address(url)  # nothing is sent
    profile = profile_at(address.host, address.path)
    assert (profile and profile.name, "authorization" in address.headers) == (backend, has_token)


def test_a_routers_provider_is_sent_and_brings_no_warning(serve):
    server = serve(lambda _: LOOK, listing(id="acme/model"))
    assert blamed(server, model="acme/model:groq").envelope["warnings"] == []
    assert server.requests[0]["model"] == "acme/model:groq"


def test_tools_that_need_reasoning_off_name_the_flag(serve):
    message = (
        "Function tools with reasoning_effort are not supported for gpt-5.6 in "
        "/v1/chat/completions. To use function tools, set reasoning_effort to 'none'."
    )
    server = serve(lambda r: "No." if r.get("reasoning_effort") == "none" else error(message))
    result = cli("--suite", "gate", "--base-url", server.url)
    assert (result.code, len(server.requests)) == (2, 1) and "--no-think" in result.err
    assert cli("--suite", "gate", "--base-url", server.url, "--no-think").code == 0


@pytest.mark.parametrize(
    ("field", "says", "routes"),
    [
        ("chat_template_kwargs", "chat_template is not supported for Mistral tokenizers.", VLLM),
        ("logprobs", "logprobs is not supported by this model", ollama()),
    ],
)
def test_a_refused_field_is_dropped(serve, field, says, routes):
    server = serve(lambda request: error(says) if field in request else LOOK, routes)
    envelope = blamed(server, no_think=True).envelope
    assert (envelope["final_score"], envelope["config"]["adapted"]) == (100, {field: None})


def test_transformers_crash_on_a_reply_is_not_retried(serve):
    routes = listing(**LISTED, owned_by="local", status={"value": "loaded"}) | HEALTHY
    crash = Raw(b"Internal Server Error", 500)
    server = serve(lambda request: LOOK if server.requests[1:] else crash, routes)
    assert blamed(server, kiln_case(), kiln_case("other")).blame == ("request_refused", "unknown")


@pytest.mark.parametrize(
    ("written", "content"),
    [
        ("It is hot.\nUser:", "It is hot."),
        ("<|channel|>final<|message|><|end|><|start|>assistant", ""),
    ],
)
def test_a_stop_string_or_a_role_is_no_swallowed_text(serve, written, content):
    found = blamed(serve(swallowing(written, "token_ids", content), VLLM))
    assert "text_swallowed" not in (found.blame[0], *found.findings)


@pytest.mark.parametrize(
    ("kind", "findings"), [(["string", "integer"], []), ("string", ["call_changed"])]
)
def test_a_value_without_a_type_is_changed_only_against_its_schema(serve, kind, findings):
    written = (
        "<tool_call><function=kiln_status><parameter=kiln>7</parameter></function></tool_call>"
    )
    row = kiln_case(tools=[tool("kiln_status", kiln=kind)], expect=[{"call": "kiln_status"}])
    causes = set()
    for value in (7, "7"):
        reply = completion(message_of([{"kiln_status": {"kiln": value}}]))
        reply["choices"][0]["token_ids"] = ids_of(written)
        found = blamed(serve(lambda _, reply=reply: reply, VLLM), row)
        causes |= {found.result["cause"], *found.findings} - {None}
    assert list(causes) == findings


def test_what_a_server_adds_to_the_prompt_is_not_published(serve, hub):
    def render(request):
        return "Our margin is Gorgonzola. " + json.dumps(request["messages"])

    routes = listing(owned_by="vllm") | tokenizer("prompt", render=render)
    run = ran(serve(lambda _: "No.", routes))
    assert "tools_dropped" in (run / "results.jsonl").read_text()
    card = carded(run, "--transcripts", "me/runs")
    assert "Gorgonzola" not in published_text(hub, "me/runs")
    assert callproof.verify(card)["verified"]
