"""Continuing a run: it must stay one measurement of one deployment."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from callproof._cases.case import Digest
from callproof._connect.secrets import REDACTED, replaced, secrets_in
from callproof._connect.server import model_label
from callproof._data.suite import Suite
from callproof._json import Object, brief, dumps
from callproof._results.store import CASES, Run
from callproof._run.benchmarks import check_same_benchmarks
from callproof._run.options import OPERATION, PERF, SAMPLING, SELECTION, Options, flag
from callproof._run.suites import chosen_suites
from callproof._run.target import Target
from callproof.errors import InvalidInputError

_DEPLOYMENT = ("build", "template_sha256", "quantization")


def storable(extra_body: Object) -> Object:
    return dict(replaced(extra_body, dict.fromkeys(secrets_in(extra_body), REDACTED)))


def resumed_options(run: Run, options: Options, given: Suite | None) -> Options:
    """The run's own settings, with the changes that are allowed."""
    for name in options.given.intersection(SAMPLING):
        value = getattr(options, name)
        _same(run, flag(name), run.config[name], storable(value) if name == "extra_body" else value)
    kept = {n: run.config[n] for n in SELECTION + SAMPLING + OPERATION if n not in options.given}
    kept |= {n: run.config[n] for n in PERF if n in run.config and n not in options.given}
    if REDACTED in dumps(kept.get("extra_body")):
        raise InvalidInputError(
            "The run's --extra-body held a key, which is not stored. Repeat it."
        )
    merged = replace(options, **kept)
    _check_cases(run)
    check_same_benchmarks(run, options)
    if given or options.given.intersection((*SELECTION, "suite", "config", "split")):
        _check_selection(run, merged, given)
    return merged


def _digest(lines: Iterable[str]) -> str:
    digest = Digest()
    for line in lines:
        digest.add(line)
    return str(digest)


def _check_cases(run: Run) -> None:
    cases = (case.scored_json for _, case in run.cases())
    for dataset in run.datasets:
        own = (line for _, line in zip(range(dataset["cases"]), cases, strict=False))
        if _digest(own) != dataset["digest"]:
            raise InvalidInputError(f"{run.folder / CASES} has changed since the run began.")


def _check_selection(run: Run, options: Options, given: Suite | None) -> None:
    first = run.datasets[0]
    if not given and not options.suite and first["source"] != "bundled":
        for name in options.given.intersection(SELECTION):
            _same(run, flag(name), run.config[name], getattr(options, name))
        return
    suites = chosen_suites(replace(options, suite=options.suite or first["id"]), given)
    digests = [_digest(case.scored_json for case in suite.cases) for suite in suites]
    if digests != [dataset["digest"] for dataset in run.datasets]:
        raise InvalidInputError(
            f"Cannot resume {run.id}: this dataset and selection give other cases than it has. "
            "Leave them out to finish its own cases."
        )


def check_same_deployment(run: Run, target: Target, weights_sha256: str | None) -> None:
    _same(run, "the model", run.config["model"], model_label(target.model))
    if weights_sha256:
        _same(run, "the weights' hash", run.config["weights_sha256"], weights_sha256)
    for name in _DEPLOYMENT:
        before, now = run.server[name], getattr(target.server, name)
        if before and now:
            _same(run, f"the server's {name.replace('_', ' ')}", before, now)


def _same(run: Run, what: str, before: Any, now: Any) -> None:
    if before != now:
        raise InvalidInputError(
            f"Cannot resume {run.id}: {what} was {brief(before)}, and is now {brief(now)}."
        )
