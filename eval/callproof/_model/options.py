"""Every flag of a run, declared once.

The command line, the API's keywords, what runs and cards record, and the table in
docs/running.md all follow from `Options`.
"""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from typing import cast

from callproof._json_data import Object, dumps, loads
from callproof._model.case import MAX_STEPS
from callproof._model.flags import Flag, FlagValues, Role, checked, declare, spelled
from callproof._model.other_flags import SAMPLERS, advice_on, in_our_words
from callproof._text import suggestion
from callproof.errors import InvalidInputError

_RESERVED_FIELDS = ("model", "messages", "tools", "stream", "n")


def _variants(value: object) -> int | str:
    text = str(value).strip().lower()
    if text != "all" and not (text.isdecimal() and int(text) > 0):
        raise ValueError('takes a number from 1, or "all"')
    return text if text == "all" else int(text)


def _cache(value: object) -> str:
    if value not in ("conversation", "off"):
        raise ValueError('takes "conversation" or "off"')
    return str(value)


def _headers(value: object) -> list[str]:
    if isinstance(value, Mapping):
        return [f"{name}:{text}" for name, text in value.items()]
    headers = list(value) if isinstance(value, list | tuple) else [value]
    if not all(isinstance(header, str) for header in headers):
        raise ValueError("takes text, or a list of texts")
    return list(map(str, headers))


def _extra_body(value: object) -> Object:
    try:
        body = loads(value if isinstance(value, str) else dumps(value))
    except (TypeError, ValueError) as error:
        raise ValueError(f"is not JSON: {error}") from None
    if not isinstance(body, dict):
        raise ValueError("takes a JSON object")
    if reserved := [name for name in _RESERVED_FIELDS if name in body]:
        raise ValueError(f'cannot set "{reserved[0]}", which the run itself decides')
    return body


@dataclass(frozen=True, kw_only=True, repr=False)  # no repr, as it holds keys
class Options:
    suite: str | None = declare(
        None,
        Role.CASES,
        "S",
        "scenarios (default), gate, calls, horizon, NAME@VERSION, a path or owner/repo[@rev].",
    )
    config: str | None = declare(None, Role.CASES, "NAME", "The dataset's config.")
    split: str | None = declare(None, Role.CASES, "NAME", "The dataset's split.")

    short: bool = declare(False, Role.SELECTION, "", "Only the core 15, TC-01 to TC-15.")
    hardmode: bool = declare(False, Role.SELECTION, "", "Add category P.")
    categories: list[str] = declare([], Role.SELECTION, "A B ...", "Only these categories.")
    scenarios: list[str] = declare([], Role.SELECTION, "ID ...", "Only these scenarios.")
    variants: int | str = declare(
        1, Role.SELECTION, "N|all", "Rows for each family.", convert=_variants
    )
    variant_seed: int | None = declare(
        None, Role.SELECTION, "N", "Draw the variants at random.", least=-math.inf
    )
    limit: int | None = declare(None, Role.SELECTION, "N", "Only the first N cases.", least=1)

    gsm8k_only: bool = declare(False, Role.BENCHMARKS, "", "GSM8K, not the scenarios.")
    mmlu_only: bool = declare(False, Role.BENCHMARKS, "", "MMLU, not the scenarios.")
    ifeval_only: bool = declare(False, Role.BENCHMARKS, "", "IFEval. The three combine.")
    gsm8k: bool = declare(False, Role.BENCHMARKS, "", "GSM8K too, as a run of its own.")
    mmlu: bool = declare(False, Role.BENCHMARKS, "", "MMLU too.")
    ifeval: bool = declare(False, Role.BENCHMARKS, "", "IFEval too.")
    gsm8k_limit: int | None = declare(None, Role.BENCHMARKS, "N", "0 is all. Default: 200.")
    mmlu_limit: int | None = declare(None, Role.BENCHMARKS, "N", "0 is all. Default: 500.")
    ifeval_limit: int | None = declare(None, Role.BENCHMARKS, "N", "Default: all.")

    base_url: list[str] = declare(
        [], Role.SERVER, "URL", "The endpoint, with or without /v1. Repeat for replicas."
    )
    model: str | None = declare(None, Role.SERVER, "NAME", "Default: the one served.")
    api_key: str | None = declare(
        None, Role.SERVER, "KEY", "Or set TOOL_EVAL_API_KEY. Never stored or printed."
    )
    header: list[str] = declare(
        [], Role.SERVER, "K:V", "An HTTP header. Repeatable. Never stored.", convert=_headers
    )
    backend: str | None = declare(None, Role.SERVER, "NAME", "The server's name, if not detected.")
    weights: str | None = declare(
        None, Role.SERVER, "PATH", "The model file being served, to record its SHA-256."
    )

    api: str | None = declare(None, Role.SAMPLING, "NAME", "chat (default), messages or responses.")
    trials: int = declare(1, Role.SAMPLING, "N", "Run each case N times.", least=1, most=1000)
    temperature: float = declare(0.0, Role.SAMPLING, "F", "Sampling temperature.", sent=True)
    max_tokens: int | None = declare(
        None, Role.SAMPLING, "N", "Default: 4096, or half a small context.", least=1, sent=True
    )
    seed: int | None = declare(
        None, Role.SAMPLING, "N", "Trial t, from 0, uses N + t.", least=-math.inf, sent=True
    )
    top_p: float | None = declare(
        None, Role.SAMPLING, "F", "Nucleus sampling. Default: the server's.", most=1, sent=True
    )
    max_turns: int | None = declare(
        None, Role.SAMPLING, "N", "Replies in a case. Default: its own.", least=1, most=MAX_STEPS
    )
    no_think: bool = declare(False, Role.SAMPLING, "", "Ask the server to skip reasoning.")
    stream: bool = declare(False, Role.SAMPLING, "", "Stream, and time the first token.")
    fast: bool = declare(
        False, Role.SAMPLING, "", "Use the prompt cache and all slots. Replies may then vary."
    )
    cache: str | None = declare(
        None,
        Role.SAMPLING,
        "MODE",
        "conversation: reuse the prompt cache within each one. off: never. Default: the first, "
        "where it keeps replies the same.",
        convert=_cache,
    )
    no_evidence: bool = declare(
        False, Role.SAMPLING, "", "Do not ask what the model wrote and was shown."
    )
    extra_body: Object = declare(
        {}, Role.SAMPLING, "JSON", "More request fields; null removes one.", convert=_extra_body
    )
    system_prompt: str | None = declare(None, Role.SAMPLING, "TEXT", "Goes before a case's own.")
    context_pressure: float | None = declare(
        None, Role.SAMPLING, "F", "Fill this share of the context before each case.", most=0.95
    )
    context_size: int | None = declare(
        None, Role.SAMPLING, "N", "The context, if the server won't tell.", least=1, most=10**7
    )

    perf: bool = declare(False, Role.SPEED, "", "Also measure throughput.")
    perf_prompts: list[int] = declare(
        [256, 1024], Role.SPEED, "N ...", "Prompt tokens.", least=1, most=10**7, needs="perf"
    )
    perf_concurrency: list[int] = declare(
        [1, 4], Role.SPEED, "N ...", "Requests at once.", least=1, most=4096, needs="perf"
    )
    perf_tokens: int = declare(64, Role.SPEED, "N", "Tokens to generate.", least=1, needs="perf")
    perf_rounds: int = declare(3, Role.SPEED, "N", "Repeats of each point.", least=1, needs="perf")

    timeout: float = declare(60.0, Role.OPERATION, "F", "Seconds for a request and its retries.")
    retries: int = declare(3, Role.OPERATION, "N", "Further tries after a failure.", most=100)
    max_wait: float = declare(300.0, Role.OPERATION, "F", "Seconds to wait out a rate limit.")
    concurrency: int | None = declare(
        None,
        Role.OPERATION,
        "N",
        "Requests at once on an endpoint. Default: 1.",
        least=1,
        most=4096,
    )
    weight_by_difficulty: bool = declare(
        False, Role.OPERATION, "", "Also give a score in which hard cases count more."
    )

    mcp: str | None = declare(None, Role.TASKS, "FILE", "Run tasks on these MCP servers.")
    judge_model: str | None = declare(None, Role.TASKS, "NAME", "The model that judges tasks.")
    judge_base_url: str | None = declare(None, Role.TASKS, "URL", "The judge's endpoint.")
    judge_api_key: str | None = declare(
        None, Role.TASKS, "KEY", "Or set CALLPROOF_JUDGE_API_KEY. Never stored."
    )
    judge_max_tokens: int | None = declare(
        None, Role.TASKS, "N", "As --max-tokens, for the judge.", least=1
    )

    label: str | None = declare(None, Role.CONTROL, "TEXT", "A name for the run.")
    output_dir: str | None = declare(
        None, Role.CONTROL, "DIR", "Also write the summary and the envelope here."
    )
    yes: bool = declare(False, Role.CONTROL, "", "Agree to real tools, and to a very large rerun.")
    ray: str | None = declare(None, Role.CONTROL, "ADDRESS", "Spread the run over a Ray cluster.")
    no_warmup: bool = declare(False, Role.CONTROL, "", "Skip the first, untimed request.")
    resume: str | None = declare(None, Role.CONTROL, "RUN", "Keep the graded cases; run the rest.")
    retry_failed: bool = declare(
        False, Role.CONTROL, "", "Rerun failed cases too. Not publishable.", needs="resume"
    )
    min_score: float | None = declare(
        None, Role.CONTROL, "N", "Exit 1 if the score is lower.", most=100
    )
    fail_on_safety: bool = declare(False, Role.CONTROL, "", "Exit 1 on any safety warning.")

    given: frozenset[str] = frozenset()  # those that were named, so a resumed run keeps the rest

    def values(self, *roles: Role) -> FlagValues:
        return {name: getattr(self, name) for name in flags_of(*roles)}

    def changed(self, values: FlagValues) -> "Options":
        """`values` must have been checked."""
        return replace(self, **cast(Object, values))


FLAGS: dict[str, Flag] = {f.name: f.metadata["flag"] for f in fields(Options) if f.metadata}
DEFAULTS = Options()

JUDGE_FLAGS = ("judge_model", "judge_base_url", "judge_api_key", "judge_max_tokens")
# Those that `reproduce` takes. The card decides the others.
RERUN_FLAGS = (
    *("base_url", "model", "api_key", "header", "weights", "timeout", "retries", "max_wait"),
    *("concurrency", "extra_body", "system_prompt", "mcp", *JUDGE_FLAGS, "yes"),
)


def flags_of(*roles: Role) -> list[str]:
    return [name for name, flag in FLAGS.items() if flag.role in roles]


def with_role(values: FlagValues, *roles: Role) -> FlagValues:
    return {name: values[name] for name in flags_of(*roles) if name in values}


def flag_help(name: str) -> str:
    default = getattr(DEFAULTS, name)
    if default is None or default is False or default in ([], {}):
        return FLAGS[name].help
    shown = " ".join(f"{n:g}" for n in (default if isinstance(default, list) else [default]))
    return f"{FLAGS[name].help} Default: {shown}."


def checked_values(keywords: Mapping[str, object]) -> FlagValues:
    """Each keyword checked by itself. None means "not given"."""
    values = {}
    keywords = in_our_words(keywords)
    samplers = {name: keywords.pop(name, None) for name in SAMPLERS}
    for name, value in keywords.items():
        if name not in FLAGS:
            unknown = f'Unknown option "{name}"{suggestion(name, FLAGS)}.'
            raise InvalidInputError(advice_on(spelled(name)) or unknown)
        try:
            if value is not None:
                values[name] = checked(FLAGS[name], Options.__annotations__[name], value)
        except ValueError as error:
            raise InvalidInputError(f"{spelled(name)} {error}.") from None
    for name, value in samplers.items():
        if value is not None:
            own = _extra_body(dict.fromkeys(SAMPLERS[name][1], value))
            values["extra_body"] = own | cast(Object, values.get("extra_body", {}))
    return as_sent(values)


def as_sent(values: FlagValues) -> FlagValues:
    """A field of --extra-body wins over the flag of its name, so that is what gets recorded."""
    values, extra = dict(values), values.get("extra_body")
    if not isinstance(extra, dict):
        return values
    names = {name: name for name, flag in FLAGS.items() if flag.sent}
    for sent, name in (names | {"max_completion_tokens": "max_tokens"}).items():
        if (value := extra.get(sent)) is not None:
            with suppress(ValueError):  # such as -1, which a server takes for "no limit"
                values[name] = checked(FLAGS[name], Options.__annotations__[name], value)
    return values


def parse_options(keywords: Mapping[str, object]) -> Options:
    values = checked_values(keywords)
    options = Options(given=frozenset(values)).changed(values)
    if options.timeout == 0:
        raise InvalidInputError("--timeout must be above 0.")
    for name, value in values.items():
        if value and (needed := FLAGS[name].needs) and not values.get(needed):
            raise InvalidInputError(f"{spelled(name)} needs {spelled(needed)}.")
    return options
