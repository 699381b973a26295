"""Keeps keys out of all that is stored or shown, even when a server echoes them."""

import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

from callproof._json_data import Object, dumps, map_texts

REDACTED = "[redacted]"
_SECRET_NAME = re.compile(r"key|secret|passw|auth|credential|token$", re.IGNORECASE)


class Secrets:
    def __init__(self, values: Iterable[str | None]) -> None:
        spellings = {
            spelling
            for value in values
            if value and len(value) >= 4
            for spelling in (value, quote(value, safe=""), dumps(value)[1:-1])
        }
        self._all = sorted(spellings, key=len, reverse=True)
        # A placeholder key such as "none" or "ollama" is also a word that a model may write.
        self._distinct = [
            value
            for value in self._all
            if len(value) >= 12 or (len(value) >= 6 and not value.isalpha() and not value.isdigit())
        ]

    def hide(self, message: str) -> str:
        for value in self._all:
            message = message.replace(value, REDACTED)
        return message

    def hide_in_error(self, body: Any) -> Any:
        return replaced(body, dict.fromkeys(self._distinct, REDACTED))

    def hide_in_reply(self, body: object, case_request: Object) -> object:
        """`body` itself when it is clean. What the case itself says is no secret."""
        if not self._distinct:
            return body
        text = dumps(body)
        found = [value for value in self._distinct if dumps(value)[1:-1] in text]
        leaked = [value for value in found if value not in dumps(case_request)]
        return replaced(body, dict.fromkeys(leaked, REDACTED)) if leaked else body


def replaced(value: Any, replacements: dict[str, str]) -> Any:
    def change(text: str) -> str:
        for old, new in replacements.items():
            text = text.replace(old, new)
        return text

    return map_texts(value, change, keys=True)


def secrets_in(settings: object) -> list[str]:
    """The strings that JSON holds under names such as `api_key`."""
    if isinstance(settings, list):
        return [secret for item in settings for secret in secrets_in(item)]
    if not isinstance(settings, dict):
        return []
    found: list[str] = []
    for name, value in settings.items():
        is_secret = value and isinstance(value, str) and _SECRET_NAME.search(name)
        found += [value] if is_secret else secrets_in(value)
    return found


def without_secrets(settings: Object) -> Object:
    return dict(replaced(settings, dict.fromkeys(secrets_in(settings), REDACTED)))
