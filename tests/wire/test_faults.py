import itertools
import json
import random
import time

import pytest

import callproof
from callproof import errors
from support.cases import ping_case, pings
from support.cli import cli, write_rows
from support.endpoint import RESET, Raw, completion, delta, events, reference_player

PASSING = [Raw({"error": "busy"}, status) for status in (429, 500, 503)] + [RESET]
KEY = "sk-live-9f8e7d6c5b4a"


def drip():
    for _ in range(600):
        time.sleep(0.05)
        yield b" "


def deep_arguments():
    call = {"function": {"name": "ping", "arguments": "DEEP"}}
    text = json.dumps(completion({"tool_calls": [call]}))
    return Raw(text.replace('"DEEP"', "[" * 100_000 + "]" * 100_000).encode())


@pytest.fixture
def suite(tmp_path):
    """A failed request must not pass for an abstention either."""
    rows = [ping_case("a"), ping_case("b", expect=[]), ping_case("c")]
    return write_rows(tmp_path / "s.jsonl", *rows)


@pytest.mark.parametrize("stream", [False, True])
def test_passing_faults_change_no_grade(serve, stream):
    player, chance, failed = reference_player("scenarios"), random.Random(1), set()

    def model(request):
        return "No." if len(json.dumps(request["messages"][:2])) % 3 == 0 else player(request)

    def flaky(request):
        key = json.dumps(request)
        if key not in failed and chance.random() < 0.35:
            failed.add(key)
            return chance.choice(PASSING)
        return model(request)

    clean, faulty = (
        callproof.evaluate(base_url=serve(answer).url, concurrency=40, stream=stream, limit=40)
        for answer in (model, flaky)
    )
    assert len(failed) > 20 and 0 < clean["final_score"] < 100
    for result in (r for run in (clean, faulty) for r in run["scores"]["scenario_results"]):
        for timing in ("duration_seconds", "turn_latencies_ms", "ttft_ms"):
            result.pop(timing, None)
    assert faulty["scores"] == clean["scores"]


@pytest.mark.parametrize(
    ("fault", "code", "says"),
    [
        (lambda: PASSING[0], errors.HTTP_ERROR, "HTTP 429: busy"),
        (lambda: PASSING[1], errors.HTTP_ERROR, "HTTP 500"),
        (lambda: PASSING[2], errors.HTTP_ERROR, "HTTP 503"),
        (lambda: RESET, errors.CONNECTION_FAILED, "failed"),
        (lambda: Raw({"error": {"message": "Wrong key"}}, 401), errors.HTTP_ERROR, "Wrong key"),
        (lambda: Raw(drip()), errors.CONNECTION_FAILED, "--timeout, or lower --max-tokens"),
        (lambda: Raw(b"<html>Sign in</html>"), errors.INVALID_RESPONSE, "Sign in"),
        (lambda: Raw({"error": {"message": "boom"}}), errors.INVALID_RESPONSE, "boom"),
        (lambda: Raw({"choices": []}), errors.INVALID_RESPONSE, "no choices"),
        (lambda: Raw(itertools.repeat(b" " * 10**6, 50)), errors.INVALID_RESPONSE, "limit of 8 MB"),
        (lambda: Raw(itertools.repeat(b" " * 10**6, 50), 400), errors.HTTP_ERROR, "limit of 8 MB"),
        (deep_arguments, errors.INVALID_RESPONSE, "nested more than 64"),
    ],
)
def test_a_fault_that_never_clears(serve, suite, fault, code, says):
    server = serve(lambda _: fault())
    timeout = 1 if "--timeout" in says else 60
    flags = ("--retries", 1, "--timeout", timeout, "--concurrency", 3, "--json")
    result = cli("--suite", suite, "--base-url", server.url, *flags)
    assert (result.code, result.error["error"]) == (2, code)
    assert says in result.error["message"] and "--resume" in result.error["message"]
    envelope = result.json
    assert (envelope["complete"], envelope["score_range"]) == (False, [0, 100])
    assert [row["shim_status"] for row in envelope["scores"]["scenario_results"]] == ["error"] * 3
    assert len(server.requests) <= 3 * 2 + (says == "failed")  # one connection had been kept


def test_a_revoked_key_and_a_dead_server_stop_the_run_early(serve):
    def dies(request):
        dying.is_dead = len(dying.requests) > 1
        return "No."

    dying = serve(dies)
    revoking = serve(lambda _: Raw({"error": "Revoked"}, 401) if revoking.requests[1:] else "No.")
    for server in (dying, revoking):
        result = cli("--suite", "gate", "--base-url", server.url, "--retries", 1, "--json")
        assert (result.code, len(result.named("scenario_start"))) == (2, 2)
        assert (result.json["scores"]["max_points"], result.json["unanswered"]) == (16, 7)
    assert "between 0 and 88" in cli("--resume", "latest").out


def test_a_server_that_refuses_tools_gets_no_score(serve):
    message = '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser'
    server = serve(lambda _: Raw({"error": {"message": message}}, 400))
    result = cli("--suite", "gate", "--base-url", server.url, "--json")
    assert (result.code, result.out, len(server.requests)) == (2, "", 1)
    assert message in result.error["message"]


def test_retry_after_is_honoured_within_the_deadline(serve):
    times = []

    def limited(request):
        times.append(time.monotonic())
        return pings(request) if times[1:] else Raw({}, 429, {"Retry-After": "1"})

    assert callproof.evaluate([ping_case()], base_url=serve(limited).url)["final_score"] == 100
    assert times[1] - times[0] >= 1
    closed = serve(lambda _: Raw({}, 429, {"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}))
    assert not callproof.evaluate([ping_case()], base_url=closed.url)["complete"]
    assert len(closed.requests) == 1


def test_waiting_for_a_loading_model_uses_no_retries(serve):
    loading = Raw({"error": {"message": "Loading model"}}, 503)
    server = serve(lambda request: pings(request) if server.requests[2:] else loading)
    assert callproof.evaluate([ping_case()], base_url=server.url, retries=0)["final_score"] == 100


@pytest.mark.parametrize(
    "flags",
    [
        ["--base-url", "{url}", "--api-key", KEY],
        ["--base-url", "{url}?key=" + KEY],
        ["--base-url", "user:" + KEY + "@{address}"],
        ["--base-url", "{url}", "--header", f"X-Api-Key: {KEY}"],
        ["--base-url", "{url}", "--extra-body", '{{"api_key": "' + KEY + '"}}'],
    ],
)
def test_no_key_is_stored_or_shown_even_if_echoed(serve, tmp_path, flags):
    replies = itertools.cycle(
        [
            lambda: f"Your key is {KEY}",
            lambda: events(delta(content=KEY[:9]), delta(content=KEY[9:]), delta("stop")),
            lambda: [{"ping": {"host": KEY}}],
            lambda: Raw({"error": f"maximum context length for {KEY}"}, 400),
            lambda: Raw(f"<html>{'.' * 460}{KEY}".encode()),
            lambda: Raw({"error": f"Bad key {KEY}"}, 401),
        ]
    )
    server = serve(lambda _: next(replies)())
    flags = [f.format(url=server.url, address=server.url.removeprefix("http://")) for f in flags]
    runs = [cli("--suite", "gate", "--retries", 0, *flags, *mode) for mode in ([], ["--json"])]
    stored = [path.read_text() for path in tmp_path.glob("home/runs/*/*")]
    everything = "".join(stored + [run.out + run.err for run in runs])
    assert "Your key is [redacted]" in everything
    assert KEY[:9] not in everything and KEY[9:] not in everything


def test_a_placeholder_key_does_not_change_a_reply(serve):
    row = ping_case(expect=[{"say": "none"}])
    server = serve(lambda _: "There are none.")
    assert callproof.evaluate([row], base_url=server.url, api_key="none")["final_score"] == 100
