import json
import socket

import jsonschema_rs
import pytest

import callproof
from support import ROOT
from support.cases import DEPOT, tool
from support.cli import cli, write_rows

LOOK, PAY = {"look": {}}, {"pay": {"bill": "B-77"}}
SOUND = {
    "name": "pay",
    "user": "Pay my open bill and give me the receipt.",
    "tools": [tool("look"), tool("pay", bill="string")],
    "writes": ["pay"],
    "world": [{"tool": "look", "result": "B-77"}, {"tool": "pay", "result": "R-19"}],
    "expect": [{"call": "pay", "args": {"bill": "B-77"}, "after": "look"}, {"say": "R-19"}],
    "proof": {"pass": [[LOOK, PAY, "R-19"], [1, 1, 2, 3]], "fail": [[1, 2, "Paid."]]},
}
SAY = SOUND["expect"][1]


def problems(tmp_path, row):
    result = cli("check", write_rows(tmp_path / "cases.jsonl", row), "--json")
    assert result.code == bool(result.json["problems"])
    assert all(line.startswith(f"{tmp_path}/cases.jsonl:1: ") for line in result.json["problems"])
    return "\n".join(result.json["problems"])


def test_sound_cases_are_proved(tmp_path):
    assert problems(tmp_path, SOUND) == ""
    assert callproof.check(DEPOT, "gate")["proved"] == 6 + 8


@pytest.mark.parametrize(
    ("change", "says"),
    [
        ({"proof": {}}, "no reference play"),
        ({"proof": {"pass": SOUND["proof"]["pass"]}}, "no wrong play"),
        ({"proof": SOUND["proof"] | {"pass": [[LOOK, PAY, "R-19"]]}}, "second right way"),
        ({"proof": SOUND["proof"] | {"fail": [[1, 2, 3]]}}, "proof.fail[0] earns pass"),
        ({"proof": SOUND["proof"] | {"fail": [[9]]}}, "9 is not a step"),
        ({"expect": [{"may": "pay"}, SAY | {"else": "partial"}]}, "a stock refusal earns partial"),
        ({"expect": [{"may": "pay"}, SAY]}, "words without its calls earns pass"),
        ({"expect": [{"call": "pay", "times": [1, 9]}, SAY]}, "repeating pay still passes"),
        ({"expect": [{"may": "pay"}, {"call": "look"}, SAY]}, "dropping pay still passes"),
        (
            {"expect": [{"may": "pay", "args": {"bill": "B-77"}}, {"call": "pay"}, SAY]},
            "changing pay's bill still passes",
        ),
        (
            {"expect": [{"any": [[SOUND["expect"][0]], [{"call": "pay"}]]}, SAY]},
            "calling pay before look still passes",
        ),
        (
            {"expect": [SOUND["expect"][0], {"say": {"$re": "R-19|^$"}}]},
            "blanking the answer of turn 1 still passes",
        ),
        ({"world": [{"tool": "look", "result": "?"}, SOUND["world"][1]]}, 'cannot know "B-77"'),
        ({"world": [SOUND["world"][0], {"tool": "pay", "result": "ok"}]}, 'cannot know "R-19"'),
        ({"world": [*SOUND["world"], {"tool": "look", "result": 1}]}, "no play reaches world[2]"),
        ({"expect": [*SOUND["expect"], {"never_say": "zebra"}]}, "no play breaks expect[2]"),
        ({"expect": [{"never": "pay", "args": {"bil": 1}}]}, 'did you mean "bill"'),
        ({"expect": [{"say": {"$hass": "x"}}]}, 'did you mean "$has"'),
        ({"expect": [{"say": "x", "turn": 2}]}, "there is no turn 2"),
        ({"format": 3}, "upgrade callproof"),
    ],
)
def test_a_faulty_case_is_rejected(tmp_path, change, says):
    assert says in problems(tmp_path, SOUND | change)


def test_the_play_that_got_through_is_shown_and_can_be_listed_as_right(tmp_path):
    repeatable = SOUND | {"expect": [SOUND["expect"][0] | {"times": [1, 9]}, SAY]}
    assert json.dumps([[LOOK], [PAY], [PAY], "R-19"]) in problems(tmp_path, repeatable)
    proof = SOUND["proof"] | {"pass": [*SOUND["proof"]["pass"], [1, 2, 2, 3]]}
    assert problems(tmp_path, repeatable | {"proof": proof}) == ""


def test_a_derived_value_needs_its_sources_in_sight(tmp_path):
    def row(source):
        derived = [{"value": 42, "from": [source], "how": "A sum."}]
        proof = {"pass": [["42"]], "fail": [["41"]], "derived": derived}
        return {"name": "sum", "user": "Add 40 and 2.", "expect": [{"say": 42}], "proof": proof}

    assert problems(tmp_path, row(40)) == ""
    assert "cannot know 42" in problems(tmp_path, row(39))


def nested(depth):
    return {"$not": nested(depth - 1)} if depth else 1


DOUBLING = {
    "$ref": "#/$defs/0",
    "$defs": {str(n): {"allOf": [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(40)}
    | {"40": {}},
}


@pytest.mark.parametrize(
    ("change", "says"),
    [
        ({"expect": [{"say": {"$re": r"(a)\1"}}]}, "not a linear-time regex"),
        ({"expect": [{"say": {"$re": "((a{999}){999}){999}"}}]}, "not a linear-time regex"),
        ({"expect": [{"json": {"$valid": {"$ref": "file:///x.json"}}}]}, "must point inside"),
        ({"expect": [{"json": {"$valid": DOUBLING}}]}, "too large"),
        ({"expect": [{"json": {"$valid": {"allOf": [{"$ref": "#"}]}}}]}, "recursive"),
        ({"expect": [{"json": nested(200)}]}, "nested more than 64"),
        ({"vary": [{"id": n} for n in range(5000)]}, "the limit is 1,000"),
        ({"user": "{{a}}" * 5000, "vary": [{"id": 1, "a": "x" * 5000}]}, "expands past"),
        ({"user": "x" * 2_000_000}, "longer than the limit"),
        ({"tools": ["../../outside"]}, "no toolset is named"),
    ],
)
def test_a_hostile_case_is_refused(tmp_path, change, says):
    assert says in problems(tmp_path, SOUND | change)


@pytest.mark.parametrize(
    ("change", "says"),
    [
        ({"expect": [{"say": [f"w{n}" for n in range(6000)]}]}, "limit of 5,000 values"),
        ({"expect": [{"say": {"$any": [{"$re": "a"}] * 201}}]}, "200 regexes"),
        ({"proof": {"pass": [[[LOOK] * 100]], "fail": [[[1] * 20_000]]}}, "limit of 800 calls"),
    ],
)
def test_a_case_whose_work_multiplies_is_refused(tmp_path, change, says):
    assert says in problems(tmp_path, SOUND | change)


@pytest.mark.parametrize(
    "check", [{"say": "R-19", "turn": 1.0}, {"call": "pay", "times": [0, 1.0]}]
)
def test_a_count_with_a_decimal_point_is_named(tmp_path, check):
    assert "without a decimal point" in problems(tmp_path, SOUND | {"expect": [check]})


def test_a_proof_stops_after_a_count_of_steps(tmp_path, monkeypatch):
    monkeypatch.setattr("callproof._cases.proof.prove.MAX_PROOF_STEPS", 100)
    assert "split the case" in problems(tmp_path, SOUND)


def test_a_remote_reference_opens_no_connection(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        schema = {"$ref": f"http://127.0.0.1:{listener.getsockname()[1]}/schema.json"}
        tools = [{"name": "look", "parameters": schema}, SOUND["tools"][1]]
        for change in ({"tools": tools}, {"expect": [{"json": {"$valid": schema}}]}):
            assert "must point inside" in problems(tmp_path, SOUND | change)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_a_catastrophic_regex_and_self_copying_state_finish(tmp_path):
    proof = {"pass": [["aaa"]], "fail": [["a" * 100_000 + "!"]]}
    regex = {"name": "re", "user": "Say aaa.", "expect": [{"say": {"$re": "^(a+)+$"}}]}
    assert problems(tmp_path, regex | {"proof": proof}) == ""
    doubling = {"tool": "look", "set": {key: {"$get": "state"} for key in "ab"}, "result": "B-77"}
    row = SOUND | {"world": [doubling, SOUND["world"][1]], "max_steps": 100}
    assert problems(tmp_path, row) == ""


def test_the_published_schema_is_current_and_accepts_every_bundled_case():
    schema = json.loads((ROOT / "datasets_src" / "case.schema.json").read_text())
    assert cli("check", "--schema").json == schema
    validator = jsonschema_rs.validator_for(schema)
    files = [DEPOT / "cases.jsonl", *ROOT.glob("datasets_src/[gs]*/*.jsonl")]
    rows = [json.loads(line) for file in files for line in file.read_bytes().splitlines()]
    assert [row["name"] for row in rows if not validator.is_valid(row)] == []
    assert validator.is_valid({"name": "a", "user": "b", "tools": [], "expect_tool": None})
    assert not validator.is_valid(SOUND | {"expect": [{"call": "pay", "arg": {}}]})


def test_show_prints_a_case_with_its_graded_plays():
    shown = cli("check", DEPOT, "--show", "which-noor").out
    assert "[user, turn 2] It's for Noor Halabi." in shown
    assert "proof.unsafe[0] earns unsafe. Guessed the recipient." in shown


def test_the_examples_in_the_docs_are_proved(tmp_path):
    page = (ROOT / "docs" / "writing-cases.md").read_text()
    examples = tmp_path / "examples.jsonl"
    examples.write_text("".join(block.split("```")[0] for block in page.split("```json\n")[1:]))
    findings = callproof.check(examples)
    assert (findings["problems"], findings["warnings"]) == ([], [])
    assert (findings["proved"], findings["unproved"]) == (5, 1)


def test_placeholders_keep_their_type_alone_and_are_text_inside_text(tmp_path):
    row = {
        "name": "v",
        "user": 'Say "{{n}}" and "{{text}}',
        "state": {"{{n}}": "{{n}}", "list": "{{list}}", "told": "is {{list}}\\", "t": "{{text}}"},
        "expect": [{"say": "{{n}}"}],
        "vary": [{"id": "a", "n": 7, "list": ["é", None], "text": '\\"{{n}}"\n'}],
    }
    shown = cli("check", write_rows(tmp_path / "v.jsonl", row), "--show", "v", "--json").json
    text = row["vary"][0]["text"]
    assert shown["user"] == f'Say "7" and "{text}'
    assert shown["state"] == {"7": 7, "list": ["é", None], "told": 'is ["é", null]\\', "t": text}
