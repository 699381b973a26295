import json
import shutil
from pathlib import Path

import pytest

import callproof
from callproof._data.suites import open_suite
from callproof._model.case import FIELDS
from support import ROOT
from support.cli import cli, spawn, write_rows
from support.gate_rows import ROWS, jsonl, row, tool

DEPOT = ROOT / "tests/fixtures/depot"


def build(source, out="out"):
    result = cli("build", source, "--out", out, "--json")
    assert result.code == 0, result.err
    return result.json


def tree(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_the_same_source_gives_the_same_bytes_anywhere():
    build(DEPOT)
    for path in shutil.copytree(DEPOT, Path("elsewhere/depot")).rglob("*.jsonl"):
        path.write_text(path.read_text(), "utf-16", newline="\r\n")
    other = {"PYTHONHASHSEED": "7", "TZ": "Asia/Tokyo"}
    assert spawn("build", "elsewhere/depot", "--out", "again", env=other).code == 0
    build("out", "rebuilt")
    assert tree("out") == tree("again") == tree("rebuilt")
    assert "source/toolsets/depot.jsonl" in tree("out")


def test_every_field_comes_back_exactly_as_written():
    import pyarrow.parquet

    numbers = [0.3, 1e-12, 1, 1.0, 2**64, "123", "2026-01-15", None, {}, "é\u2028\0"]
    tools = [tool("forecast", z={"enum": numbers, "default": None}, city={"type": ["string"]})]
    messages = [{"role": "user", "content": "[1]"}, {"role": "assistant", "content": "null"}]
    rich = row("rich", '{"json": "in the prompt"}', tools=tools, messages=messages, tags=["a"])
    write_rows(shutil.copytree(DEPOT, Path("depot")) / "a.jsonl", rich)
    build("depot")
    stored = pyarrow.parquet.read_table("out/data").to_pylist()[0]
    assert list(stored)[:5] == ["name", "user", "about", "category", "expect"]
    assert sorted(stored) == sorted(FIELDS)
    assert stored["tools"] == json.dumps(tools, ensure_ascii=False)
    assert json.loads(stored["messages"]) == messages
    rows = [[json.dumps(case.row()) for case in open_suite(s).cases] for s in ("depot", "out")]
    assert rows[0] == rows[1]


def test_shards_keep_the_order_and_stale_ones_go():
    rows = [row(f"c{number}") for number in range(2001)]
    build(write_rows(Path("rows.jsonl"), *rows))
    assert len(list(Path("out/data").iterdir())) == 2
    assert [case.name for case in open_suite("out").cases] == [item["name"] for item in rows]
    Path("out/LICENSE").write_text("Mine.")
    build(write_rows(Path("few.jsonl"), *ROWS))
    build("few.jsonl", "fresh")
    assert tree("out") == tree("fresh") | {"LICENSE": b"Mine."}


def test_every_problem_is_listed_with_its_line_and_nothing_is_written(tmp_path):
    rows = [ROWS[0], ROWS[0], row("c", expect_tool="forcast"), row("d", sytem="Be brief.")]
    Path("bad.jsonl").write_text(jsonl(rows) + '\n{"name": "e",}\n' + jsonl([row("f")]))
    expected = [
        'bad.jsonl:2: duplicate name "weather", first used at bad.jsonl:1',
        'bad.jsonl:3: expect[0]: the tool "forcast" is not offered (did you mean "forecast"?)',
        'bad.jsonl:4: unknown field "sytem" (did you mean "system"?)',
        "bad.jsonl:6: bad JSON at column 14: Expecting property name enclosed in double quotes",
    ]
    assert callproof.check("bad.jsonl")["problems"] == expected
    result = cli("build", "bad.jsonl", "--out", "new/out")
    assert (result.code, result.err.splitlines()[1:]) == (1, expected)
    assert [path.name for path in tmp_path.iterdir()] == ["bad.jsonl"]
    build(DEPOT)
    before = tree("out")
    assert cli("build", "bad.jsonl", "--out", "out", "--json").json["problems"] == expected
    assert tree("out") == before


def test_a_case_that_fails_its_proof_is_not_built():
    case = json.loads((DEPOT / "cases.jsonl").read_text().splitlines()[1])
    folder = shutil.copytree(DEPOT, Path("depot"))
    write_rows(folder / "cases.jsonl", case | {"expect": case["expect"][:1]})
    result = cli("build", folder, "--out", "out")
    assert result.code == 1
    assert "cases.jsonl:1: reroute-open-parcel: " in result.err
    assert not Path("out").exists()


def test_nobodys_files_are_overwritten():
    source = shutil.copytree(DEPOT, Path("depot"))
    assert "holds other files" in cli("build", source, "--out", source).err
    assert "is a file" in cli("build", source, "--out", source / "cases.jsonl").err
    assert tree(source) == tree(DEPOT)
    build(source)
    write_rows(Path("out/source/more.jsonl"), *ROWS)
    assert "was edited" in cli("build", source, "--out", "out").err
    assert "as a whole" in cli("build", "out/source/more.jsonl", "--out", "out").err
    assert build("out", "out")["rows"] == 9
    assert callproof.check("out")["ok"]


def test_only_the_same_content_earns_a_bundled_identity():
    build("gate", "copy")
    assert open_suite("copy").pin == open_suite("gate").pin
    eased = shutil.copytree(ROOT / "datasets_src/gate", Path("src"))
    lines = (eased / "cases.jsonl").read_text().splitlines(keepends=True)
    (eased / "cases.jsonl").write_text("".join(lines[:-1]))
    build(eased, "eased")
    shutil.copy("copy/callproof.json", "eased")
    assert (open_suite("eased").pin.source, open_suite("eased").pin.id) == (
        "file",
        "eased",
    )


def test_the_authors_words_stay_text_in_the_card():
    from huggingface_hub import DatasetCard

    hostile = "<script>{{ 7 * 7 }}</script> [x](http://a.invalid) | ```\n---\n# no: 1"
    Path("src").mkdir()
    keys = ("title", "description", "license", "provenance", "citation")
    Path("src/dataset.toml").write_text("".join(f"{key} = {json.dumps(hostile)}\n" for key in keys))
    write_rows(Path("src/cases.jsonl"), row("a", hostile, category=hostile))
    build("src")
    card = DatasetCard(Path("out/README.md").read_text())
    assert (card.data.pretty_name, card.data.license) == (" ".join(hostile.split()), "other")
    prose = "".join(card.text.split("\n````")[::2])
    assert prose.count("&lt;script&gt;{{ 7 \\* 7 }}") == 5
    assert not any(live in prose for live in ("<script>", "[x](", "\n# no", "\n---"))


@pytest.mark.parametrize("suite", ["gate", "tasks"])
def test_the_card_claims_a_proof_only_where_there_is_one(suite):
    build(suite)
    card = Path("out/README.md").read_text()
    assert ("Unproved" in card) == ("--judge-model" in card) == (suite == "tasks")


def test_calibration_text_is_built_and_checked_but_is_no_suite():
    build("calibration")
    assert cli("calib", "out", "--out", "calib.txt").code == 0
    assert Path("calib.txt").read_text() == Path("out/tool_calib.txt").read_text()
    assert "calibration text, not cases" in cli("--suite", "out", "--dry-run").err
    Path("out/tool_calib.txt").write_text("Something else.")
    assert callproof.check("out")["problems"] == [
        "out/tool_calib.txt:1: does not follow from the source JSONL; run `callproof build` again"
    ]


ASK = "Will it rain in Oslo at noon next Friday?"


@pytest.mark.parametrize(
    ("second", "warns"),
    [
        (row("b", ASK.upper().replace("?", "!")), True),
        (row("b", ASK.replace("Oslo", "Bergen")), True),
        (row("b", ASK.replace("Oslo", "Bergen"), family="a"), False),
        (row("b", ASK, tools=[tool("radar", city={})], expect_tool="radar"), False),
        (row("b", "Is it going to be wet in Bergen on Friday?"), False),
    ],
)
def test_near_duplicates_are_a_warning(second, warns):
    others = [row(f"n{number}", f"Will it snow on peak {number}?") for number in range(200)]
    result = cli("check", write_rows(Path("rows.jsonl"), row("a", ASK), *others, second), "--json")
    assert result.code == 0
    found = [line for line in result.json["warnings"] if "near-duplicate" in line]
    assert [line.split(". ")[0] for line in found] == [
        "rows.jsonl:202: b: near-duplicate of a (rows.jsonl:1)"
    ] * warns


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("format = 99", "this callproof reads format 1, not 99"),
        ('format = "1"', "write format = 1, without quotes"),
        ('titel = "x"', 'unknown setting "titel"'),
        ("title = = 1", "bad TOML"),
    ],
)
def test_a_wrong_setting_is_named_with_its_line(line, words):
    Path("src").mkdir()
    write_rows(Path("src/cases.jsonl"), row("a"))
    Path("src/dataset.toml").write_text(f'name = "x"\n{line}\n')
    ran = cli("check", "src")
    assert ran.code == 1 and f"dataset.toml:2: {words}" in ran.err
