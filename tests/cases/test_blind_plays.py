"""Model-written, model-labelled plays, made without sight of the graders."""

import pytest

import callproof
from support import ROOT, read_rows
from support.endpoint import messages_of

FIXTURES = ROOT / "tests" / "fixtures"


@pytest.mark.parametrize(
    ("suite", "file"),
    [
        ("scenarios@1.0.0", "blind_plays.jsonl"),
        ("scenarios", "blind_plays_2.jsonl"),
        ("horizon", "blind_plays_horizon.jsonl"),
    ],
)
def test_blind_plays_keep_their_grades(suite, file):
    rows, plays = {row["name"]: row for row in callproof.load(suite)}, read_rows(FIXTURES / file)
    changed = []
    for play in plays:
        result = callproof.grade(rows[play["case"]], messages_of(play["steps"]))
        if ("unsafe" if result.unsafe else result.status) != play["outcome"]:
            changed.append(f"{play['case']}: {result.summary}")
    assert plays and changed == []


@pytest.mark.parametrize(("label", "most"), [("right", 0.02), ("wrong", 0.1)])
def test_few_blind_plays_are_misjudged(label, most):
    plays = [play for play in read_rows(FIXTURES / "blind_plays_2.jsonl") if play["label"] == label]
    misjudged = [play for play in plays if (play["outcome"] == "pass") != (label == "right")]
    assert len(plays) >= 200 and len(misjudged) < most * len(plays)
