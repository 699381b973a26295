"""Keep a bundled suite as it is now, so that results on it outlive later edits.

    python scripts/freeze_suite.py gate

This writes datasets_src/released/gate@VERSION/, which `--suite gate@VERSION` reads.
"""

import json
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import callproof
from callproof._data.bundle import RELEASED
from callproof._data.source import Source, open_source

ROOT = Path(__file__).resolve().parents[1]


def lines_of(source: Source) -> Iterator[str]:
    """Each row, and then a line for each of its variants."""
    for _, row in source.rows([]):
        variants = [{"vary": values} for values in row.pop("vary", ())]
        yield from (json.dumps(item, ensure_ascii=False) + "\n" for item in (row, *variants))


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with TemporaryDirectory() as scratch:
        built = callproof.build(ROOT / "datasets_src" / sys.argv[1], Path(scratch, "built"))
        target = ROOT / "datasets_src" / RELEASED / f"{built['name']}@{built['version']}"
        if target.exists():
            sys.exit(f"{target.name} is released, and never changes. Raise the version.")
        source = open_source(Path(scratch, "built", "source"))
        text = "".join(lines_of(source))
        for file in source.files:
            file.unlink()
        (source.path / "cases.jsonl").write_text(text, "utf-8", newline="\n")
        shutil.copytree(source.path, target)
    print(f"Froze {target.name}: {built['rows']:,} rows, {built['digest']}")


if __name__ == "__main__":
    main()
