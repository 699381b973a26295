import os
import signal
import socket

import pytest

from support.endpoint import FakeEndpoint
from support.hub import hub  # noqa: F401
from support.llama import llama  # noqa: F401

# A background job ignores SIGINT and passes that on, so the Ctrl-C tests would wait for ever.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def closed_port():
    """A loopback port that we hold, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch, closed_port):
    """No test sees the user's runs, `.env`, keys or servers."""
    for name in list(os.environ):
        if name.startswith(("TOOL_EVAL_", "OPENAI_", "CALLPROOF_DEBUG")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("CALLPROOF_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("CALLPROOF_DISCOVERY_PORTS", str(closed_port))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def running():
    """`running(server)` stops the server after this test."""
    started = []
    yield lambda server: started.append(server) or server
    for server in started:
        server.stop()


@pytest.fixture
def serve(running):
    """`serve(answer)` starts a `FakeEndpoint` for this test."""
    return lambda *arguments, **keywords: running(FakeEndpoint(*arguments, **keywords))
