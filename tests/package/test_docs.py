"""The docs' links lead somewhere, and their commands work. tests/own/test_guide.py has one more."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
import typer

from callproof._cli.app import COMMANDS, app_of, repeat_list_flags
from callproof._puppet import write_puppet
from support import ROOT
from support.cli import cli
from support.hub import OWNER
from support.llama import llama_programs
from support.puppet import puppet_on_llama_server

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(DOCS.glob("*.md"))]
# So that the paths take seconds: the puppet is the model, and only a few cases run.
QUICKER = {
    "demo": "--model ggufs/tiny-Q8_0.gguf --threads 1",
    "ladder": "--limit 4 --threads 1",
    "doctor": "--scenarios long-integer",
}


def commands_in(page):
    blocks = re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)
    return "".join(blocks).replace("\\\n", "").splitlines()


def anchors_in(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_to_a_page_and_a_heading():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!\w+:)([\w./@-]*)#?([\w-]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_in(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
    assert [
        page.name for page in PAGES[2:] if f"docs/{page.name}" not in PAGES[0].read_text()
    ] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_has_only_flags_that_exist(page):
    commands = typer.main.get_command(app_of(list(COMMANDS))).commands
    for line in commands_in(page):
        for found in re.findall(r"(?:^|\| )callproof ([^<>|#]*)", line):
            words = repeat_list_flags(shlex.split(found))
            name, *rest = words if words[0] in COMMANDS else ["run", *words]
            assert commands[name].make_context(name, rest).params, line


@pytest.mark.real
def test_the_paths_can_be_followed_command_by_command(hub, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", f"{llama_programs()}{os.pathsep}{os.environ['PATH']}")
    Path("ggufs").mkdir()
    for name, spare in (("tiny-Q2_K", 0), ("tiny-Q8_0", 50)):
        write_puppet(Path("model"), {f"spare{number}": "No." for number in range(spare)})
        shutil.copy("model/puppet.gguf", f"ggufs/{name}.gguf")
    hub.upload(f"{OWNER}/model-GGUF", {"README.md": "# A model\n"}, repo_type="model")
    guide = (DOCS / "your-agent.md").read_text()
    Path("log.jsonl").write_text(re.search(r"```json\n(.*?)```", guide, re.DOTALL)[1])
    cli("puppet", "--out", "puppet")
    pages = (DOCS / "checking-a-card.md", PAGES[0], DOCS / "ladder.md", DOCS / "doctor.md")
    lines = (line for page in pages for line in commands_in(page))
    with (
        puppet_on_llama_server(tmp_path / "model") as model,
        puppet_on_llama_server(shutil.copytree("puppet", tmp_path / "served")) as puppet,
    ):
        for line in lines:
            line = line.replace("you/", f"{OWNER}/").replace("http://localhost:8080", model)
            line = line.replace("http://localhost:8081", puppet)
            program, *words = shlex.split(line, comments=True)
            if program == "callproof":
                result = cli(*words, *QUICKER.get(words[0], "").split())
                assert result.code == ("# fails" in line), f"{line}\n{result.err}"
                assert not result.code or result.out, result.err  # a finding, and no wrong flag
            elif program not in ("python3", "llama-server"):  # which .ci/run and this test do
                subprocess.run(line, shell=True, check=True)
