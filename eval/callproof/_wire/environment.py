"""The server, model and key that `TOOL_EVAL_*` variables and `.env` name."""

import io
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from callproof._events import warn
from callproof._text import read_text
from callproof.errors import InvalidInputError

_SETTINGS = ("BASE_URL", "HOST", "PORT", "MODEL", "API_KEY")
_OUR_LINE = re.compile(r"[^#=]*?(TOOL_EVAL_\w+)", re.IGNORECASE)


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
    from dotenv import dotenv_values

    text = read_text(path)
    parsed = dotenv_values(stream=io.StringIO(text), interpolate=False)
    variables = {name.upper(): value for name, value in parsed.items() if value is not None}
    # The library skips a line that it cannot read, which must not happen to one of ours.
    for number, line in enumerate(text.split("\n"), 1):
        if ours := _OUR_LINE.match(line):
            if (value := variables.get(ours[1].upper())) is None:
                raise InvalidInputError(f"{path}:{number}: not of the form NAME=value")
            if "${" in value:
                warn(f"{path}:{number}: ${{…}} is not expanded, so the value is taken as written")
    return variables
