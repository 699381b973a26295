"""A small sample of each benchmark on the real llama-server, through `card` and `verify`."""

from pathlib import Path

import pytest
from huggingface_hub import ModelCard

from support import shared
from support.benchmarks import upload_all
from support.cli import cli

pytestmark = pytest.mark.real


def run_card_and_verify(llama, *flags):
    run = cli("--base-url", llama.base_url, "--json", "--timeout", 300, "--no-warmup", *flags)
    assert run.code == 0, run.err
    for command in (
        ("card", "latest", "--readme", "README.md"),
        ("verify", "latest"),
        ("verify", "README.md"),
    ):
        result = cli(*command)
        assert result.code == 0, result.out + result.err
    return run.json, ModelCard(Path("README.md").read_text()).data.eval_results


def test_the_accuracy_benchmarks(hub, llama):
    commits = upload_all(hub)
    flags = ("--gsm8k-only", "--mmlu-only", "--ifeval-only", "--limit", 1, "--max-tokens", 48)
    envelope, results = run_card_and_verify(llama, *flags)
    gsm8k, mmlu, ifeval = envelope["benchmarks"].values()
    assert [result["refused"] for result in (gsm8k, mmlu, ifeval)] == [0, 0, 0]
    assert {
        (r.dataset_type, r.dataset_revision, r.metric_type): r.metric_value for r in results
    } == {
        ("openai/gsm8k", commits[0], "accuracy"): gsm8k["accuracy"],
        ("cais/mmlu", commits[1], "accuracy"): mmlu["accuracy"],
        ("google/IFEval", commits[2], "prompt_level_strict_acc"): ifeval["prompt_strict"],
        ("google/IFEval", commits[2], "inst_level_strict_acc"): ifeval["instruction_strict"],
        ("google/IFEval", commits[2], "prompt_level_loose_acc"): ifeval["prompt_loose"],
        ("google/IFEval", commits[2], "inst_level_loose_acc"): ifeval["instruction_loose"],
    }


@pytest.mark.official
def test_bfcl(llama):
    questions = shared("data/bfcl/BFCL_v4_simple_python.json")
    assert cli("import", "bfcl", questions, "--out", "bfcl").code == 0
    envelope, results = run_card_and_verify(
        llama, "--suite", "bfcl", "--limit", 1, "--max-tokens", 48
    )
    assert not {cause["cause"] for cause in envelope["causes"]} & {
        "schema_refused",
        "request_refused",
    }
    assert [result.metric_value for result in results] == list(envelope["pass_rate"].values())
