"""JSONL as Windows, editors and pandas save it."""

import json
from pathlib import Path

import pytest

from callproof._data.suites import open_suite
from support.cli import cli
from support.gate_rows import ROWS, row

CASES = [*ROWS, row("ø", "Regner det i Tromsø?\u2028“Kanskje”", difficulty=2)]
LINES = [json.dumps(case, ensure_ascii=False) for case in CASES]
TEXT = "\n".join(LINES) + "\n"


def from_pandas(**options):
    import pandas

    return pandas.DataFrame(CASES).to_json(orient="records", **options).encode()


SAVED = {
    "bom": lambda: TEXT.encode("utf-8-sig"),
    "crlf": lambda: TEXT.replace("\n", "\r\n").encode(),
    "cr": lambda: TEXT.replace("\n", "\r").encode(),
    "utf-16": lambda: TEXT.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a bom": lambda: TEXT.encode("utf-16-be"),
    "blank lines": lambda: ("\n" + " \n\n".join(LINES)).encode(),
    "joined with copy": lambda: "".join(f"\ufeff{line}\r\n" for line in LINES).encode() + b"\x1a",
    "array": lambda: json.dumps(CASES).encode(),
    "indented array": lambda: json.dumps(CASES, indent=4).encode("utf-16"),
    "pretty objects": lambda: "\n".join(json.dumps(case, indent=2) for case in CASES).encode(),
    "pandas": lambda: from_pandas(lines=True),
    "pandas array": lambda: from_pandas(indent=2),
}


def rows_in(content, name):
    Path(name).write_bytes(content)
    return [case.row() for case in open_suite(name).cases]


@pytest.mark.parametrize("how", SAVED)
def test_it_reads_as_the_clean_file(how):
    assert rows_in(SAVED[how](), "Saved.JSONL") == rows_in(TEXT.encode(), "clean.jsonl")


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (TEXT.encode("cp1252", "ignore"), "4: not UTF-8 or UTF-16 text"),
        (TEXT[:-30].encode(), "4: bad JSON"),
        (TEXT.encode("utf-16")[:-1], "1: not UTF-8 or UTF-16 text"),
        (b"\n", "1: holds no rows"),
        (TEXT.replace('"name": "sum"', '"name": "a", "name": "b"').encode(), "2: duplicate key"),
        (f"[\n{LINES[0]},\n{LINES[1]}\n{LINES[2]}]".encode(), "4: bad JSON"),
        (f'{LINES[0]}\n{{"user": "{"x" * 1_000_000}"}}\n'.encode(), "2: the row is longer than"),
        (b'{"state": ' + b"[" * 100_000 + b"]" * 100_000 + b"}", "1: nested more than 64"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_or_the_line_and_the_cause_are_named(content, problem):
    Path("saved.jsonl").write_bytes(content)
    result = cli("check", "saved.jsonl", "--json")
    (found,) = result.json["problems"]
    assert result.code == 1
    assert found.startswith(f"saved.jsonl:{problem}")
