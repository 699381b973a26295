"""What a model works with, in one trade's words: the tools, the tables and the world's rules."""

from dataclasses import dataclass

from callproof._json_data import Object
from horizon.domains import Domain
from horizon.policy import CHANGES, CHARGES, LIMITS, NOTICES, PACKING, QUEUE, Decision
from horizon.records import Account, Day, Job, Notice, Site

_TEXT, _INTEGER = {"type": "string"}, {"type": "integer"}
_REASONS = ["no_capacity", "over_limit", "suspended"]
# The numbers that a job is given with, each from a level upwards.
_AMOUNTS = {"{units}": CHANGES, "charge": CHARGES, "first_load": PACKING}
JOB_ID, ACCOUNT_ID, SITE_ID = "{job}_id", "{account}_id", "{site}_id"
GET_JOB, GET_ACCOUNT, LIST_SITES = "get_{job}", "get_{account}", "list_{site}s"
GIVE, HOLD, CANCEL = "{verb}_{job}", "hold_{job}", "cancel_{job}"


SUBJECTS = {
    "id": "VALUE",
    "region": "every {site} in the region VALUE",
    "kind": "every {site} that handles VALUE",
    "rate": "every {site} whose rate is VALUE or more",
    "jobs": "every {site} that has exactly VALUE of today's {job}s",
    "site of": "the {site} that took VALUE, if any",
    "account of": "the {account} of VALUE",
}


@dataclass(frozen=True)
class Desk:
    domain: Domain
    day: Day

    def keyed(self, values: Object, lowest: dict[str, int] | None = None) -> Object:
        """With the trade's words in its keys, less those that begin at a higher level."""
        kept = (key for key in values if self.day.level >= (lowest or {}).get(key, 0))
        return {self.domain.key(key): values[key] for key in kept}

    def call(self, tool: str, args: Object) -> Object:
        return {self.domain.key(tool): self.keyed(args, _AMOUNTS)}

    def write_for(self, job: Job, decision: Decision) -> Object:
        if not decision.site:
            return self.call(HOLD, {JOB_ID: job.id, "reason": decision.held_for})
        amounts = {
            "{units}": decision.units,
            "charge": decision.charge,
            "first_load": decision.first_load,
        }
        return self.call(GIVE, {JOB_ID: job.id, SITE_ID: decision.site.id, **amounts})

    def tools(self) -> list[Object]:
        job = {JOB_ID: _TEXT}
        giving = job | {SITE_ID: _TEXT} | dict.fromkeys(_AMOUNTS, _INTEGER)
        holding = job | {"reason": _TEXT | {"enum": _REASONS}}
        offered: list[tuple[int, str, str, Object]] = [
            (2, GET_JOB, "Show one {job}.", job),
            (4, GET_ACCOUNT, "Show one {account}.", {ACCOUNT_ID: _TEXT}),
            (QUEUE, LIST_SITES, "List every {site}.", {}),
            (4, "get_{decoy_read}", "Show the {decoy_read} of a finished {job}.", job),
            (2, GIVE, "Give the {job} to the {site}, in place of any earlier decision.", giving),
            (QUEUE, HOLD, "Put the {job} on hold, in place of any earlier decision.", holding),
            (4, CANCEL, "Cancel the {job} for good.", job),
        ]
        return [self._tool(*tool[1:]) for tool in offered if self.day.level >= tool[0]]

    def _tool(self, name: str, description: str, parameters: Object) -> Object:
        ((name, properties),) = self.call(name, parameters).items()
        schema = {"type": "object", "properties": properties, "required": list(properties)}
        return {"name": name, "description": self.domain.words(description), "parameters": schema}

    def writes(self) -> list[str]:
        names = set(map(self.domain.key, (GIVE, HOLD, CANCEL)))
        return [tool["name"] for tool in self.tools() if tool["name"] in names]

    def tables(self, jobs: list[Job]) -> Object:
        key, following = self.domain.key, [job.id for job in jobs[1:]]
        rows = map(self._job_row, jobs, [*following, None])
        refs = {key(SITE_ID): key("{site}s")}
        tables = {
            "{job}s": {"key": key(JOB_ID), "refs": refs, "rows": list(rows)},
            "{account}s": {
                "key": key(ACCOUNT_ID),
                "rows": list(map(self._account_row, self.day.accounts)),
            },
            "{site}s": {"key": key(SITE_ID), "rows": list(map(self._site_row, self.day.sites))},
        }
        return self.keyed(tables, {"{account}s": 4})

    def _job_row(self, job: Job, next_id: str | None) -> Object:
        changes = [
            {"date": c.date, "status": c.status, "add" if c.is_relative else "set_to": c.amount}
            for c in job.changes
        ]
        row = {
            JOB_ID: job.id,
            "status": "waiting",
            "referred_by": job.referrer.id,
            ACCOUNT_ID: job.account.id,
            "previous_{site}": job.previous_site.id,
            "requested_{site}": job.account.home.id,
            "kind": job.kind,
            "urgent": job.is_urgent,
            "{units}_entered": job.units,
            "changes": changes,
            "{pieces}": list(job.pieces),
            "docket": job.docket,
            "notices": list(map(self._notice_row, job.notices)),
            "next_{job}": next_id,
        }
        if self.day.level > 2:
            del row["requested_{site}"]
        lowest = {
            "referred_by": 4,
            ACCOUNT_ID: 4,
            "urgent": LIMITS,
            "changes": CHANGES,
            "notices": NOTICES,
            "{pieces}": PACKING,
        }
        return self.keyed(
            row, lowest | dict.fromkeys(("kind", "{units}_entered", "next_{job}"), QUEUE)
        )

    def _notice_row(self, notice: Notice) -> Object:
        chosen_by, value = notice.subject
        subject = self.domain.words(SUBJECTS[chosen_by]).replace("VALUE", str(value))
        if notice.value is None:
            return {"notice": notice.id, notice.effect: subject}
        timing = {"skip_next": notice.waits, "lasts": notice.lasts}
        row = {"notice": notice.id, "for": subject, notice.effect: notice.value}
        return row | {key: jobs for key, jobs in timing.items() if jobs}

    def _account_row(self, account: Account) -> Object:
        successor = account.merged_into
        row = {
            ACCOUNT_ID: account.id,
            "name": account.name,
            "region": account.region,
            "home_{site}": account.home.id,
            "tier": account.tier,
            "daily_limit": account.limit,
            "status": "merged" if successor else "suspended" if account.is_suspended else "active",
        }
        merger = {"merged_into": successor.id} if successor else {}
        return self.keyed(row | merger, {"tier": CHARGES, "daily_limit": LIMITS})

    def _site_row(self, site: Site) -> Object:
        row = {
            SITE_ID: site.id,
            "name": site.name,
            "region": site.region,
            "kinds": list(site.kinds),
            "capacity": site.capacity,
            "rate": site.rate,
            "max_load": site.max_load,
        }
        return self.keyed(row, {"max_load": PACKING})

    def world(self, jobs: list[Job], outage_after: Job | None = None) -> list[Object]:
        """The failing site goes out of service once `outage_after` has been decided."""
        key, table = self.domain.key, self.domain.key("{job}s")
        row = self._job_row(jobs[0], None)
        # Only a decision shows the next job, which is what makes each step depend on the last.
        later = [name for name in ("docket", "notices", key("next_{job}")) if name in row]
        deciding = {"update": table, "show": [key(JOB_ID), "status", *later]}
        cleared = self.call(GIVE, dict.fromkeys((SITE_ID, *_AMOUNTS)))[key(GIVE)]
        rules: list[Object] = [
            {
                "tool": key(GET_JOB),
                "get": table,
                "show": [name for name in row if name not in later],
            },
            {"tool": key(GET_ACCOUNT), "get": key("{account}s")},
            {"tool": key(LIST_SITES), "list": key("{site}s")},
            {"tool": key(GIVE), **deciding, "with": {"status": "booked", "reason": None}},
            {"tool": key(HOLD), **deciding, "with": {"status": "held", **cleared}},
        ]
        offered = {tool["name"] for tool in self.tools()}
        return [*self._outage(outage_after), *(rule for rule in rules if rule["tool"] in offered)]

    def _outage(self, after: Job | None) -> list[Object]:
        if not after or not self.day.failing_site:
            return []
        args = self.keyed({SITE_ID: self.day.failing_site.id})
        decided = self.keyed({"{job}s": {after.id: {"status": {"$not": "waiting"}}}})
        return [
            {"tool": self.domain.key(GIVE), "args": args, "if": decided, "error": "409 conflict"}
        ]

    def error_once(self, call: Object, error: str) -> Object:
        ((tool, args),) = call.items()
        job_id = self.domain.key(JOB_ID)
        return {"tool": tool, "args": {job_id: args[job_id]}, "times": 1, "error": error}
