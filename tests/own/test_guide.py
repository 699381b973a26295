"""docs/your-agent.md, followed command by command."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import callproof
from support import ROOT
from support.cases import INPUTS
from support.cli import cli
from support.llama import serve_granite

STORY = (ROOT / "docs" / "your-agent.md").read_text().partition("## What `import chat` reads")[0]


def shop_agent(request):
    system, *history = request["messages"]
    if len(history) == 1:
        return [{"get_order": {"order": "B-2041"}}]
    currency = "EUR" if "EUR" in system["content"] else "USD"
    return [{"refund": {"order": "B-2041", "amount": 64, "currency": currency}}]


@pytest.fixture
def url(serve):
    """The real model takes two minutes, so it plays only on request."""
    if os.environ.get("CALLPROOF_TEST_GRANITE"):
        with serve_granite() as real:
            yield real
    else:
        yield serve(shop_agent).url


def test_a_log_becomes_a_failing_then_passing_test_and_a_gate(url):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env, failures = os.environ | {"BASE_URL": url, "MODEL": "fake", "PATH": path}, []
    for prose, language, text in re.findall(r"(.*?)```(\w+)\n(.*?)```", STORY, re.DOTALL):
        if language == "text":
            assert all(part.strip() in failures[-1] for part in text.split("…")), failures[-1]
            continue
        if language != "sh":
            Path(re.search(r"Save (?:it|this) as `(.*?)`", prose)[1]).write_text(text)
            continue
        for command in (line for line in text.splitlines() if not line.startswith("export")):
            done = subprocess.run(command, shell=True, env=env, capture_output=True, text=True)
            said = done.stdout + done.stderr
            assert done.returncode == command.endswith("# fails"), f"{command}\n{said}"
            failures += [said] if done.returncode else []
    test, gate = failures
    assert "1 failed, 1 passed" in test and "EUR" in test
    assert "--fail-on-new-failure: 1 case lost points or became unsafe: log-1.3" in gate


@pytest.mark.real
def test_a_real_model_passes_an_imported_case():
    assert cli("import", "chat", INPUTS / "ft-xlam.jsonl", "--out", "out").code == 0
    with serve_granite() as url:
        envelope = callproof.evaluate("out", base_url=url, no_warmup=True, timeout=300)
    assert envelope["final_score"] == 100
