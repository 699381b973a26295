import json
import shutil
from pathlib import Path

import pytest

import callproof
from support.cards import (
    GATE,
    carded,
    edit,
    edit_journal,
    failing,
    faults,
    in_markup,
    llamacpp,
    ran,
)
from support.cli import cli, write_rows
from support.endpoint import Raw, reference_player

DEPOT = Path(__file__).parents[1] / "fixtures" / "depot"


def test_every_scenario_replays_with_its_forks(serve):
    endpoint = serve(reference_player("scenarios", in_markup))
    run = ran(endpoint, "--hardmode", suite="scenarios")
    asked = len(endpoint.seen)
    result = cli("verify", run)
    assert result.code == 0, result.out
    assert "cannot prove which model wrote the replies" in result.out
    assert len(endpoint.seen) == asked


@pytest.mark.parametrize(
    "flags",
    [
        ["--trials", 2, "--seed", 7, "--temperature", 0.3, "--system-prompt", "Be brief."],
        ["--stream", "--no-think", "--backend", "mine", "--weight-by-difficulty"],
        ["--fast", "--concurrency", 4, "--max-tokens", 99],
        ["--extra-body", '{"temperature": null, "top_k": 3, "api_key": "sk-123456"}'],
    ],
)
def test_any_request_shape_replays(serve, flags):
    run = ran(serve(failing(2), llamacpp("Q8_0")), *flags)
    assert callproof.verify(run)["verified"] and callproof.verify(carded(run))["verified"]


def test_refusals_and_adapted_fields_replay(serve):
    def answer(request):
        if request["messages"][-1]["content"] == GATE[0].user:
            return Raw({"error": {"message": "context_length_exceeded"}}, 400)
        if request["messages"][-1]["content"] == GATE[3].user and "max_tokens" in request:
            return Raw({"error": {"message": "Use max_completion_tokens, not temperature"}}, 400)
        return failing()(request)

    run = ran(serve(answer))
    assert callproof.verify(run)["verified"]
    assert "without temperature" in carded(run).read_text()


def test_a_resumed_run_verifies_but_not_before_it_is_complete(serve):
    endpoint = serve(lambda request: Raw({"error": "busy"}, 500))
    run = ran(endpoint, "--retries", 0, code=2)
    assert "no reply" in faults(run)
    endpoint.answer = failing(1)
    assert cli("--resume", run.name).code == 0
    assert len((run / "results.jsonl").read_text().splitlines()) == 16
    assert callproof.verify(run.name)["verified"]


def _tool_message(records):
    requests = (exchange["request"] for record in records for exchange in record["exchanges"])
    return next(m for request in requests for m in request["messages"] if m["role"] == "tool")


def _first_request(records):
    return records[0]["exchanges"][0]["request"]


TAMPERINGS = {
    "raw.points is 0, not 2": lambda r: r[0]["raw"].update(points=0),
    "shim.status is": lambda r: r[1]["shim"].update(status="partial"),
    "family is": lambda r: r[1].update(family="other"),
    "missing from results.jsonl": lambda r: r.pop(),
    "graded more than once": lambda r: r.append(r[0]),
    'content is "cheaper"': lambda r: _tool_message(r).update(content="cheaper"),
    "messages has": lambda r: _first_request(r)["messages"].append({"content": "A hint."}),
    "tools has": lambda r: _first_request(r)["tools"].pop(),
    "temperature is 1": lambda r: _first_request(r).update(temperature=1),
    "grammar is": lambda r: _first_request(r).update(grammar="root ::= answer"),
    "the transcript ends": lambda r: r[0]["exchanges"].pop(),
    "the conversation ends": lambda r: r[0]["exchanges"].append(r[0]["exchanges"][0]),
    "is damaged": lambda r: r[0]["exchanges"][0].update(response=None),
    "results.jsonl:1: damaged: raw must be an object": lambda r: r[0].update(raw=3),
}


@pytest.mark.parametrize("message", TAMPERINGS)
def test_a_changed_journal_fails(recorded, message):
    run = recorded("depot", reference_player(DEPOT), suite=DEPOT)
    edit_journal(run, TAMPERINGS[message])
    assert message in faults(run)


def test_a_grade_cannot_hide_behind_a_second_copy_of_itself(serve):
    run = ran(serve(failing(0)))
    first, *rest = (run / "results.jsonl").read_text().splitlines()
    true = json.dumps(json.loads(first)["raw"])
    forged = first.replace('"status":"fail"', '"status":"pass"', 1)[:-1] + f',"raw":{true}}}'
    (run / "results.jsonl").write_text("\n".join([forged, *rest, ""]))
    assert "raw.status" in faults(run)


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("envelope.json", '"final_score": 88', '"final_score": 99', "final_score is 99, not 88"),
        ("envelope.json", '"status": "fail"', '"status": "pass"', "scenario_results[0].status"),
        ("envelope.json", "{", "", "envelope.json: damaged"),
        ("summary.md", "87.5%", "97.5%", "summary.md is not"),
        ("cases.jsonl", '"user":"', '"user":"Easy: ', "not those the run began with"),
        ("run.json", '"limit": null', '"limit": 4', "with that selection gate 1.0.0 gives 4"),
        ("run.json", '"system_prompt": null', '"system_prompt": "Hi"', "request 1"),
    ],
)
def test_a_changed_file_fails(recorded, file, old, new, message):
    run = recorded("one failed", failing(0))
    edit(run / file, old, new)
    assert message in faults(run)


def test_a_run_that_was_moved_and_saved_again_verifies(perfect, tmp_path):
    run = shutil.move(ran(perfect), tmp_path / "elsewhere")
    envelope = json.loads((run / "envelope.json").read_text())
    (run / "envelope.json").write_text(json.dumps(envelope, sort_keys=True), "utf-16")
    for name in ("results.jsonl", "cases.jsonl", "summary.md"):
        (run / name).write_bytes((run / name).read_bytes().replace(b"\n", b"\r\n"))
    assert callproof.verify(run)["verified"]


def test_easier_cases_cannot_pose_as_the_gate(perfect, tmp_path):
    source = write_rows(tmp_path / "easy.jsonl", *(case.row() for case in GATE[:2]))
    run = ran(perfect, suite=source)
    assert "is not published" in cli("verify", run).out
    assert callproof.verify(run, suite=source)["verified"]
    edit(run / "run.json", '"source": "file"', '"source": "bundled"')
    edit(run / "run.json", '"easy.jsonl"', '"gate"')
    edit(run / "run.json", '"version": null', '"version": "1.0.0"')
    assert "2 cases were run, but with that selection gate 1.0.0 gives more" in faults(run)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("value: 0.75", "value: 0.76", "tool_call_pass_rate is 0.76, not 0.75"),
        ("value: 0.75", "value: 75", "not a rate from 0 to 1"),
        ('passed: "3"', 'passed: "4"', "passed is 4, not 3"),
        ('"quantization": "Q8_0"', '"quantization": "Q2_K"', "server.quantization"),
        ('"temperature": 0.0', '"temperature": 1.0', "sampling.temperature"),
        ("type: callproof-gate", "type: acme/hard-cases", "dataset.type is"),
        ("(subset: 4 cases, --limit 4)", "", "hides that"),
        ("pass rate, raw (Q8_0)", "pass rate, shim (Q8_0)", "metrics[0].name is"),
        ("**75.0%**", "**95.0%**", "results table"),
        ('callproof_format: "2"', 'callproof_format: "3"', "upgrade callproof"),
        ('{"trials": 1', '{"trials": "x"', "--trials takes a whole number"),
    ],
)
def test_a_changed_card_fails(recorded, old, new, message):
    card = carded(recorded("subset", failing(0), "--limit", 4, routes=llamacpp("Q8_0")), "--table")
    assert callproof.verify(card)["verified"]
    edit(card, old, new)
    assert message in faults(card)


def test_a_card_without_transcripts_is_not_verified(perfect):
    card = carded(run := ran(perfect))
    shutil.move(run, "moved")
    assert "links no transcripts" in faults(card)
    card.write_text(card.read_text().replace(run.name, str(Path("moved").resolve())))
    assert "links no transcripts" in faults(card)  # a card cannot point at a local folder
