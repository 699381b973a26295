"""`callproof shim`."""

import json
import subprocess
import sys

import pytest

TOOL = {"name": "track", "parameters": {"properties": {"code": {"type": "string"}}}}
REPLY = "Søker.\n<function=track>\n<parameter=code>\n90417\n</parameter>\n</function>\n"
FOUND = {
    "calls": [{"name": "track", "arguments": {"code": "90417"}}],
    "dialect": "qwen3_coder",
    "content": "Søker.",
    "malformed": False,
}


def shim(stdin, *arguments):
    command = [sys.executable, "-m", "callproof", "shim", *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True)


@pytest.mark.parametrize(
    ("tools", "encoding", "newline"),
    [
        ([{"type": "function", "function": TOOL}], "utf-8", "\n"),
        ({"model": "m", "tools": [TOOL]}, "utf-8-sig", "\r\n"),
        (TOOL, "utf-16", "\r\n"),
    ],
)
def test_the_result_does_not_depend_on_how_the_files_were_saved(tmp_path, tools, encoding, newline):
    path = tmp_path / "tools.json"
    path.write_text(json.dumps(tools, indent=1), encoding, newline=newline)
    done = shim(REPLY.replace("\n", newline).encode(encoding), "--tools", path, "--json")
    assert (done.returncode, done.stderr, json.loads(done.stdout)) == (0, b"", FOUND)


def test_a_malformed_attempt_is_a_result_not_an_error():
    text = "<tool_call>{\0\x1b[2J"
    done = shim(text.encode())
    assert done.returncode == 0 and b"\x1b" not in done.stdout
    expected = {"calls": [], "dialect": "hermes", "content": text, "malformed": True}
    assert json.loads(done.stdout) == expected


@pytest.mark.parametrize(
    ("tools", "stdin", "message"),
    [
        (None, b"", "tools.json: No such file"),
        ('[\n{"name": "f"},\n]', b"", "tools.json:3: not one JSON list of tools"),
        ('[{"name": "f"}, {"Name": "g"}]', b"", 'tools.json: tool 2 has no "name"'),
        ('"f"', b"", "tools.json: expected a list of tools"),
        ("[]", "Søker".encode("cp1252"), "stdin: not UTF-8"),
        pytest.param("[]", b"x" * 16_000_001, "stdin: longer than the limit", id="too long"),
    ],
)
def test_bad_input_is_named(tmp_path, tools, stdin, message):
    path = tmp_path / "tools.json"
    if tools:
        path.write_text(tools)
    done = shim(stdin, "--tools", path)
    assert (done.returncode, done.stdout) == (1, b"")
    assert message in done.stderr.decode()
