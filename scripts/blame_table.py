"""How often a verdict names the true side, for the table in docs/measurements.md.

python scripts/blame_table.py                   on llama-server and Ollama, which it starts
python scripts/blame_table.py --write DIR       write the puppet, for a server of your own
python scripts/blame_table.py --base-url URL --model NAME

The puppet writes known texts, right and wrong, so the true side of each lost point is known.
"""

import argparse
import importlib
import logging
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

from callproof._puppet import write_puppet

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
scripts, servers = (importlib.import_module(f"support.{n}") for n in ("blame_scripts", "puppet"))

VERDICTS = ("true", "unknown", "unnoticed", "opposite")


def print_rows(url: str, model: str) -> None:
    for stream in (False, True):
        envelope = scripts.run_scripts(url, model, stream)
        verdicts, server = scripts.verdicts(envelope), envelope["server"]
        counts = " | ".join(str(Counter(verdicts.values())[name]) for name in VERDICTS)
        others = ", ".join(f"{name} ({kind})" for name, kind in verdicts.items() if kind != "true")
        how = "streamed" if stream else "whole"
        print(f"| {server['backend']} {server['build'] or ''} | {how} | {counts} | {others} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", type=Path)
    parser.add_argument("--base-url")
    parser.add_argument("--model", default=servers.MODEL)
    arguments = parser.parse_args()
    if arguments.write:
        return write_puppet(arguments.write, scripts.texts())
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as home:
        os.environ["CALLPROOF_HOME"] = home
        print(f"| Server | Replies | {' | '.join(VERDICTS)} | |")
        if arguments.base_url:
            return print_rows(arguments.base_url, arguments.model)
        write_puppet(puppet := Path(home, "puppet"), scripts.texts())
        for serve in (servers.puppet_on_llama_server, servers.puppet_on_ollama):
            with serve(puppet, context=scripts.CONTEXT) as url:
                print_rows(url, servers.MODEL)


if __name__ == "__main__":
    main()
