"""Stored runs that were edited, by a cheat or by accident."""

import json
import shutil
from pathlib import Path

import pytest

from support import ROOT
from support.cards import edit, edit_journal, faults
from support.cli import cli

STORED = ROOT / "tests" / "fixtures" / "format-1" / "runs"


def copy_of(name):
    return shutil.copytree(STORED / name, Path("home", "runs", name).resolve())


def edit_settings(run, change):
    settings = json.loads((run / "run.json").read_text())
    change(settings)
    (run / "run.json").write_text(json.dumps(settings))


def test_stored_tool_results_cannot_stand_in_for_a_world():
    def give_a_hint(records):
        record = next(r for r in records if len(r["exchanges"]) == 2)
        messages = record["exchanges"][1]["request"]["messages"]
        (call,) = messages[-2]["tool_calls"]
        messages[-1]["content"] = "A hint."
        tool, args = call["function"]["name"], json.loads(call["function"]["arguments"])
        results = [{"tool": tool, "args": args, "ok": True, "result": "A hint.", "ms": 0.0}]
        record |= {"workdir": "x", "date": "", "tool_results": results, "judge_exchanges": []}

    run = copy_of("granite-short-Q4_K_M")
    edit_journal(run, give_a_hint)
    assert "no other case may have them" in faults(run)


def test_tasks_cannot_be_graded_without_their_judge():
    run = copy_of("judged")
    edit_settings(run, lambda settings: settings["config"].pop("judge"))
    assert "tasks and other cases cannot share a run" in faults(run)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda record: record.update(note="x"), 'note is "x", not absent'),
        (lambda record: record["verdict"].update(accuracy="95"), 'accuracy is "95"'),
        (lambda record: record["exchanges"][0].update(ms="NaN"), "ms must be a finite number"),
    ],
)
def test_a_record_is_checked_as_it_is_stored(change, words):
    run = copy_of("judged")
    edit_journal(run, lambda records: change(next(r for r in records if r.get("verdict"))))
    assert words in faults(run)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda settings: settings["config"]["filler"].update(sentences=-1), "too low"),
        (lambda settings: settings["config"]["filler"].update(tokens=10**400), "Its filler of 7"),
        (lambda settings: settings["config"].update(temperature=10**400), "takes a number"),
        (lambda settings: settings["datasets"][0].update(cases=10**400), "over the limit"),
        (lambda settings: settings["datasets"][0].update(cases=10**7), "has changed"),
    ],
)
def test_a_wild_setting_is_named(change, words):
    run = copy_of("pressure")
    edit_settings(run, change)
    result = cli("verify", run)
    assert result.code == 1 and words in result.out + result.err


def test_edited_cases_spoil_only_their_own_run():
    copy_of("judged")
    run = copy_of("streamed")
    edit(run / "cases.jsonl", '"expect":[', '"expect":[null,')
    listed = cli("history", "--json")
    assert len(listed.json["runs"]) == 1 and "cases.jsonl has changed" in listed.err
    assert "cases.jsonl has changed" in cli("report", run, "--html", "r.html").err
