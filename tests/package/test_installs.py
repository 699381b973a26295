"""The package as users get it, outside the checkout."""

import json
import os
import re
import subprocess
import sys

import pytest

from support import ROOT, unavailable
from support.cards import GATE
from support.endpoint import reference_player

UV = [sys.executable, "-m", "uv", "--quiet"]


def wheel(folder):
    """Built from the sdist, as a release is."""
    subprocess.run([*UV, "build", "--out-dir", folder / "dist", ROOT], check=True)
    return next((folder / "dist").glob("*.whl"))


def git_url(folder):
    if not (ROOT / ".git").exists():
        unavailable("needs a git checkout")
    return f"callproof @ git+{ROOT.as_uri()}"


def installed(requirement, folder):
    environment = folder / "venv"
    subprocess.run([*UV, "venv", "--python", sys.executable, environment], check=True)
    pinned = ["--python", environment, "--constraint", ROOT / "requirements.lock"]
    subprocess.run([*UV, "pip", "install", *pinned, requirement(folder)], check=True)
    return environment


def outside_the_checkout():
    return {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


@pytest.mark.real
@pytest.mark.parametrize("requirement", [wheel, git_url])
def test_an_install_runs_the_gate_and_finds_its_templates(serve, tmp_path, requirement):
    environment = installed(requirement, tmp_path)

    def callproof(*arguments):
        command = [environment / "bin" / "callproof", *arguments]
        return subprocess.check_output(command, env=outside_the_checkout(), text=True)

    url = serve(reference_player("gate")).url
    assert (
        json.loads(callproof("--suite", "gate", "--base-url", url, "--json"))["final_score"] == 100
    )
    callproof("card", "latest", "--readme", "README.md")
    assert "model-index" in (tmp_path / "README.md").read_text()
    assert "cases would run" in callproof("--dry-run")
    assert list(environment.glob("lib/*/site-packages/callproof/py.typed"))


@pytest.mark.real
def test_the_docs_script_runs_from_a_wheel_and_passes_mypy(serve, tmp_path):
    python = installed(wheel, tmp_path) / "bin" / "python"
    script = re.search(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)[1]
    (tmp_path / "story.py").write_text(script)
    refusing = "import sys; sys.addaudithook(lambda event, _: event != 'subprocess.Popen' or 1 / 0)"
    command = [python, "-c", f"{refusing}\n{script}", serve(reference_player("gate")).url]
    assert subprocess.check_output(command, env=outside_the_checkout(), text=True).splitlines() == [
        "Built 8 cases.",
        "Pass rates: 100% and 100%.",
        "The second run is: undecided.",
        f"A refusal on {GATE[0].name}: fail, no_call.",
        "The card verifies: True.",
    ]
    mypy = [sys.executable, "-m", "mypy", "--strict", "--python-executable", python]
    subprocess.run([*mypy, "story.py"], env=outside_the_checkout(), check=True)
    (tmp_path / "wrong.py").write_text(script.replace("['verdict']", "['verdikt']"))
    assert '"verdikt"' in subprocess.run([*mypy, "wrong.py"], capture_output=True, text=True).stdout
