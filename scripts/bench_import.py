"""The peak memory of `import chat` at two sizes, and the time that `grade` takes."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import callproof

SIZES = (10_000, 100_000)
ROUNDS = 2000


def conversation(number: int) -> dict[str, object]:
    """Each has a schema of its own, so that no cache is flattered."""
    parameters = {"properties": {"parcel": {"type": "string", "description": f"Depot {number}."}}}
    call = {"function": {"name": "track", "arguments": {"parcel": f"P-{number}"}}}
    return {
        "messages": [
            {"role": "user", "content": f"Where is parcel P-{number}?"},
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "content": "At the depot."},
            {"role": "assistant", "content": "It is at the depot."},
        ],
        "tools": [{"name": "track", "parameters": {"type": "object"} | parameters}],
    }


def pieces(size: int, suffix: str) -> Iterator[str]:
    opening, between, closing = ("[", ",\n", "]") if suffix == ".json" else ("", "\n", "\n")
    for number in range(size):
        yield (between if number else opening) + json.dumps(conversation(number))
    yield closing


def imported(folder: Path, size: int, suffix: str) -> tuple[float, float]:
    """Megabytes and seconds."""
    log = folder / f"log-{size}{suffix}"
    with log.open("w") as file:
        file.writelines(pieces(size, suffix))
    command = [sys.executable, "-m", "callproof", "import", "chat", str(log), f"--out={log}.d"]
    started = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit(f"Importing {log} failed.")
    return usage.ru_maxrss / 1024, time.perf_counter() - started


def grade_ms(rows: list[dict[str, object]]) -> float:
    """The median, for a right call in raw text."""
    times = []
    for row in rows:
        parcel = str(row["user"]).split()[-1].rstrip("?")
        call = json.dumps({"name": "track", "arguments": {"parcel": parcel}})
        messages = [{"role": "assistant", "content": f"<tool_call>{call}</tool_call>"}]
        started = time.perf_counter()
        result = callproof.grade(row, messages)
        times.append(time.perf_counter() - started)
        assert result.shim_status == "pass"
    return 1000 * statistics.median(times)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for suffix in (".jsonl", ".json"):
            (small, _), (large, seconds) = (imported(Path(scratch), n, suffix) for n in SIZES)
            print(
                f"{suffix}: {small:.0f} MB for {SIZES[0]:,} conversations and {large:.0f} MB for "
                f"{SIZES[1]:,} ({large / small:.2f} times), which took {seconds:.0f} s"
            )
        rows = callproof.load(Path(scratch, f"log-{SIZES[0]}.jsonl.d"))[:ROUNDS]
    print(f"grade, a new row each time: {grade_ms(rows):.2f} ms")
    print(f"grade, the same row again: {grade_ms(rows[:1] * ROUNDS):.2f} ms")


if __name__ == "__main__":
    main()
