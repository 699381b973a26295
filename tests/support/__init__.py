"""Servers and helpers that the tests share."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def unavailable(reason):
    """Skip a test that lacks something, except in CI, where nothing may be skipped."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def shared(path):
    """A file of the public test data, which lives beside the checkout."""
    found = ROOT.parent / "shared" / path
    if not found.exists():
        unavailable(f"needs ../shared/{path}")
    return found
