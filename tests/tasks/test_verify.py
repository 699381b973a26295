"""A judged run's numbers follow from what it stores."""

import json

import pytest

import callproof
from callproof._results.folder import RESULTS, open_run
from support.cli import cli
from support.tasks import verdict


def test_a_card_of_a_run_judged_again_names_the_new_judge(bench, serve):
    leaked = '<tool_call>\n{"name": "echo", "arguments": {}}\n</tool_call>'
    bench.plays([{"fail": {}}, {"nowhere": {}}], leaked, "Done.")
    bench.run()
    replies = iter(["Hmm.", verdict(accuracy=60)])
    other = serve(lambda _: next(replies), {"/v1/models": {"data": [{"id": "stern"}]}})
    assert cli("judge", "latest", "--judge-base-url", other.url).code == 0

    card = cli("card", "latest").out
    assert "judged by stern, prompt version 1" in card and "judged_task_pass_rate" in card
    assert not any(word in card for word in ("tool_call_pass_rate", "arbiter", "127.0.0.1"))
    assert callproof.verify("latest")["verified"]


@pytest.mark.parametrize(
    "change",
    [
        lambda record: record["verdict"].update(quality=100),
        lambda record: record["counts"].update(repeated_calls=0),
        lambda record: record["tool_results"][0].update(result="something else"),
        lambda record: record["judge_exchanges"].clear(),
    ],
)
def test_a_changed_record_does_not_verify(bench, change):
    bench.plays([{"echo": {}}, {"echo": {}}], "Done.")
    bench.run()
    assert callproof.verify("latest")["verified"]
    path = open_run("latest").folder / RESULTS
    record = json.loads(path.read_text().splitlines()[-1])
    change(record)
    path.write_text(json.dumps(record) + "\n")
    assert cli("verify", "latest").code == 1
