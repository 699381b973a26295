"""`callproof import bfcl`, and the matching rules that it writes."""

import codecs
import json
import re
from pathlib import Path

import pytest

from callproof import evaluate
from support import shared
from support.cli import cli, write_rows

FILE = "BFCL_v4_simple_python.json"
OMITTED = object()
TEXT, WHOLE, REAL = {"type": "string"}, {"type": "integer"}, {"type": "float"}
REALS, TEXTS = {"type": "array", "items": REAL}, {"type": "tuple", "items": TEXT}
DICT = {"type": "dict"}
# A parameter's schema, its accepted values, values that pass, and values that fail.
RULES = [
    (TEXT, ["New York, NY"], ["new-york ny"], ["New York", "New\tYork NY", None, OMITTED]),
    (TEXT, ["km", ""], ["KM", "", OMITTED], [None]),
    (WHOLE, [5], [5], [5.0, "5"]),
    (WHOLE, [1], [1], [True]),
    (REAL, [5.0], [5, 5.0], ["5.0"]),
    (REALS, [[1.0, 3.0]], [[1.0, 3.0]], [[1, 3], [3.0, 1.0]]),
    (REALS, [[1.0, 3.0], ""], [[1, 3], [], OMITTED], [""]),
    (TEXTS, [["a b"]], [["AB"]], [["a b", "c"]]),
    ({"type": "array", "items": TEXTS}, [[["a b"]]], [[["a b"]]], [[["AB"]]]),
    (
        DICT,
        [{"a": ["x y"], "$b": [1, ""]}],
        [{"a": "XY"}, {"a": "xy", "$b": 1.0}],
        [{}, {"a": "xy", "c": 1}],
    ),
    ({"type": "array", "items": DICT}, [[{"a": ["x"]}]], [[{"a": "X"}]], [[], [{"a": "y"}]]),
    (WHOLE, ["my_count"], ["my_count"], ["MyCount"]),
    (TEXT, ["", None], [None, OMITTED], ["x"]),
    ({"type": "any"}, ["7"], ["7"], [7]),
]


def question(name, schema=TEXT):
    function = {"name": "geo.find", "parameters": {"type": "dict", "properties": {"p": schema}}}
    return {"id": name, "question": [[{"role": "user", "content": name}]], "function": [function]}


def answer(name, accepted=("x",)):
    return {"id": name, "ground_truth": [{"geo.find": {"p": accepted}}]}


def source(questions, answers):
    (folder := Path("data")).joinpath("possible_answer").mkdir(parents=True)
    write_rows(folder / FILE, *questions)
    write_rows(folder / "possible_answer" / FILE, *answers)
    return folder


def imported(path, *flags):
    return cli("import", "bfcl", path, "--out", "out", *flags)


def test_the_matching_rules(serve):
    tries = {
        f"rule {number}: {'nothing' if value is OMITTED else json.dumps(value)}": (rule, value, ok)
        for number, rule in enumerate(RULES)
        for ok, values in (("pass", rule[2]), ("fail", rule[3]))
        for value in values
    }
    questions = [question(name, rule[0]) for name, (rule, _, _) in tries.items()]
    answers = [answer(name, rule[1]) for name, (rule, _, _) in tries.items()]
    for number, pair in enumerate(zip(questions, answers, strict=True)):
        pair[0]["id"] = pair[1]["id"] = f"simple_python_{number}"
    assert imported(source(questions, answers)).code == 0

    def reply(request):
        value = tries[request["messages"][0]["content"]][1]
        return [{"geo_find": {} if value is OMITTED else {"p": value}}]

    assert cli("build", "out", "--out", "built").code == 0  # 5.0 must survive Parquet
    results = evaluate("built", base_url=serve(reply).url)["scores"]["scenario_results"]
    statuses = dict(zip(tries, (row["status"] for row in results), strict=True))
    assert statuses == {name: status for name, (_, _, status) in tries.items()}


@pytest.mark.official
def test_the_real_data_imports_builds_pushes_and_runs(hub, serve):
    report = imported(shared("data/bfcl"), "--json").json
    unpassable = [line.split(":")[0] for line in report["unpassable"]]
    assert (report["cases"], len(report["files"])) == (3491, 11)
    assert unpassable == [
        "live_multiple_862-181-3",
        "live_multiple_964-207-0",
        "live_simple_106-63-0",
        "live_simple_112-68-0",
    ]
    text = "".join(path.read_text("utf-8") for path in Path("out").glob("*.jsonl"))
    assert not re.search(r'"type": "(dict|float|tuple|any)"', text)
    assert not re.search(r'"function": \{"name": "[^"]*[^\w"-]', text)

    assert cli("build", "out", "--out", "built").code == 0
    card = Path("built/README.md").read_text("utf-8")
    assert all(part in card for part in ("apache-2.0", "Patil", "106-63-0"))
    assert cli("push", "built", "alice/bfcl").code == 0

    call = {"name": "calculate_triangle_area", "arguments": {"base": 10, "height": 5}}
    leaky = serve(lambda request: f"<tool_call>\n{json.dumps(call)}\n</tool_call>")
    names = ["simple_python_0", unpassable[2]]
    envelope = evaluate("alice/bfcl", base_url=leaky.url, scenarios=names)
    assert envelope["pass_rate"] == {"raw": 0, "shim": 0.5}


def test_a_malformed_call_is_neither_a_refusal_nor_a_relevant_call(serve):
    Path("data").mkdir()
    for category in ("irrelevance", "live_relevance"):
        write_rows(Path(f"data/BFCL_v4_{category}.json"), question(category))
    write_rows(Path("data/BFCL_v4_simple_java.json"), question("java"))
    result = imported("data")
    assert "BFCL_v4_simple_java.json: not a single-turn Python category" in result.out
    for reply, passed in (
        ("No.", [1, 0]),
        ([{"geo_find": {}}], [0, 1]),
        ([{"geo_find": "{"}], [0, 0]),
    ):
        scores = evaluate("out", base_url=serve(lambda _, reply=reply: reply).url)["scores"]
        assert [row["points"] // 2 for row in scores["scenario_results"]] == passed


def test_files_as_windows_saves_them():
    folder = source([question("a"), question("b")], [answer("a"), answer("b")])
    assert imported(folder / FILE).code == 0
    text = (folder / FILE).read_text().replace("\n", "\r\n\r\n")
    for content in (codecs.BOM_UTF8 + text.encode(), text.encode("utf-16")):
        (folder / FILE).write_bytes(content)
        assert imported(folder).code == 0  # which it is only if the output is the same


@pytest.mark.parametrize(
    ("questions", "answers", "message"),
    [
        ([question("a"), question("b")], [answer("a")], f"{FILE}:2: possible_answer has no answer"),
        ([question("a")], [answer("a"), answer("b")], f'{FILE}:2: no question has the id "b"'),
        ([question("a")] * 2, [answer("a")], f'{FILE}:2: duplicate name "a"'),
        ([question("a")], [answer("a")] * 2, f"{FILE}:2: a second answer"),
        ([question("a", {"type": "HashMap"})], [answer("a")], f"{FILE}:1: not a BFCL question"),
        ([question("a")], [answer("a", "x")], f"{FILE}:1: not a BFCL answer"),
        ([], [answer("a")], f"{FILE}:1: holds no rows"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(questions, answers, message):
    result = imported(source(questions, answers))
    assert result.code == 1 and message in result.err
    assert not Path("out").exists()


def test_missing_and_damaged_files_and_a_used_folder():
    assert "no such file" in imported("nowhere").err
    assert "found no file with a name like" in imported(".").err
    assert 'did you mean "bfcl"' in cli("import", "bcfl", ".", "--out", "out").err
    folder = source([question("a")], [answer("a")])
    assert imported(folder).code == 0
    Path("out/simple_python.jsonl").write_text("edited")
    assert "already holds simple_python.jsonl" in imported(folder).err
    assert Path("out/simple_python.jsonl").read_text() == "edited"
    (folder / "BFCL_v4_irrelevance.json.gz").write_bytes(b"plain text")
    assert "not a whole gzip file" in imported(folder).err
    (folder / "possible_answer" / FILE).unlink()
    assert "needs its answers" in imported(folder).err
