"""The command line, called in this process for speed or in its own for signals and the Hub."""

import io
import json
import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from unittest import mock

from callproof._cli import app

COMMAND = [sys.executable, "-m", "callproof"]


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def events(self):
        return [json.loads(line) for line in self.err.splitlines()]

    def named(self, event):
        return [item for item in self.events if item["event"] == event]

    @property
    def error(self):
        """The one `error` event."""
        (event,) = self.named("error")
        return event


def cli(*arguments, stdin=""):
    streams = [io.TextIOWrapper(io.BytesIO(data), "utf-8") for data in (stdin.encode(), b"", b"")]
    with (
        mock.patch.object(sys, "argv", ["callproof", *map(str, arguments)]),
        mock.patch.object(sys, "stdin", streams[0]),
        mock.patch.dict(os.environ),
        redirect_stdout(streams[1]),
        redirect_stderr(streams[2]),
    ):
        try:
            app.main()
        except SystemExit as stop:
            code = stop.code
    for stream in streams[1:]:
        stream.flush()
    return Result(code, *(stream.buffer.getvalue().decode() for stream in streams[1:]))


def spawn(*arguments, env=None, stdin="", timeout=300):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        text=True,
        env=os.environ | (env or {}),
        timeout=timeout,
    )
    return Result(done.returncode, done.stdout, done.stderr)


def write_rows(path, *rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path
