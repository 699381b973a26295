"""The checks of `expect`. Each kind is one class, which holds all that is known of it."""

from callproof._cases.checks.arrival import ArrivesCheck
from callproof._cases.checks.base import Check
from callproof._cases.checks.call_list import CallsCheck
from callproof._cases.checks.calls import CallCheck, MayCheck, NeverCheck
from callproof._cases.checks.end_state import EndsAsCheck, StateCheck
from callproof._cases.checks.replies import (
    ChoiceCheck,
    FollowsCheck,
    JsonCheck,
    NeverSayCheck,
    NumberCheck,
    SayCheck,
)
from callproof._cases.checks.report import ReportCheck
from callproof._json_data import Object
from callproof._model.case import Case

CHECK_KINDS: dict[str, type[Check]] = {
    "call": CallCheck,
    "may": MayCheck,
    "never": NeverCheck,
    "calls": CallsCheck,
    "state": StateCheck,
    "ends_as": EndsAsCheck,
    "report": ReportCheck,
    "say": SayCheck,
    "never_say": NeverSayCheck,
    "json": JsonCheck,
    "number": NumberCheck,
    "choice": ChoiceCheck,
    "follows": FollowsCheck,
    "arrives": ArrivesCheck,
}


def check_of(written: Object) -> Check:
    """`written` is valid, and is not an `any`."""
    key = next(key for key in written if key in CHECK_KINDS)
    return CHECK_KINDS[key](key, written)


def routes_of(written: Object) -> list[list[Check]]:
    """The ways in which an entry of `expect` can hold. A plain check is one route of one."""
    return [[check_of(part) for part in route] for route in written.get("any", [[written]])]


def all_checks(case: Case) -> list[Check]:
    """Every check, with those inside `any` in its place."""
    return [check for written in case.expect for route in routes_of(written) for check in route]
