"""Run as `python mcp_keeper.py PARENT_PID COMMAND…`, as the leader of a new process group.

The SDK stops a server that it can reach. It leaves the helpers of a server that has exited, and
can do nothing after `kill -9`. The keeper passes stdin and stdout through untouched, and kills
all that the server started once the server or the parent is gone.
"""

import ctypes
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

_POLL_SECONDS = 0.02
_GRACE_SECONDS = 1.0
_PR_SET_CHILD_SUBREAPER = 36


def _children() -> list[int]:
    """On Linux these include the orphans of every descendant, even one in a new session."""
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError, IndexError):
            if int(stat.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(stat.parent.name))
    return found


def _keep(parent: int, command: list[str]) -> str | None:
    """Returns how the server ended, if it did so by itself."""
    told_to_stop: list[int] = []
    for stop in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(stop, lambda number, _: told_to_stop.append(number))
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        server = subprocess.Popen(command)
    except OSError as error:
        return f"{command[0]}: {error.strerror}"
    while (code := server.poll()) is None and not told_to_stop and os.getppid() == parent:
        time.sleep(_POLL_SECONDS)
    if code is not None:
        return f"(exit code {code})" if code >= 0 else f"(killed by signal {-code})"
    os.killpg(0, signal.SIGTERM)
    with suppress(subprocess.TimeoutExpired):
        server.wait(_GRACE_SECONDS)
    return None


def _sweep() -> None:
    with suppress(OSError):
        while children := _children():
            for child in children:
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    if os.getpgrp() != os.getpid():
        os.setsid()  # the sweep must never reach the caller's group
    try:
        if ending := _keep(int(sys.argv[1]), sys.argv[2:]):
            os.write(2, f"\n{ending}\n".encode(errors="replace"))
    finally:
        _sweep()
