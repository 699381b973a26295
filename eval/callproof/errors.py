"""Error codes, as they appear in `error` events, and the exceptions that carry them."""

from collections.abc import Iterable

INVALID_INPUT = "invalid_input"
RUNTIME_ERROR = "runtime_error"
GATE_MISSED = "gate_missed"
CHECK_BROKEN = "check_broken"
NOT_REPRODUCED = "not_reproduced"
NOT_VERIFIED = "not_verified"
CONNECTION_FAILED = "connection_failed"
HTTP_ERROR = "http_error"
DETECTION_FAILED = "detection_failed"
INVALID_RESPONSE = "invalid_response"
NO_SERVER = "no_server"
NO_MODELS = "no_models"


class CallproofError(Exception):
    """A failure with a message for the user, an error `code` and the CLI's `exit_code`."""

    code = RUNTIME_ERROR
    exit_code = 1

    def __init__(self, *args: object, code: str | None = None) -> None:
        super().__init__(*args)
        self.code = code or self.code


class InvalidInputError(CallproofError, ValueError):
    """A wrong flag, argument or file."""

    code = INVALID_INPUT


class SourceError(InvalidInputError):
    """Cases that cannot be used. `problems` holds each as `file:line: cause`."""

    def __init__(self, problems: Iterable[str]) -> None:
        self.problems = list(problems)
        super().__init__(self.problems)

    def __str__(self) -> str:
        return "\n".join(self.problems)


class EndpointError(CallproofError):
    """The endpoint could not be found, reached or understood; `code` says which."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message, code=code)
        self.exit_code = 3 if code == NO_MODELS else 2

    def __str__(self) -> str:
        return str(self.args[1])
