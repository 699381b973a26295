"""How long a report of many cases takes to write, and to open and filter in Chromium.

python scripts/bench_report.py [--cases 1000] [--runs 1]

The cases are the bundled scenarios, repeated. A scripted endpoint plays their reference solutions,
but refuses some and leaves others' calls as markup. Exits 1 if opening takes 2 s or more.
"""

import argparse
import importlib
import os
import statistics
import sys
import tempfile
import time
import zlib
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import callproof
from callproof._data.suites import open_suite
from callproof._model.case import Case

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
browser, cards, cli, endpoint = (
    importlib.import_module(f"support.{name}") for name in ("browser", "cards", "cli", "endpoint")
)

LIMIT_SECONDS = 2.0
OPENINGS = 5
PAINTED = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


def make_run(cases: list[Case], number: int) -> str:
    def spoil(step: Any) -> Any:
        luck = zlib.crc32(f"{number}{step}".encode()) % 20
        return {0: "I cannot do that.", 1: cards.in_markup(step)}.get(luck, step)

    rows = [case.row() | {"name": f"{case.name}-{at}"} for at, case in enumerate(cases)]
    server = endpoint.FakeEndpoint(endpoint.reference_player("scenarios", spoil))
    try:
        return str(
            callproof.evaluate(
                rows, base_url=server.url, variants="all", hardmode=True, persist=True
            )["run_id"]
        )
    finally:
        server.stop()


def browse(page_file: Path, cases: int) -> list[tuple[float, float]]:
    """For each fresh page: the seconds until it is painted, and until a search is."""
    timings = []
    with browser.chromium() as chromium:
        for _ in range(OPENINGS):
            page, started = chromium.new_page(), time.perf_counter()
            page.goto(page_file.as_uri())
            page.evaluate(PAINTED)
            opened = time.perf_counter()
            assert page.inner_text("#count") == f"{cases:,} of {cases:,}"
            typed = time.perf_counter()
            page.fill("#search", "cannot do that")
            page.evaluate(PAINTED)
            timings.append((opened - started, time.perf_counter() - typed))
            page.close()
    return timings


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=1000)
    parser.add_argument("--runs", type=int, default=1)
    options = parser.parse_args()
    cases = list(islice(cycle(open_suite("scenarios").cases), options.cases))
    with tempfile.TemporaryDirectory() as folder:
        os.environ["CALLPROOF_HOME"], page_file = folder, Path(folder, "report.html")
        runs = [make_run(cases, number) for number in range(options.runs)]
        started = time.perf_counter()
        written = cli.spawn("report", *runs, "--html", page_file, "--max-cases", len(cases))
        assert written.code == 0, written.err
        size = page_file.stat().st_size / 1e6
        print(f"Write: {time.perf_counter() - started:.2f} s, {size:.1f} MB")
        openings, searches = zip(*browse(page_file, len(cases)), strict=True)
    for name, seconds in (("Open", openings), ("Search", searches)):
        print(f"{name}: median {statistics.median(seconds):.2f} s, slowest {max(seconds):.2f} s")
    return int(max(openings) >= LIMIT_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
