"""GSM8K, MMLU and IFEval from the Hub to the envelope."""

from collections import Counter

import pytest

from callproof import evaluate
from callproof._kinds.benchmarks.sample import sample
from callproof._results.folder import open_run
from support.benchmarks import (
    SUBJECTS,
    choices,
    prompt_of,
    sums,
    upload_all,
    upload_gsm8k,
    upload_ifeval,
    upload_mmlu,
)
from support.cli import cli
from support.endpoint import Raw, completion

ALL = ("--gsm8k-only", "--mmlu-only", "--ifeval-only")


def listed(*flags):
    result = cli("--dry-run", "--json", *flags)
    assert result.code == 0, result.err
    return result.json["scenarios"]


def test_the_three_combine_and_record_their_commits(hub, serve):
    commits = upload_all(hub)
    server = serve(lambda request: "the answer is (B), or 18")
    limits = ("--gsm8k-limit", 3, "--mmlu-limit", 5, "--limit", 4)
    result = cli("--base-url", server.url, *ALL, *limits)
    assert result.code == 0, result.err
    run = open_run("latest")
    assert [(d.id, d.config, d.split, d.cases) for d in run.datasets] == [
        ("openai/gsm8k", "main", "test", 3),
        ("cais/mmlu", "all", "test", 5),
        ("google/IFEval", "default", "train", 4),
    ]
    assert [dataset.revision for dataset in run.datasets] == commits
    assert not any({"tools", "tool_choice"} & request.keys() for request in server.requests)
    assert prompt_of(server.requests[0]).count("Question: ") == 9
    assert "<<" not in prompt_of(server.requests[0])
    assert "Prompts, loose" in result.out
    for text in (cli("show", run.folder).out, (run.folder / "summary.md").read_text()):
        assert all(name in text for name in ("GSM8K (8-shot)", "doubling", "Prompts, loose"))
        assert "Shim" not in text and "★" not in text


def test_default_samples_are_fixed_and_spread(hub):
    upload_all(hub)
    cases = listed(*ALL)
    assert Counter(case["id"].split("-")[0] for case in cases) == {
        "gsm8k": 200,
        "mmlu": 500,
        "ifeval": 30,
    }
    assert Counter(int(case["id"][6:]) // 100 for case in cases[:200]).keys() == {0, 1, 2, 3}
    subjects = Counter(case["category"] for case in cases[200:700])
    for subject, size in SUBJECTS.items():
        assert abs(subjects[subject] - 500 * size / 600) < 1.5


def test_samples_never_change_and_nest():
    assert sample({"gsm8k": 1319}, 3) == [("gsm8k", 489), ("gsm8k", 971), ("gsm8k", 1117)]
    sizes = {"small": 3, "large": 900, "medium": 40}
    assert [group for group, _ in sample(sizes, 3)] == list(sizes)
    assert set(sample(sizes, 20)) < set(sample(sizes, 21))
    assert len(sample(sizes, 5000)) == 943


def test_a_recorded_commit_gives_the_same_cases_after_main_moves_and_offline(hub, serve):
    first = upload_gsm8k(hub)
    url = serve(lambda request: "18").url
    before = evaluate(base_url=url, gsm8k_only=True, gsm8k_limit=4)["dataset"]
    second = upload_gsm8k(hub, test=sums(50))
    moved = evaluate(base_url=url, gsm8k_only=True, gsm8k_limit=4)["dataset"]
    assert (before["revision"], moved["revision"]) == (first, second)
    assert moved["digest"] != before["digest"]

    hub.offline()
    assert evaluate(f"openai/gsm8k@{first}", base_url=url, limit=4)["dataset"] == before
    assert len(listed("--gsm8k-only")) == 50
    never_fetched = cli("--dry-run", "--mmlu-only")
    assert never_fetched.code == 1 and "cais/mmlu" in never_fetched.err


def test_replies_without_an_answer_are_counted_apart(hub, serve):
    upload_gsm8k(hub, test=[{"question": f"Q{n}?", "answer": "#### 1,200"} for n in range(7)])
    overflow = {"error": {"message": "the request exceeds the available context size"}}
    replies = iter(
        [
            "<think>Perhaps 7.\n#### 7</think>It comes to $1,200.00.",
            "It comes to 7.",
            "I cannot say.",
            "<think>1200</think>",
            completion({"content": "#### 1200"}, "length"),
            Raw(overflow, 400),
            "#### 1200",
        ]
    )
    envelope = evaluate(base_url=serve(lambda request: next(replies)).url, gsm8k_only=True)
    result = envelope["benchmarks"]["gsm8k"]
    assert (result["accuracy"], result["correct"], result["total"]) == (2 / 7, 2, 7)
    assert (result["no_answer"], result["cut_off"], result["refused"]) == (2, 1, 1)
    low, high = result["intervals"]["accuracy"]
    assert low < 2 / 7 < high
    assert envelope["scores"]["scenario_results"][2]["cause"] == "no_answer"


def test_ifeval_counts_instructions_and_drops_padding(hub, serve):
    row = {
        "key": 7,
        "prompt": "Write.",
        "instruction_id_list": [
            "startend:quotation",
            "punctuation:no_comma",
            "length_constraints:number_words",
        ],
        "kwargs": [{"num_words": None}, {}, {"relation": "at least", "num_words": 9.0, "x": None}],
    }
    upload_ifeval(hub, [row])
    replies = iter(['Sure:\n"Hello"', completion({"content": '"Hello"'}, "length")])
    url = serve(lambda request: next(replies)).url
    result = evaluate(base_url=url, ifeval_only=True, trials=2)["benchmarks"]["ifeval"]
    assert result["counts"] == {
        "prompt_strict": [0, 2],
        "instruction_strict": [1, 6],
        "prompt_loose": [0, 2],
        "instruction_loose": [2, 6],
    }


def test_resume_finishes_without_the_hub(hub, serve):
    upload_all(hub)
    server = serve(lambda r: Raw({"error": "down"}, 500) if "Answer:" not in prompt_of(r) else "A")
    flags = ("--base-url", server.url, "--json", "--retries", 0, *ALL, "--limit", 2)
    broken = cli(*flags)
    assert broken.code == 2
    assert broken.json["benchmarks"]["ifeval"]["unanswered"] == 2
    assert broken.json["benchmarks"]["ifeval"]["instruction_loose"] == 0

    hub.become(None)
    hub.offline()
    server.answer, server.requests = lambda request: "Fine", []
    for other in (("--mmlu-only",), ("--gsm8k-limit", 9)):
        assert "Cannot resume" in cli("--resume", "latest", *other).err
    resumed = cli("--resume", "latest", *flags)
    assert (resumed.code, len(server.requests)) == (0, 2)
    assert resumed.json["benchmarks"]["mmlu"] == broken.json["benchmarks"]["mmlu"]
    assert resumed.json["benchmarks"]["ifeval"]["unanswered"] == 0


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--gsm8k-limit", 5), "--gsm8k-limit needs --gsm8k-only"),
        (("--gsm8k-only", "--gsm8k-limit", -1), "at least 0"),
        (("--mmlu-only", "--suite", "gate"), "takes the place of a suite"),
        (("--mmlu-only", "--short"), "--short does not apply to MMLU"),
        (("--suite", "openai/gsm8k", "--config", "socratic"), 'only on the config "main"'),
    ],
)
def test_flags_that_would_be_ignored_are_refused(hub, flags, message):
    result = cli("--dry-run", *flags)
    assert result.code == 1 and message in result.err


def test_a_bad_row_or_too_few_examples_stops_the_run(hub):
    rows = choices("doubling", 3)
    upload_mmlu(hub, test=[*rows, rows[0] | {"answer": 4}])
    result = cli("--dry-run", "--mmlu-only", "--mmlu-limit", 1)
    assert result.code == 1
    assert "test-00000-of-00001.parquet:4: answer must be 0, 1, 2 or 3" in result.err
    upload_mmlu(hub, test=rows, dev=choices("doubling", 2))
    assert "has 2 examples for doubling" in cli("--dry-run", "--mmlu-only").err
