"""The doctor's cases, and the puppet's scripts that follow from them."""

import hashlib
import re
from collections.abc import Sequence
from itertools import permutations

from callproof._cases.puppetry import cue_of, pieces_of, puppetry, shows
from callproof._data.suites import open_suite
from callproof._json_data import brief
from callproof._model.case import Case
from callproof._puppet import UNMARKED, Loop, Script
from callproof._puppet.markup import MARKUPS, Markup
from callproof._puppet.scripts import MOST_SCRIPTS
from callproof.errors import InvalidInputError, SourceError

DEFAULT_CHECKS = "doctor"
GREETING_CUE = "@@who-are-you@@"


def open_checks(suite: str | None) -> list[Case]:
    """Those that may crash a server come last."""
    checks: list[Case] = []
    for case in open_suite(suite or DEFAULT_CHECKS).cases:
        if not case.puppet:
            raise SourceError([f'{case.origin}: {case.name} has no "puppet", so it is no check'])
        checks.append(case)
        if len(checks) >= MOST_SCRIPTS:
            raise InvalidInputError(f"A puppet holds fewer than {MOST_SCRIPTS} checks.")
    if clashes := [
        f"{other.origin}: {other.name} has the cue of {case.name}, {brief(cue_of(case))}"
        for case, other in permutations(checks, 2)
        if _would_answer_for(case, other)
    ]:
        raise SourceError(clashes)
    return sorted(checks, key=lambda case: puppetry(case).get("may_crash", False))


def _is_weak(case: Case) -> bool:
    """A cue such as `required` is in many prompts, so it gives way to a case's own marker."""
    return "cue" in puppetry(case)


def _would_answer_for(case: Case, other: Case) -> bool:
    return (_is_weak(other) or not _is_weak(case)) and shows(other, cue_of(case))


def script_of(case: Case, markup: Markup) -> Script | None:
    """None if it cannot be written in this markup."""
    own = puppetry(case)
    if "tokens" in own:
        return tuple(own["tokens"])
    texts = []
    for piece in pieces_of(case):
        text = piece if isinstance(piece, str) else markup.call(*next(iter(piece.items())))
        if text is None:
            return None
        texts.append(text)
    return Loop("\n".join(texts), own["repeats"]) if "repeats" in own else "\n".join(texts)


def scripts_of(checks: Sequence[Case], markup: Markup) -> dict[str, Script]:
    """By cue, the weakest first. The last tells the doctor which puppet it has before it."""
    ranked = sorted(checks, key=_is_weak, reverse=True)
    scripts = {cue_of(case): script for case in ranked if (script := script_of(case, markup))}
    digest = hashlib.sha256(repr(sorted(scripts.items())).encode()).hexdigest()[:8]
    return scripts | {GREETING_CUE: f"Puppet {markup.name} {digest}"}


def markup_greeting(text: str, checks: Sequence[Case]) -> Markup | None:
    """The markup of the puppet that gave this answer to the greeting. None for any other model."""
    for markup in MARKUPS.values():
        if text.strip() == scripts_of(checks, markup)[GREETING_CUE]:
            return markup
    if text.strip() == UNMARKED or re.fullmatch(r"Puppet \S+ [0-9a-f]{8}", text.strip()):
        raise InvalidInputError(
            "The server's puppet was written for other checks. Run `callproof puppet` again, "
            "with the same --suite as here, and serve the new files."
        )
    return None
