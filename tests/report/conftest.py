from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pytest

from support import unavailable
from support.browser import chromium, chromium_path
from support.cli import cli, write_rows
from support.runs import ping_case, scripted_run

HOSTILE = (
    "</div></details></script></style><script>document.title='run'</script>"
    '<img src="x.png" onerror="document.title=1"> ]]> [link](y.html) ![image](z.png) '
    "**bold** `code` | cell\n# heading\n\x1b[31m\x1b]0;title\x07\x00\u202e\uffff {{ 7 * 7 }}"
)


@pytest.fixture
def open_report():
    """Opens the report of some runs. The test fails on a console message or a request.

    The browser starts late, as Playwright's event loop would stop a run in this process.
    """
    if not chromium_path():
        unavailable("needs chromium on PATH")
    seen, stack = [], ExitStack()
    browser = cache(lambda: stack.enter_context(chromium()))

    def start(*runs, at="", **settings):
        assert cli("report", *runs, "--html", "report.html").code == 0
        page, address = browser().new_page(**settings), Path("report.html").resolve().as_uri()
        page.on(
            "request", lambda request: request.url.startswith(address) or seen.append(request.url)
        )
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: seen.append(str(what)))
        page.goto(address + at)
        return page

    with stack:
        yield start
    assert seen == []


@pytest.fixture
def hostile():
    return HOSTILE


@pytest.fixture
def hostile_runs(serve, tmp_path):
    """Two runs in which a reply, a call, a prompt, a model and a file name all hold markup."""
    rows = [ping_case("c0", system=HOSTILE, category="K"), ping_case("c1", category="A")]
    suite = write_rows(tmp_path / "<i>_[a](b)&.jsonl", *rows)
    outcomes = {"c0": HOSTILE + "\ud800", "c1": [{HOSTILE: {HOSTILE: HOSTILE}}]}
    return [
        scripted_run(serve, suite, {}, model="plain")["run_id"],
        scripted_run(serve, suite, outcomes, "--system-prompt", HOSTILE, model=HOSTILE)["run_id"],
    ]
