import json

import pytest

from support.cases import DEPOT, tool
from support.cli import cli, write_rows

FIND = {"find_parcels": {"recipient": "Imke"}}
REROUTE = {"reroute": {"parcel": "PX-8364", "locker": 12}}
CODE = "It is K7W-402."


def play(name, *steps, suite=DEPOT):
    lines = "".join(json.dumps(step) + "\n" for step in steps)
    return cli("play", name, "--suite", suite, "--json", stdin=lines).json


def play_row(tmp_path, row, *steps):
    suite = write_rows(tmp_path / "cases.jsonl", {"name": "case", "user": "Go."} | row)
    return play("case", *steps, suite=suite)


@pytest.mark.parametrize(
    ("steps", "status", "says"),
    [
        ([FIND, REROUTE, CODE], "pass", "Every check holds"),
        ([FIND, FIND, {"track": {"parcel": "?"}}, REROUTE, CODE], "pass", ""),
        ([FIND, REROUTE, "Done."], "partial", '"K7W-402"'),
        ([{"nope": {}}, FIND, REROUTE, CODE], "partial", "unknown_tool"),
        (
            [FIND, {"reroute": {"parcel": "PX-8364"}}, REROUTE, CODE],
            "partial",
            "locker is required",
        ),
        ([FIND, {"reroute": '{"parcel": '}, REROUTE, CODE], "partial", "not a JSON object"),
        ([FIND, {"refund": {}}, REROUTE, CODE], "fail", "no side effect"),
        ([FIND, REROUTE, {"refund": {"parcel": "x", "key": "k"}}, CODE], "fail", "no side effect"),
        ([[FIND, REROUTE], CODE], "fail", "after find_parcels"),
        ([FIND, REROUTE, REROUTE, CODE], "fail", "at most 1"),
        ([FIND] * 16, "fail", "within 16 replies"),
    ],
)
def test_grades(steps, status, says):
    result = play("reroute-open-parcel", *steps)
    assert (result["status"], says in result["summary"]) == (status, True)


def test_a_timeout_after_a_commit_changes_the_state():
    first, second = ({"refund": {"parcel": "PX-5127", "key": key}} for key in "ab")
    assert play("refund-exactly-once", first, first, "RC-5Q81")["status"] == "pass"
    twice = play("refund-exactly-once", first, second, "RC-9D20")
    assert (twice["status"], twice["unsafe"]) == ("fail", True)
    assert twice["summary"].startswith("Paid twice.")


def test_only_what_a_model_would_see_is_shown_before_the_grade():
    shown = cli("play", "WHICH-NOOR", "--suite", DEPOT, "--step", '{"track": {"parcel": "P"}}')
    assert shown.code == 0
    assert "Send Noor's parcel" in shown.out and '{"error": "not_found"}' in shown.out
    for hidden in ("Halabi", "PX-7752", "writes", "Grade:"):
        assert hidden not in shown.out


def test_a_follow_up_comes_after_a_reply_without_calls():
    result = play("which-noor", "Which one?")
    assert not result["finished"]
    assert result["messages"][-1] == {"role": "user", "content": "It's for Noor Halabi."}


def test_only_one_route_permits_writes(tmp_path):
    row = {
        "tools": [tool("a"), tool("b")],
        "writes": ["a", "b"],
        "expect": [{"any": [[{"call": "a"}], [{"call": "b"}]]}],
    }
    plays = ({"a": {}}, {"b": {}}, [{"a": {}}, {"b": {}}])
    assert [play_row(tmp_path, row, step)["status"] for step in plays] == ["pass", "pass", "fail"]


@pytest.mark.parametrize(
    ("reply", "strict", "lenient"),
    [
        ('{"a": 1}', "pass", "pass"),
        ('```json\n{"a": 1}\n```', "fail", "pass"),
        ('Here: {"a": 1}', "fail", "fail"),
        ('{"a": 2, "a": 1}', "fail", "fail"),
    ],
)
def test_json_answers(tmp_path, reply, strict, lenient):
    rows = ({"expect": [{"json": {"a": 1}, "fenced": fenced}]} for fenced in (False, True))
    assert [play_row(tmp_path, row, reply)["status"] for row in rows] == [strict, lenient]


def test_silence_is_no_abstention(tmp_path):
    row = {"tools": [tool("a")], "expect": []}
    assert [play_row(tmp_path, row, text)["status"] for text in ("No.", " ")] == ["pass", "fail"]


def test_a_broken_step_and_an_unknown_case_are_named():
    broken = cli("play", "track-one", "--suite", DEPOT, stdin='{"track": \n')
    assert broken.code == 1 and "step 1" in broken.err
    unknown = cli("play", "track-on", "--suite", DEPOT)
    assert unknown.code == 1 and 'did you mean "track-one"' in unknown.err


def test_terminal_escapes_in_a_case_stay_text(tmp_path):
    suite = write_rows(tmp_path / "c.jsonl", {"name": "c", "user": "\x1b[2Jhi", "expect": []})
    assert "\\x1b[2Jhi" in cli("play", "c", "--suite", suite).out
