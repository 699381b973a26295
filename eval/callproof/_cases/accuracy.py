"""The checks that accuracy benchmarks use: a number, a choice, or an instruction followed."""

from collections.abc import Callable

from callproof._cases.answers import choice_in, number_in
from callproof._cases.ifeval import follows, follows_loosely
from callproof._json import Object, brief

NO_ANSWER = "no_answer"
MISSED, FOLLOWED_LOOSELY = "instruction_missed", "instruction_loose"

Fault = tuple[str, str, str]  # the cause, what was expected and what came


def _number(check: Object, text: str) -> Fault | None:
    found = number_in(text)
    if found == check["number"]:
        return None
    return _fault(brief(check["number"]), None if found is None else f"{found:.15g}", text)


def _choice(check: Object, text: str) -> Fault | None:
    found = choice_in(text)
    return None if found == check["choice"] else _fault(check["choice"], found, text)


def _fault(wanted: str, found: str | None, text: str) -> Fault:
    if found is None:
        return NO_ANSWER, f"the answer {wanted}", f"no answer in {brief(text, 80)}"
    return "wrong_answer", f"the answer {wanted}", found


def _follows(check: Object, text: str) -> Fault | None:
    kind, settings = check["follows"], check.get("with", {})
    if follows(kind, settings, text):
        return None
    expected = f"a reply that follows {kind}" + (f" {brief(settings, 100)}" if settings else "")
    if follows_loosely(kind, settings, text):
        return FOLLOWED_LOOSELY, expected, "one that does so only under the loose rule"
    return MISSED, expected, brief(text, 80)


ACCURACY_CHECKS: dict[str, Callable[[Object, str], Fault | None]] = {
    "number": _number,
    "choice": _choice,
    "follows": _follows,
}
