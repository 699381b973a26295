import json
import shlex
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

import callproof
from support.cases import checked, ping_case
from support.cli import cli, write_rows
from support.endpoint import Raw, completion
from support.stand_in import DEFECTS, stand_in
from support.three_apis import three_apis

KEY = "sk-0123456789abcdefghij"


def own_check(name="mine", **puppet):
    return ping_case(
        name,
        format=2,
        user=f"Ping it. @@{name}@@",
        puppet={"writes": [{"ping": {"host": "a"}}], "fix": "Mend it."} | puppet,
        expect=[{"arrives": "as_written"}],
    )


def statuses(server, *flags):
    result = cli("doctor", "--base-url", server.url, "--json", "--retries", 0, *flags)
    found = {}
    for check in result.json["checks"]:
        found.setdefault(check["id"], set()).add(check["status"])
    return {name: "/".join(sorted(own)) for name, own in found.items()}


def test_a_broken_check_is_a_bug_report_in_every_format(running):
    server = running(stand_in(*DEFECTS["long-integer"]))
    flags = ["--scenarios", "long-integer", "plain-text", "token-past-tag", "--api-key", KEY]
    result = cli("doctor", "--base-url", server.url, *flags, "--markdown=r.md", "--junit=r.xml")
    lines = [" ".join(line.split()) for line in result.out.splitlines()]
    assert result.code == 1 and "1 broken, 1 ok, 1 untested" in lines[1]
    assert {"long-integer broken broken broken", "plain-text ok ok ok"} <= set(lines)
    for text in (result.out, Path("r.md").read_text(), Path("r.xml").read_text()):
        assert "9007199254740993123" in text and "9007199254740993024" in text
        assert "64-bit float" in text and "curl " in text and KEY not in text
    totals = ElementTree.parse("r.xml").getroot().attrib
    assert (totals["tests"], totals["failures"]) == ("18", "6")

    curl = next(line for line in result.out.splitlines() if line.strip().startswith("curl"))
    again = subprocess.check_output([*shlex.split(curl), "--noproxy", "*"], text=True)
    assert "9007199254740993024" in again


def test_what_a_server_says_stays_text(running):
    hostile = "\x1b[2J\n```\n# <b>"
    server = running(stand_in("calls", lambda calls: [[hostile, a] for _, a in calls]))
    flags = ["--scenarios", "plain-call", "--markdown=r.md", "--junit=r.xml"]
    assert "\x1b" not in cli("doctor", "--base-url", server.url, *flags).out
    assert "\n``````\ncall \\x1b[2J\n```\n# <b>" in Path("r.md").read_text()
    assert ElementTree.parse("r.xml").getroot().attrib["failures"] == "6"


def test_an_api_that_the_server_lacks_is_unsupported(running):
    server = running(stand_in())
    del server.routes["/v1/messages"]
    result = cli("doctor", "--base-url", server.url, "--scenarios", "plain-call", "--json")
    found = {check["api"]: check["status"] for check in result.json["checks"]}
    assert (result.code, found) == (0, {"chat": "ok", "messages": "unsupported", "responses": "ok"})
    alone = cli("doctor", "--base-url", server.url, "--api", "messages")
    assert alone.code == 2 and "Over messages: HTTP 404" in alone.err


def test_with_another_model_it_runs_what_any_model_allows(running):
    def model(request):
        """It always calls, and its server leaves `default` out of the prompt."""
        prompt = json.dumps([request["messages"], request.get("tools")]).split('"default"')[0]
        call = {"id": "a", "function": {"name": "get_weather", "arguments": "{}"}}
        reply = completion({"content": "Hi.", "tool_calls": [call] if request.get("tools") else []})
        return reply | {"usage": {"prompt_tokens": len(prompt), "completion_tokens": 5}}

    wanted = {
        "long-integer": "untested",
        "schema-minimum": "untested",
        "cut-off-text": "untested",
        "schema-enum": "ok",
        "stream-of-calls": "ok",
        "schema-default": "broken",
        "choice-none": "broken",
    }
    assert wanted.items() <= statuses(running(three_apis(model))).items()


@pytest.mark.parametrize(
    ("name", "status", "message", "wanted"),
    [
        ("choice-none", 400, "tool_choice is not supported", "unsupported"),
        ("parallel-off", 400, "Unknown field: parallel_tool_calls", "unsupported"),
        ("choice-none", 400, "This model does not support tools", "broken"),
        ("choice-none", 500, "Oops", "broken"),
        ("choice-none", 429, "Slow down", "untested"),
        ("schema-enum", 503, "Busy", "untested"),
    ],
)
def test_an_error_is_told_from_a_defect(running, name, status, message, wanted):
    error = Raw({"error": {"message": message}}, status)
    server = running(three_apis(lambda request: error if request.get("tools") else "Hello."))
    assert statuses(server, "--scenarios", name, "--api", "chat") == {name: wanted}


def test_overflow_is_untested_until_the_context_is_known(running):
    assert statuses(running(stand_in()), "--scenarios", "overflow-history") == {
        "overflow-history": "untested"
    }


def test_checks_of_ones_own_are_built_written_and_run(running):
    source = write_rows(Path("mine.jsonl"), own_check())
    callproof.build(source, out="built")
    written = cli("puppet", "--out", "p", "--suite", "built", "--json").json
    assert all(Path(written[key]).exists() for key in ("gguf", "modelfile", "folder"))
    server = running(stand_in(suite=str(source.absolute())))
    assert statuses(server, "--suite", "built") == {"mine": "ok"}
    stale = cli("doctor", "--base-url", server.url)
    assert stale.code == 1 and "written for other checks" in stale.err


@pytest.mark.parametrize(
    ("puppet", "problem"),
    [
        ({"cue": "elsewhere"}, 'the cue "elsewhere" is in none'),
        ({"repeats": " a"}, "repeats needs writes and max_tokens"),
        ({"tokens": ["a"]}, "not both"),
        ({"fill": 0.5}, "fill goes with"),
        ({"writes": [{"a": {}, "b": {}}]}, "puppet.writes[0]"),
    ],
)
def test_a_wrong_check_is_named(puppet, problem):
    problems, _ = checked(own_check(**puppet))
    assert problem in problems and "row.jsonl:1" in problems


def test_a_model_gets_no_score_on_the_checks(serve):
    result = cli("--suite", "doctor", "--base-url", serve(lambda _: "").url)
    assert result.code == 1 and "callproof doctor" in result.err


def test_puppet_refuses_what_would_give_wrong_results():
    write_rows(Path("clash.jsonl"), own_check("a", cue="Ping"), own_check("b", cue="it."))
    assert (
        "clash.jsonl:2: b has the cue of a" in cli("puppet", "--out=p", "--suite=clash.jsonl").err
    )
    assert "is no check" in cli("puppet", "--out=p", "--suite=gate").err
    assert "hermes, qwen-xml" in cli("puppet", "--out=p", "--markup=xml").err
    Path("Modelfile").write_text("FROM mine.gguf")
    assert cli("puppet", "--out=.").code == 1 and Path("Modelfile").read_text() == "FROM mine.gguf"
