"""`callproof import`: conversations, or another tool's cases, to our source JSONL."""

import shlex
from pathlib import Path
from typing import Annotated

from callproof._cli import output
from callproof._cli.parameters import JsonFlag, argument, option, switch
from callproof._model.outputs import ImportResult
from callproof._text import count, suggestion
from callproof.errors import InvalidInputError

_FORMATS = ("chat", "bfcl", "mcpx")


def import_cases(
    kind: Annotated[str, argument("|".join(_FORMATS), "Conversations, or whose cases.")],
    path: Annotated[str, argument("PATH", "A file or folder; for chat also owner/repo[@rev].")],
    out: Annotated[Path, option("DIR", "The source folder to write.")],
    tools: Annotated[Path | None, option("FILE", "For conversations that list no tools.")] = None,
    text_turns: Annotated[
        bool, switch("--text-turns", "Also make a case of each turn without a call.")
    ] = False,
    config: Annotated[str | None, option("NAME", "A dataset's config.")] = None,
    split: Annotated[str | None, option("NAME", "A dataset's split.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Turn conversations, or another tool's cases, into a source folder."""
    from callproof._importers.bfcl import import_bfcl
    from callproof._importers.chat import import_chat
    from callproof._importers.imported import write_source
    from callproof._importers.mcpx import import_mcpx

    out = out.expanduser()
    if kind.lower() not in _FORMATS:
        raise InvalidInputError(
            f'Cannot import "{kind}"{suggestion(kind, _FORMATS)}. '
            f"The formats are: {', '.join(_FORMATS)}."
        )
    if kind.lower() == "chat":
        tools = tools.expanduser() if tools else None
        result = import_chat(
            path, out, tools=tools, text_turns=text_turns, config=config, split=split
        )
    elif tools or text_turns or config or split:
        raise InvalidInputError(
            "--tools, --text-turns, --config and --split are for `import chat`."
        )
    else:
        read = import_bfcl if kind.lower() == "bfcl" else import_mcpx
        result = write_source(read(Path(path).expanduser()), out)
    if as_json:
        output.print_json(result)
    else:
        _say(result)


def _say(result: ImportResult) -> None:
    for name, size in result["files"].items():
        output.say(f"{name}: {count(size, 'case')}")
    lists = {
        "Left out:": result["skipped"],
        "Kept, so that the totals match the source's:": result["unpassable"],
    }
    for title, lines in lists.items():
        if lines:
            output.say("\n  ".join((title, *lines)))
    for note in result["notes"]:
        output.say(note)
    output.say(f"Wrote {count(result['cases'], 'case')} to {result['out']}.")
    output.say(f"Run them with: callproof --suite {shlex.quote(result['out'])} --base-url URL")
