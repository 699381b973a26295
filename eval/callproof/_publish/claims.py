"""A claim: one dataset's result on a card, with all that is needed to run it again."""

from dataclasses import dataclass, field

from callproof._json import Object
from callproof._publish.measures import Metric, metrics_of
from callproof._publish.privacy import Scrubber
from callproof._results.store import Run
from callproof._run.options import SAMPLING, SELECTION, flag
from callproof._suites.catalog import BENCHMARKS
from callproof._text import count
from callproof.errors import InvalidInputError

_SERVER = ("build", "template_sha256", "context_size", "quantization")
_WHOLE = {"gsm8k": 1319, "mmlu": 14042, "ifeval": 541}  # questions in each benchmark


@dataclass(frozen=True, kw_only=True)
class Claim:
    """`dataset` has the keys of a run's dataset. A setting that is absent was off.

    `run_id` is None on a card that another tool or a person wrote.
    """

    model: str
    dataset: Object
    metrics: tuple[Metric, ...]
    run_id: str | None = None
    date: str | None = None
    callproof_version: str | None = None
    selection: Object = field(default_factory=dict)
    sampling: Object = field(default_factory=dict)
    server: Object = field(default_factory=dict)
    weights_sha256: str | None = None
    judge: Object = field(default_factory=dict)
    transcripts: Object = field(default_factory=dict)  # `repo` and `revision`

    @property
    def is_subset(self) -> bool:
        chosen = self.selection
        is_cut = "limit" in chosen and chosen["limit"] <= self.dataset["cases"]
        return is_cut or any(chosen.get(name) for name in ("short", "categories", "scenarios"))

    @property
    def dataset_label(self) -> str:
        dataset, selection = self.dataset, self.selection
        if self.run_id is None:
            return str(dataset["id"])
        size = ("subset: " if self.is_subset else "") + count(dataset["cases"], "case")
        if known := BENCHMARKS.get(dataset.get("benchmark", "")):
            return f"{known.title}, {size}" if self.is_subset else known.title
        prefix = "callproof " if dataset["source"] == "bundled" else ""
        name = " ".join(filter(None, (prefix + dataset["id"], dataset.get("version"))))
        notes = [size, *_flags({k: v for k, v in selection.items() if (k, v) != ("variants", 1)})]
        notes += ["unpublished"] if dataset["source"] in ("file", "rows") else []
        return f"{name} ({', '.join(notes)})"

    @property
    def setup_label(self) -> str:
        template = self.server.get("template_sha256")
        usual = {"trials": 1, "temperature": 0, "max_tokens": self.sampling.get("max_tokens")}
        parts = [
            self.server.get("quantization"),
            self.server.get("backend", "").replace("unknown", ""),
            template and f"template {template[:8]}",
            f"judged by {self.judge.get('model')}" if self.judge else "",
            *_flags({k: v for k, v in self.sampling.items() if usual.get(k) != v}),
        ]
        return ", ".join(filter(None, parts))

    @property
    def label(self) -> str:
        setup = f" ({self.setup_label})" if self.setup_label else ""
        return f"{self.model}{setup} on {self.dataset_label}"

    def same_setup(self, other: "Claim") -> bool:
        """Whether one replaces the other. A newer server build or callproof is the same set-up."""

        def key(claim: Claim) -> list[object]:
            dataset, server = claim.dataset, claim.server
            return [
                *(dataset.get(name) for name in ("id", "config", "split", "digest")),
                *(server.get(name) for name in ("backend", "quantization", "template_sha256")),
                claim.sampling,
                claim.judge,
            ]

        if self.weights_sha256 and other.weights_sha256:
            return self.weights_sha256 == other.weights_sha256 and key(self) == key(other)
        return self.model == other.model and key(self) == key(other)


def _flags(settings: Object) -> list[str]:
    def words(name: str, value: object) -> str:
        if value is True or name in ("extra_body", "system_prompt"):
            return flag(name)
        if name == "adapted" and isinstance(value, list):
            return f"without {' or '.join(value)}"
        if isinstance(value, list):
            value = " ".join(value) if len(value) <= 5 else f"{value[0]} and {len(value) - 1} more"
        return f"{flag(name)} {value}"

    return [words(name, value) for name, value in settings.items()]


def claims_of(run: Run) -> list[Claim]:
    """One for each dataset, worked out from the journal. Refuses a run that is not publishable."""
    if run.settings["retried_failed"]:
        raise InvalidInputError(
            f"Run {run.id} reran its failed cases (--retry-failed), which can only raise the "
            "score. Start a new run for a card."
        )
    if missing := next((r for r in run.records() if r["raw"]["status"] == "error"), None):
        raise InvalidInputError(
            f"Run {run.id} is incomplete: {missing['name']} has no grade. "
            f"Finish it first: callproof --resume {run.id}"
        )
    config = Scrubber(run).settings["config"]
    sampling = {name: config.get(name) for name in SAMPLING} | {
        "adapted": _adapted(config["adapted"])
    }
    server = {"backend": config["backend"]} | {name: run.server.get(name) for name in _SERVER}
    return [
        Claim(
            model=config["model"],
            dataset=_in_use(dataset),
            metrics=metrics,
            run_id=run.id,
            date=run.settings["started"][:10],
            callproof_version=run.settings["callproof_version"],
            selection=_selection(config, dataset),
            sampling=_in_use(sampling),
            server=_in_use(server),
            weights_sha256=config["weights_sha256"],
            judge=_judge(config),
        )
        for dataset, metrics in zip(run.datasets, metrics_of(run), strict=True)
    ]


def _selection(config: Object, dataset: Object) -> Object:
    if name := dataset.get("benchmark"):
        return {"limit": dataset["cases"]} if dataset["cases"] < _WHOLE[name] else {}
    return _in_use({name: config.get(name) for name in SELECTION})


def _judge(config: Object) -> Object:
    """The judge, and the MCP servers by what they call themselves."""
    servers = [str(server["product"] or server["name"]) for server in config.get("mcp", ())]
    return _in_use(config.get("judge", {}) | {"mcp_servers": servers})


def _adapted(adapted: Object) -> list[str]:
    """The request fields that the server refused, and that were left out."""
    return sorted(name for name, stand_in in adapted.items() if stand_in is None)


def _in_use(settings: Object) -> Object:
    return {k: v for k, v in settings.items() if v is not False and v not in (None, "", [], {})}
