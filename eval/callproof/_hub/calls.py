"""Calls to the Hub, retried when that may help, with their failures worded for the user."""

import json
import logging
import re
import time
from collections.abc import Callable
from typing import Any, TypeVar

from callproof.errors import CallproofError, InvalidInputError

_T = TypeVar("_T")
_FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 300  # the Hub counts requests in windows of five minutes
_URL_QUERY = re.compile(r"\?\S+")  # a download's query holds its signature


class HubUnavailableError(CallproofError):
    """No answer, or one that says to come back later."""


class RepoMissingError(InvalidInputError):
    """The Hub does not tell a private repo from one that does not exist."""


class HubConflictError(CallproofError):
    """Someone else wrote first."""


def call_hub(repo: str, call: Callable[[], _T], attempts: int = 5) -> _T:
    """The client itself retries few of its requests. `call` must be safe to repeat."""
    attempt = 0
    while True:
        try:
            return call()
        except CallproofError:
            raise
        except Exception as error:
            if (worded := _worded(repo, error)) is None:
                raise
            attempt += 1
            pause = max(_asked_pause(error), _FIRST_PAUSE * 2 ** (attempt - 1))
            may_pass = isinstance(worded, HubUnavailableError) and not is_offline()
            if not may_pass or attempt >= attempts or pause > _LONGEST_PAUSE:
                raise worded from None
        if pause > 5:
            logging.getLogger("callproof").warning(f"The Hub is busy; waiting {pause:.0f} s.")
        time.sleep(pause)


def is_offline() -> bool:
    from huggingface_hub import constants

    return bool(constants.HF_HUB_OFFLINE)


def _worded(repo: str, error: BaseException) -> CallproofError | None:
    from huggingface_hub import errors

    status = getattr(getattr(error, "response", None), "status_code", None)
    said = getattr(error, "server_message", None) or str(error)
    said = _URL_QUERY.sub("", said.strip().partition("\n")[0])[:300] or type(error).__name__
    if isinstance(error, errors.OfflineModeIsEnabled):
        return HubUnavailableError(f"{repo} needs the Hub, and HF_HUB_OFFLINE is set.")
    if isinstance(error, json.JSONDecodeError):  # the client reads some bodies before the status
        return HubUnavailableError(f"The Hub answered with a page, and not with data, for {repo}.")
    if isinstance(error, errors.GatedRepoError):
        return CallproofError(
            f"{repo} is gated: accept its terms on the Hub, then run `hf auth login`."
        )
    if isinstance(error, errors.RepositoryNotFoundError):
        return RepoMissingError(
            f"The Hub has no repo {repo}. If it is private, run `hf auth login` or set HF_TOKEN."
        )
    if isinstance(error, errors.RevisionNotFoundError):
        return InvalidInputError(f"{repo}: the repo has no such tag, branch or commit.")
    if isinstance(error, errors.HFValidationError):
        return InvalidInputError(f"{repo} is not a repo's name: {said}")
    if status == 401 or isinstance(error, errors.LocalTokenNotFoundError):
        return CallproofError(f"{repo} needs a valid token: run `hf auth login` or set HF_TOKEN.")
    if status == 403:
        advice = _forbidden_advice(error)
        return CallproofError(f"The Hub refused access to {repo}: {said.rstrip('.')}. {advice}")
    if status in (409, 412):
        return HubConflictError(f"Conflict: someone else changed {repo} meanwhile ({said}).")
    if status == 429:
        wait = f"in {pause:.0f} s" if (pause := _asked_pause(error)) else "later"
        return HubUnavailableError(
            f"The Hub's rate limit (HTTP 429) holds up {repo}. Try again {wait}; "
            "the limit is higher after `hf auth login`."
        )
    if status:
        kind = HubUnavailableError if status >= 500 or status == 408 else CallproofError
        return kind(f"The Hub answered HTTP {status} for {repo}: {said}")
    is_transport = any(kind.__name__ == "RequestError" for kind in type(error).__mro__)
    if is_transport or isinstance(error, ConnectionError | TimeoutError):
        return HubUnavailableError(f"Could not reach the Hub for {repo}: {said}")
    return _worded(repo, error.__cause__) if error.__cause__ else None  # uploads wrap their errors


def _forbidden_advice(error: Any) -> str:
    request = error.response.request
    if request.method in ("GET", "HEAD"):
        return "Use a token that may read it: `hf auth whoami` shows whose this one is."
    if "/repos/create" in str(request.url):
        return "Name a repo of your own, or use a token that may create one there."
    if "create_pr" in str(request.url):
        return "Use a token that may open pull requests."
    return "Without write access, use --create-pr."


def _asked_pause(error: BaseException) -> float:
    response = getattr(error, "response", None)
    if response is None:
        return 0
    asked = re.fullmatch(r"\s*(\d{1,9})\s*", response.headers.get("Retry-After", ""))
    asked = asked or re.search(r"r=0\s*;\s*t=(\d{1,9})", response.headers.get("RateLimit", ""))
    return float(asked[1]) if asked else 0
