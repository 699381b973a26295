"""The Hub client's failures while fetching files, worded for the user."""

from collections.abc import Iterator
from contextlib import contextmanager

from huggingface_hub.errors import GatedRepoError, RepositoryNotFoundError

from callproof.errors import CallproofError, InvalidInputError


@contextmanager
def explained(repo: str) -> Iterator[None]:
    try:
        yield
    except GatedRepoError:
        raise CallproofError(
            f"{repo} is gated: accept its terms on the Hub, then run `hf auth login`."
        ) from None
    except RepositoryNotFoundError:
        raise InvalidInputError(
            f"{repo} is neither a file nor a repo on the Hub. If it is private, set HF_TOKEN."
        ) from None
    except Exception as error:  # the client's transport, and so its errors, vary by version
        raise CallproofError(f"Could not get {repo} from the Hub: {error}") from error
