"""A claim: one dataset's result on a card, with all that is needed to run it again."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from callproof._json import Object
from callproof._publish.privacy import public_settings
from callproof._results.records import SIDES
from callproof._results.scores import Tally
from callproof._results.store import Run
from callproof._run.options import SAMPLING, SELECTION, flag
from callproof._text import count
from callproof.errors import InvalidInputError

RAW, SHIM = "tool_call_pass_rate", "tool_call_pass_rate_shim"
_NARROWING = ("short", "categories", "scenarios", "limit")
_SERVER = ("build", "template_sha256", "context_size", "quantization")


@dataclass(frozen=True)
class Metric:
    type: str
    name: str
    value: float  # a rate from 0 to 1
    details: Object = field(default_factory=dict)  # the counts and interval behind it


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
        is_cut = chosen.get("limit", self.dataset["cases"] + 1) <= self.dataset["cases"]
        return is_cut or any(chosen.get(name) for name in _NARROWING if name != "limit")

    @property
    def dataset_label(self) -> str:
        dataset = self.dataset
        prefix = "callproof " if dataset["source"] == "bundled" else ""
        name = " ".join(filter(None, (prefix + dataset["id"], dataset.get("version"))))
        if self.run_id is None:
            return name
        notes = [("subset: " if self.is_subset else "") + count(dataset["cases"], "case")]
        notes += _flags({k: v for k, v in self.selection.items() if (k, v) != ("variants", 1)})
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
            *_flags({k: v for k, v in self.sampling.items() if usual.get(k) != v}),
        ]
        return ", ".join(filter(None, parts))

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
    records = _answered(run)
    return [
        claim_of(run.settings, dataset, islice(records, dataset["cases"] * run.trials))
        for dataset in run.datasets
    ]


def _answered(run: Run) -> Iterator[Object]:
    for record in run.records():
        if record["raw"]["status"] == "error":
            raise InvalidInputError(
                f"Run {run.id} is incomplete: {record['name']} has no grade. "
                f"Finish it first: callproof --resume {run.id}"
            )
        yield record


def claim_of(settings: Object, dataset: Object, records: Iterable[Object]) -> Claim:
    """`settings` is a run's `run.json`, and `records` are those of this one of its datasets."""
    config = settings["config"]
    sampling = {name: config[name] for name in SAMPLING}
    sampling["extra_body"] = public_settings(config["extra_body"])
    server = {name: settings["server"].get(name) for name in _SERVER}
    return Claim(
        model=config["model"],
        dataset=_in_use(dataset),
        metrics=_pass_rates(records),
        run_id=settings["run_id"],
        date=settings["started"][:10],
        callproof_version=settings["callproof_version"],
        selection=_in_use({name: config[name] for name in SELECTION}),
        sampling=_in_use(sampling | {"adapted": _adapted(config["adapted"])}),
        server=_in_use({"backend": config["backend"]} | server),
        weights_sha256=config["weights_sha256"],
    )


def _adapted(adapted: Object) -> list[str]:
    """The request fields that the server refused, and that were left out."""
    return sorted(name for name, stand_in in adapted.items() if stand_in is None)


def _in_use(settings: Object) -> Object:
    return {k: v for k, v in settings.items() if v is not False and v not in (None, "", [], {})}


def _pass_rates(records: Iterable[Object]) -> tuple[Metric, ...]:
    tally = Tally(records)
    return tuple(
        Metric(
            kind,
            f"Tool-call pass rate, {side}",
            tally.passes(side) / tally.rows,
            {
                "passed": tally.passes(side),
                "total": tally.rows,
                "interval": tally.pass_interval(side),
                "score": tally.score(side),
            },
        )
        for side, kind in zip(SIDES, (RAW, SHIM), strict=True)
    )
