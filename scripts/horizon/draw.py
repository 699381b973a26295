"""A day's records, drawn at random."""

from dataclasses import replace
from itertools import product
from random import Random

from horizon.domains import PLACES, Domain
from horizon.policy import CHANGES, CHARGES, LIMITS, QUEUE
from horizon.records import Account, Change, Day, Job, Site

_MEAN_UNITS, _MEAN_RATE = 26, 9
_STEPS_A_JOB = 2.5


class Drawer:
    def __init__(self, domain: Domain, level: int, random: Random) -> None:
        self.domain, self.level, self.random = domain, level, random
        self._numbers = iter(random.sample(range(1000, 10_000), 2000))
        self._expected_jobs = max(level / _STEPS_A_JOB, 2)

    def day(self) -> Day:
        sites = self._sites()
        accounts = self._accounts(sites)
        jobs = [self._job(accounts, sites) for _ in range(self.level // 2 + 1)]
        failing = self.random.choice(sites) if self.level >= CHARGES else None
        return Day(
            level=self.level, sites=sites, accounts=accounts, jobs=jobs, failing_site=failing
        )

    def _id(self, prefix: str) -> str:
        return f"{prefix}-{next(self._numbers)}"

    def _sites(self) -> list[Site]:
        """Together they have a little more room than the day needs, so the cheap ones fill up."""
        random, number = self.random, 9 if self.level >= LIMITS else 6
        share = max(1.15 * self._expected_jobs * _MEAN_UNITS / number, 35)
        rates, names = random.sample(range(5, 15), number), random.sample(PLACES, number)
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
                tier=random.choice(("gold", "silver", "silver", "basic")),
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
            docket=f"DK-{next(self._numbers)}",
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
