"""Run a program that cannot outlive this process.

Signal handlers would miss `kill -9` and work only in the main thread. So this file also runs as
a small keeper between us and the program. The keeper stops the program as soon as its stdin
closes, which the operating system sees to however we end.
"""

import ctypes
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import IO

_GRACE_SECONDS = 5
_PR_SET_PDEATHSIG = 1


@contextmanager
def supervised(
    command: Sequence[str], *, stdout: IO[bytes] | int, stderr: IO[bytes], env: Mapping[str, str]
) -> Iterator["subprocess.Popen[bytes]"]:
    """Yield the keeper, which ends when the program does, with its exit code."""
    with subprocess.Popen(
        [sys.executable, "-I", "-S", __file__, *command],
        stdin=subprocess.PIPE,
        stdout=stdout,
        stderr=stderr,
        env=env,
        bufsize=0,
        start_new_session=True,  # a signal to our whole group must leave the keeper to tidy up
    ) as keeper:
        try:
            yield keeper
        finally:
            assert keeper.stdin is not None
            # Closing is not enough when a forked child of ours still holds the pipe.
            with suppress(OSError):
                keeper.stdin.write(b"\n")
            keeper.wait()


def log_tail(log: IO[bytes], lines: int = 12) -> str:
    """The end of what a program wrote, once it has stopped."""
    log.seek(max(0, log.seek(0, os.SEEK_END) - 4000))
    written = log.read().decode(errors="replace").splitlines()
    return "\n".join([line for line in written if line.strip()][-lines:])


def _die_with_keeper() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def _keep(command: Sequence[str]) -> int:
    program = subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        preexec_fn=_die_with_keeper if sys.platform == "linux" else None,
    )

    def stop_when_told() -> None:
        os.read(0, 1)
        program.terminate()
        threading.Event().wait(_GRACE_SECONDS)
        program.kill()

    threading.Thread(target=stop_when_told, daemon=True).start()
    for interrupt in (signal.SIGINT, signal.SIGTERM):
        signal.signal(interrupt, lambda *_: program.kill())
    code = program.wait()
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    try:
        sys.exit(_keep(sys.argv[1:]))
    except OSError as error:
        sys.exit(str(error))
