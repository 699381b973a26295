"""One request and what came back, as a run folder stores it."""

from dataclasses import dataclass

from callproof._cases.conversation import Reply
from callproof._connect.failures import refusal_cause, server_message
from callproof._connect.replies import read_reply
from callproof._json import Object


@dataclass(frozen=True, kw_only=True)
class Exchange:
    """`reply` is None when the deployment refused the request, as it would for any client."""

    request: Object
    response: Object
    reply: Reply | None
    status: int = 200
    ms: float = 0.0
    ttft_ms: float | None = None
    decode_ms: float | None = None
    retries: int = 0
    events: str | None = None

    def count(self, *path: str) -> float | None:
        """A number that the server reports, such as ("usage", "prompt_tokens")."""
        value: object = self.response
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        return value if isinstance(value, int | float) else None

    @property
    def refusal(self) -> tuple[str, str]:
        """The cause, and the server's words."""
        cause = refusal_cause(self.status, self.response, self.request) or "request_refused"
        return cause, f"HTTP {self.status}: {server_message(self.response)[:300]}"

    def stored(self, branch: str) -> Object:
        optional = {"ttft_ms": self.ttft_ms, "retries": self.retries, "events": self.events}
        return {
            "branch": branch,
            "request": self.request,
            "status": self.status,
            "response": self.response,
            "ms": self.ms,
        } | {name: value for name, value in optional.items() if value}

    @classmethod
    def from_stored(cls, stored: Object) -> "Exchange":
        """Raises `ValueError` or `KeyError` if `stored` is neither a reply nor a refusal."""
        request, status, response = stored["request"], stored["status"], stored["response"]
        refused = refusal_cause(status, response, request)
        return cls(
            request=request,
            response=response,
            reply=None if refused else read_reply(response),
            status=status,
            ms=stored["ms"],
            ttft_ms=stored.get("ttft_ms"),
            retries=stored.get("retries", 0),
            events=stored.get("events"),
        )
