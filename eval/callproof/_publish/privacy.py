"""Keeps addresses and local paths out of what is published."""

import re
from typing import Any

from callproof._connect.secrets import REDACTED

_PLACE = re.compile(
    r"[a-z][a-z0-9+.-]{0,20}://[^\s\"'<>]+"  # a URL
    r"|\b\d{1,3}(?:\.\d{1,3}){3}(?::\d+)?\b"  # an IP address
    r"|(?<![\w.-])(?:localhost(?::\d+)?|[a-z][\w.-]{0,250}:\d{2,5}"  # a host with its port
    r"|[\w.-]{1,250}\.(?:local|internal|lan|corp))\b"
    r"|(?<![\w/<.])(?:~|\.\.?|/[\w.@-]+)/[^\s\"'<>]+"  # a POSIX path
    r"|(?:\b[a-z]:|\\\\[\w.-]+)\\[^\s\"'<>]+",  # a Windows path
    re.IGNORECASE,
)
_PRIVATE_NAME = re.compile(r"header|host|url|api_base|endpoint|(?:^|_)(?:path|dir|user)$", re.I)


def without_places(value: Any) -> Any:
    """JSON with whatever looks like a URL, an address or a path blanked out."""
    if isinstance(value, dict):
        return {name: without_places(item) for name, item in value.items()}
    if isinstance(value, list):
        return [without_places(item) for item in value]
    return _PLACE.sub(REDACTED, value) if isinstance(value, str) else value


def public_settings(value: Any) -> Any:
    """Request fields, such as a gateway's `api_base`, that may say where the model was served."""
    if not isinstance(value, dict):
        return without_places(value)
    return {
        name: REDACTED if item and _PRIVATE_NAME.search(name) else public_settings(item)
        for name, item in value.items()
    }
