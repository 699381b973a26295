"""Continuing a run: it must stay one measurement of one deployment."""

from dataclasses import replace

from callproof._json_data import brief, dumps
from callproof._kinds import choose_cases
from callproof._model.case import Suite
from callproof._model.flags import Role, spelled
from callproof._model.options import Options, flags_of
from callproof._play.target import Target
from callproof._results.folder import Run
from callproof._run.weights import Weights
from callproof._wire.address import parse_address
from callproof._wire.identity import difference
from callproof._wire.names import model_label, quantization_in
from callproof._wire.secrets import REDACTED, secrets_in, without_secrets
from callproof.errors import InvalidInputError


def resumed_options(run: Run, options: Options, given: Suite | None) -> Options:
    """The run's own settings, with the changes that are allowed."""
    options = replace(options, cache=None) if options.cache == "off" else options  # as recorded
    _check_same_flags(
        run, replace(options, extra_body=without_secrets(options.extra_body)), Role.SAMPLING
    )
    recorded = run.setup.options.values(Role.SELECTION, Role.SAMPLING, Role.OPERATION, Role.SPEED)
    kept = {name: value for name, value in recorded.items() if name not in options.given}
    if REDACTED in dumps(kept.get("extra_body")):
        raise InvalidInputError(
            "The run's --extra-body held a key, which is not stored. Repeat it."
        )
    merged = options.changed(kept)
    if merged.cache and merged.concurrency != 1:
        raise InvalidInputError(
            f"Cannot resume {run.id} with --concurrency {merged.concurrency}: it uses the prompt "
            "cache within each conversation, which needs the server to itself."
        )
    run.check_cases()
    if given or options.given.intersection(flags_of(Role.CASES, Role.SELECTION)):
        _check_same_cases(run, merged, given)
    return merged


def _check_same_flags(run: Run, options: Options, role: Role) -> None:
    for name, value in options.values(role).items():
        if name in options.given:
            _check_same(run, spelled(name), getattr(run.setup.options, name), value)


def _check_same_cases(run: Run, options: Options, given: Suite | None) -> None:
    first = run.datasets[0]
    if not given and not options.suite and first.source != "bundled":  # it cannot be read again
        _check_same_flags(run, options, Role.SELECTION)
        return
    own = f"{first.id}@{first.version}" if first.version else first.id
    _, suites = choose_cases(replace(options, suite=options.suite or own), given)
    if [suite.pin.of(suite.cases).digest for suite in suites] != [p.digest for p in run.datasets]:
        raise InvalidInputError(
            f"Cannot resume {run.id}: this dataset and selection give other cases than it has. "
            "Leave them out to finish its own cases."
        )


def check_same_deployment(run: Run, target: Target, weights: Weights | None) -> None:
    _check_same(run, "the model", run.setup.model, model_label(target.model))
    if weights:
        _check_same(run, "the weights' hash", run.setup.weights_sha256, weights.sha256)
    before = run.settings.server
    if not run.settings.rules.uses_evidence and before.quantization == quantization_in(
        target.model
    ):
        before = replace(before, quantization=None)  # from its name, and not the server's word
    if changed := difference(before, target.server):
        _check_same(run, *changed)


def _check_same(run: Run, what: str, before: object, now: object) -> None:
    if before != now:
        raise InvalidInputError(
            f"Cannot resume {run.id}: {what} was {brief(before)}, and is now {brief(now)}."
        )


def resume_command(run_id: str, options: Options) -> str:
    """With the flags that must be repeated, because their values are not stored."""
    urls = options.base_url
    is_private = any("?" in u or "@" in u or REDACTED in parse_address(u).shown for u in urls)
    unstored = {
        "--base-url": is_private or len(urls) > 1,
        "--api-key": options.api_key,
        "--header": options.header,
        "--extra-body": secrets_in(options.extra_body),
        "--mcp": options.mcp,
        "--judge-api-key": options.judge_api_key,
    }
    return f"callproof --resume {run_id}" + "".join(
        f" {f} …" for f, given in unstored.items() if given
    )
