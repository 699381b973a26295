"""Every accuracy benchmark."""

from callproof._json_data import brief
from callproof._kinds.benchmarks.benchmark import Benchmark
from callproof._kinds.benchmarks.gsm8k import GSM8K
from callproof._kinds.benchmarks.ifeval import IFEVAL
from callproof._kinds.benchmarks.mmlu import MMLU
from callproof._model.case import Pin
from callproof.errors import InvalidInputError

BENCHMARKS = {benchmark.name: benchmark for benchmark in (GSM8K, MMLU, IFEVAL)}


def benchmark_in(repo: str) -> Benchmark | None:
    """The benchmark that a Hub repo holds."""
    return next(
        (known for known in BENCHMARKS.values() if known.repo.lower() == repo.lower()), None
    )


def benchmark_of(dataset: Pin) -> Benchmark:
    if dataset.benchmark not in BENCHMARKS:
        raise InvalidInputError(f"no benchmark {brief(dataset.benchmark)}; upgrade callproof")
    return BENCHMARKS[dataset.benchmark]
