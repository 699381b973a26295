"""The MCP project's own reference servers, at pinned versions."""

import hashlib
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager

from filelock import FileLock

from callproof._paths import cache_folder
from support import unavailable
from support.llama import SETUP_ENV
from support.tasks import eventually

_PYTHON = ["mcp-server-git==2026.10.19", "mcp-server-time==2026.10.19"]
_NODE = [f"@modelcontextprotocol/server-{name}@2026.8.31" for name in ("filesystem", "everything")]
_PINS = hashlib.sha256(repr([_PYTHON, _NODE, sys.base_prefix]).encode()).hexdigest()[:8]
_FOLDER = cache_folder() / f"test-mcp-servers-{_PINS}"
_NODE_BIN = _FOLDER / "node" / "node_modules" / ".bin"
# The server has no setting for its address, and would listen on every interface.
_LOOPBACK_ONLY = """
const { Server } = require("node:net"), listen = Server.prototype.listen;
Server.prototype.listen = function (port, done) {
  return listen.call(this, port, "127.0.0.1", done);
};
"""


def install():
    """Each server's entry for an --mcp file."""
    for program in ("node", "npm", "git"):
        if not shutil.which(program):
            unavailable(f"needs {program}")
    uv, python = [sys.executable, "-m", "uv"], _FOLDER / "python"
    steps = [
        [*uv, "venv", "--clear", "--python", sys.executable, python],
        [*uv, "pip", "install", "--compile-bytecode", "--python", python, *_PYTHON],
        ["npm", "install", "--ignore-scripts", "--no-audit", "--prefix", _FOLDER / "node", *_NODE],
    ]
    _FOLDER.mkdir(parents=True, exist_ok=True)
    with FileLock(_FOLDER / "lock"):
        for step in () if (_FOLDER / "installed").exists() else steps:
            env = {"UV_NATIVE_TLS": "1", **SETUP_ENV}
            done = subprocess.run(step, env=env, capture_output=True, text=True)
            if done.returncode:
                unavailable(f"needs the reference MCP servers: {done.stderr[-1000:]}")
        (_FOLDER / "installed").touch()
    return {
        "files": {"command": str(_NODE_BIN / "mcp-server-filesystem"), "args": ["${workdir}"]},
        "git": {"command": str(python / "bin" / "mcp-server-git")},
        "time": {"command": str(python / "bin" / "mcp-server-time")},
    }


@contextmanager
def everything_over_http(folder):
    """Yield the process and URL of the `everything` server."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    preload, log = folder / "loopback.cjs", folder / "everything.log"
    preload.write_text(_LOOPBACK_ONLY)
    server = [_NODE_BIN / "mcp-server-everything", "streamableHttp"]
    command = [shutil.which("node"), "--require", preload, *server]
    with (
        log.open("w") as output,
        subprocess.Popen(command, env={"PORT": str(port)}, stdout=output, stderr=output) as process,
    ):
        try:
            assert eventually(lambda: "listening" in log.read_text()), log.read_text()
            yield process, f"http://127.0.0.1:{port}/mcp"
        finally:
            process.kill()
