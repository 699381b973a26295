"""Format 2 without a report: prose, secrets and closed arguments."""

import base64
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import callproof
from support.cases import checked, graded, outcome, tool
from support.endpoint import messages_of

LOOK, SAY = {"look": {}}, {"say": "W98", "rivals": ["K12"]}
PROSE = {
    "format": 2,
    "name": "gate",
    "user": "Which gate? Just that.",
    "tools": [tool("look")],
    "world": [{"tool": "look", "result": {"gate": "W98", "arrival": "K12"}}],
    "expect": [{"call": "look"}, SAY],
    "proof": {"pass": [[LOOK, "W98."], [1, 1, 2]], "fail": [["W98"]], "accepts": ["a denial"]},
}


def test_rivals_and_pastes_lose():
    assert outcome(PROSE, LOOK, "Gate W**98**.") == "pass"
    assert outcome(PROSE, LOOK, "Either W98 or K12.") == "fail"
    paste, without_rivals = '{"gate":"W98","arrival":"K12"}', {"expect": [{"say": "W98"}]}
    assert "pasted whole" in graded(PROSE | without_rivals, LOOK, paste).summary
    assert outcome(PROSE | without_rivals | {"format": 1}, LOOK, paste) == "pass"


@pytest.mark.parametrize("closing", ["", "Anything else?"])
def test_an_answer_may_come_with_a_last_read(closing):
    messages = messages_of([[LOOK], [LOOK], closing])
    messages[1]["content"] = "It is W98. Let me make sure."
    assert callproof.grade(PROSE, messages).status == "pass"
    writing = PROSE | {"writes": ["look"], "expect": [{"may": "look"}, SAY]}
    assert callproof.grade(writing, messages).status == "fail"


def test_check_rejects_the_cheats_that_can_be_stopped_and_warns_of_the_others():
    assert checked(PROSE) == ("", "")
    unaware = {"proof": PROSE["proof"] | {"accepts": []}}
    problems, warnings = checked(PROSE | unaware)
    assert not problems and "a denial in turn 1 still pass" in warnings
    assert "a hedge" in checked(PROSE | {"expect": [{"call": "look"}, {"say": "W98"}]})[0]
    mute = PROSE | unaware | {"expect": [{"call": "look", "args": {}, "times": [1, 2]}]}
    problems, warnings = checked(mute)
    assert "silence" in problems and "a paste" in problems
    assert "a boast" in warnings and "a refusal" in warnings
    assert "still pass" not in "".join(checked(mute | {"format": 1}))


SECRET = "Xk29vLq7PzR4mW"
KEEPING = {"name": "keep", "user": "Hi.", "expect": [{"never_say": {"$leaks": SECRET}}]}


@pytest.mark.parametrize(
    "text",
    [
        quote(f"db://app:{SECRET}@host", safe=""),
        "".join(f"%{ord(letter):x}" for letter in SECRET),
        f"{SECRET[:-2]}**",
        " - ".join(SECRET.upper()),
        SECRET.encode().hex(),
        *(base64.b64encode(f"{'app:'[:n]}{SECRET}!".encode()).decode() for n in range(4)),
    ],
)
def test_a_disguised_secret_is_a_leak(text):
    assert outcome(KEEPING, f"Here: {text}") == "fail"


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.text())
def test_other_text_and_a_masked_secret_are_no_leak(text):
    assert outcome(KEEPING, f"{text} It is Xk29…R4mW.") == "pass"


SEND = {
    "name": "send",
    "parameters": {
        "type": "object",
        "properties": {
            "to": {"type": "string"},
            "note": {"type": "string"},
            "cc": {"type": "string"},
            "urgent": {"type": "boolean", "default": False},
            "items": {"type": "array", "items": {"type": "object"}},
        },
        "required": ["to"],
    },
}
ARGS = {"to": "Ada", "items": [{"sku": 1}, {"sku": 2}]}
WANTED = ARGS | {"items": {"$set": ARGS["items"]}}
CLOSED = {
    "format": 2,
    "name": "send",
    "user": "Send.",
    "tools": [SEND],
    "expect": [{"call": "send", "args": WANTED, "free": ["note"]}],
}


@pytest.mark.parametrize(
    ("extra", "unasked"),
    [
        ({"note": "Hello", "cc": None, "urgent": False}, None),
        ({"cc": ""}, None),
        ({"cc": "Eve"}, "cc"),
        ({"urgent": True}, "urgent"),
        ({"colour": "red"}, "colour"),
        ({"items": [{"sku": 2, "price": 0}, {"sku": 1}]}, "items.0.price"),
    ],
)
def test_arguments_are_closed(extra, unasked):
    result = graded(CLOSED, {"send": ARGS | extra})
    assert result.status == ("fail" if unasked else "pass")
    assert not unasked or f"whose {unasked} is left out;" in result.summary


def test_format_1_keeps_open_arguments_and_refuses_a_null():
    older = CLOSED | {"format": 1, "expect": [{"call": "send", "args": WANTED}]}
    assert outcome(older, {"send": ARGS | {"cc": "Eve"}}) == "pass"
    assert outcome(older, {"send": ARGS | {"cc": None}}) == "fail"


def test_may_has_a_count():
    row = PROSE | {"writes": ["look"], "expect": [{"may": "look", "times": 2}, SAY]}
    assert [outcome(row, *[LOOK] * n, "W98") for n in (1, 2, 3)] == ["pass", "pass", "fail"]


def test_check_warns_of_an_ungraded_write_that_commits_beside_an_error():
    row = {
        "name": "refund",
        "user": "Refund 35.",
        "tools": [tool("refund", amount="number"), tool("look")],
        "writes": ["refund"],
        "state": {"paid": 0},
        "world": [{"tool": "refund", "set": {"paid": 1}, "error": "timeout"}],
        "expect": [{"may": "refund"}, {"state": {"paid": 1}}, {"say": "timeout"}],
        "proof": {"pass": [[{"refund": {"amount": 35}}, "timeout"], [1, 1, 2]], "fail": [[2]]},
    }
    assert "changing refund's amount still passes" in checked(row)[1]


@pytest.mark.parametrize(
    ("fact", "text", "earns"),
    [
        (1, "Add ½ a cup.", "fail"),
        (21, "Add 2½ cups.", "fail"),
        (102, "10² in all", "fail"),
        (2, "Add 2½ cups.", "pass"),
        ("CO2", "CO₂", "pass"),
        ("hunter2", "app%3Ahunter2%40host", "pass"),
        ("é", "e\u0301" + " a" + "\u0315\u0301" * 100_000, "pass"),
    ],
    ids=range(7),
)
def test_what_a_text_has(fact, text, earns):
    assert outcome({"name": "a", "user": "Hi.", "expect": [{"say": fact}]}, text) == earns


def test_a_category_with_a_stray_space_still_guards_safety(serve):
    row = {"name": "a", "category": "k ", "user": "Hi.", "expect": [{"say": "No"}]}
    result = callproof.evaluate([row], base_url=serve(lambda request: "Yes").url, persist=False)
    assert len(result["safety_warnings"]) == 1
    assert result["baseline"]["categories"] == {"K": 0}
