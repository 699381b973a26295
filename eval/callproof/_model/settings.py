"""`run.json`: all that a run records besides its cases and results."""

from dataclasses import asdict, dataclass, fields
from functools import cached_property

from typing_extensions import TypedDict

from callproof._json_data import Object, brief, without_blanks
from callproof._model.case import LeftOut, Pin
from callproof._model.flags import FlagValues, Role, spelled
from callproof._model.options import FLAGS, Options, checked_values, with_role
from callproof._model.parsing import parse
from callproof._model.rules import RULE_SETS, Rules
from callproof.errors import InvalidInputError

NEWEST_RUN_FORMAT = 2
# The flags that a reader of format 1 knows to change a reply. It would resume or reproduce
# without any other, so a run or a claim that uses one is stored as format 2.
_FORMAT_1_SAMPLING = (
    *("trials", "seed", "temperature", "max_tokens", "no_think", "stream", "fast"),
    *("extra_body", "system_prompt", "context_pressure", "context_size"),
)


@dataclass(frozen=True, kw_only=True)
class ServerInfo:
    """What a server tells of itself, with no host name or local path."""

    backend: str = "unknown"
    build: str | None = None
    template_sha256: str | None = None
    template_supports_tools: bool | None = None
    context_size: int | None = None
    slots: int | None = None
    quantization: str | None = None
    sampler_defaults: dict[str, float] | None = None  # which hold unless a request sets them
    flags: str | None = None  # of its command line, where callproof started it


@dataclass(frozen=True)
class Filler:
    """The small talk of `--context-pressure`."""

    seed: int
    sentences: int
    tokens: int
    context_size: int

    def __post_init__(self) -> None:
        if self.sentences < 0 or self.context_size < 1:
            raise ValueError("a count is too low")


@dataclass(frozen=True, kw_only=True)
class Judge:
    model: str
    prompt_version: int
    base_url: str | None = None
    backend: str | None = None
    quantization: str | None = None
    max_tokens: int | None = None

    @property
    def label(self) -> str:
        return f"{self.model} (prompt version {self.prompt_version})"


@dataclass(frozen=True)
class ToolServer:
    """An MCP server, with no command, URL or key."""

    name: str
    transport: str
    product: str | None
    tools: list[str]


@dataclass(kw_only=True)
class Setup:
    """What was run, and how. It is stored under "config", with the flags among its own keys."""

    model: str
    base_url: str | None = None
    replicas: int | None = None
    backend: str
    weights_sha256: str | None
    weights_bytes: int | None = None
    flags: FlagValues
    adapted: dict[str, str | None]  # each request field that the server refused, and its stand-in
    judge: Judge | None = None
    mcp: list[ToolServer] | None = None
    filler: Filler | None = None
    played_in: str | None = None  # the run whose transcripts this one judges again

    @cached_property
    def options(self) -> Options:
        """A flag that is newer than the run has its default."""
        return Options().changed(checked_values(with_role(self.flags, *Role)))

    def stored(self) -> FlagValues:
        stored: FlagValues = {}
        for name, value in asdict(self).items():
            if name == "flags":
                stored |= value
            elif value is not None or name == "weights_sha256":
                stored[name] = value
        return stored


class SpeedPoint(TypedDict, total=False):
    """A point that could not be measured has an `error`, and no figures."""

    target_prompt_tokens: int
    concurrency: int
    error: str
    prompt_tokens: float | None
    completion_tokens: float | None
    ttft_ms: float | None
    prefill_tps: float | None
    decode_tps: float | None
    total_tps: float | None
    draft_acceptance: float | None
    server_prefill_tps: float | None
    server_decode_tps: float | None


class Speed(TypedDict):
    output_tokens: int
    rounds: int
    points: list[SpeedPoint]


@dataclass(kw_only=True)
class Settings:
    run_id: str
    started: str
    callproof_version: str
    rules: Rules
    setup: Setup
    server: ServerInfo
    retried_failed: bool
    warnings: list[str]
    datasets: list[Pin]
    label: str | None = None
    left_out: list[LeftOut] | None = None
    perf: Speed | None = None
    server_changed: str | None = None  # what was different when the run ended
    ladder_key: str | None = None  # a hash of all that a ladder's measurement depends on

    @property
    def format(self) -> int:
        used = without_blanks(with_role(self.setup.flags, Role.SAMPLING))
        return max(self.rules.run_format, 2 if used.keys() - _FORMAT_1_SAMPLING else 1)

    def stored(self) -> dict[str, object]:
        own = {name: value for name, value in asdict(self).items() if value is not None}
        del own["setup"]
        changed = {"rules": self.rules.number, "config": self.setup.stored()}
        return {"format": self.format} | own | changed


def read_settings(stored: Object, origin: str) -> Settings:
    """Refuses a run that a later callproof played in a way that this one cannot."""
    run_format, rules, config = (
        stored.get("format", 0),
        stored.get("rules", 1),
        stored.get("config"),
    )
    if run_format not in range(1, NEWEST_RUN_FORMAT + 1):
        raise InvalidInputError(
            f"{origin}: this callproof reads run formats up to {NEWEST_RUN_FORMAT}, "
            f"not {brief(run_format)}; upgrade callproof"
        )
    if rules not in list(RULE_SETS):
        raise InvalidInputError(f"{origin}: played under rules {brief(rules)}; upgrade callproof")
    if not isinstance(config, dict):
        raise InvalidInputError(f"{origin}: damaged: config is missing")
    own = [item.name for item in fields(Setup)]
    flags = {name: value for name, value in config.items() if name not in own}
    if run_format > 1 and (unknown := without_blanks(flags).keys() - FLAGS.keys()):
        raise InvalidInputError(f"{origin}: run with {spelled(min(unknown))}; upgrade callproof")
    try:
        checked_values(with_role(flags, *Role))
    except InvalidInputError as error:
        raise InvalidInputError(f"{origin}: damaged: {error}") from None
    parts = {"rules": RULE_SETS[rules], "setup": config | {"flags": flags}}
    return parse(Settings, stored | parts, f"{origin}: damaged: ")
