"""Each thing that docs/architecture.md shows how to add, added in that way."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import callproof
from callproof._kinds.benchmarks.benchmark import Benchmark, Question
from callproof._kinds.benchmarks.catalog import BENCHMARKS
from callproof._model.causes import DEPLOYMENT_CAUSES, UNKNOWN_CAUSES
from callproof._model.messages import Call, Message, Prompt, Reply
from callproof._model.rules import RULE_SETS, current_rules
from callproof._wire.requests import WIRES
from callproof._wire.wire import Wire
from callproof.shim._markup import NEWEST_EDITION
from support import ROOT
from support.cards import edit
from support.cases import ping_case
from support.cli import cli, spawn, write_rows
from support.endpoint import Raw


@pytest.fixture
def changed_copy(tmp_path):
    """`changed_copy(file, old, new)` edits a copy of the package, and gives its environment."""
    package = shutil.copytree(ROOT / "eval" / "callproof", tmp_path / "copy" / "eval" / "callproof")
    for name in ("cards", "datasets_src"):
        (tmp_path / "copy" / name).symlink_to(ROOT / name)

    def change(file, old, new):
        edit(package / file, old, new)
        return {"PYTHONPATH": str(package.parent)}

    return change


def test_a_flag_is_one_declaration(changed_copy, serve):
    declared = (
        '    xtc_p: float | None = declare(None, Role.SAMPLING, "F", "Least.", most=1, sent=True)\n'
    )
    env = changed_copy("_model/options.py", "    no_think: bool", f"{declared}    no_think: bool")
    server = serve(lambda _: "No.")
    assert "at most 1" in spawn("--xtc-p", 2, env=env).err
    assert spawn("--suite", "gate", "--base-url", server.url, "--xtc-p", 0.1, env=env).code == 0
    assert spawn("card", "latest", "--readme", "README.md", env=env).code == 0
    assert spawn("reproduce", "README.md", "--base-url", server.url, env=env).code == 0
    assert {request["xtc_p"] for request in server.requests} == {0.1}
    assert "run with --xtc-p; upgrade callproof" in cli("verify", "latest").err


def test_a_check_is_one_class_and_a_line(changed_copy, serve):
    written = """
class ShorterCheck(ReplyCheck):
    schema = {"shorter": described("The final reply has fewer words.", {"type": "integer"})}
    sentence = "Its final reply has fewer than {} words"

    def miss(self, talk):
        if len(self.text(talk).split()) < self.value:
            return None
        return self.wrong_answer(talk, f"fewer than {self.value} words")

class NumberCheck("""
    changed_copy("_cases/checks/replies.py", "\nclass NumberCheck(", written)
    changed_copy(
        "_cases/checks/__init__.py", "    SayCheck,\n", "    SayCheck,\n    ShorterCheck,\n"
    )
    env = changed_copy(
        "_cases/checks/__init__.py", '    "say":', '    "shorter": ShorterCheck,\n    "say":'
    )
    proof = {"pass": [["Blue."]], "fail": [["It is blue, I think."], ["Red."]]}
    row = {"name": "sky", "user": "What colour?", "expect": [{"shorter": 3}, {"say": "blue"}]}
    suite = write_rows(
        Path("s.jsonl"),
        row
        | {"proof": proof | {"derived": [{"value": "blue", "from": ["colour"], "how": "Known."}]}},
    )
    assert spawn("check", suite, env=env).code == 0
    ran = spawn("--suite", suite, "--base-url", serve(lambda _: "It is blue.").url, env=env)
    assert "Expected fewer than 3 words" in ran.out
    judge = serve(lambda _: "No opinion.")
    spawn("check-judge", "--suite", suite, "--judge-base-url", judge.url, env=env)
    assert "fewer than 3 words" in str(judge.requests)


def test_a_server_is_one_profile(changed_copy, serve):
    profile = 'Profile(name="acme", about_route="/acme", cache_switch="reuse", '
    profile += 'fixes={"cut_off": "Ask Acme."})'
    env = changed_copy("_wire/profiles.py", "PROFILES = (\n", f"PROFILES = (\n    {profile},\n")
    cut_off = {"choices": [{"message": {"content": "I"}, "finish_reason": "length"}]}
    server = serve(lambda _: cut_off, {"/acme": {"version": "7"}})
    envelope = spawn("--suite", "gate", "--base-url", server.url, "--json", env=env).json
    assert (envelope["server"]["backend"], envelope["server"]["build"]) == ("acme", "7")
    assert (server.requests[0]["reuse"], envelope["causes"][0]["fix"]) == (False, "Ask Acme.")
    assert spawn("verify", "latest", env=env).code == 0


class Terse(Wire):
    """An API that shares no key with chat, but for the `messages` that the fake endpoint reads."""

    route = "chat/completions"
    public_fields = ("say", "do")

    def settings(self, model, options, profile):
        return {"model": model, "heat": options.temperature}

    def encode(self, prompt, profile):
        said = [{"by": message.role, "content": message.text} for message in prompt.messages]
        return {"messages": said, "kit": list(prompt.tools)}

    def prompt_in(self, request):
        return Prompt([Message(m["by"], m["content"]) for m in request["messages"]], request["kit"])

    def decode(self, response, request, rules):
        calls = tuple(Call(name, json.dumps(args)) for name, args in response["do"].items())
        return Reply(response["say"], calls, content=response["say"])

    def assembler(self, request):
        return None


def test_a_wire_is_one_class_and_a_line(monkeypatch, serve, hub):
    monkeypatch.setitem(WIRES, "terse", Terse())

    def answer(request):
        if request["messages"][-1]["by"] == "tool":
            return Raw({"say": "It is up.", "do": {}, "trace": "private"})
        return Raw({"say": "", "do": {"ping": {"host": "ping"}}})

    server = serve(answer, answers_warm_up=False)
    row = ping_case(world=[{"tool": "ping", "result": "up"}])
    run = callproof.evaluate([row], base_url=server.url, api="terse")
    assert (run["final_score"], set(server.requests[-1])) == (
        100,
        {"model", "heat", "messages", "kit"},
    )
    callproof.card(run, readme="README.md", transcripts="alice/traces")
    assert (
        callproof.verify("README.md")["verified"] and "--api terse" in Path("README.md").read_text()
    )
    callproof.report(run, html="r.html")
    assert "It is up." in Path("r.html").read_text()


def test_a_benchmark_is_one_description_and_a_line(monkeypatch, serve, hub):
    def read(row):
        return Question("sums", row["sum"], [{"number": row["total"]}])

    where = {"repo": "acme/sums", "config": "default", "split": "test"}
    monkeypatch.setitem(
        BENCHMARKS, "sums", Benchmark(name="sums", label="Sums", size=2, read=read, **where)
    )
    hub.upload(
        "acme/sums", {"test.jsonl": '{"sum": "1+1", "total": 2}\n{"sum": "2+2", "total": 4}\n'}
    )
    url = serve(lambda _: "4").url
    run = callproof.evaluate("acme/sums", base_url=url)
    assert run["benchmarks"]["sums"]["accuracy"] == 0.5
    assert (
        callproof.card(run, readme="README.md")["model-index"][0]["results"][0]["dataset"]["name"]
        == "Sums (0-shot)"
    )
    assert callproof.verify("README.md")["verified"]
    assert callproof.reproduce("README.md", base_url=url)["verdict"] == "exact"


def test_a_stored_run_keeps_its_rules_when_new_ones_come(monkeypatch, serve):
    def answer(request):
        name, step = request["messages"][0]["content"], len(request["messages"])
        if name == "leaky":
            return '<function_calls>ping(host="leaky")</function_calls>'
        return [{"ping": "not JSON"}] if step == 1 else "I give up."

    rows = [ping_case("leaky"), ping_case("broken", world=[{"tool": "ping", "result": "up"}])]
    server, now = serve(answer), current_rules()
    before = callproof.evaluate(rows, base_url=server.url)
    changes = {"unreadable_arguments": "null", "shim_edition": 1}
    causes = now.deployment_causes | {"malformed_call"}
    later = replace(
        now, number=now.number + 1, deployment_causes=causes, wording=now.wording + 1, **changes
    )
    monkeypatch.setitem(RULE_SETS, later.number, later)
    after = callproof.evaluate(rows, base_url=server.url)
    assert (before["shim_score"], after["shim_score"]) == (50, 0)
    assert server.requests[-1]["messages"][1]["tool_calls"][0]["function"]["arguments"] == "null"
    assert [run["causes"][1]["side"] for run in (before, after)] == ["model", "deployment"]
    summary = Path("home", "runs", before["run_id"], "summary.md")
    summary.write_text(summary.read_text().replace("Cases that lost points", "Losses"))
    assert callproof.verify(before)["verified"] and callproof.verify(after)["verified"]
    summary.write_text(summary.read_text().replace("0.0% (0/2)", "100.0% (2/2)"))
    assert not callproof.verify(before)["verified"]
    monkeypatch.delitem(RULE_SETS, later.number)
    assert "upgrade callproof" in cli("verify", after["run_id"]).err


def test_a_new_markup_or_cause_needs_new_rules():
    assert current_rules().shim_edition == NEWEST_EDITION
    assert current_rules().unknown_causes == UNKNOWN_CAUSES.keys()
    assert current_rules().deployment_causes == DEPLOYMENT_CAUSES.keys()


def test_the_docs_reference_tables_are_current():
    script = ROOT / "scripts" / "reference_tables.py"
    assert subprocess.run([sys.executable, script, "--check"]).returncode == 0
