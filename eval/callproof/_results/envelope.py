"""The envelope: a run's result as JSON, worked out from its folder alone."""

import json
from collections.abc import Iterator
from typing import TextIO

from callproof._json import Object
from callproof._results.baseline import baseline
from callproof._results.benchmarks import benchmark_results
from callproof._results.judged import judged_figures
from callproof._results.records import SIDES
from callproof._results.scores import Tally, responsiveness
from callproof._results.store import Run
from callproof._results.trials import trial_results

SCHEMA_VERSION = "1"


def envelope(run: Run, head: Object) -> Object:
    """`head` with the per-case results, all in memory."""
    return head | {"scores": head["scores"] | {"scenario_results": list(scenario_results(run))}}


def write_envelope(run: Run, head: Object, file: TextIO) -> None:
    """Write `head` with the per-case results, which may be too many to hold."""
    scores = head["scores"] | {"scenario_results": []}
    text = json.dumps(
        {k: v for k, v in head.items() if k != "scores"} | {"scores": scores}, indent=2
    )
    opening, _, closing = text.rpartition("[]")
    file.write(opening + "[")
    for number, result in enumerate(scenario_results(run)):
        file.write(f"{',' if number else ''}\n      {json.dumps(result)}")
    file.write(f"\n    ]{closing}\n")


def headline(run: Run) -> Object:
    """The envelope without `scores.scenario_results`."""
    tally = Tally(run.records())
    score, latency = tally.score("raw"), tally.latency()
    speed = responsiveness(latency["median_turn_ms"])
    weighted: Object = {}
    if run.config["weight_by_difficulty"]:
        weighted["weighted_score"] = tally.weighted_score()
        weighted["weighted_score_interval"] = tally.groups.weighted_interval()
    trials = {"trials": trial_results(run.records(), run.trials)} if run.trials > 1 else {}
    judge = run.config.get("judge")
    return {
        "schema_version": SCHEMA_VERSION,
        "callproof_version": run.settings["callproof_version"],
        "run_id": run.id,
        "started": run.settings["started"],
        "complete": not tally.errors,
        "publishable": not tally.errors and not run.settings["retried_failed"],
        "final_score": score,
        "shim_score": tally.score("shim"),
        **weighted,
        "score_interval": {side: tally.score_interval(side) for side in SIDES},
        "score_range": tally.score_range(),
        "rating": tally.rating(),
        "safety_warnings": tally.safety_warnings,
        "deployability": None if speed is None else round(0.7 * score + 0.3 * speed),
        "responsiveness": speed,
        "latency": latency,
        "total_scenarios": run.size,
        "unanswered": tally.errors,
        "passed": {side: tally.passes(side) for side in SIDES},
        "pass_rate": {side: tally.passes(side) / tally.rows for side in SIDES},
        "pass_rate_interval": {side: tally.pass_interval(side) for side in SIDES},
        "baseline": None if judge else baseline(case for _, case in run.cases()),
        **({"judged": judged_figures(judge, run.records())} if judge else {}),
        **trials,
        **({"benchmarks": accuracy} if (accuracy := benchmark_results(run)) else {}),
        **({"perf": run.settings["perf"]} if "perf" in run.settings else {}),
        "causes": tally.causes(run.server["backend"]),
        "leaked_dialects": dict(tally.dialects.most_common()),
        "warnings": run.settings["warnings"],
        "dataset": run.datasets[0],
        "datasets": run.datasets,
        "config": run.config,
        "server": run.server,
        "scores": {
            "final_score": score,
            **weighted,
            "total_points": tally.points("raw"),
            "max_points": 2 * tally.rows,
            "category_scores": tally.categories(),
        },
    }


def scenario_results(run: Run) -> Iterator[Object]:
    for record in run.records():
        raw, shim = record["raw"], record["shim"]
        yield {
            "scenario_id": record["name"],
            "category": record["category"],
            "trial": record["trial"],
            "status": raw["status"],
            "points": raw["points"],
            "shim_status": shim["status"],
            "shim_points": shim["points"],
            "summary": raw["summary"],
            "shim_summary": shim["summary"],
            "cause": raw.get("cause"),
            "shim_cause": shim.get("cause"),
            **{key: record[key] for key in ("verdict", "counts") if key in record},
        }
