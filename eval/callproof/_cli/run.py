"""`callproof run`, and its modes that run nothing."""

import os
from pathlib import Path
from typing import Annotated

from callproof import errors
from callproof._cli import output
from callproof._cli.parameters import option, switch, with_flags
from callproof._events import listener
from callproof._model.case import Pin, Suite
from callproof._model.flags import Role
from callproof._model.options import FLAGS, Options, flags_of, parse_options
from callproof._text import count
from callproof.errors import InvalidInputError


@with_flags(*FLAGS)
def run(
    model: Annotated[
        list[str] | None, option("NAME", "Default: the one served. Repeat to compare.")
    ] = None,
    probe: Annotated[bool, switch("--probe", "Only check that the server is ready.")] = False,
    dry_run: Annotated[bool, switch("--dry-run", "Only list what would run.")] = False,
    perf_only: Annotated[bool, switch("--perf-only", "Only measure throughput.")] = False,
    no_live: Annotated[bool, switch("--no-live", "Show lines, and no progress bar.")] = False,
    as_json: Annotated[bool, switch("--json", "Envelope on stdout, events on stderr.")] = False,
    json_file: Annotated[Path | None, option("PATH", "As --json, but into this file.")] = None,
    **flags: object,
) -> None:
    """Run a suite against an endpoint. This is the default command."""
    models = list(dict.fromkeys(model or ()))
    flags |= {"perf": True} if perf_only else {}
    options = parse_options(flags | {"model": models[0] if models else None})
    output.is_live = not no_live
    if json_file:
        _check_writable(json_file)
    if dry_run:
        return _dry_run(options, json_file)
    if probe:
        return _probe(options, json_file)
    from callproof._cli.running import run_model, run_models, run_speed

    if perf_only and len(models) > 1:
        raise InvalidInputError("--perf-only goes with one --model, not several.")
    if perf_only:
        return run_speed(options, json_file)
    if len(models) > 1:
        return run_models(options, models, json_file)
    return run_model(options, json_file)


def _check_writable(path: Path) -> None:
    """Find out now, not after the run."""
    file = path.resolve()
    nearest = next(place for place in (file, *file.parents) if place.exists())
    fits = not nearest.is_dir() if nearest == file else nearest.is_dir()
    if not fits or not os.access(nearest, os.W_OK):
        raise InvalidInputError(f"--json-file {path} cannot be written.")


def _suites_to_list(options: Options) -> list[Suite]:
    from callproof._data.left_out import selected
    from callproof._data.source import open_source, source_path
    from callproof._data.suites import DEFAULT_SUITE

    names_other_cases = options.given & {"mcp", "config", "split", *flags_of(Role.BENCHMARKS)}
    if options.suite in (None, DEFAULT_SUITE) and not names_other_cases:
        source = open_source(source_path(DEFAULT_SUITE))  # its outline is far quicker to read
        pin = Pin(id=DEFAULT_SUITE, source="file")
        return [selected(Suite(pin, source.outline(), source.size), options)]
    from callproof._kinds import choose_cases, runs_for

    return [suite for own in runs_for(options) for suite in choose_cases(own)[1]]


def _dry_run(options: Options, json_file: Path | None) -> None:
    labels, suites = ("category", "family", "difficulty", "about"), _suites_to_list(options)
    listed = [
        {"id": case.name} | {name: getattr(case, name) for name in labels}
        for suite in suites
        for case in suite.cases
    ]
    left_out = [found for suite in suites if (found := suite.left_out())]
    if output.json_mode:
        shown = {"total_scenarios": len(listed), "scenarios": listed, "left_out": left_out}
        return output.print_json(shown, json_file)
    width = min(40, max(len(case["id"]) for case in listed))
    for case in listed:
        parts = (f"{case['id']:{width}}", case["category"], case["about"])
        output.say("  ".join(part.replace("\n", " ") for part in parts if part).rstrip())
    output.say(f"{count(len(listed), 'case')} would run.")
    for found in left_out:
        output.tell(found["message"])


def _probe(options: Options, json_file: Path | None) -> None:
    from callproof._run.runner import probe
    from callproof._wire.names import model_label

    try:
        target = listener().wait_for(probe(options))
    except errors.EndpointError as error:
        if output.json_mode:
            output.print_json(
                {"ready": False, "error": error.code, "message": str(error)}, json_file
            )
        error.exit_code = 1
        raise
    url, model = target.addresses[0].shown, model_label(target.model)
    if output.json_mode:
        ready = {"ready": True, "base_url": url, "model": model}
        return output.print_json(ready | vars(target.server), json_file)
    output.say(f"Ready: {model} at {url} ({target.server.backend}).")
