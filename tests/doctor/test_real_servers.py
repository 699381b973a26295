"""What the doctor finds on real servers is what the docs say that it finds."""

import re

import pytest

from support import ROOT
from support.cli import cli
from support.puppet import puppet_on_llama_server, puppet_on_ollama
from support.three_apis import APIS

pytestmark = pytest.mark.real

# Defects that were first seen without the doctor, each with an API that has it.
BOTH = {
    **dict.fromkeys(["no-arguments", "long-integer", "longer-name", "trailing-comma"], "chat"),
    "format-with-tools": "chat",
    "cut-off-call": "responses",
    "stream-of-calls": "responses",
}
DROPPED = ("default", "pattern", "format", "const", "one-of", "minimum", "maximum", "ref")
KNOWN = {
    "llama-server": BOTH
    | dict.fromkeys(["argument-order", "stream-connection", "token-past-tag"], "chat")
    | {"choice-none": "messages"},
    "Ollama": BOTH
    | dict.fromkeys(["tag-in-prose", "repeated-token", "overflow-message"], "chat")
    | dict.fromkeys(["overflow-history", *(f"schema-{word}" for word in DROPPED)], "chat"),
}
SERVERS = {"llama-server": puppet_on_llama_server, "Ollama": puppet_on_ollama}


def examined(server, folder, *flags):
    with SERVERS[server](folder, context=4096) as url:
        return cli("doctor", "--base-url", url, "--json", *flags).json["checks"]


def documented(server):
    page = (ROOT / "docs" / "measurements.md").read_text()
    table = re.search(r"(?m)^\| Check \| llama-server.*\n(\|.*\n)*", page)[0]
    header, *rows = (line.strip("| ").split(" | ") for line in table.splitlines())
    column = next(n for n, title in enumerate(header) if title.startswith(server))
    return {
        (row[0].strip("`"), api)
        for row in rows
        for api in APIS
        if api in row[column] or row[column] == "all"
    }


@pytest.mark.parametrize("server", SERVERS)
def test_it_finds_every_known_defect_and_the_docs_list_all_that_it_finds(server, tmp_path):
    cli("puppet", "--out", tmp_path)
    checks = examined(server, tmp_path, "--may-crash")
    broken = {(check["id"], check["api"]) for check in checks if check["status"] == "broken"}
    assert set(KNOWN[server].items()) <= broken
    assert broken == documented(server)


@pytest.mark.parametrize("server", SERVERS)
def test_a_server_chooses_its_xml_parser_for_the_xml_puppet(server, tmp_path):
    cli("puppet", "--out", tmp_path, "--markup", "qwen-xml")
    names = ["parallel-calls", "nested-arguments", "escapes", "earlier-call"]
    checks = examined(server, tmp_path, "--api", "chat", "--scenarios", *names)
    assert {check["status"] for check in checks} == {"ok"}


def test_ollama_without_a_template_refuses_tools_and_is_told_the_fix(tmp_path):
    cli("puppet", "--out", tmp_path)
    (tmp_path / "Modelfile").write_text("FROM ./puppet.gguf\n")
    checks = examined("Ollama", tmp_path, "--api", "chat", "--scenarios", "choice-none")
    assert all(check["status"] == "broken" and "TEMPLATE" in check["fix"] for check in checks)
