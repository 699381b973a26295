"""Model-written plays, made without sight of the graders. A change to a case must not fail them."""

import json

from callproof._cases.grade import grade
from callproof._cases.plays import perform, script
from callproof._data.suites import open_suite
from support import ROOT


def test_blind_plays_keep_their_grades():
    cases = {case.name: case for case in open_suite("scenarios").cases}
    lines = (ROOT / "tests" / "fixtures" / "blind_plays.jsonl").read_bytes().splitlines()
    plays = [json.loads(line) for line in lines]
    changed = [
        f"{play['case']}: {result.summary}"
        for play in plays
        if (result := grade(perform(cases[play["case"]], script(play["steps"])))).outcome
        != play["outcome"]
    ]
    assert changed == []
    assert len(plays) >= 224
