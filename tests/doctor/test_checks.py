"""Each check passes on a faithful server, and fails on one with its defect."""

import pytest

from callproof._doctor.checks import open_checks
from support.cli import cli
from support.stand_in import CONTEXT, DEFECTS, stand_in
from support.three_apis import APIS

# Responses has no finish reason for a call.
UNSEEN = {"finish-reason": {"responses"}}


def examined(server, *flags):
    given = ["--base-url", server.url, "--context-size", CONTEXT, "--may-crash", "--json"]
    return cli("doctor", *given, *flags)


def test_a_faithful_server_passes_every_check_over_every_api(running):
    result = examined(running(stand_in()))
    checks = result.json["checks"]
    assert [c for c in checks if c["status"] != "ok"] == [] and result.code == 0
    assert {(c["id"], c["api"]) for c in checks} == {(n, api) for n in DEFECTS for api in APIS}


def test_there_is_a_defect_for_each_check():
    assert {case.name for case in open_checks(None)} == set(DEFECTS) and len(DEFECTS) >= 30


@pytest.mark.parametrize("name", [name for name in DEFECTS if name != "token-past-tag"])
def test_a_check_finds_its_defect(running, name):
    result = examined(running(stand_in(*DEFECTS[name])), "--scenarios", name)
    broken = [check for check in result.json["checks"] if check["status"] == "broken"]
    assert {check["api"] for check in broken} == set(APIS) - UNSEEN.get(name, set())
    assert all(check["fix"] and check["curl"] for check in broken)
    assert (result.code, result.error["error"]) == (1, "check_broken")


def test_a_crash_is_a_finding_and_the_rest_is_still_reported(running):
    server = running(stand_in(*DEFECTS["token-past-tag"]))
    result = examined(server, "--scenarios", "token-past-tag", "stream-same")
    *before, crash = [check for check in result.json["checks"] if check["status"] != "untested"]
    assert [check["status"] for check in before] == ["ok"] * 3
    assert (crash["id"], crash["status"]) == ("token-past-tag", "broken")
    assert "crashed" in crash["summary"]
    assert result.json["checks"][-1]["summary"] == "The server crashed on token-past-tag."
