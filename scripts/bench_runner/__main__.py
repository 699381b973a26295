"""What the runner costs, beside its peers and the floor. docs/measurements.md has the method.

python scripts/bench_runner [cpu] [startup] [busy] [scale]

Needs Linux and the test environment. The peers are installed into callproof's cache.
"""

import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, build_opener

from callproof._paths import cache_folder

HERE = Path(__file__).resolve().parent
PEERS = {
    "tool-eval-bench": ["tool-eval-bench==3.0.0"],
    "inspect-ai": ["inspect-ai==0.3.298", "openai"],
}
CALLPROOF = [sys.executable, "-m", "callproof"]
CONCURRENCY = 8
# An installed package has its bytecode, and the peers do. A checkout must be allowed to write it.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


@dataclass(frozen=True)
class Cost:
    cpu: float
    wall: float
    peak_mb: float
    traffic: dict[str, Any]


def peer(name: str, program: str) -> str:
    folder, uv = cache_folder() / "peers" / name, [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "venv", "--allow-existing", "-p", sys.executable, folder], check=True)
    install = ["pip", "install", "--compile-bytecode", "-p", str(folder), *PEERS[name]]
    subprocess.run([*uv, *install], check=True)
    return str(folder / "bin" / program)


class Bench:
    def __init__(self, origin: str, folder: Path, closed_port: int) -> None:
        self.origin, self.url, self.folder = origin, f"{origin}/v1", folder
        nowhere = f"http://127.0.0.1:{closed_port}"  # so that nothing but the endpoint is reached
        self.environment = os.environ | {
            "CALLPROOF_HOME": str(folder),
            "XDG_DATA_HOME": str(folder),
            "no_proxy": "127.0.0.1",
            "http_proxy": nowhere,
            "https_proxy": nowhere,
        }

    def reset(self, latency: float = 0) -> Any:
        with build_opener(ProxyHandler({})).open(f"{self.origin}/reset?latency={latency}") as reply:
            return json.load(reply)

    def cost(self, *command: object, latency: float = 0) -> Cost:
        self.reset(latency)
        log, started = self.folder / "output.log", time.perf_counter()
        with log.open("w") as output:
            process = subprocess.Popen(
                list(map(str, command)),
                cwd=self.folder,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"{command} failed:\n{log.read_text()[-2000:]}")
        wall = time.perf_counter() - started
        return Cost(usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss / 1024, self.reset())

    def run(self, *flags: object, latency: float = 0) -> Cost:
        common = ("--base-url", self.url, "--json-file", "envelope.json")
        return self.cost(*CALLPROOF, *common, *flags, latency=latency)

    def last_run(self) -> Path:
        return max((self.folder / "runs").glob("2*/run.json"), key=os.path.getmtime).parent

    def gate_rows(self, rows: int) -> Path:
        schema = {"type": "object", "properties": {"host": {"type": "string"}}}
        shared = {"tools": [{"name": "ping", "parameters": schema}], "expect_tool": "ping"}
        path = self.folder / f"rows-{rows}.jsonl"
        with path.open("w") as file:
            for number in range(rows):
                row = {"name": f"case-{number}", "user": f"Is host{number} up?"} | shared
                file.write(json.dumps(row) + "\n")
        return path


def requests_of(run: Path) -> Iterator[str]:
    with (run / "results.jsonl").open() as records:
        for record in map(json.loads, records):
            yield from (json.dumps(exchange["request"]) + "\n" for exchange in record["exchanges"])


def cpu(bench: Bench) -> None:
    """Each tool does a small job and one ten times its size; start-up cancels out."""
    tool_eval = [peer("tool-eval-bench", "tool-eval-bench"), "--base-url", bench.url, "--json"]
    inspect = [peer("inspect-ai", "python"), HERE / "inspect_task.py", bench.url]
    runs: dict[int, Path] = {}

    def ours(size: int) -> Cost:
        cost = bench.run("--variants", size, "--concurrency", CONCURRENCY)
        runs[size] = bench.last_run()
        with (bench.folder / f"requests-{size}.jsonl").open("w") as file:
            file.writelines(requests_of(runs[size]))
        return cost

    jobs: dict[str, Callable[[int], Cost]] = {
        "callproof": ours,
        "bare AsyncOpenAI loop": lambda size: bench.cost(
            sys.executable, HERE / "floor.py", bench.url, f"requests-{size}.jsonl", CONCURRENCY
        ),
        "tool-eval-bench": lambda size: bench.cost(
            *tool_eval, "--trials", size, "--parallel", CONCURRENCY
        ),
        "inspect-ai": lambda size: bench.cost(*inspect, runs[size] / "cases.jsonl", CONCURRENCY),
    }
    rounds = [{name: (job(1), job(10)) for name, job in jobs.items()} for _ in range(3)]
    print("| | CPU per request, ms | Requests | Peak memory, MB |\n|---|--:|--:|--:|")
    for name in jobs:
        pairs = [costs[name] for costs in rounds]
        each = statistics.median(
            (large.cpu - small.cpu) / (large.traffic["requests"] - small.traffic["requests"])
            for small, large in pairs
        )
        large = pairs[0][1]
        print(
            f"| {name} | {1000 * each:.2f} | {large.traffic['requests']:,} | {large.peak_mb:.0f} |"
        )


def startup(bench: Bench) -> None:
    programs = {
        "callproof": CALLPROOF,
        "tool-eval-bench": [peer("tool-eval-bench", "tool-eval-bench")],
    }
    print("| CPU, s | `--help` | `--dry-run` |\n|---|--:|--:|")
    commands = [(name, flag) for name in programs for flag in ("--help", "--dry-run")]
    rounds = [{(n, f): bench.cost(*programs[n], f).cpu for n, f in commands} for _ in range(11)]
    for name in programs:
        seconds = (statistics.median(r[c] for r in rounds) for c in commands if c[0] == name)
        print("| {} | {:.2f} | {:.2f} |".format(name, *seconds))


def busy(bench: Bench) -> None:
    cost = bench.run("--suite", bench.gate_rows(5000), "--concurrency", 64, latency=0.2)
    ideal, span = cost.traffic["busy"] / 64, cost.traffic["last"] - cost.traffic["first"]
    print(f"64 slots at 0.2 s, 5,000 cases: {ideal / span:.1%} busy from first request to last,")
    print(f"{ideal / cost.wall:.1%} over the whole command.")


def scale(bench: Bench) -> None:
    costs = []
    for rows in (10_000, 100_000):
        built = bench.folder / f"built-{rows}"
        costs.append(
            {
                "build": bench.cost(*CALLPROOF, "build", bench.gate_rows(rows), "--out", built),
                "run": bench.run("--suite", built, "--concurrency", CONCURRENCY),
                "verify": bench.cost(*CALLPROOF, "verify", bench.last_run()),
            }
        )
    print("| 10,000 → 100,000 cases | Time, s | Peak memory, MB |\n|---|--:|--:|")
    for name, small in costs[0].items():
        large = costs[1][name]
        print(
            f"| `{name}` | {small.wall:.1f} → {large.wall:.1f} ({large.wall / small.wall:.1f}×) | "
            f"{small.peak_mb:.0f} → {large.peak_mb:.0f} ({large.peak_mb / small.peak_mb:.2f}×) |"
        )


def main() -> None:
    parts = {part.__name__: part for part in (cpu, startup, busy, scale)}
    if set(sys.argv[1:]) - parts.keys():
        sys.exit(__doc__)
    command = [sys.executable, str(HERE / "endpoint.py")]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as endpoint,
        tempfile.TemporaryDirectory() as folder,
        socket.socket() as closed,
    ):
        try:
            assert endpoint.stdout
            closed.bind(("127.0.0.1", 0))
            bench = Bench(endpoint.stdout.readline().strip(), Path(folder), closed.getsockname()[1])
            for name in sys.argv[1:] or parts:
                parts[name](bench)
                print(flush=True)
        finally:
            endpoint.terminate()


if __name__ == "__main__":
    main()
