"""Every stored run as one flat row."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress

from callproof._json import Object
from callproof._paths import runs_folder
from callproof._results.envelope import headline
from callproof._results.outcomes import reading
from callproof._results.store import CASES, ENVELOPE, RESULTS, SETTINGS, Run
from callproof._results.summary import dataset_label
from callproof._suites.catalog import BENCHMARKS
from callproof._text import without_surrogates
from callproof.errors import InvalidInputError

FORMAT = 1
COLUMNS: dict[str, type] = {
    "run_id": str,
    "started": str,
    "model": str,
    "quantization": str,
    "backend": str,
    "dataset": str,
    "dataset_revision": str,
    "dataset_digest": str,
    "cases": int,
    "trials": int,
    "complete": bool,
    "publishable": bool,
    "unanswered": int,
    "final_score": int,
    "score_low": float,
    "score_high": float,
    "shim_score": int,
    "baseline_score": int,
    "pass_rate": float,
    "shim_pass_rate": float,
    "safety_warnings": int,
    "median_turn_ms": float,
    "temperature": float,
    "seed": int,
    "context_pressure": float,
    "weights_sha256": str,
    "judge": str,
    **dict.fromkeys(BENCHMARKS, float),
    "callproof_version": str,
    "format": int,
}


def history(warn: Callable[[str], None]) -> Iterator[Object]:
    """In no particular order. A damaged folder is passed to `warn`, and the rest still come."""
    for folder in sorted(runs_folder().glob("[!.]*")):
        if not folder.is_dir():
            continue
        try:
            run = Run(folder)
            with reading(run):
                row = _stored_row(run) or _row(run, headline(run))
        except InvalidInputError as error:
            warn(f"Left out a run. {error}")
        except OSError as error:
            warn(f"Left out a run. {error.filename or folder}: {error.strerror}")
        else:
            yield row


def _stored_row(run: Run) -> Object | None:
    """From the envelope, which spares reading every transcript, unless that is out of date."""
    with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
        written = (run.folder / ENVELOPE).stat().st_mtime_ns
        sources = (run.folder / name for name in (SETTINGS, CASES, RESULTS))
        if all(source.stat().st_mtime_ns < written for source in sources):
            return _row(run, json.loads((run.folder / ENVELOPE).read_bytes()))
    return None


def _row(run: Run, head: Object) -> Object:
    found = run.config | head
    found |= {
        "quantization": run.server.get("quantization"),
        "dataset": ", ".join(map(dataset_label, run.datasets)),
        "dataset_revision": head["dataset"]["revision"],
        "dataset_digest": ", ".join(dataset["digest"] for dataset in run.datasets),
        "cases": run.size,
        "trials": run.trials,
        "score_low": head["score_interval"]["raw"][0],
        "score_high": head["score_interval"]["raw"][1],
        "baseline_score": head["baseline"] and head["baseline"]["final_score"],
        "pass_rate": head["pass_rate"]["raw"],
        "shim_pass_rate": head["pass_rate"]["shim"],
        "safety_warnings": len(head["safety_warnings"]),
        "median_turn_ms": head["latency"]["median_turn_ms"],
        "judge": head.get("judged") and head["judged"]["judge"]["model"],
        "format": FORMAT,
    }
    for name, result in head.get("benchmarks", {}).items():
        found[name] = result[BENCHMARKS[name].metrics[0].key]
    return {name: _typed(found.get(name), kind) for name, kind in COLUMNS.items()}


def _typed(value: object, kind: type) -> object:
    if value is None:
        return None
    return without_surrogates(str(value)) if kind is str else kind(value)
