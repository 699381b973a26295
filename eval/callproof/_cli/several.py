"""`callproof run` with `--model` repeated: one ordinary run each, then a table of them all."""

import json
from dataclasses import replace
from pathlib import Path

from callproof import errors
from callproof._cli import output
from callproof._cli.running import raise_if_incomplete, run_with_progress, show_blocks
from callproof._json import Object
from callproof._results import figures
from callproof._results.envelope import scenario_results
from callproof._results.judged import figure_rows, judge_label
from callproof._results.summary import Block, Table, Text
from callproof._run.completion import Finished
from callproof._run.options import Options, flag
from callproof._text import write_text


def run_several(options: Options, models: list[str], json_file: Path | None) -> None:
    for name in options.given.intersection(("resume", "weights")):
        raise errors.InvalidInputError(f"{flag(name)} goes with one --model, not several.")
    if options.mcp and not (options.judge_model or options.judge_base_url):
        raise errors.InvalidInputError("Several models need one judge: name it with --judge-model.")
    runs: list[Finished] = []
    faults: list[errors.EndpointError] = []
    for model in models:
        try:
            # The servers and tasks are those that were agreed to for the first run.
            runs.append(
                run_with_progress(replace(options, model=model, yes=options.yes or bool(runs)))
            )
            raise_if_incomplete(runs[-1], options)
        except errors.EndpointError as error:
            faults.append(errors.EndpointError(error.code, f"{model}: {error}"))
    if runs:
        _show(runs, json_file)
    if faults:
        raise errors.EndpointError(faults[0].code, "\n".join(map(str, faults)))
    if missed := [
        f"{r.run.config['model']}: {m}" for r in runs for m in r.head.get("missed_gates", ())
    ]:
        raise errors.CallproofError(" ".join(missed), code=errors.GATE_MISSED)


def _show(runs: list[Finished], json_file: Path | None) -> None:
    if not output.json_mode:
        show_blocks(_side_by_side([finished.head for finished in runs]))
        output.say(f"\nIs a difference real? callproof compare {' '.join(r.run.id for r in runs)}")
        return
    for finished in runs:
        finished.head["scores"]["scenario_results"] = list(scenario_results(finished.run))
    whole: Object = {"schema_version": "1", "runs": [finished.head for finished in runs]}
    if json_file:
        write_text(json_file, json.dumps(whole, indent=2) + "\n")
    else:
        output.print_json(whole)
    for head in whole["runs"]:
        told = {key: head[key] for key in ("run_id", "final_score", "complete")}
        output.event("benchmark_complete", **told, json_file=json_file and str(json_file))


def _side_by_side(heads: list[Object]) -> list[Block]:
    columns = [dict(_figures(head)) for head in heads]
    rows = [(label, *(column[label] for column in columns)) for label in columns[0]]
    blocks: list[Block] = [Table(("", *(head["config"]["model"] for head in heads)), rows)]
    if judged := heads[0].get("judged"):
        blocks.append(Text(f"Grades are the opinion of {judge_label(judged['judge'])}."))
    return blocks


def _figures(head: Object) -> list[tuple[str, str]]:
    rows = [("Run", head["run_id"]), ("Cases with no grade", str(head["unanswered"]))]
    for side, key in figures.SCORE_KEYS.items():
        rate = figures.rate(head["pass_rate"][side], head["pass_rate_interval"][side])
        score = figures.score(head[key], head["score_interval"][side])
        rows += [(f"Pass rate, {side}", rate), (f"Score, {side}", score)]
    return rows + (figure_rows(head["judged"]) if "judged" in head else [])
