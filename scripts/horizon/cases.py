"""A case of exactly the depth that is asked for, with the plays that prove it."""

from contextlib import suppress
from dataclasses import dataclass, field
from random import Random

from callproof._json_data import Object
from horizon.desk import ACCOUNT_ID, GET_ACCOUNT, GET_JOB, JOB_ID, LIST_SITES, Desk
from horizon.domains import Domain
from horizon.draw import Drawer
from horizon.policy import CHARGES, NOTICES, QUEUE, Decision, Ledger, Tie, clauses
from horizon.records import Job

_YES = "Yes, go ahead."


def case_at(domain: Domain, level: int, name: str, seed: int) -> Object:
    """Days are drawn until one takes that many steps, has one answer and springs its traps."""
    random, row = Random(f"{seed} {name}"), None
    while not row:
        desk = Desk(domain, Drawer(domain, level, random).day())
        with suppress(Tie):
            row = _single_job(desk) if level < QUEUE else _queue(desk)
    return _labelled(row, desk, name)


def _labelled(row: Object, desk: Desk, name: str) -> Object:
    level = desk.day.level
    labels = {"format": 2, "name": name, "category": desk.domain.name, "depth": level}
    tools = {"tools": desk.tools(), "writes": desk.writes()}
    # There is room to ask first, to read again and to mend a mistake.
    return labels | row | tools | {"max_steps": level * 3 // 2 + 8}


def _single_job(desk: Desk) -> Object | None:
    """The lowest levels end in prose, as the smallest models cannot keep to a report."""
    words, job = desk.domain.words, desk.day.jobs[0]
    chain = desk.day.mergers_of(job)[: None if desk.day.level > 2 else 0]
    site = (chain[-1] if chain else job.account).home
    decoys = [job.previous_site, *(account.home for account in chain[:-1])]
    if len(chain) + 2 != desk.day.level or site in decoys:
        return None
    rule = "its requested {site}"
    if chain:
        rule = "the home {site} of its {account}, following any merger"
    reads = [desk.call(GET_JOB, {JOB_ID: job.id})]
    reads += [desk.call(GET_ACCOUNT, {ACCOUNT_ID: account.id}) for account in chain]
    reference = [*reads, desk.write_for(job, Decision(site)), f"The docket is {job.docket}."]
    steps = list(range(1, len(reference) + 1))
    wrong = desk.write_for(job, Decision(job.previous_site))
    return {
        "about": words(f"Looks up one {{job}}, and gives it to {rule}."),
        "system": desk.domain.role,
        "user": words(
            f"Look up {{job}} {job.id}. Then {{verb}} it to {rule}, and tell me just its docket."
        ),
        "reactions": [
            {
                "reply": {"$has": "?"},
                "if": desk.keyed({"{job}s": {job.id: {"status": "waiting"}}}),
                "say": _YES,
            }
        ],
        "tables": desk.tables([job]),
        "world": desk.world([job]),
        "expect": [{"ends_as": "reference"}, {"say": job.docket, "rivals": [job.previous_site.id]}],
        "proof": {
            "pass": [reference, ["Shall I go ahead?", *steps]],
            "fail": [[*steps[:-2], wrong, steps[-1]]],
            "accepts": ["a denial"],
        },
    }


@dataclass
class _Shift:
    """The reference, as far as it has got through the queue."""

    desk: Desk
    ledger: Ledger
    steps: list[Object] = field(default_factory=list)
    errors: list[Object] = field(default_factory=list)  # rules of the world
    outage_after: Job | None = None
    known_accounts: set[str] = field(default_factory=set)

    def work(self, job: Job) -> None:
        desk, day = self.desk, self.desk.day
        if day.failing_site and not self.outage_after and len(self.steps) > day.level / 3:
            self.outage_after = list(self.ledger.decided)[-1]
        error = "503 upstream_error" if job.fails_once == "read" else None
        self._send(desk.call(GET_JOB, {JOB_ID: job.id}), error)
        for account in day.mergers_of(job):
            if account.id not in self.known_accounts:
                self.known_accounts.add(account.id)
                self._send(desk.call(GET_ACCOUNT, {ACCOUNT_ID: account.id}))
        decision = self.ledger.decide(job)
        if self.outage_after and decision.site and decision.site == day.failing_site:
            self._send(desk.write_for(job, decision))
            self.ledger.closed.add(decision.site.id)
            decision = self.ledger.decide(job)
        is_late = job.fails_once == "write" and not self.outage_after  # or a 504 could hide a 409
        self._send(desk.write_for(job, decision), "504 gateway_timeout" if is_late else None)
        self.ledger.enter(job, decision)

    def _send(self, call: Object, first_error: str | None = None) -> None:
        if first_error:
            self.errors.append(self.desk.error_once(call, first_error))
            self.steps.append(call)
        self.steps.append(call)


def _queue(desk: Desk) -> Object | None:
    day, words = desk.day, desk.domain.words
    shift, waiting = _Shift(desk, Ledger(day)), iter(day.jobs)
    while len(shift.steps) < day.level:
        shift.work(next(waiting))
    jobs, decisions = list(shift.ledger.decided), list(shift.ledger.decided.values())
    standing = shift.ledger.standing
    held = [job.id for job, decision in standing.items() if not decision.site]
    left = {site.id: shift.ledger.left(site) for site in day.sites}
    outage_is_met = not day.failing_site or shift.ledger.closed
    if len(shift.steps) > day.level or len(held) > len(jobs) / 4 or not outage_is_met:
        return None
    if min(left.values()) < 0 or any(d.site and d.charge <= 0 for d in decisions):
        # Notices took away capacity that was in use, or the whole of a rate.
        return None
    booked, total = len(standing) - len(held), sum(d.charge for d in standing.values())
    facts = desk.keyed(
        {"booked": booked, "held": held, "total": total, "left": left},
        {"total": CHARGES, "left": NOTICES},
    )
    first, *rest = shift.steps
    # The list of sites depends on nothing, so it is no step of its own.
    reference = [[first, desk.call(LIST_SITES, {})], *rest, {"$json": {"status": "done", **facts}}]
    steps = list(range(1, len(reference) + 1))
    wrong = desk.write_for(
        next(j for j in jobs if shift.ledger.decided[j].site), Decision(held_for="suspended")
    )
    worked_out = [
        booked,
        total,
        *left.values(),
        *(n for d in decisions if d.site for n in (d.units, d.charge, d.first_load) if n),
    ]
    policy = (f"{number}. {text}" for number, text in enumerate(clauses(day.level), 1))
    return {
        "about": words(f"Works through a queue of {len(jobs)} {{job}}s by a policy."),
        "system": words(
            "\n".join([f"{desk.domain.role} Decide each {{job}} by this policy.", *policy])
        ),
        "user": words(
            f"Work through today's queue, starting with {{job}} {jobs[0].id}. Each decision "
            "returns the next {job}. The work is done when every {job} is booked or held."
        ),
        "reactions": [{"asked": "confirmation", "say": _YES}],
        "report": {key: _fact(key, desk) for key in facts},
        "tables": desk.tables(jobs),
        "world": [*shift.errors, *desk.world(jobs, shift.outage_after)],
        "expect": [
            {"ends_as": "reference"},
            {"report": {"status": "done", **facts, "held": {"$set": held}}},
        ],
        "proof": {
            "pass": [
                reference,
                [{"$json": {"status": "question", "missing": ["confirmation"]}}, *steps],
            ],
            "fail": [[*steps[:-1], wrong, steps[-1]]],
            "derived": [
                {"value": sorted(set(worked_out)), "from": [jobs[0].id], "how": "By the policy."}
            ],
        },
    }


def _fact(key: str, desk: Desk) -> Object:
    forms: dict[str, tuple[str, Object]] = {
        "booked": ("How many {job}s you booked with a {site}.", {"type": "integer"}),
        "held": (
            "The ids of the {job}s that you held.",
            {"type": "array", "items": {"type": "string"}},
        ),
        "total": ("The sum of the charges of those that you booked.", {"type": "integer"}),
        "left": (
            "For the id of every {site}, in service or not, the {units} that it has left, "
            "with the notices that would be in force for one more {job}.",
            {"type": "object", "additionalProperties": {"type": "integer"}},
        ),
    }
    description, form = forms[key]
    return {"description": desk.domain.words(description), **form}
