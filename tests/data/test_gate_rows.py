"""Other people's gate rows run unchanged, however they were stored."""

import json
from pathlib import Path

import pytest

from callproof import errors, evaluate
from support.cli import cli, write_rows
from support.gate_rows import ADD, FORECAST, ROWS, answer_rightly, jsonl, row, tool
from support.hub import parquet_bytes

EXPECTS = ["forecast", ["add", ["a", "b"]], []]
AS_CALLS = [
    [{"name": "forecast", "arguments": {"city": "Oslo"}}],
    [{"name": "add", "arguments": {"a": 2}}],
    [],
]


def respelt(stored, expect):
    return {key: stored[key] for key in ("name", "user", "tools")} | {"expect": expect}


def as_text(stored):
    return {k: json.dumps(v) if k in ("tools", "expect") else v for k, v in stored.items()}


def run(suite, server):
    result = cli("--suite", suite, "--base-url", server.url, "--json")
    assert result.code == 0, result.err
    return result.json


def assert_right_and_as_written(envelope, server, rows=ROWS):
    assert envelope["pass_rate"] == {"raw": 1, "shim": 1}
    sent = [request["tools"] for request in server.requests]
    assert json.dumps(sent, sort_keys=True) == json.dumps(
        [r["tools"] for r in rows], sort_keys=True
    )


@pytest.mark.parametrize(
    ("expect", "right", "wrong"),
    [
        ("forecast", {"forecast": {}}, {"add": {"a": 1}}),
        (["forecast"], {"forecast": {"city": "Bern"}}, "It will rain."),
        (["add", ["a", "b"]], {"add": {"a": 5, "b": 5}}, {"add": {"a": 5}}),
        (AS_CALLS[1], {"add": {"a": 2, "b": 0}}, {"add": {"a": 3}}),
        ([{"name": "add", "arguments": '{"a": 2}'}], {"add": {"a": 2}}, {"add": {"a": "2"}}),
        ([], "Hello.", {"forecast": {"city": "Oslo"}}),
        ([], "Hello.", ""),
    ],
)
def test_each_spelling_of_expect(serve, expect, right, wrong):
    rows = [respelt(row(name, name, tools=[ADD, FORECAST]), expect) for name in ("right", "wrong")]
    steps = {"right": right, "wrong": wrong}

    def answer(request):
        step = steps[request["messages"][-1]["content"]]
        return step if isinstance(step, str) else [step]

    envelope = run(write_rows(Path("rows.jsonl"), *rows), serve(answer))
    assert [r["status"] for r in envelope["scores"]["scenario_results"]] == ["pass", "fail"]


@pytest.mark.parametrize("expect", [["forecast", "add"], 7, {"forecast": ["city"]}, [["forecast"]]])
def test_another_spelling_is_refused_by_name(expect):
    result = cli("check", write_rows(Path("rows.jsonl"), ROWS[0], respelt(ROWS[1], expect)))
    assert result.code == 1
    assert f"rows.jsonl:2: expect: {json.dumps(expect)} is neither" in result.out


@pytest.mark.parametrize(
    "rows",
    [ROWS, list(map(respelt, ROWS, AS_CALLS)), [as_text(r) for r in map(respelt, ROWS, EXPECTS)]],
    ids=["expect_tool", "expect", "json text"],
)
@pytest.mark.parametrize("form", ["jsonl", "parquet", "folder", "padded jsonl", "built"])
def test_both_layouts_in_every_form(serve, rows, form):
    import pyarrow.parquet

    suite = stored = Path("theirs/data/train-00000-of-00001.parquet")
    stored.parent.mkdir(parents=True)
    stored.write_bytes(parquet_bytes(rows))
    padded = pyarrow.parquet.read_table(stored).to_pylist()
    assert isinstance(rows[0]["tools"], str) or '"a": null' in json.dumps(padded[0])
    if form == "folder":
        suite = "theirs"
    elif form != "parquet":
        suite = write_rows(Path("rows.jsonl"), *(padded if form == "padded jsonl" else rows))
    if form == "built":
        assert cli("build", suite, "--out", "out").code == 0
        suite = "out"
    envelope = run(suite, server := serve(answer_rightly))
    assert_right_and_as_written(envelope, server)
    assert envelope["dataset"]["split"] == ("train" if form == "folder" else "test")
    assert "0 cases proved by 0 plays, 3 unproved, 0 problems" in cli("check", suite).out


def test_an_integer_bound_that_arrow_made_a_float_is_restored(serve):
    rows = [
        row("a", tools=[tool("forecast", city={"type": "integer", "minimum": 1})]),
        row("b", tools=[tool("forecast", city={"type": "number", "minimum": 0.5})]),
    ]
    Path("rows.parquet").write_bytes(parquet_bytes(rows))
    assert_right_and_as_written(run("rows.parquet", server := serve(answer_rightly)), server, rows)


def test_arrow_json_columns_keep_an_authors_null(serve):
    import pyarrow as pa
    import pyarrow.parquet

    rows = [row("a", tools=[tool("forecast", city={"type": "string", "default": None})])]
    texts = pa.array([json.dumps(rows[0]["tools"][0])], pa.json_())
    table = pa.Table.from_pylist(rows).drop_columns("tools")
    table = table.append_column("tools", pa.ListArray.from_arrays([0, 1], texts))
    pyarrow.parquet.write_table(table, "rows.parquet")
    assert_right_and_as_written(run("rows.parquet", server := serve(answer_rightly)), server, rows)


def in_memory(kind):
    import datasets
    import pandas
    import pyarrow

    dataset = datasets.Dataset(pyarrow.Table.from_pylist(ROWS))
    return {
        "list": lambda: ROWS,
        "generator": lambda: iter(ROWS),
        "Dataset": lambda: dataset,
        "formatted": lambda: dataset.with_format("pandas"),
        "IterableDataset": dataset.to_iterable_dataset,
        "DatasetDict": lambda: datasets.DatasetDict(train=dataset),
        "Table": lambda: pyarrow.Table.from_pylist(ROWS),
        "DataFrame": lambda: pandas.DataFrame(ROWS),
        "DataFrame from Arrow": dataset.to_pandas,
        "two splits": lambda: datasets.DatasetDict(train=dataset, test=dataset),
    }[kind]()


@pytest.mark.parametrize(
    "kind",
    [
        *("list", "generator", "Dataset", "formatted", "IterableDataset", "DatasetDict"),
        *("Table", "DataFrame", "DataFrame from Arrow"),
    ],
)
def test_rows_in_memory(serve, kind):
    server = serve(answer_rightly)
    envelope = evaluate(in_memory(kind), base_url=server.url, persist=False)
    assert_right_and_as_written(envelope, server)
    assert (envelope["dataset"]["id"], envelope["dataset"]["revision"]) == ("rows", None)


def nested(depth):
    value = []
    for _ in range(depth):
        value = [value]
    return value


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (lambda: in_memory("two splits"), "the splits train, test"),
        (lambda: [], "no rows"),
        (lambda: ROWS[0], "not one mapping"),
        (lambda: [ROWS[0], "text"], "row 2: a row must be a mapping"),
        (lambda: [row("a", "x" * 1_000_001)], "row 1: the row is longer than the limit"),
        (lambda: [row("a", state={"k": nested(5000)})], "row 1: nested more than 64"),
        (lambda: [row("a", "half \ud83d")], "row 1: the text holds half of a surrogate pair"),
        (lambda: [row("a", b"bytes")], "row 1: .* is a bytes"),
        (lambda: [row("a", state={"k": float("inf")})], "row 1: Infinity is not JSON"),
    ],
)
def test_rows_in_memory_meet_the_limits_of_a_file(serve, rows, cause):
    server = serve(answer_rightly)
    with pytest.raises(errors.InvalidInputError, match=cause):
        evaluate(rows(), base_url=server.url, persist=False)
    assert not server.requests


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (parquet_bytes(ROWS)[:-20], "not readable as Parquet"),
        (jsonl(ROWS).encode(), "not readable as Parquet"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (parquet_bytes([]), "holds no rows"),
        (parquet_bytes([row("a", "x" * 9_000_000)]), "here or below, the row is longer"),
        (parquet_bytes([ROWS[0], as_text(ROWS[1]) | {"tools": None}]), "rows.parquet:2: "),
    ],
    ids=["cut off", "misnamed", "pointer", "empty", "huge", "bad row"],
)
def test_a_bad_parquet_file(content, cause):
    Path("rows.parquet").write_bytes(content)
    result = cli("check", "rows.parquet")
    assert result.code == 1
    assert cause in result.out + result.err
