"""The server, model and key that `TOOL_EVAL_*` variables and `.env` name."""

import io
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from callproof._events import warn
from callproof._text import read_text
from callproof.errors import InvalidInputError

_SETTINGS = ("BASE_URL", "HOST", "PORT", "MODEL", "API_KEY")


@dataclass(frozen=True)
class Defaults:
    base_url: str | None
    model: str | None
    api_key: str | None = field(repr=False)


def read_defaults() -> Defaults:
    """`.env` never overrides the environment."""
    environment, file = _settings(os.environ), _settings(_dotenv(Path(".env")))
    both = file | environment
    if "BASE_URL" in environment or ("BASE_URL" in file and "HOST" not in environment):
        url = both["BASE_URL"]
    elif "HOST" in both or "PORT" in both:
        host = both.get("HOST", "localhost").rstrip("/")
        is_bare_ipv6 = host.count(":") > 1 and host[0] != "[" and "/" not in host
        url = f"[{host}]" if is_bare_ipv6 else host
        url += f":{both['PORT']}" if "PORT" in both else ""
    else:
        url = None
    return Defaults(url, both.get("MODEL"), both.get("API_KEY"))


def _settings(variables: Mapping[str, str]) -> dict[str, str]:
    values = {name: variables.get(f"TOOL_EVAL_{name}", "").strip() for name in _SETTINGS}
    return {name: value for name, value in values.items() if value}


def _dotenv(path: Path) -> dict[str, str]:
    if not path.is_file():
        return {}
    # Not `dotenv_values`, which skips a line that it cannot read.
    from dotenv.parser import parse_stream

    variables = {}
    for entry in parse_stream(io.StringIO(read_text(path))):
        text = entry.original.string
        blank_lines = text.count("\n") - text.lstrip().count("\n")
        place = f"{path}:{entry.original.line + blank_lines}"
        if entry.key and entry.key.isidentifier() and entry.value is not None:
            variables[entry.key.upper()] = entry.value
            if "${" in entry.value and entry.key.upper().startswith("TOOL_EVAL_"):
                warn(f"{place}: ${{…}} is not expanded, so the value is taken as written")
        elif (entry.error or entry.key) and "TOOL_EVAL_" in text.upper():
            raise InvalidInputError(f"{place}: not of the form NAME=value")
        elif entry.error:
            warn(f"{place}: not of the form NAME=value, so it is ignored")
    return variables
