"""Keeps addresses and local paths out of what is published."""

import re
import socket
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from callproof._cases.case import Case
from callproof._connect.secrets import REDACTED
from callproof._json import Object, dumps_line
from callproof._results.store import Run
from callproof._run.options import SAMPLING, SELECTION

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
_PRIVATE_ADDRESS = re.compile(
    r"\b(?:(?:10|127)\.\d+|192\.168|169\.254|172\.(?:1[6-9]|2\d|3[01]))\.\d+\.\d+(?::\d+)?\b"
    r"|\blocalhost:\d+|\b[\w.-]{1,250}\.(?:local|internal|lan|corp)\b(?::\d+)?",
    re.IGNORECASE,
)
# Allow-lists: what a later version adds to a run stays private until it is named here.
_SETTINGS = ("format", "run_id", "started", "callproof_version", "retried_failed", "datasets")
_CONFIG = ("model", "backend", "weights_sha256", "adapted", "weight_by_difficulty", "filler")
_JUDGE = ("model", "prompt_version", "backend", "quantization", "max_tokens")
_EXCHANGE = ("branch", "status", "ms", "ttft_ms", "retries")
_REPLY = ("choices", "usage")


def without_places(value: Any) -> Any:
    """JSON with whatever looks like a URL, an address or a path blanked out."""
    return _blanked(value, _PLACE)


def _blanked(value: Any, pattern: re.Pattern[str]) -> Any:
    if isinstance(value, dict):
        return {name: _blanked(item, pattern) for name, item in value.items()}
    if isinstance(value, list):
        return [_blanked(item, pattern) for item in value]
    return pattern.sub(REDACTED, value) if isinstance(value, str) else value


def public_settings(value: Any) -> Any:
    """Request fields, such as a gateway's `api_base`, that may say where the model was served."""
    if not isinstance(value, dict):
        return without_places(value)
    return {
        name: REDACTED if item and _PRIVATE_NAME.search(name) else public_settings(item)
        for name, item in value.items()
    }


class Scrubber:
    """The public form of a run: its `settings`, and each `record`."""

    def __init__(self, run: Run) -> None:
        config, judge = run.config, run.config.get("judge", {})
        urls = [urlsplit(holder.get("base_url") or "") for holder in (config, judge)]
        in_prompt = _PRIVATE_ADDRESS.findall(config["system_prompt"] or "")
        hosts = {socket.gethostname(), *(url.hostname or "" for url in urls)}
        # A host named like a word ("ollama", "ubuntu") is also something that a model may say.
        distinct = {host for host in hosts if len(host) > 5 and not host.isalpha()}
        folders = {str(Path.home()), str(run.folder.resolve().parent)}
        self._hosts = _any_of(hosts)
        self._private = {*(u.netloc for u in urls if u.port), *distinct, *in_prompt, *folders} - {
            "/"
        }
        self._pattern = _any_of(self._private)
        self._extra_fields = list(config["extra_body"])
        public = _only(config, _CONFIG + SAMPLING + SELECTION)
        public["extra_body"] = public_settings(config["extra_body"])
        for name in ("extra_body", "system_prompt", "backend"):
            public[name] = _blanked(public[name], self._pattern)
        if judge:
            public["judge"] = _only(judge, _JUDGE)
            public["mcp"] = _blanked(without_places(config.get("mcp", [])), self._pattern)
        self.settings: Object = _only(run.settings, _SETTINGS) | {
            "config": public,
            "server": run.server,
            "warnings": [],
        }

    def record(self, record: Object, case: Case) -> Object:
        """What the case itself says is no secret."""
        secret = {text for text in self._private if dumps_line(text)[1:-1] not in case.scored_json}
        secret |= set() if case.task is None else {record["workdir"]}
        pattern = self._pattern if secret == self._private else _any_of(secret)
        public = _blanked(_only(record, ("workdir", "date", "tool_results")), pattern)
        for name, exchanges in _only(record, ("exchanges", "judge_exchanges")).items():
            public[name] = [self._exchange(stored, pattern) for stored in exchanges]
        return dict(public)

    def _exchange(self, stored: Object, pattern: re.Pattern[str]) -> Object:
        request, response = stored["request"], stored["response"]
        extra = _only(request, self._extra_fields)
        request = _blanked(request | public_settings(extra), pattern) | {"model": request["model"]}
        if stored["status"] == 200 and not response.get("error"):
            response = _only(response, _REPLY)
        else:
            response = _blanked(without_places(response), self._hosts)
        return _only(stored, _EXCHANGE) | {
            "request": request,
            "response": _blanked(response, pattern),
        }


def _only(holder: Object, names: Iterable[str]) -> Object:
    return {name: holder[name] for name in names if name in holder}


def _any_of(texts: set[str]) -> re.Pattern[str]:
    longest_first = sorted(filter(None, texts), key=len, reverse=True)
    # In JSON text that is itself inside a string, a line can begin after a spelled-out `\n`.
    start, either = r"(?:(?<!\w)|(?<=\\[nt]))", "|".join(map(re.escape, longest_first)) or "(?!)"
    return re.compile(rf"{start}(?:{either})(?!\w)")
