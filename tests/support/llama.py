"""The real llama-server on SmolLM2-135M, installed and converted as the demo does it."""

import os
import socket
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from callproof._demo.model import Model
from callproof._demo.server import serve
from support import unavailable

# Taken at import: tests point the Hub clients and the caches elsewhere, and set-up needs the real.
SETUP_ENV = dict(os.environ)

_PROGRAMS = """
from callproof._demo.llama import cached_program
print(cached_program("llama-server").parent)
"""
_WEIGHTS = """
from callproof._demo.model import get_model
print(get_model({!r}).weights)
"""


@dataclass(frozen=True)
class Llama:
    programs: Path  # the folder of llama-server, llama-imatrix, llama-quantize and the rest
    weights: Path
    base_url: str = ""

    @property
    def cache(self):
        """A value for CALLPROOF_CACHE under which nothing is left to download."""
        return self.weights.parents[1]

    def serve(self, **options):
        """Another server, for a test that needs other settings; see `serve`."""
        options = {"context": 8192, "threads": 1, **options}
        model = Model(self.weights, template="hermes")
        return serve(model, program=self.programs / "llama-server", **options)


def is_listening(url):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", urlsplit(url).port)) == 0


def set_up(what, code):
    """The path that `code` prints, once it has put `what` in the real cache."""
    done = subprocess.run(
        [sys.executable, "-c", code], env=SETUP_ENV, capture_output=True, text=True
    )
    if done.returncode:
        unavailable(f"needs {what}: {done.stderr[-1000:]}")
    return Path(done.stdout.strip())


@cache
def llama_programs():
    return set_up("llama.cpp", _PROGRAMS)


def prepare():
    return Llama(llama_programs(), set_up("SmolLM2", _WEIGHTS.format("135M")))


def serve_granite(context=4096):
    """The demo's own model, which can really call tools."""
    model = Model(set_up("granite-4.0-350m", _WEIGHTS.format("granite")))
    program = llama_programs() / "llama-server"
    return serve(model, program=program, context=context, threads=1, cache_prompt=True)


@pytest.fixture(scope="session")
def llama():
    files = prepare()
    with files.serve() as base_url:
        yield Llama(files.programs, files.weights, base_url)
