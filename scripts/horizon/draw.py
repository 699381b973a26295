"""A day's records, drawn at random."""

from dataclasses import replace
from itertools import product
from random import Random
from typing import NamedTuple

from horizon.domains import PLACES, Domain
from horizon.policy import CHANGES, CHARGES, LIMITS, NOTICES, PACKING, QUEUE
from horizon.records import Account, Change, Day, Job, Notice, Site, Subject

_MEAN_UNITS, _MEAN_RATE = 26, 9
_STEPS_A_JOB = 2.5
_TIERS = ("gold", "silver", "basic")


class _Packing(NamedTuple):
    pieces: int
    sizes: range
    loads: tuple[int, int]  # the least and the most that a site's max_load is


# Sizes grow with the number of pieces, or some choice would always fill a load exactly.
_PACKING = _Packing(11, range(700, 3900), (9000, 14_000))
_HARD_PACKING = _Packing(15, range(14_000, 78_000), (250_000, 380_000))


class Drawer:
    def __init__(self, domain: Domain, level: int, random: Random) -> None:
        self.domain, self.level, self.random = domain, level, random
        self._numbers = iter(random.sample(range(1000, 10_000), 2000))
        self._packing = _HARD_PACKING if level > PACKING else _PACKING
        self._expected_jobs = max(level / _STEPS_A_JOB, 2)

    def day(self) -> Day:
        sites = self._sites()
        if self.level >= PACKING:
            sites = [
                replace(site, max_load=self.random.randint(*self._packing.loads)) for site in sites
            ]
        accounts = self._accounts(sites)
        jobs = [self._job(accounts, sites) for _ in range(self.level // 2 + 1)]
        if self.level >= NOTICES:
            jobs = self._with_notices(jobs, accounts, sites)
        failing = self.random.choice(sites) if self.level >= CHARGES else None
        return Day(
            level=self.level, sites=sites, accounts=accounts, jobs=jobs, failing_site=failing
        )

    def _id(self, prefix: str) -> str:
        return f"{prefix}-{next(self._numbers)}"

    def _sites(self) -> list[Site]:
        """Together they have a little more room than the day needs, so the cheap ones fill up."""
        random, number = (
            self.random,
            12 if self.level >= NOTICES else 9 if self.level >= LIMITS else 6,
        )
        share = max(1.15 * self._expected_jobs * _MEAN_UNITS / number, 35)
        # Rates that are close leave more choices to the capacity that is left.
        rates = random.choices(range(7, 10) if self.level >= NOTICES else range(5, 15), k=number)
        names = random.sample(PLACES, number)
        sites = [
            Site(
                id=self._id(self.domain.prefixes[2]),
                name=names[at],
                region=self.domain.regions[at % 3],
                kinds=tuple(sorted(random.sample(self.domain.kinds, 2))),
                capacity=round(share * random.uniform(0.7, 1.4)),
                rate=rates[at],
            )
            for at in range(number)
        ]
        return random.sample(sites, number)

    def _accounts(self, sites: list[Site]) -> list[Account]:
        random, number = self.random, 3 + int(self._expected_jobs / 4)
        spending = self._expected_jobs / number * _MEAN_UNITS * _MEAN_RATE
        names = random.sample(list(product(PLACES, self.domain.account_names)), number)
        accounts: list[Account] = []
        for place, trade in names:
            account = Account(
                id=self._id(self.domain.prefixes[1]),
                name=f"{place} {trade}",
                region=random.choice(self.domain.regions),
                tier=random.choice((*_TIERS, "silver")),
                limit=int(round(spending * random.uniform(1.0, 2.2), -1)),
                home=random.choice(sites),
            )
            if accounts and random.random() < 0.25:
                account = replace(account, merged_into=random.choice(accounts))
            elif self.level >= CHANGES and random.random() < 0.07:
                account = replace(account, is_suspended=True)
            accounts.append(account)
        return accounts

    def _job(self, accounts: list[Account], sites: list[Site]) -> Job:
        random = self.random
        account, referrer = random.sample(accounts, 2)
        has_error = self.level >= 2 * QUEUE and random.random() < 0.12
        return Job(
            id=self._id(self.domain.prefixes[0]),
            account=account,
            referrer=referrer,
            previous_site=random.choice(sites),
            kind=random.choice(self.domain.kinds),
            units=random.randint(14, 38),
            changes=self._changes(),
            is_urgent=random.random() < 0.25,
            fails_once=random.choice(("read", "write")) if has_error else None,
            notices=(),
            pieces=self._pieces(),
            docket=f"DK-{next(self._numbers)}",
        )

    def _with_notices(
        self, jobs: list[Job], accounts: list[Account], sites: list[Site]
    ) -> list[Job]:
        """No job or notice is taken back twice, or spoken of once it has been."""
        random, noticed = self.random, list[Job]()
        open_ids: dict[str, list[str]] = {"withdrawn": [], "retracted": []}
        for job in jobs:
            open_ids["withdrawn"].append(job.id)
            notices = [
                self._notice(accounts, sites, open_ids["withdrawn"])
                for _ in range(random.randint(1, 3))
            ]
            for effect, ids in open_ids.items():
                if len(ids) > 3 and random.random() < 0.2:
                    subject = Subject("id", ids.pop(random.randrange(len(ids) - 1)))
                    notices.append(
                        Notice(id=self._id("NT"), effect=effect, subject=subject, value=None)
                    )
            open_ids["retracted"] += [n.id for n in notices if n.value is not None and not n.lasts]
            noticed.append(replace(job, notices=tuple(notices)))
        return noticed

    def _notice(self, accounts: list[Account], sites: list[Site], job_ids: list[str]) -> Notice:
        random, domain, sign = self.random, self.domain, self.random.choice((-1, 1))
        site = [Subject("id", random.choice(sites).id), Subject("site of", random.choice(job_ids))]
        group = [
            Subject("region", random.choice(domain.regions)),
            Subject("kind", random.choice(domain.kinds)),
            Subject("rate", random.randint(9, 11)),
            Subject("jobs", random.randint(0, len(job_ids) // 8 + 1)),
        ]
        account = [
            Subject("id", random.choice([a.id for a in accounts if not a.merged_into])),
            Subject("account of", random.choice(job_ids)),
        ]
        effects: list[tuple[str, list[Subject], int | str | tuple[str, ...]]] = [
            ("rate_change", site + group, sign),
            ("capacity_change", site + group, sign * random.randint(3, 19)),
            ("new_kinds", site, tuple(sorted(random.sample(domain.kinds, 2)))),
            ("new_tier", account, random.choice(_TIERS)),
            ("new_region", account, random.choice(domain.regions)),
            ("limit_change", account, 10 * sign * random.randint(8, 25)),
        ]
        ((effect, subjects, value),) = random.choices(effects, weights=(3, 3, 1, 1, 1, 1))
        return Notice(
            id=self._id("NT"),
            effect=effect,
            subject=random.choice(subjects),
            value=value,
            waits=random.choice((0, random.randint(1, 12))),
            lasts=random.choice((None, random.randint(2, 9), random.randint(10, 30))),
        )

    def _pieces(self) -> tuple[int, ...]:
        has_some = self.level >= PACKING and self.random.random() < 0.2
        return (
            tuple(self.random.sample(self._packing.sizes, self._packing.pieces)) if has_some else ()
        )

    def _changes(self) -> tuple[Change, ...]:
        """In no order of date. They never take a job's units down to nothing."""
        random, changes = self.random, []
        most = 0 if self.level < CHANGES else 2 if self.level < LIMITS else 4
        for day in random.sample(range(1, 29), random.randint(0, most)):
            is_relative = self.level >= LIMITS and random.random() < 0.6
            amount = random.choice((-3, -2, 2, 3, 4, 6)) if is_relative else random.randint(14, 38)
            status = random.choice(("approved", "approved", "rejected", "pending"))
            date = f"2027-03-{day:02d}"
            changes.append(Change(date=date, status=status, amount=amount, is_relative=is_relative))
        return tuple(changes)
