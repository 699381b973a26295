"""Time and peak memory of `callproof verify` on large runs: `python scripts/bench_verify.py`.

Each run is the gate's first case under many names, answered rightly by a script in this process.
"""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from callproof import __version__
from callproof._connect.exchange import Exchange
from callproof._connect.replies import read_reply
from callproof._data.load import open_suite
from callproof._json import Object
from callproof._results.records import record_head
from callproof._results.store import Draft, Run
from callproof._run.completion import write_result
from callproof._run.episode import Episode
from callproof._run.options import OPERATION, SAMPLING, SELECTION, Options

_CALL = {"id": "1", "function": {"name": "get_tides", "arguments": '{"port": "Brest"}'}}
_RESPONSE = {"choices": [{"message": {"content": None, "tool_calls": [_CALL]}}]}
_FIELDS = {"model": "script", "temperature": 0.0, "max_tokens": 4096}


async def answer(request: Object) -> Exchange:
    return Exchange(request=_FIELDS | request, response=_RESPONSE, reply=read_reply(_RESPONSE))


async def make_run(folder: Path, size: int) -> Run:
    row = json.loads(next(iter(open_suite("gate").cases)).scored_json)
    with (folder / "cases.jsonl").open("w") as file:
        for number in range(size):
            file.write(json.dumps(row | dict.fromkeys(("name", "family"), f"c{number}")) + "\n")
    draft = Draft(folder)
    draft.add(open_suite(str(folder / "cases.jsonl")))
    config = {name: getattr(Options(), name) for name in SAMPLING + SELECTION + OPERATION}
    config |= _FIELDS | {"backend": "unknown", "adapted": {}}
    settings = {"callproof_version": __version__, "retried_failed": False, "warnings": []}
    run = draft.publish(settings | {"config": config, "server": {"backend": "unknown"}})
    with run.journal() as journal:
        for index, case in run.cases():
            episode = Episode(case, answer)
            await episode.play()
            exchanges = {"exchanges": episode.stored_exchanges()}
            journal.append(record_head(case, index, 0) | episode.grades() | exchanges)
    write_result(run)
    return run


def measure(size: int) -> str:
    with tempfile.TemporaryDirectory() as folder:
        # In a process of its own: a child's peak memory starts from its parent's.
        made = subprocess.check_output([sys.executable, __file__, folder, str(size)], text=True)
        command = [sys.executable, "-m", "callproof", "verify", made.strip()]
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit(f"The run of {size:,} cases did not verify.")
    return (
        f"| {size:,} | {usage.ru_utime + usage.ru_stime:.1f} s | {usage.ru_maxrss / 1024:.0f} MB |"
    )


if __name__ == "__main__":
    if sys.argv[1:]:
        print(asyncio.run(make_run(Path(sys.argv[1]), int(sys.argv[2]))).folder)
    else:
        print("| Cases | CPU time | Peak memory |\n|--:|--:|--:|")
        for cases in (1000, 10_000, 100_000):
            print(measure(cases), flush=True)
