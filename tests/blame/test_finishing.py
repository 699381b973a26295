"""Every run can finish, and no retry can improve a score."""

import threading
import time
import uuid
from pathlib import Path

import pytest

import callproof
from support.blame import LOOK, MARKUP, WORLD, blamed, error, in_turn, kiln_case
from support.cards import llamacpp
from support.cli import cli, write_rows
from support.endpoint import RESET, Raw, completion, message_of, reference_player

TOLD = kiln_case(world=WORLD, expect=[{"call": "kiln_status"}, {"say": "hot"}])


def assistants(request):
    return [message for message in request["messages"] if message["role"] == "assistant"]


def by_name(**answers):
    """Other cases get the right call."""

    def answer(request):
        reply = answers.get(request["messages"][0]["content"], LOOK)
        return reply(request) if callable(reply) else reply

    return answer


@pytest.mark.parametrize("stream", [False, True])
def test_null_content_goes_back_as_null(serve, stream):
    player = reference_player("scenarios")

    def gateway(request):
        is_blank = any(message["content"] == "" for message in request["messages"])
        return error("The text field is blank.") if is_blank else player(request)

    envelope = callproof.evaluate(base_url=serve(gateway).url, stream=stream, concurrency=4)
    assert envelope["final_score"] == 100


def test_reasoning_goes_back_on_every_turn(serve):
    player = reference_player("scenarios")

    def thinking(request):
        if any("reasoning_content" not in message for message in assistants(request)[-1:]):
            own = assistants(request)[-1]
            if own.get("tool_calls") or own["content"].endswith("\u200b"):
                return error("The `reasoning_content` must be passed back to the API.")
        message = message_of(player(request))
        message["content"] = message["content"] and message["content"] + " \u200b"
        return completion(message | {"reasoning_content": ""})

    server = serve(thinking)
    assert callproof.evaluate(base_url=server.url, concurrency=4)["unanswered"] == 0
    texts = [m for r in server.requests for m in assistants(r) if "\u200b" in (m["content"] or "")]
    assert texts and all(message["reasoning_content"] == "" for message in texts)


def test_inline_reasoning_goes_back_where_it_was(serve):
    thought = completion(message_of(LOOK) | {"content": "<think>Look.</think>"})
    server = serve(in_turn(thought, "It is hot."))
    assert blamed(server, TOLD).statuses == ("pass", "pass")
    assert assistants(server.requests[1])[0]["content"] == "<think>Look.</think>"


@pytest.mark.parametrize(
    ("first", "says", "cause"),
    [
        ("", "Assistant message must have either content or tool_calls", "empty_reply"),
        ([{"kiln status!": {}}], "Function name was kiln status! but must be", "invented_tool"),
    ],
)
def test_a_history_that_the_model_spoilt_is_the_models(serve, first, says, cause):
    found = blamed(serve(in_turn(first, error(says))), TOLD | {"then": ["And now?"]})
    assert found.blame == (cause, "model")


@pytest.mark.parametrize(
    "refusal",
    [
        error("This model only supports single tool-calls at once!", 500),
        error("Too many tool calls."),
    ],
)
def test_a_refused_history_costs_only_its_own_side(serve, refusal):
    parallel = blamed(serve(in_turn(LOOK * 2, refusal)), TOLD)
    assert parallel.blame == ("history_refused", "deployment")
    leaked = blamed(serve(in_turn(MARKUP * 2, refusal)), TOLD | {"expect": [{"say": "north"}]})
    assert (leaked.statuses, leaked.result["shim_cause"]) == (("pass", "fail"), "history_refused")


@pytest.mark.parametrize(
    ("refusal", "blame"),
    [
        (
            error("XML syntax error on line 3: unexpected EOF", 500),
            ("server_parse_error", "deployment"),
        ),
        (
            error("invalid character ']' after object key", 500),
            ("server_parse_error", "deployment"),
        ),
        (
            error("error parsing tool call: raw='{\"a\": 1', err=EOF", 500),
            ("server_parse_error", "deployment"),
        ),
        (
            error("error parsing tool call: raw='{\"a\": 1,}', err=bad", 500),
            ("malformed_call", "model"),
        ),
        (
            error('error parsing tool call: raw=\'{"a": "' + "hot or " * 20 + "', err=EOF", 500),
            ("looped", "model"),
        ),
        (error("Failed to call a function.", code="tool_use_failed"), ("malformed_call", "model")),
    ],
)
def test_a_reply_that_the_server_could_not_parse_gets_no_second_try(serve, refusal, blame):
    server = serve(lambda _: LOOK if server.requests[3:] else refusal)
    assert (blamed(server).blame, len(server.requests)) == (blame, 1)


def test_a_gateways_own_parse_error_is_retried(serve):
    hiccup = error("failed to parse the upstream response", 500)
    server = serve(lambda _: LOOK if server.requests[1:] else hiccup)
    assert blamed(server).statuses == ("pass", "pass")


def test_no_endpoint_for_a_tool_choice_is_a_refusal_of_it(serve):
    refusal = error("No endpoints found that support the provided 'tool_choice' value.", 404)
    found = blamed(serve(lambda _: refusal), kiln_case(request={"tool_choice": "required"}))
    assert found.blame == ("tool_choice_refused", "deployment")


@pytest.mark.parametrize("status", [400, 403, 404, 413, 422])
def test_an_unknown_refusal_of_one_case_is_graded_once(serve, status):
    server = serve(by_name(kiln=error("Flagged.", status)))
    found = blamed(server, kiln_case(), kiln_case("other"))
    assert (found.blame, len(server.requests)) == (("request_refused", "unknown"), 2)


def test_the_reason_behind_a_gateway_is_shown_and_stored(serve):
    refusal = error("Provider returned error", metadata={"raw": "Tool schemas may not nest."})
    found = blamed(serve(by_name(kiln=refusal)), kiln_case(), kiln_case("other"))
    assert "may not nest" in found.evidence and "may not nest" in found.result["summary"]


@pytest.mark.parametrize("answer", [in_turn(error("No.")), in_turn(LOOK, error("No."))])
def test_a_server_that_refuses_every_case_gets_no_score(serve, answer):
    suite = write_rows(Path("s.jsonl"), TOLD, TOLD | {"name": "other"})
    server = serve(answer)
    result = cli("--suite", suite, "--base-url", server.url)
    assert result.code == 2 and "no score" in result.out and "Pass rate" not in result.out
    assert "HTTP 400: No." in result.err and cli("card", "latest").code == 1
    server.answer = in_turn(LOOK, "It is hot.")
    assert cli("--resume", "latest", "--json").json["final_score"] == 100


def test_a_server_that_starts_to_refuse_everything_is_not_scored_for_it(serve):
    def spent(request):
        server.answers_warm_up = False
        return error("Your credit balance is too low.") if server.requests[1:] else LOOK

    server = serve(spent)
    rows = [kiln_case(name) for name in "abc"]
    assert callproof.evaluate(rows, base_url=server.url)["unanswered"] == 2


def test_a_crash_that_comes_again_on_resume_is_graded(serve):
    server = serve(by_name(kiln=error("Internal Server Error", 500)))
    first = callproof.evaluate([kiln_case(), kiln_case("other")], base_url=server.url, retries=0)
    resumed = callproof.evaluate(resume=first["run_id"])
    assert (first["complete"], resumed["complete"]) == (False, True)
    assert resumed["causes"][0]["side"] == "unknown" and callproof.verify(resumed)["verified"]


class Limit:
    """So many requests in each second, and a 429 for the rest."""

    def __init__(self, answer, per_second, headers=None):
        self.answer, self.per_second, self.headers = answer, per_second, headers or {}
        self.lock, self.times, self.refusals = threading.Lock(), [], 0

    def __call__(self, request):
        with self.lock:
            now = time.monotonic()
            if (
                sum(now - earlier < 1 for earlier in self.times[-self.per_second :])
                >= self.per_second
            ):
                self.refusals += 1
                return Raw({"error": "Slow down."}, 429, self.headers)
            self.times.append(now)
        return self.answer(request)


def test_at_four_requests_a_second_all_cases_finish(serve):
    limit = Limit(reference_player("scenarios@1.0.0"), 4)
    envelope = callproof.evaluate(
        "scenarios@1.0.0", base_url=serve(limit).url, concurrency=16, limit=32
    )
    assert (envelope["final_score"], envelope["total_scenarios"]) == (100, 32)
    assert limit.refusals < 40


def test_all_workers_wait_out_retry_after_beyond_the_timeout_and_say_so(serve):
    times = []

    def limited(request):
        times.append(time.monotonic())
        return LOOK if times[-1] - times[0] > 3 else Raw({}, 429, {"Retry-After": "3"})

    suite = write_rows(Path("s.jsonl"), *(kiln_case(f"c{number}") for number in range(12)))
    result = cli(
        "--suite", suite, "--base-url", serve(limited).url, "--concurrency", 4, "--timeout", 2
    )
    assert result.code == 0 and "All wait for 3 s" in result.err
    assert len(times) <= 12 + 4


@pytest.mark.parametrize(
    ("refusal", "says"),
    [
        (Raw({}, 429, {"Retry-After": "120"}), "--max-wait"),
        (error("You exceeded your quota.", 429, code="insufficient_quota"), "quota"),
    ],
)
def test_a_wait_past_the_bound_or_a_spent_quota_stops_the_run(serve, refusal, says):
    server = serve(lambda _: refusal, answers_warm_up=False)
    flags = ("--max-wait", 60, "--no-warmup", "--json")
    result = cli("--suite", "gate", "--base-url", server.url, *flags)
    assert (result.code, len(result.named("scenario_start"))) == (2, 1)
    assert says in result.error["message"] and "--resume" in result.error["message"]


def test_a_stale_connection_costs_no_retry(serve):
    used = set()

    def closes_after_each_reply(request):
        is_stale = threading.current_thread() in used  # each connection has its thread
        used.add(threading.current_thread())
        return RESET if is_stale else LOOK

    rows = [kiln_case(f"c{number}") for number in range(9)]
    found = blamed(serve(closes_after_each_reply), *rows, retries=0, stream=True)
    assert found.envelope["final_score"] == 100


@pytest.mark.parametrize("other", [{"model": "smaller"}, {"provider": "Elsewhere"}])
def test_replies_from_two_models_are_not_publishable(serve, other):
    server = serve(by_name(other=completion(message_of(LOOK)) | other))
    envelope = blamed(server, kiln_case(), kiln_case("other")).envelope
    refused = cli("card", "latest", "--readme", "README.md")
    assert not envelope["publishable"] and refused.code == 1
    assert next(iter(other.values())) in refused.err


def with_context(size):
    routes = llamacpp("Q8_0")
    routes["/props"]["default_generation_settings"] = {"n_ctx": size}
    return routes


def test_another_context_refuses_a_resume(serve):
    server = serve(lambda _: error("Busy", 503), with_context(4096))
    callproof.evaluate([kiln_case()], base_url=server.url, retries=0)
    server.routes |= with_context(8192)
    assert "context size was 4096, and is now 8192" in cli("--resume", "latest").err


def test_another_context_during_a_run_makes_it_unpublishable(serve):
    def restarts(request):
        server.routes |= with_context(512)
        return LOOK

    server = serve(restarts, with_context(4096))
    envelope = blamed(server).envelope
    assert not envelope["publishable"] and "4096, and then 512" in envelope["why_not_publishable"]


def once(first):
    """Any later request gets the right call."""
    replies = [first]
    return lambda _: replies.pop() if replies else LOOK


def gave_up(**choice):
    reply = completion({"content": ""}, "error")
    reply["choices"][0] |= choice
    return reply


@pytest.mark.parametrize(
    "passing",
    [
        error("The resource is busy.", 409),
        error("The model is starting.", 424),
        error("litellm.APIConnectionError: JSONDecodeError", 500),
        error("Expecting value: line 1 column 1 (char 0)", 500),
        gave_up(),
    ],
)
def test_a_passing_error_is_retried_and_the_retry_is_shown(serve, passing):
    found = blamed(serve(once(passing)))
    assert found.statuses == ("pass", "pass") and "2 times" in found.findings["retried"]


@pytest.mark.parametrize(
    "broken",
    [
        error("unexpected tokens remaining in message header", 500),
        error("Expecting ',' delimiter: line 1 column 31 (char 30)", 500),
        error("Model produced invalid sequence as part of ToolUse.", 424),
        gave_up(native_finish_reason="MALFORMED_FUNCTION_CALL"),
    ],
)
def test_no_retry_mends_a_broken_call(serve, broken):
    assert blamed(serve(once(broken))).statuses == ("fail", "fail")


def test_want_of_money_is_never_a_grade(serve):
    server = serve(by_name(kiln=error("This request needs more credits.", 402)))
    rows = [kiln_case("other"), kiln_case()]
    assert callproof.evaluate(rows, base_url=server.url)["unanswered"] == 1


def test_a_request_too_large_for_the_rate_limit_is_graded_once(serve):
    server = serve(by_name(kiln=error("Request too large for this organization.", 429)))
    found = blamed(server, kiln_case(), kiln_case("other"))
    assert (found.blame, len(server.requests)) == (("request_refused", "unknown"), 2)


@pytest.mark.parametrize(
    "fault",
    [
        lambda _: error(f"Something went wrong. Request id: req_{uuid.uuid4().hex}", 500),
        lambda _: error("Provider returned error", 502),
        lambda _: gave_up(id=str(uuid.uuid4())),
    ],
)
def test_any_fault_that_stays_with_one_case_lets_a_resume_finish(serve, fault):
    server = serve(by_name(kiln=fault))
    first = callproof.evaluate([kiln_case(), kiln_case("other")], base_url=server.url, retries=0)
    resumed = callproof.evaluate(resume=first["run_id"])
    assert (first["complete"], resumed["complete"]) == (False, True)
    assert resumed["causes"][0]["side"] == "unknown" and callproof.verify(resumed)["verified"]


def test_under_a_limit_on_requests_at_once_all_cases_finish(serve):
    slot = threading.Lock()

    def one_at_a_time(request):
        if not slot.acquire(blocking=False):
            return Raw({}, 429, {"Retry-After": "0"})
        time.sleep(3 * (request["messages"][0]["content"] == "slow"))
        slot.release()
        return LOOK

    rows = [kiln_case(name) for name in ("slow", "a", "b")]
    assert blamed(serve(one_at_a_time), *rows, concurrency=3).envelope["final_score"] == 100


def test_a_number_too_large_to_compute_with_is_no_usage(serve):
    reply = completion(message_of(LOOK)) | {"usage": {"completion_tokens": 10**400}}
    assert blamed(serve(lambda _: reply)).statuses == ("pass", "pass")
