"""Servers and helpers that the tests share."""

import gzip
import json
import os
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def unavailable(reason):
    """Skip a test that lacks something, except in CI, where nothing may be skipped."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def shared(path):
    """A file of the public test data beside the checkout. Only tests marked `official` read it."""
    found = ROOT.parent / "shared" / path
    if not found.exists():
        unavailable(f"needs ../shared/{path}")
    return found


@cache
def read_rows(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as lines:
        return [json.loads(line) for line in lines if line.strip()]


def official_rows(path):
    return read_rows(shared(f"data/{path}"))


def recorded(name):
    """Rows of `markup` or of `llama-server-replies`."""
    return read_rows(ROOT / "tests" / "fixtures" / "replies" / f"{name}.jsonl")
