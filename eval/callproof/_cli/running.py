"""`callproof run`, once it is to run something: one model, or several side by side."""

import io
import sys
from collections.abc import Iterator
from contextlib import nullcontext, redirect_stdout
from dataclasses import replace
from pathlib import Path

from callproof import errors
from callproof._cli import output
from callproof._events import listener
from callproof._kinds import kind_of
from callproof._kinds.result import Finished, summary_of
from callproof._model.envelope import Envelope
from callproof._model.flags import spelled
from callproof._model.options import Options
from callproof._model.records import SIDES
from callproof._results.blocks import Table, Text
from callproof._results.envelope import with_results, write_envelope
from callproof._results.figures import pass_rate_on, rate_text, score_on, score_text, speed_table
from callproof._results.summary import at_a_glance
from callproof._run.runner import execute, measure_alone
from callproof._text import replacing
from callproof._wire.names import model_label
from callproof.errors import CallproofError, InvalidInputError


def run_once(options: Options) -> Finished:
    # Ray prints its own notices where the result belongs.
    with redirect_stdout(io.StringIO()) if options.ray else nullcontext():
        return listener().wait_for(execute(options))


def show_result(finished: Finished, json_file: Path | None = None) -> None:
    run, envelope = finished.run, finished.envelope
    if json_file:
        with replacing(json_file) as file:
            write_envelope(envelope, run, file)
    elif output.json_mode:
        write_envelope(envelope, run, sys.stdout)
    else:
        for own in filter(None, (finished, finished.then)):
            extent = at_a_glance(own.run)
            output.show_blocks(summary_of(own.run, kind_of(own.run), own.envelope, extent))
            output.say(f"\nTo read a case: callproof show {own.run.id} CASE")
            output.say(f"Run folder: {own.run.folder}")
    _emit_complete(envelope, json_file)


def _emit_complete(envelope: Envelope, json_file: Path | None) -> None:
    told = {key: envelope.get(key) for key in ("run_id", "final_score", "complete")}
    output.event("benchmark_complete", **told, json_file=json_file and str(json_file))


def run_model(options: Options, json_file: Path | None) -> None:
    finished = run_once(options)
    show_result(finished, json_file)
    finished.raise_if_incomplete()
    if missed := finished.envelope.get("missed_gates"):
        raise CallproofError(" ".join(missed), code=errors.GATE_MISSED)


def run_speed(options: Options, json_file: Path | None) -> None:
    target, speed = listener().wait_for(measure_alone(options))
    if output.json_mode:
        about = {"model": model_label(target.model), "server": vars(target.server)}
        output.print_json({"schema_version": "1", **about, "perf": speed}, json_file)
    else:
        output.show_blocks([speed_table(speed)])
    if all("error" in point for point in speed["points"]):
        raise errors.EndpointError(errors.HTTP_ERROR, "--perf-only measured nothing.")


def run_models(options: Options, models: list[str], json_file: Path | None) -> None:
    """One ordinary run each, then a table of them all."""
    for name in ("resume", "weights"):
        if name in options.given:
            raise InvalidInputError(f"{spelled(name)} goes with one --model, not several.")
    if options.mcp and not (options.judge_model or options.judge_base_url):
        raise InvalidInputError("Several models need one judge: name it with --judge-model.")
    runs: list[Finished] = []
    failures: dict[str, errors.EndpointError] = {}
    for model in models:
        try:
            # The servers and tasks are those that were agreed to for the first run.
            runs.append(run_once(replace(options, model=model, yes=options.yes or bool(runs))))
            runs[-1].raise_if_incomplete()
        except errors.EndpointError as error:
            failures[model] = error
    if runs:
        _show_all(runs, json_file)
    if failures:
        message = "\n".join(f"{model}: {error}" for model, error in failures.items())
        raise errors.EndpointError(next(iter(failures.values())).code, message)
    missed = [f"{f.run.setup.model}: {m}" for f in runs for m in f.envelope.get("missed_gates", ())]
    if missed:
        raise CallproofError(" ".join(missed), code=errors.GATE_MISSED)


def _show_all(runs: list[Finished], json_file: Path | None) -> None:
    if output.json_mode:
        envelopes = [with_results(finished.envelope, finished.run) for finished in runs]
        output.print_json({"schema_version": "1", "runs": envelopes}, json_file)
        for envelope in envelopes:
            _emit_complete(envelope, json_file)
        return
    columns = [dict(_figures(finished)) for finished in runs]
    rows = [(label, *(column[label] for column in columns)) for label in columns[0]]
    output.show_blocks([Table(("", *(finished.run.setup.model for finished in runs)), rows)])
    if judge := kind_of(runs[0].run).judge:
        output.show_blocks([Text(f"Grades are the opinion of {judge.label}.")])
    output.say(f"\nIs a difference real? callproof compare {' '.join(f.run.id for f in runs)}")


def _figures(finished: Finished) -> Iterator[tuple[str, str]]:
    envelope = finished.envelope
    yield "Run", envelope["run_id"]
    yield "Cases with no grade", str(envelope["unanswered"])
    for side in SIDES:
        yield f"Pass rate, {side}", rate_text(*pass_rate_on(envelope, side))
        yield f"Score, {side}", score_text(*score_on(envelope, side))
    yield from kind_of(finished.run).figure_rows(envelope)
