"""The flags and the released scenarios' requests, which change only when someone means them to.

To renew the snapshots after such a change, run these tests with RENEW_SNAPSHOTS=1.
"""

import hashlib
import os
import re

import pytest

from callproof._cli.app import COMMANDS
from support import ROOT
from support.cards import llamacpp
from support.cli import cli
from support.endpoint import reference_player

SNAPSHOTS = ROOT / "tests" / "fixtures" / "snapshots"
SAMPLED = [
    "--cache",
    "off",
    "--stream",
    "--no-think",
    "--seed",
    3,
    "--trials",
    2,
    "--extra-body",
    '{"top_k": 5}',
]


def snapshot(name, lines):
    path = SNAPSHOTS / f"{name}.txt"
    if os.environ.get("RENEW_SNAPSHOTS"):
        path.write_text("".join(f"{line}\n" for line in lines))
    return path.read_text().splitlines()


def test_no_command_loses_a_flag():
    flags = [
        f"{command} {flag}{' VALUE' if value else ''}"
        for command in COMMANDS
        for flag, value in re.findall(r"^  (--[\w-]+)( \S)?", cli(command, "--help").out, re.M)
    ]
    assert set(snapshot("flags", sorted(flags))) <= set(flags)


@pytest.mark.parametrize(
    ("name", "suite", "routes", "flags"),
    [
        ("requests", "scenarios@1.0.0", None, ["--hardmode"]),
        ("requests-llamacpp", "scenarios@1.0.0", llamacpp("Q8_0"), ["--short", *SAMPLED]),
        ("requests-2", "scenarios@2.0.0", None, ["--hardmode"]),
    ],
)
def test_a_released_suite_sends_the_same_bytes(serve, name, suite, routes, flags):
    server = serve(reference_player(suite), routes)
    result = cli("--suite", suite, "--base-url", server.url, "--json", *flags)
    assert result.json["final_score"] == 100
    sent = [f"{hashlib.sha256(body).hexdigest()[:16]} {len(body)}" for body in server.bodies]
    assert sent == snapshot(name, sent)
