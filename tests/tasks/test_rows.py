"""Tasks as data: checked, built and imported."""

import json
import subprocess
from pathlib import Path

import jsonschema_rs
import pytest

import callproof
from callproof._data.suites import open_suite
from callproof._kinds.judged.workdir import fill
from callproof.errors import InvalidInputError
from support import ROOT
from support.cli import cli, write_rows
from support.tasks import TASK


def problems(row):
    return callproof.check(write_rows(Path("t.jsonl"), row))["problems"]


@pytest.mark.parametrize(
    "path", ["../x", "/x", "a/../../x", "C:/x", "..\\x", "", "a/.GIT/config", ".git./x", "NUL.txt"]
)
def test_a_start_file_stays_inside_the_working_folder(path, tmp_path):
    as_file = TASK | {"files": {"{{p}}": "x"}, "vars": {"p": path}}
    as_commit = TASK | {"commits": [{"message": "m", "files": {path: "x"}}]}
    for row in (as_file, as_commit):
        assert json.dumps(path) in problems(row)[0]
    (folder := tmp_path / "deep" / "work").mkdir(parents=True)
    if not Path(path).is_absolute():
        with pytest.raises(InvalidInputError):
            fill(folder, {"files": {path: "x"}})


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"check": " "}, 'needs "check"'),
        ({"expected-tools": []}, 'did you mean "expected_tools"'),
        ({"mcpServers": {"x": {"command": "true"}}}, 'no field "mcpServers"'),
        ({"prompt": "Go to {{town}}", "vars": {"twon": "Ely"}}, "no value for {{town}}"),
        ({"max_tool_calls": -1}, "max_tool_calls"),
        ({"expected_tools": ["a"], "ignored_tools": ["a"]}, "both expected and ignored"),
        ({"files": {"a": "", "a/b": ""}}, "both a file and a folder"),
        ({"files": {"a": "", "A": ""}}, "letter case"),
        ({"commits": [{"message": "m", "remove": ["a"]}]}, "no earlier commit"),
        ({"commits": [{"message": "m", "date": "May"}]}, "date must look like"),
        ({"prompt": "{{a}}" * 5000, "vars": {"a": "x" * 1000}}, "past the limit"),
    ],
)
def test_a_wrong_task_is_named(change, words):
    (problem,) = problems(TASK | change)
    assert problem.startswith("t.jsonl:1: ") and words in problem


def test_tasks_need_servers_and_a_run_of_their_own(bench):
    assert "--mcp FILE" in cli("--suite", "tasks").err
    assert "--mcp is for tasks" in bench.run(suite="gate").error["message"]
    bench.tasks(TASK, {"name": "b", "user": "Hi", "tools": [], "expect_tool": None})
    assert "cannot share a run" in bench.run().error["message"]
    assert not bench.log.exists()


def test_the_bundled_tasks_survive_parquet_and_fit_the_editors_schema():
    assert cli("build", "tasks", "--out", "built").code == 0
    built, source = ([c.row() for c in open_suite(name).cases] for name in ("./built", "tasks"))
    assert built == source
    schema = jsonschema_rs.validator_for(cli("check", "--schema").json)
    for file in (ROOT / "datasets_src" / "tasks").glob("*.jsonl"):
        assert all(schema.is_valid(json.loads(line)) for line in file.read_text().splitlines())


def test_a_history_has_the_same_hashes_whatever_the_users_git_settings(tmp_path, monkeypatch):
    task = next(case.task for case in open_suite("tasks").cases if case.name == "restore-deleted")

    def history(name):
        (folder := tmp_path / name).mkdir()
        fill(folder, task)
        return subprocess.check_output(["git", "log", "--format=%H %an %aI"], cwd=folder, text=True)

    plain = history("plain")
    Path("gitconfig").write_text("[commit]\ngpgsign = true\n[core]\nautocrlf = true\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    assert history("other") == plain and "Tobias Lindqvist 2025-06-16T09:00:00" in plain


def mcpx(**files):
    for stem, text in files.items():
        path = Path("theirs", f"{stem.replace('__', '/')}.toml")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    return cli("import", "mcpx", "theirs", "--out", "ours")


def test_mcpx_tests_are_merged_with_what_they_import():
    ran = mcpx(
        common__a='check = "Old"\nexpected-tools = ["x"]\nvars = {town = "Ely", n = 1}',
        common__b='check = "Names a train."\nignore-tools = ["rm"]\nmax-tool-calls = 4',
        trip='import = ["common/a.toml", "common/b.toml"]\nexpected-tools = ["y", "x"]\n'
        'prompt = "{{ n }} to {{{town}}} on {{when.day}}{{! aside }}"\nmodels = ["m"]\n'
        "vars = {n = 2, when = {day = 2025-03-01}}",
    )
    (case,) = open_suite("./ours").cases
    assert (case.name, case.user) == ("trip", "2 to Ely on 2025-03-01")
    assert case.task == {
        "check": "Names a train.",
        "expected_tools": ["x", "y"],
        "ignored_tools": ["rm"],
        "max_tool_calls": 4,
    }
    assert "a.toml: it has no prompt" in ran.out and "models: name them with --model" in ran.out


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('import = "t.toml"', 't.toml:3: import "t.toml" goes round in a circle'),
        ('import = "gone.toml"', 't.toml:3: import "gone.toml": no such file'),
        ("expected_tools = []", 't.toml:3: unknown setting "expected_tools" (did you mean'),
        ('max-tool-calls = "5"', "t.toml:3: max-tool-calls must be a valid integer"),
        ("name = 2020-01-01", "t.toml:3: name must be a valid string"),
        ("name = = 1", "t.toml:3: bad TOML"),
        ("", 't.toml:1: "{{#rows}}": only plain variables'),
    ],
)
def test_a_wrong_mcpx_test_is_named_and_nothing_is_written(line, words):
    ran = mcpx(t='prompt = "{{#rows}}"\ncheck = "c"\n' + line)
    assert ran.code == 1 and words in ran.err and not Path("ours").exists()
