"""What the Hub accepts in a card's metadata, asked before anything is created there."""

import re

from callproof._hub.calls import call_hub
from callproof._json_data import brief, dig
from callproof._text import one_line
from callproof.errors import InvalidInputError

# From the Hub's documentation, "Licenses", as of August 2026.
_LICENSES = """
    afl-3.0 agpl-3.0 apache-2.0 apple-amlr apple-ascl artistic-2.0 bigcode-openrail-m
    bigscience-bloom-rail-1.0 bigscience-openrail-m bsd bsd-2-clause bsd-3-clause
    bsd-3-clause-clear bsl-1.0 c-uda cc cc-by-2.0 cc-by-2.5 cc-by-3.0 cc-by-4.0 cc-by-nc-2.0
    cc-by-nc-3.0 cc-by-nc-4.0 cc-by-nc-nd-3.0 cc-by-nc-nd-4.0 cc-by-nc-sa-2.0 cc-by-nc-sa-3.0
    cc-by-nc-sa-4.0 cc-by-nd-4.0 cc-by-sa-3.0 cc-by-sa-4.0 cc0-1.0 cdla-permissive-1.0
    cdla-permissive-2.0 cdla-sharing-1.0 creativeml-openrail-m deepfloyd-if-license ecl-2.0
    epl-1.0 epl-2.0 etalab-2.0 eupl-1.1 eupl-1.2 fair-noncommercial-research-license gemma gfdl
    gpl gpl-2.0 gpl-3.0 grok2-community h-research intel-research isc lgpl lgpl-2.1 lgpl-3.0
    lgpl-lr llama2 llama3 llama3.1 llama3.2 llama3.3 llama4 lppl-1.3c mit mpl-2.0 ms-pl ncsa
    odbl odc-by ofl-1.1 openmdw-1.0 openmdw-1.1 openrail openrail++ osl-3.0 other pddl postgresql
    unknown unlicense wtfpl zlib
""".split()  # noqa: SIM905
_TIMEOUT = 30


def hub_license(written: str) -> str:
    """An author's licence as a card's metadata gives it. A phrase is filed as "other"."""
    return written.lower() if re.fullmatch(r"[\w.+-]*", written, re.ASCII) else "other"


def license_problem(written: str) -> str | None:
    name = hub_license(written)
    if not name or name in _LICENSES:
        return None
    near = [known for known in _LICENSES if known.startswith(name) or name.startswith(known)]
    closest = max(near, key=lambda known: (known.startswith(name), known), default="apache-2.0")
    return (
        f"the Hub does not list the licence {brief(written, 60)}; write one of its identifiers, "
        f'such as "{closest}", or the licence\'s name in words'
    )


def check_card(repo: str, repo_type: str, card: bytes) -> None:
    """Raises if the Hub would refuse this README. `RepoCard.validate` may ignore HF_ENDPOINT."""
    from huggingface_hub import constants, get_session
    from huggingface_hub.utils import build_hf_headers, hf_raise_for_status  # type: ignore[attr-defined]

    def ask() -> None:
        response = get_session().post(
            f"{constants.ENDPOINT}/api/validate-yaml",
            json={"content": card.decode(errors="replace"), "repoType": repo_type},
            headers=build_hf_headers(),
            timeout=_TIMEOUT,
        )
        if response.status_code == 400 and (errors := response.json().get("errors")):
            said = one_line("; ".join(str(dig(error, "message")) for error in errors))[:500]
            raise InvalidInputError(
                f"The Hub would refuse the card of {repo}, so nothing was sent: {said}"
            )
        hf_raise_for_status(response)

    call_hub(repo, ask)
