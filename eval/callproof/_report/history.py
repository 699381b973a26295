"""Stored runs as flat rows: one for each run, or one for each case and trial."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path

from callproof._events import warn
from callproof._json_data import map_texts
from callproof._kinds import KIND_COLUMNS, kind_of
from callproof._model.envelope import Envelope
from callproof._model.flags import value_type
from callproof._model.parsing import parse
from callproof._paths import runs_folder
from callproof._results.folder import CASES, ENVELOPE, RESULTS, SETTINGS, Run
from callproof._results.journal import stored_object
from callproof._results.order import oldest_first
from callproof._text import without_surrogates
from callproof.errors import InvalidInputError

HISTORY_FORMAT = 1


@dataclass(frozen=True, kw_only=True)
class HistoryRow:
    run_id: str
    started: str
    model: str
    quantization: str | None
    backend: str
    dataset: str
    dataset_revision: str | None
    dataset_digest: str
    cases: int
    trials: int
    complete: bool
    publishable: bool
    unanswered: int
    final_score: int
    score_low: float
    score_high: float
    shim_score: int
    baseline_score: int | None
    pass_rate: float
    shim_pass_rate: float
    safety_warnings: int
    median_turn_ms: float | None
    temperature: float
    seed: int | None
    context_pressure: float | None
    weights_sha256: str | None
    of_its_kind: dict[str, object]
    callproof_version: str
    format: int = HISTORY_FORMAT
    label: str | None
    running: bool
    on_ladder: bool

    def cells(self) -> dict[str, object]:
        found = vars(self) | self.of_its_kind
        return dict(
            map_texts({name: found.get(name) for name in history_columns()}, without_surrogates)
        )


@cache
def history_columns() -> dict[str, type]:
    columns: dict[str, type] = {}
    for item in fields(HistoryRow):
        is_plain = item.name != "of_its_kind"
        columns |= {item.name: value_type(item.type)[0]} if is_plain else KIND_COLUMNS
    return columns


def stored_runs() -> list[HistoryRow]:
    """Newest first. A damaged folder brings a warning, and the rest still come."""
    rows = {}
    for folder in sorted(filter(Path.is_dir, runs_folder().glob("[!.]*"))):
        try:
            run = Run(folder)
            rows[folder.name] = _row(run, _stored_envelope(run) or kind_of(run).envelope(run))
        except InvalidInputError as error:
            warn(f"Left out a run. {error}")
        except OSError as error:
            warn(f"Left out a run. {error.filename or folder}: {error.strerror}")
    order = oldest_first(runs_folder(), {name: row.started for name, row in rows.items()})
    return [rows[name] for name in reversed(order)]


def _stored_envelope(run: Run) -> Envelope | None:
    """It spares reading every result, unless it is out of date or damaged."""
    path = run.folder / ENVELOPE
    with suppress(OSError, InvalidInputError):
        sources = (run.folder / name for name in (SETTINGS, CASES, RESULTS))
        if all(source.stat().st_mtime_ns < path.stat().st_mtime_ns for source in sources):
            return parse(Envelope, stored_object(path.read_bytes(), ENVELOPE), "")
    return None


def _row(run: Run, envelope: Envelope) -> HistoryRow:
    options, (low, high) = run.setup.options, envelope["score_interval"]["raw"]
    return HistoryRow(
        run_id=run.id,
        started=run.settings.started,
        model=run.setup.model,
        quantization=run.settings.server.quantization,
        backend=run.setup.backend,
        dataset=", ".join(pin.label for pin in run.datasets),
        dataset_revision=run.datasets[0].revision,
        dataset_digest=", ".join(pin.digest for pin in run.datasets),
        cases=run.size,
        trials=run.trials,
        complete=envelope["complete"],
        publishable=envelope["publishable"],
        unanswered=envelope["unanswered"],
        final_score=envelope["final_score"],
        score_low=low,
        score_high=high,
        shim_score=envelope["shim_score"],
        baseline_score=envelope["baseline"]["final_score"] if envelope["baseline"] else None,
        pass_rate=envelope["pass_rate"]["raw"],
        shim_pass_rate=envelope["pass_rate"]["shim"],
        safety_warnings=len(envelope["safety_warnings"]),
        median_turn_ms=envelope["latency"]["median_turn_ms"],
        temperature=options.temperature,
        seed=options.seed,
        context_pressure=options.context_pressure,
        weights_sha256=run.setup.weights_sha256,
        of_its_kind=kind_of(run).history_cells(envelope),
        callproof_version=run.settings.callproof_version,
        label=run.settings.label,
        running=not envelope["complete"] and run.is_running(),
        on_ladder=bool(run.settings.ladder_key),
    )


def result_rows(run: Run) -> Iterator[dict[str, object]]:
    kind = kind_of(run)
    for record in run.records():
        yield {
            "run_id": run.id,
            "model": run.setup.model,
            "scenario_id": record.name,
            **{
                name: getattr(record, name)
                for name in ("family", "category", "difficulty", "trial")
            },
            **{
                name: getattr(record.raw, name) for name in ("status", "points", "cause", "summary")
            },
            "shim_status": record.shim.status,
            "shim_points": record.shim.points,
            **kind.frame_cells(record),
        }
