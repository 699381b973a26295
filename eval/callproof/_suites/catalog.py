"""The accuracy benchmarks: where each lives on the Hub, and the names that cards give it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Metric:
    key: str  # in the envelope
    type: str  # in model-index
    name: str


@dataclass(frozen=True, kw_only=True)
class Benchmark:
    label: str
    repo: str
    config: str
    split: str
    shots: int = 0
    shots_split: str | None = None
    default_limit: int | None = None
    # The first is the headline, which is the share of cases that pass.
    metrics: tuple[Metric, ...] = (Metric("accuracy", "accuracy", "Accuracy"),)

    @property
    def title(self) -> str:
        return f"{self.label} ({self.shots}-shot)"


BENCHMARKS = {
    "gsm8k": Benchmark(
        label="GSM8K",
        repo="openai/gsm8k",
        config="main",
        split="test",
        shots=8,
        shots_split="train",
        default_limit=200,
    ),
    "mmlu": Benchmark(
        label="MMLU",
        repo="cais/mmlu",
        config="all",
        split="test",
        shots=5,
        shots_split="dev",
        default_limit=500,
    ),
    "ifeval": Benchmark(
        label="IFEval",
        repo="google/IFEval",
        config="default",
        split="train",
        metrics=(  # lm-evaluation-harness's names
            Metric("prompt_strict", "prompt_level_strict_acc", "Prompts, strict"),
            Metric("instruction_strict", "inst_level_strict_acc", "Instructions, strict"),
            Metric("prompt_loose", "prompt_level_loose_acc", "Prompts, loose"),
            Metric("instruction_loose", "inst_level_loose_acc", "Instructions, loose"),
        ),
    ),
}


def benchmark_in(repo: str) -> str | None:
    """The benchmark that a Hub repo holds."""
    return next((n for n, known in BENCHMARKS.items() if known.repo.lower() == repo.lower()), None)
