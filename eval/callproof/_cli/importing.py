"""`callproof import`: another tool's cases to our source JSONL."""

import importlib
import shlex
from pathlib import Path
from typing import Annotated

from callproof._cli import output
from callproof._cli.parameters import JsonFlag, argument, option
from callproof._text import count, suggestion
from callproof.errors import InvalidInputError

# Format → "module:function". The function takes PATH and returns an `Imported`.
_IMPORTERS = {
    "bfcl": "callproof._importers.bfcl:import_bfcl",
    "mcpx": "callproof._importers.mcpx:import_mcpx",
}


def import_cases(
    kind: Annotated[str, argument("|".join(_IMPORTERS), "Whose cases.")],
    path: Annotated[Path, argument("PATH", "Their file or folder.")],
    out: Annotated[Path, option("DIR", "The source folder to write.")],
    as_json: JsonFlag = False,
) -> None:
    """Turn another tool's cases into a source folder."""
    from callproof._importers.imported import write_source

    if kind.lower() not in _IMPORTERS:
        raise InvalidInputError(
            f'Cannot import "{kind}"{suggestion(kind, _IMPORTERS)}. '
            f"The formats are: {', '.join(_IMPORTERS)}."
        )
    module, function = _IMPORTERS[kind.lower()].split(":")
    imported = getattr(importlib.import_module(module), function)(path.expanduser())
    write_source(imported, out := out.expanduser())
    sizes = {f"{stem}.jsonl": len(rows) for stem, rows in imported.files.items()}
    notes = {"skipped": imported.skipped, "unpassable": imported.unpassable}
    if as_json:
        output.print_json({"out": str(out), "cases": sum(sizes.values()), "files": sizes} | notes)
        return
    for name, size in sizes.items():
        output.say(f"{size:7,}  {name}")
    titles = {"skipped": "Left out:", "unpassable": "Kept, so that the totals match the source's:"}
    for key, lines in notes.items():
        if lines:
            output.say("\n  ".join((titles[key], *lines)))
    output.say(f"Wrote {count(sum(sizes.values()), 'case')} to {out}.")
    output.say(f"Run them with: callproof --suite {shlex.quote(str(out))}")
