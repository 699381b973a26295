import ast
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from itertools import chain

import pytest

from callproof._cli.app import COMMANDS
from support import ROOT
from support.cli import cli

PACKAGE = ROOT / "eval" / "callproof"
# Imports point down this list, as docs/architecture.md says.
LAYERS = [
    *("__main__", "_cli", "api", "_ladder", "_doctor", "_puppet"),
    *("_demo", "_report", "_cards", "_release", "_calib", "_importers"),
    *("_run", "_kinds", "_play", "_results", "_data", "_hub", "_wire", "_cases", "_model", "shim"),
    *("_events", "_text", "_json_data", "_paths", "errors"),
]
# Each name may be imported only by the files that start with one of its paths.
PRIVATE_TO = {
    "huggingface_hub": ["_hub/"],
    "openai": ["_wire/http.py"],
    "mcp": ["_kinds/judged/mcp_server.py"],
    "ray": ["_run/ray_cluster.py"],
    "pydantic": ["_model/parsing.py"],
    "typer": ["_cli/"],
    "rich": ["_cli/"],
    "callproof._kinds.benchmarks": ["_kinds/__init__.py", "_kinds/benchmarks/"],
    # `judge` and `check-judge` are that kind's own commands.
    "callproof._kinds.judged": ["_kinds/__init__.py", "_kinds/judged/", "_cli/judge.py"],
    # `grade` takes chat messages, and `play --json` prints them, whatever a run's wire is.
    "callproof._wire.chat": ["_wire/", "_cli/play.py", "_play/given_messages.py"],
    "callproof._wire.chat_replies": ["_wire/", "_play/given_messages.py"],
    "callproof._wire.chat_stream": ["_wire/"],
    "callproof._cases.checks.calls": ["_cases/"],
    "callproof._cases.world.RuleWorld": [],
}
# Likewise for strings that show knowledge of an API, a server or a kind of run.
KNOWN_ONLY_TO = {
    ("choices", "finish_reason", "tool_call_id"): [
        "_wire/chat",
        "shim/",
        "_calib/",
        "_cases/history.py",
        "_data/logged.py",
        "_importers/chat_markup.py",
        "_kinds/benchmarks/mmlu.py",
    ],
    ("llamacpp", "vllm", "sglang", "ollama", "lmstudio", "tgi"): ["_wire/profiles.py"],
    ("gsm8k", "mmlu", "ifeval"): ["_kinds/benchmarks/"],
}


def source_files():
    paths = sorted(set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"})
    return {path.relative_to(PACKAGE).as_posix(): ast.parse(path.read_text()) for path in paths}


def imports_of(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_imports_point_one_way():
    upward = []
    for path, tree in source_files().items():
        own = LAYERS.index(path.partition("/")[0].removesuffix(".py"))
        for name in imports_of(tree):
            package, layer, *_ = [*name.split("."), ""]
            if package == "callproof" and layer in LAYERS[:own]:
                upward.append(f"{path} imports {name}")
    assert upward == []


def test_what_lies_behind_a_seam_is_imported_only_there():
    leaks = [
        f"{path} imports {name}"
        for path, tree in source_files().items()
        for name in imports_of(tree)
        for private, owners in PRIVATE_TO.items()
        if f"{name}.".startswith(f"{private}.") and not path.startswith(tuple(owners))
    ]
    assert leaks == []


def test_apis_servers_and_benchmarks_are_named_only_in_their_own_files():
    leaks = [
        f"{path}:{node.lineno} names {node.value}"
        for path, tree in source_files().items()
        for node in ast.walk(tree)
        for words, owners in KNOWN_ONLY_TO.items()
        if isinstance(node, ast.Constant) and node.value in words
        if not path.startswith(tuple(owners))
    ]
    assert leaks == []


def test_nothing_outside_asks_which_kind_of_run_it_has():
    telling = re.compile(
        r"\.benchmark\b|setup\.judge\b|"
        r"""(?:\[|get\()["'](?:benchmarks?|judged)["']"""
    )
    # A comparison's `benchmarks` are whatever parts a kind names, and are never tested for.
    allowed = ("_kinds/", "_model/", "_report/pair", "_report/verdict")
    asking = [
        f"{path}: {found}"
        for path in source_files()
        if not path.startswith(allowed)
        for found in telling.findall((PACKAGE / path).read_text())
    ]
    assert asking == []


def test_one_function_plays_a_case():
    players = [
        path
        for path, tree in source_files().items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "Episode"
    ]
    assert players == ["_play/episode.py"]


def test_every_library_that_is_imported_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = chain(project["dependencies"], *project["optional-dependencies"].values())
    declared = {re.match(r"[\w-]+", requirement)[0] for requirement in wanted}
    providers = packages_distributions() | {"litellm": ["litellm"]}
    imported = {name.split(".")[0] for tree in source_files().values() for name in imports_of(tree)}
    undeclared = [
        name
        for name in imported - sys.stdlib_module_names - {"callproof"}
        if not declared & {provider.lower().replace("_", "-") for provider in providers[name]}
    ]
    assert undeclared == []


@pytest.mark.parametrize("flag", ["--help", "--dry-run"])
def test_heavy_libraries_are_imported_late(flag):
    command = [sys.executable, "-X", "importtime", "-m", "callproof", flag]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    heavy = r"\| +(openai|aiohttp|datasets|pyarrow|numpy|pandas|"
    heavy += r"huggingface_hub|mcp|ray)$"
    assert re.findall(heavy, imported, re.MULTILINE) == []


def test_the_api_is_light_to_import():
    code = "import sys, callproof.api, callproof._kinds; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pydantic", "openai", "typer", "pyarrow", "huggingface_hub"} & {*loaded}


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_and_takes_json(command):
    shown = cli(command, "--help")
    assert shown.code == 0 and "--json" in shown.out
