"""The benchmarks that a run's options choose."""

from dataclasses import replace

from callproof._kinds.benchmarks.benchmark import Benchmark
from callproof._kinds.benchmarks.catalog import BENCHMARKS, benchmark_in
from callproof._kinds.benchmarks.sample import open_benchmark
from callproof._model.case import Suite
from callproof._model.flags import FlagValues, Role, spelled
from callproof._model.options import DEFAULTS, Options, flags_of
from callproof._results.folder import Run
from callproof.errors import InvalidInputError


def chosen_benchmarks(options: Options, given: Suite | None) -> list[Suite]:
    """Empty for any other suite. `--suite openai/gsm8k@COMMIT` is how a card names a benchmark."""
    chosen = _switched_on(options)
    if chosen and (given or options.suite):
        raise InvalidInputError(
            f"--{chosen[0].name}-only takes the place of a suite; give only one."
        )
    repo, _, revision = (options.suite or "").partition("@")
    if not given and (named := benchmark_in(repo)):
        chosen = [named]
    for name, benchmark in BENCHMARKS.items():
        if _own_limit(benchmark, options) is not None and benchmark not in chosen:
            raise InvalidInputError(f"--{name}-limit needs --{name}-only or --{name}.")
    for benchmark in chosen:
        _refuse_unused(benchmark, options)
    return [open_benchmark(b, _limit(b, options), revision or None) for b in chosen]


def split_off_benchmarks(options: Options) -> list[Options]:
    """A score is of one kind, so --gsm8k and its like make a second run."""
    added = [name for name in BENCHMARKS if getattr(options, name, False)]
    if not added:
        return [options]
    if options.resume:
        raise InvalidInputError(f"--{added[0]} is a run of its own; resume each run by itself.")
    switches: FlagValues = {f"{name}_only": True for name in added}
    only = _without(options, *added).changed(switches)
    only = replace(only, given=only.given | switches.keys())
    if _switched_on(options):
        return [only]
    not_theirs = flags_of(Role.CASES, Role.SELECTION, Role.SPEED, Role.TASKS)
    after = _without(only, *not_theirs, "max_turns", "min_score", "fail_on_safety", "label")
    return [_without(options, *flags_of(Role.BENCHMARKS)), after]


def _without(options: Options, *names: str) -> Options:
    reset = options.changed({name: getattr(DEFAULTS, name) for name in names})
    return replace(reset, given=options.given.difference(names))


# A benchmark need not have flags of its own: --suite and --limit reach every one.
def _switched_on(options: Options) -> list[Benchmark]:
    return [known for name, known in BENCHMARKS.items() if getattr(options, f"{name}_only", False)]


def _own_limit(benchmark: Benchmark, options: Options) -> int | None:
    return getattr(options, f"{benchmark.name}_limit", None)


def _limit(benchmark: Benchmark, options: Options) -> int | None:
    if (own := _own_limit(benchmark, options)) is not None:
        return own or None
    return options.limit or (None if options.suite else benchmark.default_limit)


def _refuse_unused(benchmark: Benchmark, options: Options) -> None:
    defaults = DEFAULTS.values(Role.SELECTION)
    for name, value in options.values(Role.SELECTION).items():
        if name != "limit" and value != defaults[name]:
            raise InvalidInputError(f"{spelled(name)} does not apply to {benchmark.label}.")
    for name in ("config", "split"):
        if getattr(options, name) not in (None, own := getattr(benchmark, name)):
            raise InvalidInputError(f'{benchmark.label} runs only on the {name} "{own}".')


def check_same_benchmarks(run: Run, options: Options) -> None:
    """Flags that are repeated on `--resume` must fit the run. The Hub is not asked."""
    sizes = {pin.benchmark: pin.cases for pin in run.datasets if pin.benchmark}
    names = [benchmark.name for benchmark in _switched_on(options)]
    if names and names != list(sizes):
        had = " ".join(f"--{name}-only" for name in sizes) or "no accuracy benchmark"
        raise InvalidInputError(f"Cannot resume {run.id}: it was started with {had}.")
    for name, benchmark in BENCHMARKS.items():
        limit = _own_limit(benchmark, options)
        if limit not in (None, _own_limit(benchmark, run.setup.options), sizes.get(name)):
            raise InvalidInputError(
                f"Cannot resume {run.id}: it has {sizes.get(name, 0):,} {benchmark.label} "
                f"cases, and --{name}-limit is now {limit}."
            )
