"""The package as users get it, outside the checkout."""

import json
import os
import subprocess
import sys

import pytest

from support import ROOT, unavailable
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


@pytest.mark.real
@pytest.mark.parametrize("requirement", [wheel, git_url])
def test_an_install_runs_the_gate_and_finds_its_templates(serve, tmp_path, requirement):
    environment = tmp_path / "venv"
    subprocess.run([*UV, "venv", "--python", sys.executable, environment], check=True)
    pinned = ["--python", environment, "--constraint", ROOT / "requirements.lock"]
    subprocess.run([*UV, "pip", "install", *pinned, requirement(tmp_path)], check=True)

    def callproof(*arguments):
        variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        program = environment / "bin" / "callproof"
        return subprocess.check_output([program, *arguments], env=variables, text=True)

    url = serve(reference_player("gate")).url
    assert (
        json.loads(callproof("--suite", "gate", "--base-url", url, "--json"))["final_score"] == 100
    )
    callproof("card", "latest", "--readme", "README.md")
    assert "model-index" in (tmp_path / "README.md").read_text()
    assert "80 cases would run" in callproof("--dry-run")
    assert list(environment.glob("lib/*/site-packages/callproof/py.typed"))
