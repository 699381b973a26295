"""The model file that a run records, which must be the one that is served."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from callproof._play.target import Target
from callproof._wire.names import model_label, quantization_in
from callproof.errors import InvalidInputError


class Weights(NamedTuple):
    sha256: str
    bytes: int


def weights_of(parts: Sequence[Path]) -> Weights:
    """A model in several files is hashed as if they were joined."""
    digest = hashlib.sha256()
    for part in parts:
        with part.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return Weights(digest.hexdigest(), sum(part.stat().st_size for part in parts))


def named_weights(path: str | None) -> Weights | None:
    try:
        return None if path is None else weights_of([Path(path).expanduser()])
    except OSError as error:
        raise InvalidInputError(f"--weights {path}: {error.strerror}") from None


def check_served(path: str, weights: Weights, target: Target) -> None:
    if contradiction := _contradiction(Path(path).expanduser(), weights, target):
        raise InvalidInputError(
            f"--weights names {Path(path).name}, but the server has loaded {contradiction}. "
            "Name the file that it serves, so that the result gets the right hash."
        )


def served_file(target: Target) -> Path | None:
    """The file that a server on this machine has loaded, if it says so and we can see it."""
    served = Path(target.model_path or target.model)
    with suppress(OSError):
        if served.is_absolute() and target.addresses[0].is_loopback and served.is_file():
            return served
    return None


def _contradiction(file: Path, weights: Weights, target: Target) -> str | None:
    name = model_label(target.model_path or target.model)
    if served := served_file(target):
        with suppress(OSError):  # where we can see its file, that decides whatever the names
            is_same_size = served.stat().st_size == weights.bytes
            if file.samefile(served) or (is_same_size and weights_of([served]) == weights):
                return None
            return f"another file, {name}"
    own, told = quantization_in(file.name), target.server.quantization
    # A server may spell it otherwise than the name, as F16 for FP16.
    if own and told and own not in (told, quantization_in(name)):
        return f"{name}, which is {told}"
    ours, theirs = file.name.lower().removesuffix(".gguf"), name.lower().removesuffix(".gguf")
    both_are_files = ours != file.name.lower() and theirs != name.lower()
    # A name without a quantization may be a shortening, as in `model.gguf`.
    may_be_short = not (own and quantization_in(name)) and (ours in theirs or theirs in ours)
    return name if both_are_files and ours != theirs and not may_be_short else None
