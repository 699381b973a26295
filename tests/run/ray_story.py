"""A two-node Ray run in which one node is killed. `test_ray.py` runs this in its own namespaces."""

import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

from support.cli import spawn
from support.endpoint import FakeEndpoint, reference_player

assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))] == []
subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
subprocess.run(["mount", "-t", "tmpfs", "tmpfs", "/dev/shm"], check=True)  # gone at the end
os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_TMPDIR": "/dev/shm"}
os.environ |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
HEAD = "127.0.0.1:6379"


def descendants():
    """In this PID namespace, every process is one that this script started."""
    return {int(path.name) for path in Path("/proc").glob("[0-9]*")}


def start_node(*flags):
    sizes = ("--num-cpus=1", "--object-store-memory=80000000", "--node-ip-address=127.0.0.1")
    before, ray = descendants(), Path(sys.executable).with_name("ray")
    subprocess.run([ray, "start", *sizes, *flags], check=True, stdout=sys.stderr)
    return descendants() - before


def model(request):
    return "No." if len(json.dumps(request["messages"][:2])) % 3 == 0 else player(request)


def model_that_kills(request):
    """Once both nodes have cases in flight, the second node dies."""
    if 10 < len(server.requests) <= 14:
        if in_flight.wait() == 0:
            for pid in second_node & descendants():
                if Path(f"/proc/{pid}/comm").read_text().startswith("raylet"):
                    os.kill(pid, signal.SIGKILL)
                    killed.append(pid)
        threading.Event().wait(5)
    return model(request)


player, in_flight, killed = reference_player("scenarios"), threading.Barrier(4, timeout=60), []
start_node("--head", "--port=6379", "--include-dashboard=false")
second_node = start_node(f"--address={HEAD}")
server = FakeEndpoint(model)
flags = ("--categories", *"ABCDE", "--base-url", server.url, "--concurrency", 4, "--json")
local, asked_locally = spawn(*flags), len(server.requests)
server.answer, server.requests = model_that_kills, []
fleet = spawn(*flags, "--ray", HEAD)
extra = len(server.requests) - asked_locally
print(json.dumps({"local": vars(local), "fleet": vars(fleet), "killed": killed, "extra": extra}))
