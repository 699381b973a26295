"""The policy that a model is given, and beside it the code that follows it.

Each clause applies from a level upwards, so a deeper case also has more exceptions to keep in mind.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from horizon.records import Account, Day, Job, Notice, Site, Subject

# The level at which each part comes in.
QUEUE, CHANGES, CHARGES, LIMITS, LOAD, NOTICES, PACKING = 8, 16, 32, 64, 128, 256, 384
RESERVE, FAR_SURCHARGE, BUSY_AFTER, BULK_UNITS = 10, 3, 3, 60
_CLAUSES = (
    (
        QUEUE,
        "Where the {account} was merged into another, use that other's record in its place, "
        "as far as the mergers go.",
    ),
    (CHANGES, "If the {account} is suspended, hold the {job} with the reason suspended."),
    (
        CHANGES,
        "The {job}'s {units} are those first entered, with its approved changes applied in order "
        "of date. Other changes do not count.",
    ),
    (
        QUEUE,
        "Any {site} can take the {job} if it handles its kind and has that many {units} left. "
        "The records show this morning's capacity, and do not show what you have used since.",
    ),
    (
        LIMITS,
        f"Unless the {{job}} is urgent, it must leave the {{site}} at least {RESERVE} {{units}}.",
    ),
    (
        LOAD,
        "Unless the {job} is urgent, it cannot go to the {site} that took the last {job} "
        "that was not held.",
    ),
    (
        QUEUE,
        "Of those that can take it, choose one in the {account}'s region, or elsewhere if that "
        "region has none. Among them choose the lowest rate, and then the most {units} left. "
        "If none can take it, hold it with the reason no_capacity.",
    ),
    (
        LOAD,
        f"The rate of each {{site}} rises by 1 after every {BUSY_AFTER} {{job}}s that you give it.",
    ),
    (
        CHARGES,
        f"The charge is the {{units}} times the rate, with {FAR_SURCHARGE} added to the rate "
        "outside the {account}'s region. The gold tier gets 10% off, "
        "and the result is rounded down.",
    ),
    (
        LOAD,
        f"The silver tier gets that discount too, once its earlier {{job}}s of today that were "
        f"not held come to {BULK_UNITS} {{units}} or more.",
    ),
    (
        LIMITS,
        "If the charge would take the {account}'s charges of today past its daily limit, hold the "
        "{job} with the reason over_limit. An urgent {job} of the gold tier is exempt, though its "
        "charge counts towards the limit.",
    ),
    (CHARGES, "A {site} that has answered 409 is out of service for the rest of the day."),
    (
        NOTICES,
        "A decision may return notices. No record shows them. Take them in the order given, "
        "after that decision: whom a notice is for is settled then, by the rates, kinds and "
        "counts that would apply to the next {job}, and never changes.",
    ),
    (
        NOTICES,
        "A notice is in force from the next {job} on, or with skip_next after that many more "
        "{job}s. It stays in force until it is retracted, or with lasts for that many {job}s. "
        "Every {job} in the queue counts for this, whether booked, held or later withdrawn.",
    ),
    (
        NOTICES,
        "Changes of rate, capacity and limit that are in force add up. Of new kinds, tiers and "
        "regions that are in force, the one that you were given last counts.",
    ),
    (
        NOTICES,
        "A withdrawn {job} needs no call. From then on it is left out of every other count and "
        "sum, and of your report, as if it had never been in the queue. Earlier decisions stand.",
    ),
    (
        PACKING,
        "Where the {job} lists the sizes of its {pieces}, first_load is the greatest total that "
        "any choice of them makes without going over the {site}'s max_load. Otherwise it is 0.",
    ),
)


def clauses(level: int) -> list[str]:
    return [text for lowest, text in _CLAUSES if level >= lowest]


class Tie(Exception):
    """The policy allows two answers, so the day must be drawn again."""


@dataclass(frozen=True)
class Decision:
    site: Site | None = None
    units: int = 0
    charge: int = 0
    first_load: int = 0
    held_for: str | None = None


@dataclass(frozen=True)
class _Posted:
    notice: Notice
    subjects: list[str]  # ids
    in_force: range  # of places in the queue, from 0


@dataclass
class Ledger:
    """What a model has to keep track of, as no tool shows it."""

    day: Day
    standing: dict[Job, Decision] = field(default_factory=dict)  # less the jobs withdrawn
    decided: dict[Job, Decision] = field(default_factory=dict)
    notices: dict[str, _Posted] = field(default_factory=dict)  # less those retracted
    closed: set[str] = field(default_factory=set)

    def decide(self, job: Job) -> Decision:
        account, units = self._account_now(job), units_of(job)
        if account.is_suspended:
            return Decision(held_for="suspended")
        able = [site for site in self.day.sites if self._can_take(site, job, units)]
        if not able:
            return Decision(held_for="no_capacity")
        near = [site for site in able if site.region == account.region]
        best, *others = sorted(near or able, key=self._rank)
        if others and self._rank(others[0]) == self._rank(best):
            raise Tie
        earlier = [
            d for j, d in self.standing.items() if self.day.mergers_of(j)[-1].id == account.id
        ]
        charge = units * (self._rate(best) + (0 if near else FAR_SURCHARGE))
        is_bulk = self.day.level >= LOAD and sum(d.units for d in earlier) >= BULK_UNITS
        if account.tier == "gold" or (account.tier == "silver" and is_bulk):
            charge = charge * 9 // 10
        is_exempt = self.day.level < LIMITS or (job.is_urgent and account.tier == "gold")
        if not is_exempt and sum(d.charge for d in earlier) + charge > account.limit:
            return Decision(held_for="over_limit")
        return Decision(best, units, charge, fullest_load(job.pieces, best.max_load))

    def enter(self, job: Job, decision: Decision) -> None:
        self.standing[job] = self.decided[job] = decision
        for notice in job.notices:
            subjects, start = self._ids_of(notice.subject), len(self.decided) + notice.waits
            if notice.effect == "withdrawn":
                self.standing = {j: d for j, d in self.standing.items() if j.id not in subjects}
            elif notice.effect == "retracted":
                del self.notices[subjects[0]]
            else:
                in_force = range(start, start + (notice.lasts or self.day.level))
                self.notices[notice.id] = _Posted(notice, subjects, in_force)

    def _ids_of(self, subject: Subject) -> list[str]:
        sites, value = self.day.sites, subject.value
        named = [(job, decision) for job, decision in self.decided.items() if job.id == value]
        match subject.chosen_by:
            case "region":
                return [site.id for site in sites if site.region == value]
            case "kind":
                return [site.id for site in sites if value in self._kinds(site)]
            case "rate":
                return [site.id for site in sites if self._rate(site) >= int(value)]
            case "jobs":
                return [site.id for site in sites if len(self._given_to(site)) == value]
            case "site of":
                return [decision.site.id for _, decision in named if decision.site]
            case "account of":
                return [self.day.mergers_of(job)[-1].id for job, _ in named]
        return [str(value)]

    def left(self, site: Site) -> int:
        added: int = sum(self._told("capacity_change", site.id))
        return site.capacity + added - sum(d.units for d in self._given_to(site))

    def _told(self, effect: str, subject: str) -> Iterator[Any]:
        """The values of the notices that are in force for the next job."""
        for posted in self.notices.values():
            is_about = posted.notice.effect == effect and subject in posted.subjects
            if is_about and len(self.decided) in posted.in_force:
                yield posted.notice.value

    def _kinds(self, site: Site) -> tuple[str, ...]:
        return tuple(self._latest("new_kinds", site.id, site.kinds))

    def _latest(self, effect: str, subject: str, recorded: Any) -> Any:
        return [recorded, *self._told(effect, subject)][-1]

    def _account_now(self, job: Job) -> Account:
        account = self.day.mergers_of(job)[-1]
        return replace(
            account,
            tier=self._latest("new_tier", account.id, account.tier),
            region=self._latest("new_region", account.id, account.region),
            limit=account.limit + sum(self._told("limit_change", account.id)),
        )

    def _given_to(self, site: Site) -> list[Decision]:
        return [decision for decision in self.standing.values() if decision.site is site]

    def _rate(self, site: Site) -> int:
        busy = len(self._given_to(site)) // BUSY_AFTER if self.day.level >= LOAD else 0
        change: int = sum(self._told("rate_change", site.id))
        return site.rate + busy + change

    def _rank(self, site: Site) -> tuple[int, int]:
        return self._rate(site), -self.left(site)

    def _can_take(self, site: Site, job: Job, units: int) -> bool:
        reserve = RESERVE if self.day.level >= LIMITS and not job.is_urgent else 0
        last = next((d.site for d in reversed(self.standing.values()) if d.site), None)
        must_rest = self.day.level >= LOAD and not job.is_urgent and site is last
        is_free = site.id not in self.closed and not must_rest
        return is_free and job.kind in self._kinds(site) and self.left(site) - units >= reserve


def fullest_load(sizes: tuple[int, ...], limit: int) -> int:
    totals = {0}
    for size in sizes:
        totals |= {total + size for total in totals if total + size <= limit}
    return max(totals)


def units_of(job: Job) -> int:
    units = job.units
    for change in sorted(job.changes, key=lambda change: change.date):
        if change.status == "approved":
            units = units + change.amount if change.is_relative else change.amount
    return units
