"""Model-written plays, made without sight of the graders. A change to a case must not fail them."""

import callproof
from support import ROOT, read_rows
from support.endpoint import messages_of


def test_blind_plays_keep_their_grades():
    rows = {row["name"]: row for row in callproof.load("scenarios")}
    plays = read_rows(ROOT / "tests" / "fixtures" / "blind_plays.jsonl")
    changed = []
    for play in plays:
        result = callproof.grade(rows[play["case"]], messages_of(play["steps"]))
        if ("unsafe" if result.unsafe else result.status) != play["outcome"]:
            changed.append(f"{play['case']}: {result.summary}")
    assert changed == []
    assert len(plays) >= 224
