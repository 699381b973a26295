"""The settings of a run. The flags of `run` and the keywords of the API both become these."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from callproof._data.select import Selection
from callproof._json import Object, dumps, loads
from callproof._suites.catalog import BENCHMARKS
from callproof._text import suggestion
from callproof.errors import InvalidInputError


@dataclass(frozen=True, kw_only=True)
class Options:
    suite: str | None = None
    config: str | None = None
    split: str | None = None
    limit: int | None = None
    short: bool = False
    hardmode: bool = False
    categories: list[str] = field(default_factory=list)
    scenarios: list[str] = field(default_factory=list)
    variants: int | str = 1
    variant_seed: int | None = None
    gsm8k_only: bool = False
    mmlu_only: bool = False
    ifeval_only: bool = False
    gsm8k_limit: int | None = None
    mmlu_limit: int | None = None
    ifeval_limit: int | None = None

    base_url: list[str] = field(default_factory=list, repr=False)
    model: str | None = None
    api_key: str | None = field(default=None, repr=False)
    header: list[str] = field(default_factory=list, repr=False)
    backend: str | None = None
    weights: str | None = None

    trials: int = 1
    seed: int | None = None
    temperature: float = 0.0
    max_tokens: int | None = None
    no_think: bool = False
    stream: bool = False
    fast: bool = False
    extra_body: Object = field(default_factory=dict, repr=False)
    system_prompt: str | None = None
    context_pressure: float | None = None
    context_size: int | None = None

    perf: bool = False
    perf_prompts: tuple[int, ...] = (256, 1024)
    perf_concurrency: tuple[int, ...] = (1, 4)
    perf_tokens: int = 64
    perf_rounds: int = 3

    timeout: float = 60.0
    retries: int = 3
    concurrency: int | None = None
    ray: str | None = None
    no_warmup: bool = False
    resume: str | None = None
    retry_failed: bool = False
    persist: bool = True

    mcp: str | None = None
    yes: bool = False
    judge_model: str | None = None
    judge_base_url: str | None = field(default=None, repr=False)
    judge_api_key: str | None = field(default=None, repr=False)
    judge_max_tokens: int | None = None

    weight_by_difficulty: bool = False
    min_score: float | None = None
    fail_on_safety: bool = False

    given: frozenset[str] = frozenset()  # which were named, so that a resumed run keeps the rest

    @property
    def selection(self) -> Selection:
        chosen = {name: getattr(self, name) for name in SELECTION}
        chosen["variants"] = None if self.variants == "all" else self.variants
        return Selection(**chosen)


SELECTION = tuple(item.name for item in fields(Selection))
ACCURACY = tuple(f"{name}_{part}" for name in BENCHMARKS for part in ("only", "limit"))
# These can change a reply. A resumed run keeps them, and a card records them.
SAMPLING = (
    "trials",
    "seed",
    "temperature",
    "max_tokens",
    "no_think",
    "stream",
    "fast",
    "extra_body",
    "system_prompt",
    "context_pressure",
    "context_size",
)
PERF = ("perf", "perf_prompts", "perf_concurrency", "perf_tokens", "perf_rounds")
# These may differ when a run is resumed.
OPERATION = ("timeout", "retries", "concurrency", "weight_by_difficulty")

_LEAST = {"limit": 1, "trials": 1, "max_tokens": 1, "concurrency": 1, "retries": 0}
_LEAST["judge_max_tokens"] = 1
_LEAST |= dict.fromkeys((*PERF[1:], "context_size"), 1)
_MOST: dict[str, float] = {"context_pressure": 0.95, "context_size": 10**7, "perf_prompts": 10**7}
_MOST |= {
    "perf_concurrency": 4096,
    "trials": 1000,
    "concurrency": 4096,
    "retries": 100,
    "min_score": 100,
}
_ALIASES = {"headers": "header", "timeout_seconds": "timeout"}
_SAMPLING_FIELDS = {name: name for name in ("temperature", "seed", "max_tokens")}
_SAMPLING_FIELDS["max_completion_tokens"] = "max_tokens"
_RESERVED_FIELDS = ("model", "messages", "tools", "stream", "n")


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def parse_options(keywords: Mapping[str, Any]) -> Options:
    """Check keywords that mirror the flags. None means "not given"."""
    defaults = Options()
    known = [item.name for item in fields(Options) if item.name != "given"]
    values = {}
    for keyword, value in keywords.items():
        name = _ALIASES.get(keyword, keyword)
        if name not in known:
            raise InvalidInputError(f'Unknown option "{name}"{suggestion(name, known)}.')
        if value is not None:
            values[name] = _checked(name, value, getattr(defaults, name))
    for sent, name in _SAMPLING_FIELDS.items():  # record what is sent, and --extra-body wins
        if type(value := values.get("extra_body", {}).get(sent)) in (int, float) and value > -1:
            values[name] = _checked(name, value, getattr(defaults, name))
    options = Options(**values, given=frozenset(values))
    if options.retry_failed and not options.resume:
        raise InvalidInputError("--retry-failed needs --resume.")
    for name in ("ray", "context_pressure"):
        if options.mcp and getattr(options, name):
            raise InvalidInputError(f"{flag(name)} does not combine with --mcp.")
    for name in options.given.intersection(PERF[1:]) if not options.perf else ():
        raise InvalidInputError(f"{flag(name)} needs --perf.")
    return options


def _checked(name: str, value: Any, default: Any) -> Any:
    kind = str(Options.__annotations__[name])
    if name == "variants":
        return _variants(value)
    if name == "extra_body":
        return _extra_body(value)
    if isinstance(default, tuple):
        numbers = value if isinstance(value, list | tuple) else [value]
        return tuple(_number(name, number, whole=True) for number in numbers)
    if isinstance(default, list):
        return _words(name, value)
    if isinstance(default, bool):
        if not isinstance(value, bool):
            raise InvalidInputError(f"{flag(name)} takes true or false.")
        return value
    if "str" in kind:
        if not isinstance(value, str | os.PathLike):
            raise InvalidInputError(f"{flag(name)} takes text.")
        return os.fspath(value)
    return _number(name, value, whole="int" in kind)


def _number(name: str, value: Any, *, whole: bool) -> float:
    kinds = int if whole else int | float
    if isinstance(value, bool) or not isinstance(value, kinds) or not math.isfinite(value):
        raise InvalidInputError(f"{flag(name)} takes a {'whole ' if whole else ''}number.")
    if name == "timeout" and value <= 0:
        raise InvalidInputError("--timeout must be above 0.")
    least = _LEAST.get(name, -math.inf if "seed" in name else 0)
    if value < least:
        raise InvalidInputError(f"{flag(name)} must be at least {least}.")
    if value > _MOST.get(name, math.inf):
        raise InvalidInputError(f"{flag(name)} must be at most {_MOST[name]}.")
    return value if whole else float(value)


def _variants(value: Any) -> int | str:
    text = str(value).strip().lower()
    if text != "all" and not (text.isdecimal() and int(text) > 0):
        raise InvalidInputError('--variants takes a number from 1, or "all".')
    return text if text == "all" else int(text)


def _words(name: str, value: Any) -> list[str]:
    if name == "header" and isinstance(value, Mapping):
        value = [f"{key}:{item}" for key, item in value.items()]
    words = [value] if isinstance(value, str) else value
    if not isinstance(words, list | tuple) or not all(isinstance(word, str) for word in words):
        raise InvalidInputError(f"{flag(name)} takes text, or a list of texts.")
    if name in SELECTION:
        return [part.strip() for word in words for part in word.split(",") if part.strip()]
    return list(words)


def _extra_body(value: Any) -> Object:
    try:
        body = loads(value if isinstance(value, str) else dumps(value))
    except (TypeError, ValueError) as error:
        raise InvalidInputError(f"--extra-body is not JSON: {error}.") from None
    if not isinstance(body, dict):
        raise InvalidInputError("--extra-body takes a JSON object.")
    for name in body.keys() & _RESERVED_FIELDS:
        raise InvalidInputError(f'--extra-body cannot set "{name}", which the run itself decides.')
    return body
