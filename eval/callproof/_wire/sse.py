"""A server's bytes as JSON: a whole body, or server-sent events."""

import json
import math
import re
from collections.abc import Iterator, Sequence

from callproof._json_data import Object, dig, loads
from callproof._wire.failures import http_failure
from callproof._wire.wire import Assembler

_LINE_END = re.compile(rb"\r\n|\r|\n")
_MAX_EVENT_LINES = 100
# Python servers write -Infinity among log probabilities, which must not void the reply.
_TOLERANT = json.JSONDecoder(
    parse_constant=str,
    parse_float=lambda text: text if math.isinf(float(text)) else float(text),
    parse_int=lambda text: text if math.isinf(float(text)) else int(text),
)


def parse_body(text: str) -> object:
    return loads(text, _TOLERANT)


def joined(parts: list[str]) -> str:
    """The halves of a surrogate pair may have come in two deltas."""
    return "".join(parts).encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")


def unnamed_events(events: Sequence[Object], text: str) -> Iterator[str]:
    """For an API whose clients go by the `event:` line."""
    if re.findall(r"(?m)^event: ?(\S+)", text) != [event.get("type") for event in events]:
        yield "An event lacks an `event:` line that names its type."


class _Recorder:
    """An assembler that only keeps the events."""

    outputs = 0

    def __init__(self) -> None:
        self.events: list[Object] = []

    def take(self, event: Object) -> None:
        self.events.append(event)

    def response(self) -> Object:
        return {}


def events_in(text: str) -> list[Object]:
    """Of a stream that has been read once."""
    recorder = _Recorder()
    EventStream(recorder).feed(f"{text}\n".encode(errors="surrogateescape"))
    return recorder.events


class EventStream:
    """Raises `ValueError` on what is not a stream of objects, and `Failure` on an error event."""

    def __init__(self, assembler: Assembler) -> None:
        self.assembler = assembler
        self.is_done = False
        self._line: list[bytes] = []
        self._data: list[str] = []

    def feed(self, chunk: bytes) -> None:
        *ended, rest = _LINE_END.split(chunk)
        for piece in ended:
            line, self._line = b"".join([*self._line, piece]), []
            self._take_line(line.decode("utf-8-sig", "surrogateescape"))
        self._line.append(rest)

    def response(self) -> Object:
        self.feed(b"\n")
        if self._data:
            raise ValueError("the stream holds an event that is not JSON")
        return self.assembler.response()

    def _take_line(self, line: str) -> None:
        name, _, value = line.partition(":")
        if name not in ("data", "error") or not value.strip():
            return
        if value.strip() == "[DONE]":
            self.is_done = True
            return
        self._data.append(value)
        try:
            event = parse_body("\n".join(self._data))
        except ValueError:
            if len(self._data) > _MAX_EVENT_LINES:  # an event may span lines, but not without end
                raise
            return
        self._data = []
        if name == "error" or dig(event, "error") or dig(event, "type") == "error":
            raise http_failure(
                200, event if name == "data" and dig(event, "error") else {"error": event}
            )
        if not isinstance(event, dict):
            raise ValueError("the stream holds an event that is not an object")
        self.assembler.take(event)
