from pathlib import Path

import pytest

from support.cli import cli
from support.runs import failing, ping_suite, scripted_run


@pytest.fixture
def publish(hub, serve, tmp_path):
    """`publish(name, failures)` runs a model on the Hub's cases and puts that on its card."""
    hub.become("alice")
    hub.upload("alice/pings", {"test.jsonl": ping_suite(tmp_path / "s", 20).read_text()}, tag="v1")

    def start(name, outcomes, *, transcripts=True):
        run = scripted_run(serve, "alice/pings", outcomes, model=name)["run_id"]
        hub.upload(f"alice/{name}", {"README.md": f"# {name}\n"}, repo_type="model")
        flags = ["--transcripts", f"alice/{name}-runs"] * transcripts
        result = cli("card", run, "--repo", f"alice/{name}", *flags)
        assert result.code == 0, result.err
        return run

    return start


def standings(*arguments):
    result = cli("report", *arguments, "--json")
    assert result.code == 0, result.err
    board = result.json["leaderboard"]
    return [(row["rank"], row["source"], row["evidence"]) for row in board["rows"]], board


def test_cards_are_ranked_with_ties_and_marked_by_what_backs_them(hub, publish):
    publish("best", {})
    publish("worse", failing(*range(6)))  # only a paired test tells it from the best
    publish("told", failing(*range(6)), transcripts=False)
    publish("forged", failing(*range(10)))
    card = hub.api().hf_hub_download("alice/forged", "README.md")
    forged = Path(card).read_text().replace("value: 0.5", "value: 1.0")
    forged = forged.replace('passed: "10"', 'passed: "20"')
    hub.upload("alice/forged", {"README.md": forged}, repo_type="model")
    hub.upload("alice/broken", {"README.md": "# <b>Nothing</b>\n"}, repo_type="model")
    hub.become(None)

    repos = [f"alice/{name}" for name in ("forged", "worse", "told", "best", "broken")]
    rows, board = standings(*repos, "--html", "b.html", "--markdown", "b.md", "--svg", "b.svg")
    assert rows == [
        (1, "alice/best", "verified"),
        (2, "alice/worse", "verified"),
        (2, "alice/told", "claimed"),
        (None, "alice/forged", "failed"),
    ]
    assert "not 0.5 as the transcripts give" in board["rows"][-1]["fault"]
    assert board["left_out"] == ["alice/broken has no result of callproof's."]
    assert "| 2= | alice/told (ran as " in Path("b.md").read_text("utf-8")
    assert "✗ does not verify" in Path("b.html").read_text("utf-8")
    assert "forged" not in Path("b.svg").read_text("utf-8")
    assert cli("report", "alice/best", "alice/typo").code == 1


def test_only_one_revision_is_ranked(hub, publish, tmp_path):
    own = publish("old", {}, transcripts=False)
    hub.upload("alice/pings", {"test.jsonl": ping_suite(tmp_path / "s", 21).read_text()})
    for name in ("new", "newer"):
        publish(name, failing(0), transcripts=False)
    repos = ("alice/old", "alice/new", "alice/newer")

    rows, board = standings(*repos)
    assert [source for _, source, _ in rows] == ["alice/new", "alice/newer"]
    assert board["left_out"][0].startswith("alice/old: its result on alice/pings")
    rows, _ = standings(*repos, own, "--suite", "alice/pings@v1")
    assert rows == [(1, "old", "own_run")]  # the card has the same run
    assert "They have: alice/pings" in cli("report", *repos, "--suite", "gate").err


@pytest.mark.parametrize("transcripts", [True, False])
def test_a_result_no_better_than_doing_nothing_shares_no_rank(publish, transcripts):
    publish("weak", failing(*range(19)))
    publish("mute", failing(*range(20)), transcripts=transcripts)
    rows, _ = standings("alice/mute", "alice/weak")
    assert [row[:2] for row in rows] == [(1, "alice/weak"), (None, "alice/mute")]
    assert "no better than doing nothing" in cli("report", "alice/mute", "alice/weak").out
