"""A real LiteLLM proxy with callproof's callback.

It has a virtual environment of its own, since it needs older libraries than the other tests do.
"""

import json
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager

from filelock import FileLock

from callproof._demo.keeper import log_tail, supervised
from callproof._paths import cache_folder
from support import ROOT, unavailable
from support.llama import SETUP_ENV

KEY = "sk-only-for-this-test-on-loopback"
_VENV = cache_folder() / f"litellm-python{sys.version_info.major}.{sys.version_info.minor}"
# Each of these is otherwise downloaded when the proxy starts.
_BUNDLED = (
    "MODEL_COST_MAP",
    "ANTHROPIC_BETA_HEADERS",
    "AUTOROUTER_PRESETS",
    "BLOG_POSTS",
    "POLICY_TEMPLATES",
)


def install():
    python = _VENV / "bin" / "python"
    uv = ["uv"] if shutil.which("uv") else [sys.executable, "-m", "uv"]
    steps = [["pip", "install", "--python", python, "--editable", f"{ROOT}[litellm]"]]
    _VENV.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{_VENV}.lock"):
        if not python.exists():
            steps.insert(0, ["venv", "--clear", "--python", sys.executable, _VENV])
        for step in steps:
            done = subprocess.run(
                [*uv, *step],
                env={"UV_NATIVE_TLS": "1", **SETUP_ENV},
                capture_output=True,
                text=True,
            )
            if done.returncode:
                unavailable(f"needs LiteLLM: {done.stderr[-1000:]}")
    return _VENV / "bin" / "litellm"


@contextmanager
def litellm_proxy(upstream, folder):
    """Yield the base URL of a proxy whose model `m` is the server at `upstream`.

    The upstream is also the proxy's HTTP proxy, so a request for any other host ends there.
    """
    model = {"model": "hosted_vllm/m", "api_base": upstream, "api_key": "none"}
    config = {
        "model_list": [{"model_name": "m", "litellm_params": model}],
        "litellm_settings": {"callbacks": "callproof.shim.litellm.callback", "telemetry": False},
        "general_settings": {"master_key": KEY},
    }
    (folder / "config.yaml").write_text(json.dumps(config))
    environment = {
        "HOME": str(folder),
        "PYTHONPATH": str(ROOT / "eval"),
        "LITELLM_MODE": "PRODUCTION",  # reads no .env
        "NO_PROXY": "127.0.0.1",
        **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), upstream.removesuffix("/v1")),
        **{f"LITELLM_LOCAL_{name}": "True" for name in _BUNDLED},
    }
    program = install()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address = ["--host", "127.0.0.1", "--port", str(port)]
    command = [str(program), "--config", str(folder / "config.yaml"), *address]
    with (
        (folder / "proxy.log").open("w+b") as log,
        supervised(command, stdout=log, stderr=log, env=environment) as proxy,
    ):
        deadline = time.monotonic() + 240
        while not _is_up(port):
            assert proxy.poll() is None and time.monotonic() < deadline, log_tail(log)
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/v1"


def _is_up(port):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(f"http://127.0.0.1:{port}/health/liveliness", timeout=5):
            return True
    except OSError:
        return False
