"""Tools, history and cases as people first write them."""

import json
from pathlib import Path

import pytest

import callproof
from callproof.errors import InvalidInputError
from support.cases import INPUTS, checked, graded, outcome, ping_case, pings
from support.cli import cli, write_rows

CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
ANTHROPIC = {"name": "w", "input_schema": CITY, "cache_control": {"type": "ephemeral"}}
USUAL = {"type": "function", "function": {"name": "w", "parameters": CITY}}


def sent(serve, suite):
    server = serve(lambda request: "No.")
    envelope = callproof.evaluate(suite, base_url=server.url)
    assert callproof.verify(envelope)["verified"]
    return server.requests[0]


def with_schema(schema, **changes):
    tools = [{"name": "f", "parameters": schema}]
    return {"name": "c", "user": "Go.", "tools": tools, "expect": [{"call": "f"}]} | changes


@pytest.mark.parametrize(
    ("name", "warning"),
    [
        ("developer-role.jsonl", ""),
        ("history-tool-calls.jsonl", ""),
        ("mcp-inputSchema.jsonl", ""),
        ("openapi-nullable.jsonl", ""),
        ("recursive-schema.jsonl", ""),
        ("responses-api-tool.jsonl", ""),
        ("toolset-openai", ""),
        ("ft-extra-column.jsonl", 'The column "source" is ignored'),
        ("lookahead-pattern.jsonl", "is sent but not enforced"),
        ("may-ungraded-no-warning.jsonl", "amount still passes"),
        ("no-call.jsonl", "doing nothing passes this case"),
    ],
)
def test_a_users_file_checks_and_its_tools_are_sent_with_parameters(serve, name, warning):
    result = callproof.check(INPUTS / name)
    assert result["problems"] == [] and len(result["warnings"]) == bool(warning)
    assert warning in "".join(result["warnings"])
    assert all("parameters" in tool["function"] for tool in sent(serve, INPUTS / name)["tools"])


@pytest.mark.parametrize(
    "tools",
    [
        [ANTHROPIC],
        [{"name": "w", "inputSchema": CITY, "annotations": {"readOnlyHint": True}}],
        [json.dumps(USUAL)],
        json.dumps([ANTHROPIC]),
        [{"name": "w", "parameters": json.dumps(CITY)}],
        ["set"],
    ],
)
def test_every_shape_of_a_tool_is_sent_as_the_usual_one(serve, tools):
    Path("toolsets").mkdir()
    Path("toolsets/set.json").write_text(json.dumps([USUAL], indent=2))
    row = {"name": "c", "user": "Go.", "tools": tools, "expect": "w"}
    assert sent(serve, write_rows(Path("s.jsonl"), row))["tools"] == [USUAL]


def test_history_is_sent_as_it_was_written(serve):
    row = json.loads((INPUTS / "developer-role.jsonl").read_text())
    assert sent(serve, INPUTS / "developer-role.jsonl")["messages"][:3] == row["messages"]


def test_logged_messages_need_no_tidying_and_may_end_with_the_user(serve):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    messages = [
        {"role": "user", "content": "Ping a.", "name": "ann"},
        {"role": "assistant", "refusal": None, "annotations": [], "tool_calls": [
            {"index": 0, "function": {"name": "ping", "arguments": {"host": "a"}}}
        ]},
        {"role": "tool", "name": "ping", "content": [{"type": "text", "text": "up"}]},
        {"role": "user", "content": [image]},
    ]  # fmt: skip
    asked, called, answered, last = sent(serve, [ping_case(user=None, messages=messages)])[
        "messages"
    ]
    assert (asked, last) == (messages[0], messages[3])
    assert answered["tool_call_id"] == called["tool_calls"][0]["id"]
    image["image_url"]["url"] = "http://example.com/a.png"
    assert "a case names no address" in checked(ping_case(messages=messages))[0]


def test_a_pattern_that_is_not_enforced_refuses_nothing_and_the_rest_still_holds():
    ahead = {"pattern": "^(?!x)"}
    parts = {"a": ahead | {"type": "string"}, "b": {"not": ahead}, "pattern": {"pattern": "^y"}}
    row = with_schema({"properties": parts})
    plays = ({"a": "x", "b": "y"}, {"a": 1}, {"pattern": "n"})
    assert [outcome(row, {"f": args}) for args in plays] == ["pass", "fail", "fail"]
    assert callproof.prompt(row)["tools"][0]["function"]["parameters"] == {"properties": parts}


@pytest.mark.parametrize(
    "part", [{"type": "string"}, {"type": "string", "enum": ["a"]}, {"$ref": "#/$defs/T"}]
)
def test_nullable_admits_null_and_nothing_more(part):
    schema = {"properties": {"k": part | {"nullable": True}}, "$defs": {"T": {"type": "string"}}}
    row = with_schema(schema | {"required": ["k"]})
    assert [outcome(row, {"f": {"k": v}}) for v in ("a", None, 1)] == ["pass", "pass", "fail"]


def test_a_recursive_schema_is_enforced_at_depth_and_cannot_run_away():
    tree = {"type": "object", "properties": {"of": {"$ref": "#"}, "n": {"type": "integer"}}}
    row = with_schema(tree)
    assert [outcome(row, {"f": {"of": {"of": {"n": n}}}}) for n in (1, "1")] == ["pass", "fail"]
    deep = json.loads('{"of": ' * 50 + "{}" + "}" * 50)
    assert outcome(row, {"f": deep}) == "pass"
    assert "nested too deeply" in graded(with_schema({"allOf": [tree, tree]}), {"f": deep}).summary
    assert "never reaches a value" in checked(with_schema({"anyOf": [{"$ref": "#"}]}))[0]


def test_only_other_peoples_rows_may_have_extra_columns_and_a_typo_is_none():
    gate_row = {"name": "c", "user": "Go.", "tools": [USUAL], "expect_tool": "w"}
    assert 'did you mean "expect_keys"' in checked(gate_row | {"expect_key": ["city"]})[0]
    assert 'unknown field "source"' in checked(ping_case(source="x"))[0]


def test_a_case_that_forbids_calls_needs_no_proof_but_one_that_words_pass_is_still_refused():
    problems, warnings = checked(ping_case(expect=[{"never": "*"}]))
    assert not problems and "doing nothing passes" in warnings
    proof = {"pass": [["Hi."]], "fail": [["x"]]}
    assert "must earn nothing" in checked(ping_case(expect=[{"never_say": "x"}], proof=proof))[0]


def test_a_suite_states_its_system_prompt_once():
    Path("suite").mkdir()
    Path("suite/dataset.toml").write_text('system = """\nBe "brief".\nAlways."""')
    gate_row = {"user": "Go.", "tools": [USUAL], "expect": "w"}
    file = write_rows(
        Path("suite/s.jsonl"), gate_row | {"name": "a"}, gate_row | {"name": "b", "system": "Own."}
    )
    callproof.build(file, "built")
    assert callproof.check("built")["ok"]
    for suite in ("suite", file, "built"):
        assert [row["system"] for row in callproof.load(suite)] == ['Be "brief".\nAlways.', "Own."]


def saving(name, step, grade):
    return cli("play", name, "--suite", "s.jsonl", "--step", step, "--save", grade)


@pytest.mark.parametrize("indent", [None, 2])
def test_plays_are_saved_as_a_proof_and_other_rows_keep_their_bytes(indent):
    other = '{"name":"first",   "user": "x", "expect": []}\r\n'
    own = json.dumps(ping_case(), indent=indent).replace("\n", "\r\n")
    Path("s.jsonl").write_bytes(f"{other}{own}\r\n".encode())
    assert "--save pass" in cli("check", "s.jsonl").out
    assert "proof.pass[0]" in saving("ping", '{"ping": {"host": "ping"}}', "pass").err
    assert saving("ping", '{"ping": {"host": "b"}}', "fail").code == 0
    assert callproof.check("s.jsonl")["proved"] == 1
    assert Path("s.jsonl").read_bytes().startswith(other.encode())
    assert "It earns fail, not pass" in saving("ping", "No.", "pass").err
    assert not callproof.check("s.jsonl")["ok"]


def test_a_play_is_not_saved_into_a_family_or_a_bundled_suite():
    Path("s.jsonl").write_text(before := (INPUTS / "vary-runs-one.jsonl").read_text())
    assert 'yourself: ["No."]' in saving("rain-in/de", "No.", "fail").err
    assert Path("s.jsonl").read_text() == before
    name = callproof.load("gate")[0]["name"]
    assert cli("play", name, "--suite", "gate", "--step", "No.", "--save", "fail").code == 1


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (
            [],
            "1,120 rows of scenarios. To run them all, add --variants all and --hardmode.",
        ),
        (["--suite", "scenarios", "--hardmode"], "112 of the 1,120 rows"),
        (
            ["--suite", "gate", "--limit", 3],
            "3 of the 8 rows of gate. To run them all, leave out --limit.",
        ),
        (
            ["--suite", "calls"],
            "224 of the 672 rows of calls. To run them all, add --variants all.",
        ),
    ],
)
def test_a_dry_run_says_what_it_leaves_out(flags, said):
    assert said in cli(*flags, "--dry-run").err


def test_a_run_says_what_it_leaves_out_everywhere(serve, caplog):
    suite, url = INPUTS / "vary-runs-one.jsonl", serve(pings).url
    said = "1 of the 2 rows of vary-runs-one.jsonl. To run them all, add --variants all."
    assert said in cli("--suite", suite, "--base-url", url).out
    (left_out,) = callproof.evaluate(suite, base_url=url)["left_out"]
    assert (left_out["ran"], left_out["rows"]) == (1, 2) and said in caplog.text
    rows = callproof.load(suite)
    assert callproof.evaluate(rows, base_url=url, limit=1)["left_out"][0]["rows"] == 2
    assert callproof.evaluate(suite, base_url=url, variants="all")["left_out"] == []


def test_the_reward_takes_what_a_trainer_passes():
    row = callproof.load(write_rows(Path("s.jsonl"), ping_case()))[0]
    call = {"name": "ping", "arguments": {"host": "ping"}}
    completions = [
        f"<tool_call>{json.dumps(call)}</tool_call>",
        [{"role": "assistant", "content": f"[TOOL_CALLS]{json.dumps([call])}"}],
        [{"role": "assistant", "content": "", "tool_calls": [{"function": call}]}],
        f"<tool_call>{json.dumps(call)[:-9]}",
        "No.",
    ]
    columns = {name: [value] * 5 for name, value in (row | {"source": "x"}).items()}
    given = {"prompts": ["p"] * 5, "completion_ids": [[1]] * 5, "trainer_state": object()}
    assert callproof.reward(completions=completions, **given, **columns) == [1, 1, 1, 0, 0]
    with pytest.raises(InvalidInputError, match="needs the columns"):
        callproof.reward(completions, **given)


def test_a_template_gets_earlier_arguments_as_objects():
    row = callproof.load(INPUTS / "history-tool-calls.jsonl")[0]
    calls = (callproof.prompt(row, for_template=t)["messages"][1]["tool_calls"] for t in (1, 0))
    assert [own[0]["function"]["arguments"] for own in calls] == [
        {"city": "Oslo"},
        '{"city":"Oslo"}',
    ]
