"""One day's records, in no trade's words."""

from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True, kw_only=True)
class Site:
    id: str
    name: str
    region: str
    kinds: tuple[str, ...]
    capacity: int
    rate: int
    max_load: int = 0


@dataclass(frozen=True, kw_only=True)
class Account:
    id: str
    name: str
    region: str
    tier: str
    limit: int
    home: Site
    is_suspended: bool = False
    merged_into: "Account | None" = None


@dataclass(frozen=True, kw_only=True)
class Change:
    date: str
    status: str
    amount: int
    is_relative: bool


class Subject(NamedTuple):
    """What a notice is about: one thing by its id, or whatever fits when the notice comes."""

    chosen_by: str  # a key of `desk.SUBJECTS`
    value: str | int


@dataclass(frozen=True, kw_only=True)
class Notice:
    """Something that changes during the day, and that no record shows."""

    id: str
    effect: str  # such as "rate_change" or "withdrawn"
    subject: Subject
    value: int | str | tuple[str, ...] | None  # None if it takes its subject back
    waits: int = 0  # for so many jobs before it applies
    lasts: int | None = None  # for so many jobs; None for the rest of the day


@dataclass(frozen=True, kw_only=True, eq=False)
class Job:
    id: str
    account: Account
    referrer: Account  # this and `previous_site` are of the right type, and of no use
    previous_site: Site
    kind: str
    units: int
    changes: tuple[Change, ...]
    is_urgent: bool
    fails_once: str | None  # "read" or "write", if that gets an error the first time
    docket: str
    pieces: tuple[int, ...] = ()  # their sizes
    notices: tuple[Notice, ...]  # they come with the decision on it


@dataclass(frozen=True, kw_only=True)
class Day:
    level: int
    sites: list[Site]
    accounts: list[Account]
    jobs: list[Job]  # more than will be needed
    failing_site: Site | None  # it goes out of service partway through the queue

    def mergers_of(self, job: Job) -> list[Account]:
        """The job's account, and each that it was merged into."""
        chain = [job.account]
        while successor := chain[-1].merged_into:
            chain.append(successor)
        return chain
