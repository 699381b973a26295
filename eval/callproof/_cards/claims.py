"""A claim: one dataset's result on a card, with all that is needed to run it again."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import cast

from callproof._cards.privacy import Scrubber
from callproof._cards.request_fields import is_sampling
from callproof._json_data import as_list, dumps_line, without_blanks
from callproof._kinds import kind_for, kind_of
from callproof._kinds.kind import Kind
from callproof._model.case import Pin
from callproof._model.envelope import PinJson
from callproof._model.flags import FlagValues, Role, spelled
from callproof._model.metrics import ClaimedJudge, Metric
from callproof._model.options import as_sent, checked_values, with_role
from callproof._model.outputs import TranscriptsLink
from callproof._results.evidence import why_not_publishable
from callproof._results.folder import Run
from callproof._text import count
from callproof.errors import InvalidInputError

CARD_FORMAT = 2
_USUAL_SELECTION = {"variants": 1}


@dataclass(frozen=True, kw_only=True)
class ClaimedServer:
    backend: str | None = None
    build: str | None = None
    template_sha256: str | None = None
    context_size: int | None = None
    quantization: str | None = None
    flags: str | None = None


@dataclass(frozen=True, kw_only=True)
class Claim:
    """A flag that is absent was off. `run_id` is None on a card that someone else wrote."""

    callproof_version: str | None = None
    date: str | None = None
    model: str
    listed_as: str | None = None  # the card's own name for the model, where that is another
    weights_sha256: str | None = None
    weights_bytes: int | None = None
    dataset: Pin
    selection: FlagValues = field(default_factory=dict)
    sampling: FlagValues = field(default_factory=dict)  # and under "adapted", the refused fields
    server: ClaimedServer = field(default_factory=ClaimedServer)
    judge: ClaimedJudge | None = None
    transcripts: TranscriptsLink | None = None
    run_id: str | None = None
    metrics: tuple[Metric, ...] = ()
    card_format: int = CARD_FORMAT  # which decides how it is worded

    @property
    def kind(self) -> Kind:
        return kind_for(self.dataset, self.judge)

    def facts(self) -> dict[str, object]:
        """As a card states them, without the metrics and without blanks."""
        stated = asdict(replace(self, run_id=None, metrics=()))
        del stated["metrics"], stated["card_format"]
        stated["dataset"] = stated_pin(self.dataset)
        for name in ("server", "judge"):
            stated[name] = without_blanks(stated[name] or {})
        return without_blanks(stated)

    @property
    def is_subset(self) -> bool:
        limit = self.selection.get("limit")
        is_cut = isinstance(limit, int) and limit <= self.dataset.cases
        return is_cut or any(map(self.selection.get, ("short", "categories", "scenarios")))

    @property
    def has_usual_selection(self) -> bool:
        return self.selection in ({}, _USUAL_SELECTION)

    @property
    def changed_prompt(self) -> str | None:
        """Words for what the model was sent besides the cases. They differ whenever that does."""
        flags = checked_values(with_role(self.sampling, Role.SAMPLING))
        fields = cast(FlagValues, flags.get("extra_body") or {})
        changes = {
            "system prompt": flags.get("system_prompt"),
            "request fields": {k: v for k, v in sorted(fields.items()) if not is_sampling(k, v)},
        }
        words = [f"{name} {_short_hash(sent)}" for name, sent in changes.items() if sent]
        if share := flags.get("context_pressure"):
            words.append(f"{spelled('context_pressure')} {share}")
        return ", ".join(words) or None

    @property
    def dataset_label(self) -> str:
        dataset = self.dataset
        if self.run_id is None:
            return dataset.id
        size = ("subset: " if self.is_subset else "") + count(dataset.cases, "case")
        if title := self.kind.dataset_title(dataset):
            return f"{title}, {size}" if self.is_subset else title
        name = f"callproof {dataset.id}" if dataset.source == "bundled" else dataset.id
        notes = [size, *_as_flags(self.selection, _USUAL_SELECTION)]
        if self.card_format > 1 and dataset.revision:
            notes += [f"config {dataset.config}"] * (dataset.config != "default")
            notes += [f"split {dataset.split}", f"commit {dataset.revision[:8]}"]
        if not dataset.is_published:
            notes.append("unpublished")
        return " ".join(filter(None, (name, dataset.version, f"({', '.join(notes)})")))

    @property
    def setup_label(self) -> str:
        server, judge = self.server, self.kind.judge
        usual = {"trials": 1, "temperature": 0, "cache": "conversation"}
        usual["max_tokens"] = self.sampling.get("max_tokens")
        parts = [
            server.quantization,
            None if server.backend == "unknown" else server.backend,
            server.template_sha256 and f"template {server.template_sha256[:8]}",
            server.flags,
            f"judged by {judge.model}" if judge else None,
            *_as_flags(self.sampling, usual),
        ]
        return ", ".join(filter(None, parts))

    @property
    def label(self) -> str:
        setup = f" ({self.setup_label})" if self.setup_label else ""
        return f"{self.model}{setup} on {self.dataset_label}"

    def same_setup(self, other: "Claim") -> bool:
        """Whether one replaces the other. A newer server build or callproof is the same set-up."""

        def key(claim: Claim) -> tuple[object, ...]:
            dataset, server = claim.dataset, replace(claim.server, build=None, context_size=None)
            cases = dataset.id, dataset.config, dataset.split, dataset.digest
            return cases, server, as_sent(claim.sampling) | {"cache": None}, claim.judge

        if self.weights_sha256 and other.weights_sha256:
            return self.weights_sha256 == other.weights_sha256 and key(self) == key(other)
        return self.model == other.model and key(self) == key(other)


def _short_hash(value: object) -> str:
    return hashlib.sha256(dumps_line(value).encode()).hexdigest()[:12]


def stated_pin(dataset: Pin) -> PinJson:
    return cast(PinJson, {name: value for name, value in asdict(dataset).items() if value})


def _as_flags(values: FlagValues, usual: Mapping[str, object]) -> Iterator[str]:
    for name, value in values.items():
        if value == usual.get(name):
            continue
        if value is True or name in ("extra_body", "system_prompt"):
            yield spelled(name)
        elif name == "adapted":
            yield f"without {' or '.join(map(str, as_list(value)))}"
        elif len(items := as_list(value)) > 5:
            yield f"{spelled(name)} {items[0]} and {len(items) - 1} more"
        else:
            yield " ".join(map(str, [spelled(name), *items]))


def claims_of(run: Run) -> list[Claim]:
    """One for each dataset, worked out from the journal. Refuses a run that is not publishable."""
    served_by = {name for record in run.records() for name in record.served_by}
    if why := why_not_publishable(run.settings, served_by):
        raise InvalidInputError(
            f"Run {run.id} is not publishable, as {why}. Start a new run for a card."
        )
    if missing := next((record for record in run.records() if not record.is_graded), None):
        raise InvalidInputError(
            f"Run {run.id} is incomplete: {missing.name} has no grade. "
            f"Finish it first: callproof --resume {run.id}"
        )
    kind, setup, server = kind_of(run), Scrubber(run).settings.setup, run.settings.server
    left_out = sorted(name for name, stand_in in setup.adapted.items() if stand_in is None)
    return [
        Claim(
            callproof_version=run.settings.callproof_version,
            date=run.settings.started[:10],
            model=setup.model,
            weights_sha256=setup.weights_sha256,
            weights_bytes=setup.weights_bytes,
            dataset=dataset,
            selection=kind.selection(dataset, setup),
            sampling=without_blanks(with_role(setup.flags, Role.SAMPLING) | {"adapted": left_out}),
            server=ClaimedServer(
                backend=setup.backend,
                build=server.build,
                template_sha256=server.template_sha256,
                context_size=server.context_size,
                quantization=server.quantization,
                flags=server.flags,
            ),
            judge=kind.claimed_judge(setup),
            run_id=run.id,
            metrics=metrics,
        )
        for dataset, metrics in zip(run.datasets, kind.metrics(run), strict=True)
    ]
