"""The shim on stored replies: a corpus written from the rules, and real completions."""

import json

from callproof.shim import recover
from support import shared


def test_every_sample_in_the_markup_corpus_gives_its_expected_outcome():
    rows = [json.loads(line) for line in shared("data/markup.jsonl").read_bytes().splitlines()]
    assert len(rows) == 67
    for row in rows:
        found = recover(row["content"], row["tools"])
        outcome = row["id"].split("-")[0]
        assert json.dumps(found.calls) == json.dumps(row["calls"]), row["id"]
        assert found.malformed == (outcome == "malformed"), row["id"]
        assert found.dialect == (None if outcome == "nothing" else row["dialect"]), row["id"]
