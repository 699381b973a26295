"""The policy that a model is given, and beside it the code that follows it.

Each clause applies from a level upwards, so a deeper case also has more exceptions to keep in mind.
"""

from collections import Counter
from dataclasses import dataclass, field

from horizon.records import Account, Day, Job, Site

QUEUE, CHANGES, CHARGES, LIMITS, LOAD = 8, 16, 32, 64, 128  # the level at which each part comes in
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
    held_for: str | None = None


@dataclass
class Ledger:
    """What a model has to keep track of, as no tool shows it."""

    day: Day
    used: Counter[str] = field(default_factory=Counter)  # units, by site or account
    taken: Counter[str] = field(default_factory=Counter)  # jobs, by site
    charged: Counter[str] = field(default_factory=Counter)  # by account
    closed: set[str] = field(default_factory=set)
    last_site: Site | None = None

    def decide(self, job: Job) -> Decision:
        account, units = self.day.mergers_of(job)[-1], units_of(job)
        if account.is_suspended:
            return Decision(held_for="suspended")
        able = [site for site in self.day.sites if self._can_take(site, job, units)]
        if not able:
            return Decision(held_for="no_capacity")
        near = [site for site in able if site.region == account.region]
        best, *others = sorted(near or able, key=self._rank)
        if others and self._rank(others[0]) == self._rank(best):
            raise Tie
        charge = units * (self._rate(best) + (0 if near else FAR_SURCHARGE))
        if self._has_discount(account):
            charge = charge * 9 // 10
        is_exempt = self.day.level < LIMITS or (job.is_urgent and account.tier == "gold")
        if not is_exempt and self.charged[account.id] + charge > account.limit:
            return Decision(held_for="over_limit")
        return Decision(best, units, charge)

    def enter(self, job: Job, decision: Decision) -> None:
        if site := decision.site:
            account = self.day.mergers_of(job)[-1]
            self.used.update({site.id: decision.units, account.id: decision.units})
            self.taken[site.id] += 1
            self.charged[account.id] += decision.charge
            self.last_site = site

    def _left(self, site: Site) -> int:
        return site.capacity - self.used[site.id]

    def _rate(self, site: Site) -> int:
        return site.rate + (self.taken[site.id] // BUSY_AFTER if self.day.level >= LOAD else 0)

    def _rank(self, site: Site) -> tuple[int, int]:
        return self._rate(site), -self._left(site)

    def _can_take(self, site: Site, job: Job, units: int) -> bool:
        reserve = RESERVE if self.day.level >= LIMITS and not job.is_urgent else 0
        must_rest = self.day.level >= LOAD and not job.is_urgent and site == self.last_site
        is_free = site.id not in self.closed and not must_rest
        return is_free and job.kind in site.kinds and self._left(site) - units >= reserve

    def _has_discount(self, account: Account) -> bool:
        is_bulk = self.day.level >= LOAD and self.used[account.id] >= BULK_UNITS
        return account.tier == "gold" or (account.tier == "silver" and is_bulk)


def units_of(job: Job) -> int:
    units = job.units
    for change in sorted(job.changes, key=lambda change: change.date):
        if change.status == "approved":
            units = units + change.amount if change.is_relative else change.amount
    return units
