"""Find llama.cpp's programs on PATH, or install conda-forge's build into our cache."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from callproof._demo.keeper import log_tail, supervised
from callproof._demo.lock import sole_writer
from callproof._events import announce, listener
from callproof._paths import cache_folder
from callproof._text import size_text
from callproof.errors import CallproofError


def find_program(name: str) -> Path:
    """The user's own copy of a llama.cpp program, else ours."""
    found = shutil.which(name)
    return Path(found) if found else cached_program(name)


def cached_program(name: str) -> Path:
    """Our copy of a llama.cpp program, installed on first use."""
    prefix = cache_folder().absolute() / "llama.cpp"
    # A conda prefix cannot be moved into place, so a file written last marks it as whole.
    whole = prefix / "installed"
    if not whole.exists():
        with sole_writer(prefix):
            if not whole.exists():
                _install(prefix)
                whole.touch()
    return prefix / (f"Library/bin/{name}.exe" if os.name == "nt" else f"bin/{name}")


def program_environment(program: Path) -> dict[str, str]:
    """Ours, less the LLAMA_* variables, which would change settings without a record."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("LLAMA_")}
    if os.name == "nt" and program.parent.parent.name == "Library":
        # conda keeps the C runtime's DLLs at the top of the prefix.
        env["PATH"] = os.pathsep.join([str(program.parents[2]), env.get("PATH", "")])
    return env


def _install(prefix: Path) -> None:
    downloads = prefix.with_name("llama.cpp-downloads")  # kept on failure, so a retry resumes
    shutil.rmtree(prefix, ignore_errors=True)
    announce("Looking up llama.cpp on conda-forge")
    script = Path(__file__).with_name("conda_install.py")
    command = [sys.executable, "-P", str(script), str(prefix), str(downloads)]
    with (
        tempfile.TemporaryFile() as log,
        supervised(command, stdout=subprocess.PIPE, stderr=log, env=os.environ) as installer,
    ):
        assert installer.stdout is not None
        size = 1
        for facts in map(json.loads, installer.stdout):
            if "received" in facts:
                listener().progress(facts["received"] / size)
                continue
            size = facts["size"] or 1
            what = f"llama.cpp build {facts['build']} ({facts['packages']} packages"
            announce(f"Downloading {what}, {size_text(size)}) into {prefix}")
        if installer.wait():
            raise CallproofError(
                f"Could not install llama.cpp from conda-forge:\n{log_tail(log)}\n"
                "Try again, or install llama.cpp yourself and put llama-server on PATH."
            )
    shutil.rmtree(downloads, ignore_errors=True)
