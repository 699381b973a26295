"""A two-node Ray run in which one node is killed. `test_ray.py` runs this in its own namespaces."""

import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from support.cli import spawn
from support.endpoint import FakeEndpoint, reference_player

assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))] == []
subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
subprocess.run(["mount", "-t", "tmpfs", "tmpfs", "/dev/shm"], check=True)  # gone at the end
os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_TMPDIR": "/dev/shm"}
os.environ |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
os.environ |= {"RAY_raylet_start_wait_time_s": "180"}  # for a busy machine
HEAD = "127.0.0.1:6379"


def processes():
    """Each (pid, name, parent). In this PID namespace, this script started them all."""
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            head, _, tail = path.read_text().rpartition(")")
            yield int(path.parent.name), head.partition("(")[2], int(tail.split()[1])


def start_node(*flags):
    sizes = ("--num-cpus=1", "--object-store-memory=80000000", "--node-ip-address=127.0.0.1")
    ray = Path(sys.executable).with_name("ray")
    subprocess.run([ray, "start", *sizes, *flags], check=True, stdout=sys.stderr)
    return {pid for pid, name, _ in processes() if name == "raylet"}


def model(request):
    return "No." if len(json.dumps(request["messages"][:2])) % 3 == 0 else player(request)


def model_that_kills(request):
    """Once both nodes have cases in flight, the second node dies."""
    if 10 < len(server.requests) <= 14:
        if in_flight.wait() == 0:
            for pid in [p for p, _, parent in processes() if second_node & {p, parent}]:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
                    killed.append(pid)
        in_flight.wait()
    return model(request)


player, in_flight, killed = (
    reference_player("scenarios@2.0.0"),
    threading.Barrier(4, timeout=60),
    [],
)
head_node = start_node("--head", "--port=6379", "--include-dashboard=false")
second_node = start_node(f"--address={HEAD}") - head_node
server = FakeEndpoint(model)
flags = (
    "--suite",
    "scenarios@2.0.0",
    "--categories",
    *"ABCDE",
    "--base-url",
    server.url,
    "--concurrency",
    4,
    "--json",
)
local, asked_locally = spawn(*flags), len(server.requests)
server.answer, server.requests = model_that_kills, []
fleet = spawn(*flags, "--ray", HEAD)
extra = len(server.requests) - asked_locally
print(json.dumps({"local": vars(local), "fleet": vars(fleet), "killed": killed, "extra": extra}))
