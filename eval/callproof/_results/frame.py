"""Runs as one table, a row for each case and trial."""

from collections.abc import Iterable, Iterator

from callproof._json import Object
from callproof._results.store import Run


def flat_rows(runs: Iterable[Run]) -> Iterator[Object]:
    for run in runs:
        judged = {"judge": run.config["judge"]["model"]} if "judge" in run.config else {}
        for record in run.records():
            raw, shim = record["raw"], record["shim"]
            yield {
                "run_id": run.id,
                "model": run.config["model"],
                "scenario_id": record["name"],
                **{key: record[key] for key in ("family", "category", "difficulty", "trial")},
                **{key: raw.get(key) for key in ("status", "points", "cause", "summary")},
                **{f"shim_{key}": shim[key] for key in ("status", "points")},
                **judged,
                **(record.get("verdict") or {}),
                **record.get("counts", {}),
            }
