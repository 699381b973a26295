"""`callproof check` on calibration text."""

import json

import pytest

import callproof
from support import ROOT
from support.cli import cli, write_rows

SENTENCE = "please move the spare anchor chain into the forward locker tonight"
RING = {"name": "ring", "arguments": {}}
TOOLS = [{"type": "function", "function": {"name": "ring"}}]


def problems_of(tmp_path, *rows, case=None):
    folder = tmp_path / "text"
    folder.mkdir()
    (folder / "dataset.toml").write_text('kind = "calibration"\n')
    write_rows(folder / "rows.jsonl", *rows)
    if case:
        (tmp_path / "cases").mkdir()
        row = {"name": "chain", "tools": TOOLS, "expect_tool": "ring", "expect_keys": []} | case
        (tmp_path / "cases" / "cases.jsonl").write_text(json.dumps(row))
    done = cli("check", tmp_path, "--json")
    problems = done.json["problems"]
    assert done.code == bool(problems)
    return [problem.removeprefix(str(folder / "rows.jsonl:")) for problem in problems]


def test_the_bundled_text_shares_nothing_with_the_bundled_cases():
    report = callproof.check("calibration")
    assert report["problems"] == []
    assert report["texts"] > 100


def test_a_prompt_of_the_gate_is_found(tmp_path):
    gate = (ROOT / "datasets_src/gate/cases.jsonl").read_text("utf-8").splitlines()
    prompt = json.loads(gate[0])["user"]
    [problem] = problems_of(tmp_path, {"name": "leak", "text": f"She asked: {prompt.upper()}"})
    assert problem.startswith('1: leak: shares "')


@pytest.mark.parametrize(
    ("text", "prompt", "is_shared"),
    [
        ("Move the spare anchor-chain,\ninto the FORWARD hold.", SENTENCE, True),
        ("Move the spare anchor chain into the hold.", SENTENCE, False),
        ("He said: stow the blue fender, and left.", "Stow the blue fender.", True),
        ("他说请把备用锚链搬到前舱去吧", "今晚请把备用锚链搬到前舱。", True),
    ],
)
def test_eight_words_or_a_whole_prompt_are_too_many(text, prompt, is_shared, tmp_path):
    row = {"name": "talk", "messages": [{"role": "user", "content": text}]}
    problems = problems_of(tmp_path, row, case={"user": prompt})
    assert ["with the case chain" in problem for problem in problems] == [True] * is_shared


def test_every_faulty_row_is_listed_with_its_line(tmp_path):
    calling = {"role": "assistant", "content": "", "tool_calls": [RING]}
    problems = problems_of(
        tmp_path,
        {"name": "fine", "text": "One."},
        {"name": "FINE", "text": "Two."},
        {"name": "again", "text": "One."},
        {"name": "typo", "txet": "Three."},
        {"name": "empty"},
        {"name": "unoffered", "messages": [calling]},
        {"name": "unanswered", "tools": TOOLS, "messages": [calling, calling]},
        {"name": "role", "messages": [{"role": "robot", "content": "Four."}]},
    )
    expected = [
        '2: duplicate name "FINE"',
        "3: repeated text",
        '4: unknown field "txet" (did you mean "text"?)',
        "5: give either",
        '6: messages.0: the tool "ring" is not offered',
        "7: messages.1: each call needs one tool message",
        '8: messages[0].role: "robot"',
    ]
    for found, start in zip(problems, expected, strict=True):
        assert found.startswith(start)
