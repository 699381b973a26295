"""Accuracy benchmarks, judged tasks, throughput and context pressure, in all three commands."""

from pathlib import Path

import callproof
from callproof._play.filler import prose
from support.benchmarks import choices, sums, upload_gsm8k, upload_mmlu
from support.cli import cli
from support.endpoint import completion, message_of
from support.runs import STEPS, ping_suite
from support.tasks import Bench, verdict

FILES = ("--html", "r.html", "--markdown", "r.md", "--svg", "r.svg", "--junit", "r.xml")


def reported(*runs):
    result = cli("report", *runs, *FILES)
    assert result.code == 0, result.err
    return [Path(name).read_text("utf-8") for name in FILES[1::2]]


def test_benchmarks_are_compared_and_shown_one_by_one(hub, serve):
    upload_gsm8k(hub, sums(4))
    upload_mmlu(hub, choices("doubling", 32)[1::4])
    runs = []
    for reply in ("The answer is B", "The answer is C"):
        url = serve(lambda request, reply=reply: reply).url
        runs.append(cli("--gsm8k-only", "--mmlu-only", "--base-url", url, "--json").json["run_id"])
    apart = callproof.compare(*runs)["benchmarks"]
    assert [(name, test["verdict"]) for name, test in apart.items()] == [
        ("gsm8k", "undecided"),
        ("mmlu", "worse"),
    ]
    assert "gsm8k 0.0%, mmlu 100.0%" in cli("history").out
    page, words, chart, _ = reported(*runs)
    assert "MMLU (5-shot)" in page and "MMLU (5-shot)" in words
    assert ("Accuracy" in chart, "Shim" in chart + words) == (True, False)


def test_judged_tasks_name_their_judge_and_need_the_same_one(serve):
    bench = Bench(serve)
    first = bench.run().json["run_id"]
    bench.judge.answer = lambda request: verdict(accuracy=10, reasons="The errand was not run.")
    second, other = (bench.run(*flags).json["run_id"] for flags in ((), ("--judge-model", "kind")))
    assert callproof.compare(first, second)["regressions"] == ["errand"]
    refused = cli("compare", first, other)
    assert (refused.code, "different judges" in refused.err) == (1, True)
    assert "judged by arbiter" in cli("history").out
    page, words, chart, _ = reported(first, second)
    assert "The errand was not run." in page and "Judged accuracy" in words
    assert ("judged by arbiter" in chart, bench.judge.url in page) == (True, False)


def test_throughput_is_shown_and_context_pressure_is_a_setting_that_differs(serve, tmp_path):
    def answer(request):
        words = sum(len(message["content"].split()) for message in request["messages"])
        reply = completion(message_of(STEPS["pass"] if "tools" in request else "One two three."))
        return reply | {"usage": {"prompt_tokens": words, "completion_tokens": 3}}

    server = serve(answer, answers_warm_up=False)
    flags = ("--suite", ping_suite(tmp_path / "s.jsonl", 2), "--base-url", server.url, "--json")
    perf = ("--perf", "--perf-prompts", 50, "--perf-concurrency", 1, "--perf-rounds", 1)
    pressure = ("--context-pressure", 0.5, "--context-size", 8000)
    runs = [cli(*flags, *more).json["run_id"] for more in (perf, pressure)]
    assert callproof.compare(*runs)["settings"]["context_pressure"] == [None, 0.5]
    assert "context pressure 0.5" in cli("history").out
    page, words, _, _ = reported(*runs)
    assert "Prefill, tok/s" in page and "Prefill, tok/s" in words
    assert "context_pressure 0.5" in page
    assert page.count("tokens of filler are not shown") == 2
    assert prose(0, 1) not in page
