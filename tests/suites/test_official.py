"""Published replies, replayed through an HTTP endpoint, against the official verdicts.

`pytest -s` prints the figures of docs/measurements.md.
"""

import json
from collections import Counter

import pytest

from callproof._kinds.benchmarks.ifeval import followed
from callproof._results.folder import open_run
from support import official_rows, shared
from support.benchmarks import prompt_of, upload_gsm8k, upload_ifeval, upload_mmlu
from support.cli import cli

pytestmark = pytest.mark.official
AGREEMENT = 0.995
GSM8K_MODELS = ("6b_finetuning", "6b_verification", "175b_finetuning", "175b_verification")
BFCL_MODELS = {
    "gpt-4o-2024-08-06-FC": 1240,
    "claude-3-5-sonnet-20240620-FC": 1240,
    "Qwen3-8B-FC": 3489,
    "Llama-3.1-8B-Instruct-FC": 3489,
}


def run(server, *flags):
    result = cli("--base-url", server.url, "--json", *flags)
    assert result.code == 0, result.err[-1000:]
    return result.json


def passes(envelope):
    return [row["status"] == "pass" for row in envelope["scores"]["scenario_results"]]


def test_ifeval_agrees_with_the_official_checker(hub, serve):
    upload_ifeval(hub, official_rows("ifeval/input_data.jsonl"))
    rows, verdicts = (
        official_rows("ifeval/input_data.jsonl"),
        official_rows("ifeval/verdicts.jsonl.gz"),
    )
    responses = official_rows("ifeval/input_response_data_gpt4_20231107_145030.jsonl.gz")
    replies = {row["prompt"]: reply["response"] for row, reply in zip(rows, responses, strict=True)}
    envelope = run(serve(lambda request: replies[prompt_of(request)]), "--ifeval-only")

    compared, differing = Counter(), {"strict": [], "loose": []}
    for (_, case, (record,)), official in zip(open_run("latest").by_case(), verdicts, strict=True):
        assert record.name == f"ifeval-{official['key']}"
        kinds = official["instruction_id_list"]
        for mode in differing:
            ours = followed(case, record, loosely=mode == "loose")
            for at in () if official["unstable"] else range(len(kinds)):
                compared[mode] += 1
                if ours[at] != official[mode][at]:
                    differing[mode].append((official["key"], kinds[at], ours[at]))
    result = envelope["benchmarks"]["ifeval"]
    print(f"\nIFEval: of {dict(compared)}, these differ: {differing}; {result['counts']}")
    for mode, differences in differing.items():
        assert compared[mode] == 830
        assert 1 - len(differences) / 830 >= AGREEMENT
        by_prompt = sum(row[f"{mode}_all"] for row in verdicts) / 541
        by_instruction = sum(sum(row[mode]) for row in verdicts) / 834
        assert result[f"prompt_{mode}"] == pytest.approx(by_prompt, abs=0.005)
        assert result[f"instruction_{mode}"] == pytest.approx(by_instruction, abs=0.005)
    assert (result["total"], len(result["instructions"])) == (541, 25)


def test_gsm8k_agrees_with_the_published_labels(hub, serve):
    upload_gsm8k(hub, official_rows("gsm8k/test.jsonl"), official_rows("gsm8k/train-first32.jsonl"))
    rows, solved = (
        official_rows("gsm8k/test.jsonl"),
        official_rows("gsm8k/example_model_solutions.jsonl.gz"),
    )
    solutions = {
        row["question"]: iter([row["answer"], *(own[name]["solution"] for name in GSM8K_MODELS)])
        for row, own in zip(rows, solved, strict=True)
    }

    def answer(request):  # trial 0 gets the reference, and each later one a model's solution
        question = prompt_of(request).rpartition("Question: ")[2].removesuffix("\nAnswer:")
        return next(solutions[question])

    graded = passes(run(serve(answer), "--gsm8k-only", "--gsm8k-limit", 0, "--trials", 5))
    print(f"\nGSM8K references: {sum(graded[::5])} of {len(graded[::5])}")
    assert graded[::5] == [True] * 1319
    for trial, name in enumerate(GSM8K_MODELS, 1):
        pairs = enumerate(zip(graded[trial::5], solved, strict=True))
        differing = [at for at, (ours, row) in pairs if ours != row[name]["is_correct"]]
        print(f"GSM8K {name}: {sum(graded[trial::5])} correct; these differ: {differing}")
        assert 1 - len(differing) / 1319 >= AGREEMENT


def test_mmlu_always_a_gets_the_share_of_a(hub, serve):
    upload_mmlu(hub, official_rows("mmlu/test.jsonl"), official_rows("mmlu/dev.jsonl"))
    server = serve(lambda request: "A")
    result = run(server, "--mmlu-only", "--mmlu-limit", 0)["benchmarks"]["mmlu"]
    print(f"\nMMLU: {result['counts']}, {result['subject_mean']:.4f} over subjects")
    assert (result["correct"], result["total"], result["accuracy"]) == (209, 943, 209 / 943)
    assert round(result["subject_mean"], 4) == 0.2268

    def shown(row):
        return "{}\nA. {}\nB. {}\nC. {}\nD. {}\nAnswer:".format(row["question"], *row["choices"])

    rows = official_rows("mmlu/test.jsonl")
    for row, request in zip(rows, server.requests, strict=True):
        subject = row["subject"].replace("_", " ")
        prompt = f"The following are multiple choice questions (with answers) about {subject}.\n\n"
        for shot in official_rows("mmlu/dev.jsonl"):
            if shot["subject"] == row["subject"]:
                prompt += f"{shown(shot)} {'ABCD'[shot['answer']]}\n\n"
        assert request["messages"] == [{"role": "user", "content": prompt + shown(row)}]
    assert {name: figures["correct"] for name, figures in result["subjects"].items()} == Counter(
        row["subject"] for row in rows if row["answer"] == 0
    )


@pytest.fixture(scope="module")
def bfcl(tmp_path_factory):
    out = tmp_path_factory.mktemp("import") / "bfcl"
    assert cli("import", "bfcl", shared("data/bfcl"), "--out", out).code == 0
    return out


@pytest.mark.parametrize("model", BFCL_MODELS)
def test_bfcl_agrees_with_the_official_checker(bfcl, serve, model):
    replies = {row["id"]: row for row in official_rows(f"bfcl/replies-{model}.jsonl.gz")}
    categories = {row["category"] for row in replies.values()}
    lines = b"".join((bfcl / f"{name}.jsonl").read_bytes() for name in sorted(categories))
    # Some cases differ only in their answers, so replies go by the order of the requests.
    cases = map(json.loads, lines.splitlines())

    def answer(request):
        case = next(cases)
        assert prompt_of(request) == case["user"]
        reply = replies.get(case["name"], {"calls": [], "text": "None was published."})
        calls = [{call["name"].replace(".", "_"): call["arguments"]} for call in reply["calls"]]
        return calls or reply["text"]

    envelope = run(serve(answer), "--suite", bfcl, "--categories", *categories)
    names = (row["scenario_id"] for row in envelope["scores"]["scenario_results"])
    ours = dict(zip(names, passes(envelope), strict=True))
    differing = {name for name, row in replies.items() if ours[name] != row["official_valid"]}
    agreement = 1 - len(differing) / len(replies)
    print(f"\nBFCL {model}: {sum(map(ours.get, replies))} pass, {agreement:.2%} agree: {differing}")
    assert len(replies) == BFCL_MODELS[model]

    # BFCL takes a thought that never ends for a right refusal to call. Nothing else may differ.
    assert differing == {
        name
        for name, row in replies.items()
        if row["official_valid"] and (row["text"] or "").startswith("<think>")
    }
    if differing:  # by their calls alone, these agree too
        plain = serve(lambda request: "No tool fits.")
        again = run(plain, "--suite", bfcl, "--scenarios", *differing)
        assert passes(again) == [True] * len(differing)
