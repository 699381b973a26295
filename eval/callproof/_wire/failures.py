"""What a failed request means: try again, fail the case, or stop the run."""

import re
import time
from email.utils import parsedate_to_datetime

from callproof import errors
from callproof._json_data import Object, brief, dig
from callproof._model.messages import Refusal
from callproof._text import one_line

_TOOLS_REFUSED = re.compile(
    r"enable-auto-tool-choice|tool-call-parser"
    r"|does ?n[o']t support (tool|function)s?\b(?!_| choice)"
    r"|tools? param requires|(tools|tool use|tool calling|function calling)['\"`]? "
    r"(is |are )?(not supported|unsupported|not enabled)|support tool use"
    r"|(unsupported|unknown|unrecognized) (param\w*|field|request argument\w*)[^.]{0,16}\btools\b",
    re.IGNORECASE,
)
_OVERFLOW = re.compile(
    r"exceed_context_size|exceeds the available context|maximum context length"
    r"|context_length_exceeded|exceeds the maximum allowed length|ContextWindowExceeded"
    r"|longer than the (model's context|maximum model) length|prompt is too long"
    r"|`inputs`[^.]{0,60}must (be <=|have less)|context length of only|greater than the context"
    r"|exceeds the maximum number of tokens",
    re.IGNORECASE,
)
_PARSE_ERROR = re.compile(r"Failed to parse input at pos|does not match the expected")
_SCHEMA_REFUSED = re.compile(r"schema conversion failed|Invalid schema for function")
_CLIENT_MISTAKE = re.compile(r"Failed to parse (tools|messages)|json\.exception")


class Failure(errors.EndpointError):
    """A request that brought no usable reply. `status` is None if none came at all."""

    cause = "endpoint_error"  # of the case that it leaves without a grade

    def __init__(
        self,
        code: str,
        message: str,
        status: int | None = None,
        body: object = None,
        retryable: bool = False,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(code, message)
        self.message, self.status, self.body = message, status, body
        self.retryable, self.retry_after = retryable, retry_after

    def fatal(self, lead: str = "", key_flag: str = "--api-key") -> errors.EndpointError:
        """The error that ends the command."""
        hint = f" Check {key_flag}." if self.status == 401 else ""
        return errors.EndpointError(self.code, f"{lead}{self.message}{hint}")

    def __str__(self) -> str:
        return self.message

    @property
    def is_loading(self) -> bool:
        return self.status == 503 and "loading" in self.message.lower()

    def refuses_tools(self, request: Object) -> bool:
        forced = "tool_choice" in request and "tool_choice" in self.message
        return "tools" in request and not forced and bool(_TOOLS_REFUSED.search(self.message))


def http_failure(status: int, body: object, retry_after: str | None = None) -> Failure:
    """An error reply, or an error that came under status 200."""
    text = server_message(body)
    inner = str(_error_of(body).get("code") if status == 200 else status)
    meant = int(inner) if inner.isdecimal() and len(inner) == 3 else 500
    may_pass = meant in (408, 429) or (meant >= 500 and not _CLIENT_MISTAKE.search(text))
    if status == 200:
        return Failure(
            errors.INVALID_RESPONSE, f"Error under HTTP 200: {text}", 200, body, may_pass
        )
    message = f"HTTP {status}: {text}"
    return Failure(errors.HTTP_ERROR, message, status, body, may_pass, _seconds(retry_after))


def server_message(body: object) -> str:
    error = _error_of(body)
    message = error.get("message") or error.get("detail") or error.get("error") or body
    return one_line(message) if isinstance(message, str) else brief(message, 100_000)


def names_field(message: str, name: str) -> bool:
    """Whether an error is about a request field. Many quote the whole request, as JSON."""
    quoted = rf"""[{{,]\s*\\?['"]{name}\\?['"]\s*:"""
    return bool(re.search(rf"\b{name}\b", re.sub(quoted, "", message)))


def _error_of(body: object) -> Object:
    if isinstance(body, list) and body:
        body = body[0]
    if not isinstance(body, dict):
        return {}
    return body["error"] if isinstance(body.get("error"), dict) else body


def refusal_in(status: int | None, body: object, request: Object) -> Refusal | None:
    """None unless this deployment would fail the request in the same way for any client."""
    cause = _refusal_cause(status, body, request)
    return Refusal(cause, f"HTTP {status}: {server_message(body)[:300]}") if cause else None


def _refusal_cause(status: int | None, body: object, request: Object) -> str | None:
    if status is None or body is None or status in (401, 403, 429):
        return None
    if status == 200 and not dig(body, "error"):
        return None
    text = brief(body, 20_000)
    if _OVERFLOW.search(text):
        return "context_overflow"
    if _PARSE_ERROR.search(text) and status in (200, 500):
        return "server_parse_error"
    if _SCHEMA_REFUSED.search(text):
        return "schema_refused"
    message = server_message(body).lower().replace("tool choice", "tool_choice")
    for name in ("tool_choice", "response_format"):
        if name in request and names_field(message, name) and status in (400, 422, 500, 501):
            return f"{name}_refused"
    return None


def _seconds(retry_after: str | None) -> float | None:
    if not retry_after:
        return None
    if re.fullmatch(r"\d{1,9}(\.\d+)?", retry_after.strip()):
        return float(retry_after)
    try:
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None
