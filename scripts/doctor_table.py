"""Write the table of docs/measurements.md on what the doctor finds on three real servers.

python scripts/doctor_table.py TRANSFORMERS

It starts each server itself. TRANSFORMERS is the `transformers` program of an environment that
has `transformers[serving]`, torch, requests and pillow.
"""

import argparse
import importlib
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from callproof._demo.keeper import log_tail, supervised
from callproof._demo.llama import MEASURED_BUILD
from callproof._demo.server import free_port
from callproof._json_data import Object

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))
servers, llama = (importlib.import_module(f"support.{name}") for name in ("puppet", "llama"))

PAGE = ROOT / "docs" / "measurements.md"
CONTEXT = 4096
CALLPROOF = [sys.executable, "-m", "callproof"]


@contextmanager
def on_transformers(program: str, folder: Path) -> Iterator[str]:
    port = free_port()
    url = f"http://127.0.0.1:{port}/v1"
    command = [program, "serve", str(folder / "puppet-hf"), "--host=127.0.0.1", f"--port={port}"]
    with (
        tempfile.TemporaryFile() as log,
        supervised(command, stdout=log, stderr=log, env=os.environ) as server,
    ):
        while not llama.is_listening(url):
            if server.poll() is not None:
                sys.exit(f"{program} did not start:\n{log_tail(log)}")
            time.sleep(0.2)
        yield url


def examined(url: str) -> tuple[Object, float]:
    started = time.perf_counter()
    command = [*CALLPROOF, "doctor", "--base-url", url, "--may-crash", "--json"]
    report = json.loads(subprocess.run(command, capture_output=True, text=True).stdout)
    return report, time.perf_counter() - started


def cell(report: Object, name: str) -> str:
    """The APIs over which the check is broken."""
    own = [c for c in report["checks"] if c["id"] == name and c["status"] != "unsupported"]
    broken = list(dict.fromkeys(check["api"] for check in own if check["status"] == "broken"))
    if not broken:
        return "ok" if any(check["status"] == "ok" for check in own) else "untested"
    return "all" if len(broken) == len({check["api"] for check in own}) else ", ".join(broken)


def table(visits: dict[str, tuple[Object, float]]) -> str:
    reports = [report for report, _ in visits.values()]
    names = dict.fromkeys(check["id"] for check in reports[0]["checks"])
    rows = [[f"`{name}`", *(cell(report, name) for report in reports)] for name in names]
    listed = [row for row in rows if set(row[1:]) != {"ok"}]
    lines = [
        ["Check", *visits],
        ["---"] * (len(visits) + 1),
        *listed,
        [f"The other {len(rows) - len(listed)}", *["ok"] * len(visits)],
        ["Seconds for the whole visit", *(f"{seconds:.0f}" for _, seconds in visits.values())],
    ]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("transformers")
    program = parser.parse_args().transformers
    version = subprocess.check_output([program, "version"], text=True).strip()
    with tempfile.TemporaryDirectory() as scratch:
        folder, visits = Path(scratch), {}
        subprocess.run([*CALLPROOF, "puppet", "--out", scratch], check=True, capture_output=True)
        with servers.puppet_on_llama_server(folder, context=CONTEXT) as url:
            visits[f"llama-server {MEASURED_BUILD}"] = examined(url)
        with servers.puppet_on_ollama(folder, context=CONTEXT) as url:
            visit = examined(url)
            visits[f"Ollama {visit[0]['server']['build']}"] = visit
        with on_transformers(program, folder) as url:
            visits[f"transformers serve {version}"] = examined(url)
    earlier = r"(?m)^\| Check \| llama-server.*\n(\|.*\n)*"
    PAGE.write_text(re.sub(earlier, table(visits), PAGE.read_text()))


if __name__ == "__main__":
    main()
