"""Whether a rerun was of the model that a card speaks of."""

import re

from callproof._cards.claims import Claim
from callproof._json_data import brief


def same_model(claim: Claim, rerun: Claim) -> tuple[bool | None, str | None]:
    """None where it cannot be told, and words for any sign that it was another."""
    hashes = claim.weights_sha256, rerun.weights_sha256
    if hashes[0] and hashes[1]:
        if hashes[0] == hashes[1]:
            return True, None
        return False, f"its weights' hash begins {hashes[1][:12]}, and the card's {hashes[0][:12]}"
    stated, served = claim.server.quantization, rerun.server.quantization
    if stated and served and _spelled(stated) != _spelled(served):
        return False, f"it is {served}, and the card's is {stated}"
    names = [_plain_name(either) for either in (claim, rerun)]
    if claim.run_id and names[0] not in names[1] and names[1] not in names[0]:
        note = f"it is named {brief(rerun.model)}, and the card's {brief(claim.model)}"
        return None, f"{note}; --weights would tell" if hashes[0] else note
    return None, None


def _spelled(quantization: str) -> str:
    return quantization.upper().replace("FP", "F")


def _plain_name(claim: Claim) -> str:
    """Servers name one model by its repo, its file or a tag."""
    name = claim.model.rpartition("/")[2].lower().removesuffix(":latest")
    return re.sub(r"gguf|[\W_]", "", name.replace((claim.server.quantization or "").lower(), ""))
