import ast
import re
import subprocess
import sys

import pytest

from callproof._cli.app import COMMANDS
from support import ROOT
from support.cli import cli

PACKAGE = ROOT / "eval" / "callproof"
# Imports point down this list, as docs/architecture.md says.
LAYERS = [
    *("__main__", "_cli", "api", "_demo", "_report", "_publish", "_run", "_tasks", "_results"),
    *("_suites", "_data", "_connect", "_cases", "shim", "_text", "_json", "_paths", "errors"),
]


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_imports_point_one_way():
    upward = []
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        own = LAYERS.index(path.relative_to(PACKAGE).parts[0].removesuffix(".py"))
        for name in imports_of(path):
            package, layer, *_ = [*name.split("."), ""]
            if package == "callproof" and layer in LAYERS[:own]:
                upward.append(f"{path.relative_to(PACKAGE)} imports {name}")
    assert upward == []


@pytest.mark.parametrize("flag", ["--help", "--dry-run"])
def test_heavy_libraries_are_imported_late(flag):
    command = [sys.executable, "-X", "importtime", "-m", "callproof", flag]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    heavy = r"\| +(openai|aiohttp|datasets|pyarrow|numpy|pandas|huggingface_hub|mcp|ray)$"
    assert re.findall(heavy, imported, re.MULTILINE) == []


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_and_takes_json(command):
    shown = cli(command, "--help")
    assert shown.code == 0 and "--json" in shown.out


def test_links_between_the_docs_lead_somewhere():
    pages = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *(ROOT / "docs").glob("*.md")]
    broken = [
        f"{page.name}: {target}"
        for page in pages
        for target in re.findall(r"\]\((?!\w+:|#)([\w./-]+)[#)]", page.read_text())
        if not (page.parent / target).exists()
    ]
    assert broken == []
    listed = (ROOT / "README.md").read_text()
    assert [page.name for page in pages[2:] if f"docs/{page.name}" not in listed] == []
