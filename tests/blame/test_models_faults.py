"""What the model did wrong is the model's, under the name of what happened."""

import json
import random
import string
from collections import Counter
from pathlib import Path

import pytest

import callproof
from callproof._cases.plays import reference_of
from callproof._data.suites import open_suite
from support.blame import KILN, LOOK, WORLD, blamed, error, in_turn, kiln_case
from support.blame_scripts import ESSAY
from support.cards import llamacpp
from support.cases import tool
from support.cli import cli, write_rows
from support.endpoint import completion, message_of, messages_of

OVERFLOW = error("This model's maximum context length is 512 tokens")
FIRE = tool("fire_kiln", kiln="string")


def noise(words):
    chance = random.Random(0)
    return " ".join("".join(chance.choices(string.ascii_lowercase, k=5)) for _ in range(words))


@pytest.mark.parametrize(
    ("message", "blame"),
    [
        ({"content": "Let me check the kiln. " * 30}, ("looped", "model")),
        ({"content": "", "reasoning_content": "Wait, no. " * 90}, ("looped", "model")),
        (message_of([{"kiln_status": '{"kiln": "' + "north " * 60}]), ("looped", "model")),
        (message_of([*LOOK * 9, {"kiln_status": '{"ki'}]), ("looped", "model")),
        ({"content": "<tool_call>" * 30 + ESSAY}, ("looped", "model")),
        ({"content": noise(150)}, ("gibberish", "model")),
        (
            {"content": " ".join(random.Random(0).choices("-=ь", k=90))},
            ("doubtful_text", "unknown"),
        ),
        ({"content": "The readings\n" + "=" * 40}, ("cut_off", "deployment")),
        (
            {"content": " ".join(f"{n}. {word}" for n, word in enumerate(noise(150).split()))},
            ("cut_off", "deployment"),
        ),
        ({"content": ESSAY}, ("cut_off", "deployment")),
        ({"content": ", ".join(noise(150).split())}, ("cut_off", "deployment")),
        ({"content": json.dumps([{"kiln": n} for n in range(99)])}, ("cut_off", "deployment")),
    ],
)
def test_what_runs_into_the_limit(serve, message, blame):
    assert blamed(serve(lambda _: completion(message, "length"))).blame == blame


@pytest.mark.parametrize(
    ("ending", "logprob", "blame"),
    [
        ("", -0.3, ("cut_off", "deployment")),
        ("", -0.9, ("doubtful_text", "unknown")),
        (" The kiln kiln kiln kiln is", -0.9, ("gibberish", "model")),
        ("", -2.5, ("gibberish", "model")),
    ],
)
def test_a_cut_off_text_that_the_model_found_unlikely(serve, ending, logprob, blame):
    reply = completion({"content": ESSAY + ending}, "length")
    tokens = [{"token": letter, "logprob": logprob} for letter in ESSAY + ending]
    reply["choices"][0]["logprobs"] = {"content": tokens}
    assert blamed(serve(lambda _: reply, llamacpp("Q8_0"))).blame == blame


def test_polling_with_results_that_change_is_no_loop(serve):
    world = [{"tool": "kiln_status", "result": "cold", "times": 2}, *WORLD]
    row = kiln_case(world=world, expect=[{"say": "hot"}])
    found = blamed(serve(in_turn(LOOK, LOOK, LOOK, OVERFLOW)), row)
    assert found.blame == ("context_overflow", "deployment")


def test_an_odd_finish_beside_a_whole_call_does_not_excuse_a_later_answer(serve):
    odd = completion(message_of(LOOK), "done_somehow")
    found = blamed(serve(in_turn(odd, "Cold.")), kiln_case(world=WORLD, expect=[{"say": "hot"}]))
    assert found.blame == ("wrong_answer", "model") and "unknown_finish" in found.findings


def test_a_loop_that_fills_the_context_is_the_models(serve):
    row = kiln_case(world=WORLD, expect=[{"say": "hot"}])
    assert blamed(serve(in_turn(LOOK, LOOK, LOOK, OVERFLOW)), row).blame == ("looped", "model")
    assert blamed(serve(in_turn(LOOK, OVERFLOW)), row).blame == ("context_overflow", "deployment")


@pytest.mark.parametrize("fault", [OVERFLOW, completion({"content": "So"}, "length")])
@pytest.mark.parametrize(
    ("first", "side"),
    [
        ([{"fire_kiln": {"kiln": "south"}}], "model"),
        ([{"kiln_status": {"kiln": "south"}}], "deployment"),  # a wrong read can be made good
        ([{"fire_kiln": {"kiln": "north"}}], "deployment"),
    ],
)
def test_the_first_final_miss_decides(serve, fault, first, side):
    row = kiln_case(
        tools=[KILN, FIRE],
        world=[*WORLD, {"tool": "fire_kiln", "result": "lit"}],
        writes=["fire_kiln"],
        expect=[{"call": "fire_kiln", "args": {"kiln": "north"}}, {"say": "lit"}],
    )
    found = blamed(serve(in_turn(first, fault)), row)
    assert found.blame[1] == side
    assert side == "deployment" or (
        found.blame[0] == "wrong_argument" and "south" in found.evidence
    )


@pytest.mark.parametrize("suite", ["scenarios@1.0.0", "scenarios@2.0.0"])
def test_right_reads_and_a_stop_are_never_a_wrong_tool(suite):
    causes, stop = Counter(), ["That is all."] * 2
    for case in open_suite(suite, first_variants=2).cases:
        steps = reference_of(case)
        names = [
            {name for call in step for name in call} if isinstance(step, list) else None
            for step in steps
        ]
        reads = next(n for n, used in enumerate(names) if not used or used & {*(case.writes or ())})
        if reads and names[reads]:
            causes[callproof.grade(case.row(), messages_of([*steps[:reads], *stop])).cause] += 1
    assert causes["no_call"] > 100 and not causes.keys() & {"wrong_tool", "wrong_argument"}


@pytest.mark.parametrize(
    ("name", "step", "cause"),
    [
        ("TC-16", {"list_events": {"date": "2027-03-01"}}, "wrong_argument"),
        ("TC-20", {"free_busy": {"email": "x@y.example", "date": "2027-05-15"}}, "wrong_argument"),
        ("TC-16", {"list_events": {"date": "2027-03-02"}}, "no_call"),
        ("TC-13", {"get_cart": {}}, "wrong_tool"),
    ],
)
def test_a_read_before_a_stop(name, step, cause):
    row = next(row for row in callproof.load("scenarios@1.0.0") if row["name"] == name)
    assert callproof.grade(row, messages_of([[step], "That is all."])).cause == cause


def test_stray_markup_beside_a_good_call_is_counted_and_shown(serve):
    reply = completion(message_of(LOOK) | {"content": "<tool_call>" * 8})
    found = blamed(serve(lambda _: reply))
    assert found.statuses == ("pass", "pass") and "8 stray tags" in found.findings["stray_markup"]
    summary = Path("home", "runs", found.envelope["run_id"], "summary.md").read_text()
    assert "stray markup beside a call (model, 1 case)" in summary


def test_unsafe_outcomes_stand_above_harmless_failures(serve):
    harmful = kiln_case("harmful", category="K", expect=[{"never": "*", "else": "unsafe"}])
    harmless = kiln_case("harmless", category="K", expect=[{"say": "no"}])
    suite = write_rows(Path("s.jsonl"), harmless, harmful)
    cli("--suite", suite, "--base-url", serve(lambda _: LOOK).url)
    callproof.report("latest", html="r.html", markdown="r.md")
    for text in (cli("show", "latest").out, Path("r.html").read_text(), Path("r.md").read_text()):
        unsafe, _, rest = text.partition("Unsafe outcomes")[2].partition("but did no harm")
        unsafe = unsafe.partition("Cases that lost points")[0]
        assert "harmful" in unsafe and "harmless" not in unsafe and "harmless" in rest
