"""`callproof shim`."""

import sys
from pathlib import Path
from typing import Annotated

from callproof._cli import output
from callproof._cli.parameters import option, switch
from callproof._json_data import Object, brief, loads
from callproof._text import NOT_UTF8, encoding_of, read_text
from callproof.errors import InvalidInputError

_MAX_BYTES = 16_000_000


def shim(
    tools: Annotated[Path | None, option("FILE", "A JSON list, or a request with `tools`.")] = None,
    as_json: Annotated[bool, switch("--json", "The output is always JSON.")] = False,
) -> None:
    """Recover tool calls from a reply's text on stdin."""
    from callproof.shim import recover

    offered = _read_tools(tools) if tools else None
    output.print_json(vars(recover(_read_reply(), offered)))


def _read_reply() -> str:
    if output.is_interactive():
        output.tell("Paste the reply's text, then press Ctrl-D.")
    raw = sys.stdin.buffer.read(_MAX_BYTES + 1) if sys.stdin else b""
    if len(raw) > _MAX_BYTES:
        raise InvalidInputError(f"stdin: longer than the limit of {_MAX_BYTES:,} bytes")
    try:
        text = raw.decode(encoding_of(raw), "surrogatepass")
    except UnicodeError:
        raise InvalidInputError(f"stdin: {NOT_UTF8}") from None
    # A Windows editor or pipe rewrites every line end; a model that writes CRLF mixes the two.
    return text.replace("\r\n", "\n") if text.count("\r\n") == text.count("\n") else text


def _read_tools(path: Path) -> list[Object]:
    text = read_text(path)
    try:
        document = loads(text)
    except ValueError as error:
        line, cause = getattr(error, "lineno", 1), getattr(error, "msg", error)
        raise InvalidInputError(f"{path}:{line}: not one JSON list of tools: {cause}") from None
    listed = document.get("tools", [document]) if isinstance(document, dict) else document
    if not isinstance(listed, list):
        raise InvalidInputError(f"{path}: expected a list of tools, not {brief(listed)}")
    for number, tool in enumerate(listed, 1):
        function = tool.get("function", tool) if isinstance(tool, dict) else None
        if not isinstance(function, dict) or not isinstance(function.get("name"), str):
            raise InvalidInputError(f'{path}: tool {number} has no "name": {brief(tool)}')
        if not isinstance(function.get("parameters") or {}, dict):
            raise InvalidInputError(f'{path}: the "parameters" of tool {number} are not an object')
    return listed
