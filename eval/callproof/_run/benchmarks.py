"""The accuracy benchmarks that a run's options choose."""

from callproof._data.suite import Suite
from callproof._results.store import Run
from callproof._run.options import SELECTION, Options, flag
from callproof._suites.catalog import BENCHMARKS, benchmark_in
from callproof._suites.load import open_benchmark
from callproof.errors import InvalidInputError

_FOR_TOOL_SUITES = tuple(name for name in SELECTION if name != "limit")


def chosen_benchmarks(options: Options, given: Suite | None = None) -> list[Suite]:
    """Empty for a tool suite. `--suite openai/gsm8k@COMMIT` is how a card names a benchmark."""
    names = _switched_on(options)
    if names and (given or options.suite):
        raise InvalidInputError(f"--{names[0]}-only takes the place of a suite; give only one.")
    repo, _, revision = (options.suite or "").partition("@")
    named = None if given else benchmark_in(repo)
    names = [named] if named else names
    for name in BENCHMARKS:
        if getattr(options, f"{name}_limit") is not None and name not in names:
            raise InvalidInputError(f"--{name}-limit needs --{name}-only.")
    for name in names:
        _refuse_unused(name, options)
    return [open_benchmark(name, _limit(name, options), revision or None) for name in names]


def _switched_on(options: Options) -> list[str]:
    return [name for name in BENCHMARKS if getattr(options, f"{name}_only")]


def _limit(name: str, options: Options) -> int | None:
    own: int | None = getattr(options, f"{name}_limit")
    if own is not None:
        return own or None
    return options.limit or (None if options.suite else BENCHMARKS[name].default_limit)


def _refuse_unused(name: str, options: Options) -> None:
    benchmark, defaults = BENCHMARKS[name], Options()
    for option in _FOR_TOOL_SUITES:
        if getattr(options, option) != getattr(defaults, option):
            raise InvalidInputError(f"{flag(option)} does not apply to {benchmark.label}.")
    for option in ("config", "split"):
        if getattr(options, option) not in (None, own := getattr(benchmark, option)):
            raise InvalidInputError(f'{benchmark.label} runs only on the {option} "{own}".')


def check_same_benchmarks(run: Run, options: Options) -> None:
    """Flags that are repeated on `--resume` must fit the run. The Hub is not asked."""
    sizes = {d["benchmark"]: d["cases"] for d in run.datasets if d.get("benchmark")}
    if (names := _switched_on(options)) and names != list(sizes):
        had = " ".join(f"--{name}-only" for name in sizes) or "no accuracy benchmark"
        raise InvalidInputError(f"Cannot resume {run.id}: it was started with {had}.")
    for name in BENCHMARKS:
        limit = getattr(options, f"{name}_limit")
        if limit is not None and limit not in (run.config.get(f"{name}_limit"), sizes.get(name)):
            raise InvalidInputError(
                f"Cannot resume {run.id}: it has {sizes.get(name, 0):,} {BENCHMARKS[name].label} "
                f"cases, and --{name}-limit is now {limit}."
            )
