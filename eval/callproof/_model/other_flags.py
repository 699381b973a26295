"""tool-eval-bench 3.0's flags that are not ours: each is translated, or refused with advice."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from callproof._model.case import HARD_CATEGORY
from callproof._model.flags import spelled
from callproof._text import read_text
from callproof.errors import InvalidInputError

_APIS = {"auto": None, "openai": "chat", "anthropic": "messages"}


@dataclass(frozen=True)
class Alias:
    flag: str  # ours
    kind: type = str
    value: Callable[[Any], object] = lambda given: given
    means: str = ""  # for the docs, where that is more than the flag


def _api(given: object) -> str | None:
    if str(given) not in _APIS:
        raise InvalidInputError(
            f"--format takes {', '.join(_APIS)}. For Gemini, use its OpenAI-compatible URL."
        )
    return _APIS[str(given)]


ALIASES = {
    "parallel": Alias("concurrency", int),
    "backend_kwargs": Alias("extra_body"),
    "hardmode_only": Alias(
        "categories", bool, lambda on: [HARD_CATEGORY] if on else None, "--categories P"
    ),
    "format": Alias("api", str, _api, "--api chat` or `--api messages"),
    "system_prompt_file": Alias("system_prompt", str, lambda name: read_text(Path(name)).strip()),
    "pp": Alias("perf_prompts", int),
    "tg": Alias("perf_tokens", int),
    "benchy_runs": Alias("perf_rounds", int),
}
# Samplers that only some servers have, each with the request fields that it adds to --extra-body.
SAMPLERS: dict[str, tuple[type, tuple[str, ...]]] = {
    "top_k": (int, ("top_k",)),
    "min_p": (float, ("min_p",)),
    "repeat_penalty": (float, ("repetition_penalty", "repeat_penalty")),
}
# The keywords of its `run_benchmark`.
_KEYWORDS = ALIASES | {
    "headers": Alias("header"),
    "extra_headers": Alias("header"),
    "timeout_seconds": Alias("timeout"),
    "extra_params": Alias("extra_body"),
    "wire_format": ALIASES["format"],
}
# Its flags and commands that have no meaning here. A flag also covers the longer ones that begin
# with it, as --card does --card-layout.
ADVICE = {
    "--provider": "Use --base-url, --model and --api-key, or the TOOL_EVAL_* variables.",
    "--session-header": "Use --header, whose value is the same for every conversation.",
    "--scenario-pack --pack-only --include-held-out": "Name your own cases with --suite PATH.",
    "--error-rate": "Use --categories E, whose tools fail in ways that repeat.",
    "--reference-date": "Leave it out. Each case states its own date.",
    "--no-preflight --no-probe-engine --skip-coherence": "Leave it out, or use --no-warmup.",
    "--redact-url": "Leave it out. Cards and published transcripts never hold the URL.",
    "--alpha": "Work it out from final_score and responsiveness; deployability uses 0.7.",
    "--skip-tool-eval": "Use --perf-only, --gsm8k-only, --mmlu-only or --ifeval-only.",
    "--perf-preset --depth --benchy --tokenizer bench": (
        "Use --perf or --perf-only, with --perf-prompts and --perf-concurrency."
    ),
    "--spec --baseline-tgs --metrics-url spec-live": (
        "Use --perf-only, which gives the share of drafted tokens that were accepted."
    ),
    "--gsm8k-shots --gsm8k-shuffle --mmlu-shots --mmlu-subjects plugin": (
        "Use --gsm8k-only, --mmlu-only or --ifeval-only. Their shots and samples are fixed."
    ),
    "--needle --context-fill-tokens --context-pressure-sweep --sweep-steps": (
        "Run once for each --context-pressure, and `callproof compare` the runs."
    ),
    "--decision decision-live": "Nothing stands for it. For a judge, see --judge-model.",
    "--diff --compare compare-report": "Use `callproof compare OLD NEW`.",
    "--history --export export": "Use `callproof history`, which also writes CSV and JSON.",
    "--leaderboard --serve leaderboard serve": "Use `callproof report RUN…`, which writes a page.",
    "--card": "Use `callproof card RUN`, or `callproof report RUN --svg FILE`.",
    "probe": "Use `callproof --probe`.",
    "resume": "Use `callproof --resume RUN`.",
}


def advice_on(word: str) -> str | None:
    for names, advice in ADVICE.items():
        if any(word == name or word.startswith(f"{name}-") for name in names.split()):
            return f"{word} is tool-eval-bench's, and callproof does not have it. {advice}"
    return None


def in_our_words(keywords: Mapping[str, object]) -> dict[str, object]:
    ours = {name: value for name, value in keywords.items() if name not in _KEYWORDS}
    for name, alias in _KEYWORDS.items():
        if keywords.get(name) is None or (value := alias.value(keywords[name])) is None:
            continue
        if ours.get(alias.flag) is not None:
            raise InvalidInputError(f"Give {spelled(name)} or {spelled(alias.flag)}, not both.")
        ours[alias.flag] = value
    return ours
