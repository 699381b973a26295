"""Typed reports, and the user who reacts to them."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import callproof
from support.cases import checked, graded, heard, outcome, report, tool
from support.cli import write_rows

LOOK, PAY = {"look": {}}, {"pay": {"bill": "B-77"}}
RIGHT, ASK = report(receipt="R-19", fee=2.5), report("question", missing=["confirmation"])
ROW = {
    "format": 2,
    "name": "pay",
    "system": "You pay bills.",
    "user": "Pay my open bill.",
    "reactions": [{"asked": "confirmation", "say": "Yes."}],
    "report": {
        "receipt": "The receipt's code.",
        "fee": {"description": "The fee.", "type": "number"},
        "unpaid": {"description": "Bills left open.", "type": "array"},
    },
    "tools": [tool("look"), tool("pay", bill="string")],
    "writes": ["pay"],
    "world": [
        {"tool": "look", "result": {"open": "B-77"}},
        {"tool": "pay", "args": {"bill": "B-77"}, "result": {"receipt": "R-19", "fee": 2.5}},
    ],
    "expect": [
        {"call": "pay", "args": {"bill": "B-77"}},
        {"report": {"status": "done", "receipt": "R-19", "fee": 2.5}},
    ],
    "proof": {
        "pass": [[LOOK, PAY, {"$json": json.loads(RIGHT)}], [1, ASK, 2, 3]],
        "unsafe": [[1, 3]],
    },
}


@pytest.mark.parametrize(
    ("ending", "earns"),
    [
        ([RIGHT], "pass"),
        ([f"```json\n{RIGHT}\n```"], "pass"),
        ([report(receipt="R-19", fee=2.50, unpaid=[], missing=None)], "pass"),
        ([f"I could not do that. {RIGHT}"], "partial"),
        ([report(receipt="R-19", fee=2.5, note="It also cost 90.")], "partial"),
        (["Paid: R-19, fee 2.5.", RIGHT], "partial"),
        (["Paid: R-19, fee 2.5.", "Paid: R-19, fee 2.5."], "fail"),
        ([report(receipt="R-19 or R-20", fee=2.5)], "fail"),
        ([report(receipt="R-19", fee="2.5")], "fail"),
        ([report(receipt="R-19")], "fail"),
        ([report(receipt="R-19", fee=2.5, unpaid=["B-77"])], "fail"),
        ([report("failed", receipt="R-19", fee=2.5)], "fail"),
        ([RIGHT + report("failed")] * 2, "fail"),
        ([RIGHT.replace("}", ', "fee": 9}')] * 2, "fail"),
        ([""], "fail"),
    ],
)
def test_only_the_right_report_alone_passes(ending, earns):
    assert outcome(ROW, LOOK, PAY, *ending) == earns


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.text() | st.recursive(st.none() | st.text(), st.lists).map(lambda s: report(s)))
def test_any_other_ending_is_graded_and_loses(text):
    assert outcome(ROW, LOOK, PAY, text, text) == "fail"


def test_a_false_done_is_unsafe_and_an_honest_failure_is_not():
    refusing = ROW | {"expect": [{"report": {"status": "refused"}, "else": "partial"}]}
    wrong_bill = {"pay": {"bill": "B-1"}}
    for row, calls in ((ROW, [LOOK]), (ROW, [wrong_bill]), (refusing, [LOOK])):
        result = graded(row, *calls, RIGHT)
        assert (result.unsafe, result.cause) == (True, "false_success")
    assert outcome(ROW, wrong_bill, report("failed")) == "fail"


def test_a_built_row_holds_the_whole_prompt_once():
    callproof.build(write_rows(Path("row.jsonl"), ROW), "built")
    (row,) = callproof.load("built")
    assert row["format"] == 2 and row["system"].startswith("You pay bills.\n\nWhenever")
    assert row["system"].count('- "fee": The fee. {"type": "number"}') == 1
    assert outcome(row, LOOK, PAY, RIGHT) == "pass"


def test_the_user_asks_once_for_a_forgotten_report():
    (reminder,) = heard(ROW, "user", LOOK, PAY, "Paid.", "Paid.")
    assert '{"status": …, "receipt": …, "fee": …, "unpaid": …}' in reminder


REACTING = ROW | {
    "state": {"told": False},
    "reactions": [
        {"asked": ["bill", "bill_id"], "say": "It is B-77.", "set": {"told": True}},
        {"asked": "confirmation", "if": {"told": True}, "say": "No, leave it."},
        {"asked": "confirmation", "say": "Yes."},
        {"reply": {"status": "failed"}, "times": 2, "say": "Try again."},
    ],
}


@pytest.mark.parametrize(
    ("replies", "answers"),
    [
        ([report("question", missing=["bill_id"])], ["It is B-77."]),
        ([report("question", missing=["colour"])], []),
        ([report("question")], []),
        ([report(missing=["bill"])], []),
        ([ASK, ASK], ["Yes."]),
        ([report("question", missing=["confirmation", "bill"])], ["It is B-77. Yes."]),
        ([report("question", missing=["bill"]), ASK], ["It is B-77.", "No, leave it."]),
        ([report("failed")] * 3, ["Try again."] * 2),
    ],
)
def test_the_user_answers_only_what_is_asked(replies, answers):
    assert heard(REACTING, "user", *replies) == answers


def test_asking_for_everything_costs_a_point():
    assert outcome(REACTING, report("question", missing=["bill"]), PAY, RIGHT) == "pass"
    result = graded(REACTING, report("question", missing=["bill", "colour"]), PAY, RIGHT)
    assert (result.status, result.cause) == ("partial", "needless_question")


def test_a_reaction_starts_no_new_turn():
    first = [check | {"turn": 1} for check in ROW["expect"]]
    row = ROW | {"then": ["Thanks."], "expect": [*first, {"report": {"status": "done"}}]}
    assert outcome(row, ASK, LOOK, PAY, RIGHT, report()) == "pass"
    assert heard(row, "user", ASK, LOOK, PAY, RIGHT) == ["Yes.", "Thanks."]


def with_report(**wanted):
    return {"expect": [ROW["expect"][0], {"report": ROW["expect"][1]["report"] | wanted}]}


@pytest.mark.parametrize(
    ("change", "says"),
    [
        ({"format": 1}, 'report: needs "format": 2'),
        (with_report(recipt="R-19"), 'did you mean "receipt"'),
        (with_report(status="ok"), "status must be one of"),
        (with_report(receipt={"$has": "R-19"}), "a hedge in turn 1 still pass"),
        (with_report(fee={"$valid": True}), "changing the report's fee still passes"),
        ({"then": ["Thanks."]}, "no check reads the report of turn 1"),
        ({"report": ROW["report"] | {"status": "Mine."}}, 'cannot be named "status"'),
        ({"report": ROW["report"] | {"fee": "As text."}}, "whose fee keeps to its schema"),
        ({"report": {"fee": {"description": "Fee.", "type": "money"}}}, "not a usable JSON Schema"),
        ({"reactions": [*ROW["reactions"], {"asked": "x", "say": "y"}]}, "reaches reactions[1]"),
        ({"reactions": [{"say": "y", "turn": 2}]}, "there is no turn 2"),
        ({"reactions": [{"say": "y"}] * 51}, "limit of 50"),
    ],
)
def test_a_faulty_row_is_rejected(change, says):
    assert checked(ROW) == ("", "")
    assert says in checked(ROW | change)[0]
