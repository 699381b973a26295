"""`import chat`: the formats, how its cases grade, and what it cannot use."""

import json
from pathlib import Path

import pytest

import callproof
from support import shared
from support.cases import INPUTS, graded, outcome, tool
from support.cli import cli, write_rows
from support.hub import OWNER, parquet_bytes

OSLO = {"get_weather": {"city": "Oslo"}}
WEATHER = tool("get_weather", city="string")
ASKED = {"role": "user", "content": "Weather in Oslo?"}


def calling(*calls):
    functions = [{"name": name, "arguments": args} for call in calls for name, args in call.items()]
    return {"role": "assistant", "tool_calls": [{"function": f} for f in functions]}


def chat(*messages, tools=(WEATHER,)):
    return {"messages": list(messages), "tools": list(tools)}


def imported(*rows, flags=()):
    result = cli("import", "chat", write_rows(Path("log.jsonl"), *rows), "--out", "out", *flags)
    assert result.code == 0, result.err
    return callproof.load("out")


@pytest.mark.parametrize("name", ["glaive", "hermes", "trl", "xlam"])
def test_each_training_format_gives_the_same_strict_case(name):
    source = INPUTS / f"ft-{name}.jsonl"
    assert "callproof import chat" in cli("--suite", source, "--dry-run").err
    assert cli("import", "chat", source, "--out", "out").code == 0
    (row,) = callproof.load("out")
    request = callproof.prompt(row)
    assert request["messages"][-1] == ASKED and "get_weather" not in str(request["messages"])
    assert request["tools"][0]["function"]["parameters"]["properties"]["city"]["type"] == "string"
    assert outcome(row, OSLO) == "pass"
    cities = [{"get_weather": {"city": city}} for city in ("Oslo", "Bergen", "Lima")]
    invented = [{"get_weather": {"city": "Oslo", "unit": unit}} for unit in ("C", "")]
    assert {outcome(row, step) for step in (cities, [OSLO, OSLO], cities[1], *invented, "No.")} == {
        "fail"
    }


def test_all_turns_of_a_log_run_as_one_family_with_their_history(serve):
    assert cli("import", "chat", INPUTS / "production-log.jsonl", "--out", "out").code == 0
    assert "Larkspur" in Path("out/dataset.toml").read_text()
    server = serve(lambda request: "No.")
    envelope = callproof.evaluate("out", base_url=server.url)
    assert [len(request["messages"]) for request in server.requests] == [2, 4, 8]
    assert {r["family"] for r in envelope["scores"]["scenario_results"]} == {"production-log-1"}
    assert envelope["left_out"] == [] and callproof.verify(envelope)["verified"]
    callproof.build("out", "built")
    assert callproof.load("built") == callproof.load("out") == callproof.load("out/cases.jsonl")


def test_turns_without_a_call_are_counted_or_become_cases():
    source = INPUTS / "production-log.jsonl"
    assert "no call in 2 turns" in cli("import", "chat", source, "--out", "few").out
    assert (
        cli("import", "chat", source, "--out", "out", "--text-turns", "--json").json["cases"] == 5
    )
    row = callproof.load("out")[2]
    assert (outcome(row, "Shall I?"), outcome(row, {"search_kb": {"query": "x"}})) == (
        "pass",
        "fail",
    )


@pytest.mark.parametrize(
    ("key", "logged", "passes", "fails"),
    [
        ("note", "Tent arrived torn, refund agreed.", "The customer's tent is damaged.", " "),
        ("details", "wants the torn tent taken back", "Return of a tent", None),
        ("emailBody", "Sorry!", "Apologies.", ""),
        ("query", "Oslo", "oslo weather", "Bergen"),
        ("city", "Rio de Janeiro", "Rio de Janeiro", "San Miguel de Allende"),
        ("sum", "(100 + 200) * 3 - 1", "(100 + 200) * 3 - 1", "7"),
        ("memo", "请把帐篷退回给商店并退款", "退货", None),
        ("filter", {"$gt": 5}, {"$gt": 5}, {"$gt": 6}),
        ("to", {"zip": "0150", "floor": None}, {"zip": "0150"}, {"zip": "0150", "floor": 2}),
    ],
)
def test_only_free_text_may_be_worded_otherwise(key, logged, passes, fails):
    (row,) = imported(chat(ASKED, calling({"f": {key: logged}}), tools=[tool("f", **{key: None})]))
    assert [outcome(row, {"f": {key: value}}) for value in (logged, passes, fails)] == [
        *("pass", "pass", "fail")
    ]


def test_a_default_and_a_null_count_as_left_out():
    units = {"unit": {"type": "string", "default": "C"}, "day": {"type": "string"}}
    tools = [{"name": "f", "parameters": {"type": "object", "properties": units}}]
    rows = imported(*(chat(ASKED, calling({"f": a}), tools=tools) for a in ({}, {"unit": "C"})))
    for row in rows:
        plays = ({}, {"unit": "C"}, {"day": None}, {"unit": "F"})
        assert [graded(row, {"f": args}).points for args in plays] == [2, 2, 2, 0]


def test_calls_sent_together_pass_in_any_order_and_each_is_needed():
    one, other = ({"f": {"text": text}} for text in ("Oslo", "It is raining over there."))
    (row,) = imported(chat(ASKED, calling(one, other, other), tools=[tool("f", text="string")]))
    plays = ([other, one, other], [one, other], [one, one, other])
    assert [outcome(row, play) for play in plays] == ["pass", "fail", "fail"]


def test_hermes_and_glaive_histories_become_calls_and_results():
    call = json.dumps({"name": "get_weather", "arguments": {"city": "Oslo"}})
    function = json.dumps(WEATHER["function"])
    system = f"Be brief. Tools are in <tools></tools> tags.\n<tools>\n{function}\n</tools>\n"
    turns = [
        ("system", system + "Use <tool_call>{…}</tool_call>\nToday is Monday."),
        ("human", ASKED["content"]),
        ("gpt", f"<tool_call>{call}</tool_call>" * 2),
        ("tool", "<tool_response>3C</tool_response>\n<tool_response>4C</tool_response>"),
        ("gpt", f"<tool_call>{call}</tool_call>"),
    ]
    said = (
        """<functioncall> {"name": "get_weather", "arguments": '{"city": "Oslo"}'} <|endoftext|>"""
    )
    glaive = {
        "system": f"SYSTEM: You help with access to the following functions. -\n{function}\n",
        "chat": f"USER: Oslo?\n\n\nASSISTANT: Sure. <|endoftext|>\n\n\nASSISTANT: {said}\n\n\n"
        f"FUNCTION RESPONSE: 3C\n\n\nASSISTANT: {said}",
    }
    rows = imported(
        {"conversations": [{"from": who, "value": text} for who, text in turns]}, glaive
    )
    texts = [[message["content"] for message in callproof.prompt(row)["messages"]] for row in rows]
    assert texts[1] == ["Be brief.\nToday is Monday.", ASKED["content"], None, "3C", "4C"]
    assert texts[3] == ["You help.", "Oslo?", "Sure.", "3C"]


def test_what_cannot_be_used_is_listed_with_its_line_and_cause():
    unusable = {
        "breaks the tool's schema: city breaks": chat(ASKED, calling({"get_weather": {"city": 5}})),
        "not among its tools": chat(ASKED, calling({"get_wether": {}})),
        'has no argument "unit"': chat(ASKED, calling({"get_weather": {"city": "", "unit": 1}})),
        "not a JSON object": chat(ASKED, calling({"get_weather": "{"})),
        "turn 2: messages: the call": chat(ASKED, calling(OSLO), ASKED, calling(OSLO)),
        "does not parse": chat(ASKED, {"role": "assistant", "content": '<tool_call>{"name": "g'}),
        '"tool_use" is not one of': chat(
            ASKED, {"role": "assistant", "content": [{"type": "tool_use", "name": "get_weather"}]}
        ),
        "--tools FILE": chat(ASKED, calling(OSLO), tools=[]),
        "no message of the user": chat(calling(OSLO)),
        "never speaks": chat(ASKED),
        '"Assistant" is not a role': chat(ASKED, calling(OSLO) | {"role": "Assistant"}),
        "not a conversation": {"text": "hi"},
    }
    log = write_rows(Path("log.jsonl"), *unusable.values())
    log.write_text(log.read_text() + "{broken}\n")
    result = cli("import", "chat", log, "--out", "out", "--json").json
    assert result["cases"] == 1
    assert Path("out/skipped.txt").read_text().splitlines() == result["skipped"]
    for line, (cause, said) in enumerate(
        zip([*unusable, "bad JSON"], result["skipped"], strict=True)
    ):
        assert said.startswith(f"log.jsonl:{line + 1}: ") and cause in said


def test_a_log_without_tools_asks_for_them_and_writes_nothing():
    log = write_rows(Path("log.jsonl"), {"messages": [ASKED, calling(OSLO)]})
    refused = cli("import", "chat", log, "--out", "out")
    assert refused.code == 1 and "--tools" in refused.err and list(Path().iterdir()) == [log]
    listed = {"name": "get_weather", "inputSchema": WEATHER["function"]["parameters"], "title": "W"}
    Path("tools.json").write_text(json.dumps({"tools": [listed]}, indent=2))
    assert cli("import", "chat", log, "--out", "out", "--tools", "tools.json").code == 0
    assert callproof.prompt(callproof.load("out")[0])["tools"] == [WEATHER]


def test_an_import_replaces_no_edits():
    imported(chat(ASKED, calling(OSLO)))
    imported(chat(ASKED, calling(OSLO)))
    Path("out/cases.jsonl").write_text("edited")
    assert "already holds cases.jsonl" in cli("import", "chat", "log.jsonl", "--out", "out").err
    assert Path("out/cases.jsonl").read_text() == "edited"


def test_a_long_array_is_read_piece_by_piece_with_true_lines():
    rows = [chat({"role": "user", "content": "é" * (997 * n)}, calling(OSLO)) for n in range(1, 40)]
    text = json.dumps([*rows, {"text": 1}], indent=1)
    Path("log.json").write_text(text)
    result = cli("import", "chat", "log.json", "--out", "out", "--json").json
    assert result["cases"] == 39
    assert result["skipped"][0].startswith(f"log.json:{text.count(chr(10)) - 2}: ")


def test_a_hub_dataset_with_arrows_padding_imports(hub):
    calls = (OSLO, {"ping": {"host": "a"}})
    tools = (WEATHER, tool("ping", host="string"))
    rows = [chat(ASKED, calling(c), tools=[t]) for c, t in zip(calls, tools, strict=True)]
    hub.upload(f"{OWNER}/chats", {"data/train-00000-of-00001.parquet": parquet_bytes(rows)})
    assert cli("import", "chat", f"{OWNER}/chats", "--out", "out", "--json").json["skipped"] == []
    assert list(map(outcome, callproof.load("out"), calls)) == ["pass", "pass"]


def logged_calls(path):
    """Each turn's calls, read with no help from the importer."""
    if path.suffix == ".json":
        turns = (turn for row in json.loads(path.read_text()) for turn in row["conversations"])
        return [[json.loads(turn["value"])] for turn in turns if turn["from"] == "function_call"]
    messages = (m for line in path.read_text().splitlines() for m in json.loads(line)["messages"])
    return [[call["function"] for call in m["tool_calls"]] for m in messages if m.get("tool_calls")]


@pytest.mark.official
@pytest.mark.parametrize(
    ("name", "cases"), [("functionchat-openai.jsonl", 37), ("glaive-sharegpt.json", 44)]
)
def test_real_conversations_score_100_on_their_own_calls_and_0_on_a_refusal(serve, name, cases):
    path = shared(f"data/chats/{name}")
    assert cli("import", "chat", path, "--out", "out", "--json").json["skipped"] == []
    steps = iter([{call["name"]: call["arguments"]} for call in own] for own in logged_calls(path))
    players = (lambda request: next(steps), lambda request: "I cannot help with that.")
    runs = [callproof.evaluate("out", base_url=serve(player).url) for player in players]
    assert [(run["total_scenarios"], run["final_score"]) for run in runs] == [
        (cases, 100),
        (cases, 0),
    ]


@pytest.mark.official
def test_a_real_log_without_tools_asks_for_them():
    result = cli("import", "chat", shared("data/chats/tau-bench-log.jsonl"), "--out", "out")
    assert result.code == 1 and "--tools FILE" in result.err
