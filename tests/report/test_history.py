import csv
import sqlite3
from contextlib import closing
from itertools import product
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from callproof._results.folder import open_run
from support.cli import cli
from support.runs import failing, ping_suite, scripted_run

FORMULA = '=HYPERLINK("x";"é")'


@pytest.fixture
def ids(serve, tmp_path):
    suite = ping_suite(tmp_path / "+suite.jsonl", 4)
    runs = ((FORMULA, failing(0)), ("second\x1b[2J", {}), ("third", failing(0, 1)))
    return [scripted_run(serve, suite, lost, model=model)["run_id"] for model, lost in runs]


def test_runs_are_listed_newest_first_and_can_be_narrowed(ids):
    rows = cli("history", "--json").json["runs"]
    assert [(row["run_id"], row["final_score"]) for row in rows] == [
        *zip(reversed(ids), (50, 100, 75), strict=True)
    ]
    table = cli("history", "--limit", 2).out
    assert (ids[1] in table, ids[0] in table, "\x1b" in table) == (True, False, False)
    assert [r["model"] for r in cli("history", "--model", "THI", "--json").json["runs"]] == [
        "third"
    ]


def test_no_runs_is_not_an_error():
    assert "There is no run in" in cli("history").out
    assert cli("history", "--export", "empty.parquet").code == 0
    assert pq.read_table("empty.parquet").num_rows == 0


def test_a_damaged_folder_is_a_warning(ids):
    folder = open_run(ids[1]).folder
    for name, text in product(("results.jsonl", "run.json"), ("[]\n", '{"format": 1}\n', None)):
        path = folder / name
        path.unlink() if text is None else path.write_text(text)
        result = cli("history", "--json")
        assert (result.code, [row["run_id"] for row in result.json["runs"]]) == (
            0,
            [ids[2], ids[0]],
        )
        assert str(path) in result.named("warning")[0]["message"]


def test_a_run_that_was_killed_is_shown_from_its_journal(ids):
    results = open_run(ids[1]).folder / "results.jsonl"
    results.write_text(results.read_text().splitlines(keepends=True)[0])
    (line,) = (line for line in cli("history").out.splitlines() if ids[1] in line)
    assert line.endswith("stopped with 3 to go; --resume finishes it")


def test_every_export_holds_the_same_rows_and_formulas_stay_text(ids):
    rows = cli("history", "--json").json["runs"]
    for name in ("out/runs.CSV", "runs.parquet", "runs.sqlite", "runs.sqlite"):
        assert cli("history", "--export", name).out == f"Wrote {name}: 3 runs.\n"
    assert pq.read_table("runs.parquet").to_pylist() == rows
    with closing(sqlite3.connect("runs.sqlite")) as database:
        database.row_factory = sqlite3.Row
        assert [dict(row) for row in database.execute("SELECT * FROM runs")] == rows
    with Path("out/runs.CSV").open(newline="", encoding="utf-8") as file:
        oldest = list(csv.DictReader(file))[-1]
    assert (oldest["model"], oldest["final_score"]) == (f"'{FORMULA}", "75")
    assert oldest["dataset"].startswith("'+suite")


def test_an_export_never_replaces_another_database():
    with closing(sqlite3.connect("mine.db")) as database:
        database.execute("CREATE TABLE runs (marathon TEXT)")
    Path("notes.sqlite").write_text("Not a database, but somebody's notes.")
    for name, cause in (("mine.db", "another database"), ("notes.sqlite", "not a database")):
        before = Path(name).read_bytes()
        result = cli("history", "--export", name)
        assert (result.code, cause in result.err, Path(name).read_bytes()) == (1, True, before)
    assert ".csv, .parquet or .sqlite" in cli("history", "--export", "runs.xlsx").err
