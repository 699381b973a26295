"""The user inside a turn, who answers the model by the case's `reactions`."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from callproof._cases.match import matches
from callproof._cases.reports import reminder_for, report_in
from callproof._json_data import Object, as_list
from callproof._model.case import Case


@dataclass(frozen=True)
class Reaction:
    """What the user said to a reply, which then did not close its turn."""

    turn: int
    text: str
    rules: tuple[int, ...] = ()  # their places in `reactions`; none for a reminder of the report
    changes: Object = field(default_factory=dict)
    unanswered: tuple[str, ...] = ()  # asked for too, though the user has nothing to say on it


def reaction_to(
    text: str, case: Case, turn: int, earlier: Sequence[Reaction], scope: Object
) -> Reaction | None:
    if not text.strip():
        return None
    report = None if case.report is None else report_in(text)
    if case.report is not None and not report:
        was_reminded = any(past.turn == turn and not past.rules for past in earlier)
        return None if was_reminded else Reaction(turn, reminder_for(case.report))
    rules, used = case.reactions or [], [number for past in earlier for number in past.rules]

    def applies(number: int, rule: Object) -> bool:
        reply = report.values if report else text
        return (
            used.count(number) < rule.get("times", 1)
            and rule.get("turn", turn) == turn
            and matches(rule.get("if", {}), scope["state"], scope)
            and ("reply" not in rule or matches(rule["reply"], reply, scope))
        )

    wanted = report.asks_for if report else []
    chosen: list[int] = []
    for number, rule in enumerate(rules):
        names = as_list(rule.get("asked", []))
        # Each thing that was asked for gets one answer. A rule that names none answers alone.
        is_due = any(name in wanted for name in names) if names else not chosen
        if is_due and applies(number, rule):
            chosen.append(number)
            wanted = [name for name in wanted if name not in names] if names else []
    if not chosen:
        return None
    said = " ".join(rules[number]["say"] for number in chosen)
    changes = {key: value for n in chosen for key, value in rules[n].get("set", {}).items()}
    return Reaction(turn, said, tuple(chosen), changes, tuple(wanted))
