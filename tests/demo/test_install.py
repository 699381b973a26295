"""Finding llama.cpp, and installing it into an empty cache."""

import os
import shutil
import subprocess
import sys

import pytest

from callproof._demo.llama import find_program
from support.llama import SETUP_ENV

INSTALL = """
from callproof._demo.llama import cached_program
from callproof._events import Listener, listening

class Printing(Listener):
    def event(self, name, details):
        print(details["message"])

    def progress(self, fraction):
        print(fraction)

with listening(Printing()):
    print(cached_program("llama-server"))
"""


@pytest.mark.real
def test_two_processes_finish_an_interrupted_install_once(tmp_path):
    leftover = tmp_path / "llama.cpp" / "bin" / "llama-server"
    leftover.parent.mkdir(parents=True)
    leftover.write_text("half a program")
    env = SETUP_ENV | {"CALLPROOF_CACHE": str(tmp_path)}
    # Not pipes: the process that holds the lock would block on a full one that nobody reads.
    with (tmp_path / "said").open("a") as log:
        command = [sys.executable, "-c", INSTALL]
        both = [subprocess.Popen(command, env=env, stdout=log) for _ in range(2)]
    assert [each.wait() for each in both] == [0, 0]

    said = (tmp_path / "said").read_text()
    assert said.count("Downloading llama.cpp build") == 1
    assert " MB) into " in said
    assert "\n0." in said  # progress
    version = subprocess.run([leftover, "--version"], capture_output=True, text=True)
    assert "version:" in version.stderr
    shutil.rmtree(tmp_path / "llama.cpp")  # pytest would keep all its 900 MB


@pytest.mark.skipif(os.name == "nt", reason="needs an executable bit")
def test_the_users_own_server_comes_before_a_download(tmp_path, monkeypatch):
    own = tmp_path / "llama-server"
    own.touch(mode=0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CALLPROOF_CACHE", str(tmp_path / "cache"))
    assert find_program("llama-server") == own
    assert not (tmp_path / "cache").exists()
