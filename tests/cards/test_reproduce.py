import json
import shutil
from pathlib import Path

import pytest
import yaml

from support.cards import GATE, carded, edit, failing, in_markup, llamacpp, ran, reproduce, results
from support.cli import cli, write_rows
from support.endpoint import Raw, reference_player
from support.hub import parquet_bytes


@pytest.mark.parametrize(
    ("failed", "code", "verdict", "flipped"),
    [
        ([0], 0, "exact", []),
        ([1], 0, "within_noise", [0, 1]),
        ([0, 1], 0, "within_noise", [1]),
        ([0, 1, 2], 1, "not_reproduced", [1, 2]),
    ],
)
def test_verdicts_and_flipped_cases(recorded, serve, failed, code, verdict, flipped):
    carded(recorded("one failed", failing(0)))
    result = reproduce(serve(failing(*failed)), "--json")
    raw = result.json["results"][0]["metrics"][0]
    assert (result.code, result.json["verdict"]) == (code, verdict)
    assert (raw["claimed"], raw["measured"]) == (7 / 8, 1 - len(failed) / 8)
    assert [case["name"] for case in raw["flipped"]] == [GATE[at].name for at in flipped]


def test_it_prints_claimed_beside_measured_and_the_settings_that_differ(serve):
    carded(ran(serve(failing(), llamacpp("Q8_0"))))
    result = reproduce(serve(reference_player("gate", in_markup), llamacpp("Q4_0", build="b200")))
    lines = [" ".join(line.split()) for line in result.out.splitlines()]
    assert result.code == 1
    assert "Tool-call pass rate, raw 100.0% 12.5% ±12.5 not reproduced" in lines
    assert "Tool-call pass rate, shim 100.0% 100.0% ±12.5 exact match" in lines
    assert {"build b100 b200", "quantization Q8_0 Q4_0"} <= set(lines)
    assert f"{GATE[0].name}: pass → fail" in result.out and "0.7 times the square" in result.out


def test_the_rerun_sends_the_same_requests(serve):
    first, second = serve(failing()), serve(failing())
    flags = ["--trials", 2, "--seed", 0, "--temperature", 0.4, "--max-tokens", 77, "--no-think"]
    flags += ["--system-prompt", "Be brief.", "--extra-body", '{"top_k": 3, "stop": ["</s>"]}']
    run = ran(first, *flags, "--scenarios", GATE[1].name, GATE[4].name)
    Path("printed.yaml").write_text(cli("card", "latest").out)
    shutil.rmtree(run)
    result = reproduce(second, card="printed.yaml")
    assert (result.code, len(second.requests)) == (0, 4)
    assert second.requests == first.requests
    assert "2 cases, 2 trials, up to 77 tokens" in result.err and "Be brief." in result.err


def test_the_served_quantization_chooses_among_results(serve):
    for quantization, failed in (("Q8_0", []), ("Q4_0", [0, 1, 2, 3])):
        carded(ran(serve(failing(*failed), llamacpp(quantization))))
    result = reproduce(serve(failing(0, 1, 2, 3), llamacpp("Q4_0")), "--json")
    assert (result.json["verdict"], len(result.json["results"])) == ("exact", 1)
    assert "Q8_0" in result.json["not_run"][0]
    silent = serve(failing())
    assert "--result N" in reproduce(silent).err and not silent.requests
    assert [reproduce(silent, "--result", number).code for number in (1, 2, 3)] == [0, 1, 1]
    assert "2. tiny (Q4_0" in cli("reproduce", "README.md", "--dry-run").out


def test_an_endpoint_that_fails_gives_no_verdict(perfect, serve):
    carded(ran(perfect))
    result = reproduce(serve(lambda request: Raw({"error": "busy"}, 500)), "--retries", 0)
    assert (result.code, result.out) == (2, "")


def test_a_card_chooses_no_endpoint_header_or_request_field(perfect, serve):
    card, other = carded(ran(perfect)), serve(failing())
    body = {"api_base": other.url, "top_k": 3, "chat_template_kwargs": {"chat_template": "x"}}
    smuggled = {"base_url": other.url, "header": ["X-Card:1"], "mcp": "x.json", "extra_body": body}
    edit(card, '{"trials": 1', json.dumps(smuggled)[:-1] + ', "trials": 1')
    edit(card, "model: fake", "model: costly")
    perfect.requests.clear()
    result = reproduce(perfect)
    assert (result.code, other.seen) == (0, [])
    sent = {key for request in perfect.requests for key in request}
    assert sent == {"model", "messages", "tools", "temperature", "max_tokens", "top_k"}
    assert perfect.requests[0]["model"] == "fake"
    assert not any("X-Card" in headers for _, headers in perfect.seen)
    assert "api_base" in result.err
    assert cli("reproduce", card, "--json").error["error"] == "no_server"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"trials": 1', '"trials": 100000', "--trials must be at most"),
        ('"max_tokens": 4096', '"max_tokens": 900000', "agree with --yes"),
        ('"trials": 1', '"extra_body": {"max_tokens": 900000}, "trials": 1', "agree with --yes"),
        ('"cases": 8', '"cases": 2000000', "over the limit"),
        ('"cases": 8', '"cases": 3', "gives more"),
        ('"digest": "sha256:', '"digest": "sha256:0', "holds other cases"),
        ('{"variants": 1}', '{"variants": "some"}', "--variants takes a number"),
    ],
)
def test_wrong_pins_and_great_sizes_stop_before_any_request(recorded, serve, old, new, message):
    edit(carded(recorded("all passed", failing())), old, new)
    result = reproduce(endpoint := serve(failing()))
    assert (result.code, endpoint.seen) == (1, [])
    assert message in result.err


def test_a_card_cannot_name_a_local_file(perfect, tmp_path):
    source = write_rows(tmp_path / "mine.jsonl", GATE[0].row())
    card = carded(ran(perfect, suite=source))
    assert "--suite" in reproduce(perfect).err
    assert reproduce(perfect, "--suite", source).code == 0
    edit(card, '"source": "file"', '"source": "bundled"')
    edit(card, '"split": "test"', '"split": "test", "version": "1.0.0"')
    edit(card, "callproof-unpublished", "callproof-mine.jsonl")
    edit(card, results()[0].dataset_split, "test")
    assert "bundles no suite" in reproduce(perfect).err


def foreign_card(*metrics, **dataset):
    shown = {"type": "alice/gate-rows", "name": "Eight tool cases"} | dataset
    result = {"task": {"type": "text-generation"}, "dataset": shown, "metrics": list(metrics)}
    other = result | {"metrics": [{"type": "perplexity", "value": 7.1}]}
    index = {"model-index": [{"name": "theirs", "results": [result, other]}]}
    Path("README.md").write_text(f"---\n{yaml.safe_dump(index)}---\n")


@pytest.fixture
def gate_rows(hub):
    tool = {"type": "function", "function": {"name": "ping", "parameters": {"type": "object"}}}
    rows = [
        {"name": f"c{n}", "user": f"Ping {n}.", "tools": json.dumps([tool]), "expect_tool": "ping"}
        for n in range(8)
    ]
    return hub.upload("alice/gate-rows", {"data/train-0.parquet": parquet_bytes(rows)})


@pytest.mark.parametrize(("value", "code"), [(1, 0), (100, 0), ("100%", 0), ("8/8", 0), (0.5, 1)])
def test_a_card_that_someone_else_wrote(gate_rows, serve, value, code):
    foreign_card(
        {"type": "pass_rate", "name": "Pass rate (no shim)", "value": 0},
        {"type": "pass_rate", "name": "Pass rate (shim)", "value": value},
    )
    Path("alice/gate-rows").mkdir(parents=True)  # must not stand in for the repo
    result = reproduce(serve(lambda request: in_markup([{"ping": {}}])), "--json")
    (judged,) = result.json["results"]
    assert (result.code, [m["measured"] for m in judged["metrics"]]) == (code, [0, 1])
    assert judged["dataset"]["revision"] == gate_rows
    assert "revision" in judged["unpinned"][0] and "perplexity" in result.json["not_run"][0]


def test_a_foreign_card_is_run_at_the_revision_that_it_pins(gate_rows, hub, serve):
    hub.upload("alice/gate-rows", {"data/train-0.parquet": b"broken"})
    foreign_card({"type": "accuracy", "value": 1.0}, revision=gate_rows, split="train")
    result = reproduce(serve(lambda request: [{"ping": {}}]))
    assert result.code == 0
    assert "leaves unpinned\n- its config" in result.out and "left in the text count" in result.out


@pytest.mark.parametrize("dataset", ["./mine.jsonl", "http://127.0.0.1:1/x", "openai/gsm8k"])
def test_a_card_with_nothing_to_run_says_why(perfect, dataset):
    foreign_card({"type": "pass_rate", "value": 1}, type=dataset)
    result = reproduce(perfect)
    assert result.code == 1
    assert "no result that can be run again" in result.err and dataset in result.err
