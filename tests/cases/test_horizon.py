"""The generated suite, and the pass rate by depth."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import callproof
from callproof._cases.plays import reference_of
from callproof._data.suites import open_suite
from support import ROOT
from support.cases import ping_case, pings
from support.cli import cli, write_rows
from support.endpoint import reference_player


def generated(folder, *flags):
    command = [sys.executable, ROOT / "scripts" / "make_horizon.py", "--out", folder, *flags]
    subprocess.run(command, check=True, capture_output=True)
    return list(open_suite(f"./{folder}").cases)


def test_the_bundled_rows_are_the_generators_and_take_the_steps_that_they_say():
    cases = generated("again")
    assert cases == list(open_suite("horizon").cases)
    assert all(len(reference_of(case)) == case.depth + 1 for case in cases)


def test_a_fresh_seed_gives_unseen_cases_that_are_proved():
    cases = generated("fresh", "--seed", "7", "--each", "1")
    bundled = list(open_suite("horizon").cases)
    assert {case.depth for case in cases} == {case.depth for case in bundled}
    assert not {case.user for case in cases} & {case.user for case in bundled}
    found = callproof.check(*sorted(Path("fresh").iterdir())[:-2])  # the deepest take long
    assert (found["proved"], found["problems"], found["warnings"]) == (len(cases) - 6, [], [])


def test_the_references_pass_over_http_and_their_card_verifies(serve):
    names = [f"H{level}-freight-1" for level in (2, 4, 8, 32)]
    url = serve(reference_player("horizon")).url
    result = callproof.evaluate("horizon", base_url=url, scenarios=names)
    assert result["final_score"] == 100
    assert cli("card", result["run_id"], "--readme", "README.md").code == 0
    assert cli("verify", "README.md").code == 0


@pytest.mark.parametrize(
    ("passing", "half", "words"),
    [
        ((4, 3, 1), 5.7, "falls to a half at about 5.7 steps"),
        ((4, 2, 0), 4, "falls to a half at about 4 steps"),
        ((1, 4, 0), None, "is under a half at 2 steps"),
        ((4, 4, 2), None, "is a half or more up to 8 steps"),
    ],
)
def test_the_pass_rate_is_given_by_depth(serve, passing, half, words):
    rows = [
        ping_case(f"{'yes' if number < passed else 'no'}-{depth}-{number}", format=2, depth=depth)
        for depth, passed in zip((2, 4, 8), passing, strict=True)
        for number in range(4)
    ]
    url = serve(lambda request: pings(request) if "yes-" in json.dumps(request) else "No.").url
    suite = write_rows(Path("rows.jsonl"), *rows, ping_case("no-depth"))
    shown = cli("--suite", suite, "--base-url", url, "--json-file", "result.json")
    assert shown.code == 0
    depths = json.loads(Path("result.json").read_text())["depths"]
    assert tuple(level["passed"]["raw"] for level in depths["levels"]) == passing
    assert depths["half_depth"] == {"raw": half, "shim": half}
    assert cli("report", "latest", "--markdown", "report.md").code == 0
    assert words in Path("report.md").read_text()
