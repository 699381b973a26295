"""What sets runs apart: the settings that differ, and a name for each run."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from callproof._json import Object, brief
from callproof._results.store import Run

_TELLING = (
    "server.quantization",
    "context_pressure",
    "backend",
    "temperature",
    "no_think",
    "judge.model",
)


def settings_of(run: Run) -> Object:
    datasets = {
        f"dataset.{name}": ", ".join(str(d[name]) for d in run.datasets if d.get(name)) or None
        for name in ("id", "config", "split", "version", "revision", "digest")
    }
    settings = run.config | {"server": {k: v for k, v in run.server.items() if k != "backend"}}
    for group in ("judge", "filler", "server"):
        settings |= {f"{group}.{k}": v for k, v in (settings.pop(group, None) or {}).items()}
    return settings | datasets | {"callproof": run.settings.get("callproof_version")}


def all_settings(runs: Sequence[Run]) -> dict[str, list[Any]]:
    """Each setting's value in every run."""
    each = [settings_of(run) for run in runs]
    names = dict.fromkeys(name for settings in each for name in settings)
    return {name: [settings.get(name) for settings in each] for name in names}


def differing_settings(runs: Sequence[Run]) -> dict[str, list[Any]]:
    return {
        name: values
        for name, values in all_settings(runs).items()
        if any(value != values[0] for value in values)
    }


def show_setting(name: str, value: Any) -> str:
    if value is None:
        return "not set"
    if isinstance(value, str) and name.endswith(("sha256", "digest")):
        return ", ".join(part.removeprefix("sha256:")[:12] for part in value.split(", "))
    return value if isinstance(value, str) and len(value) <= 80 else brief(value, 80)


def labels_of(runs: Sequence[Run]) -> list[str]:
    """The model's name, with as little more as tells the runs apart."""
    models = [str(run.config.get("model")).removesuffix(".gguf") for run in runs]
    differing = differing_settings(runs)
    suffixes = [[""] * len(runs)]
    for name in filter(differing.__contains__, _TELLING):
        lead = "" if name in ("server.quantization", "backend") else f"{name} "
        suffixes.append([f" ({lead}{show_setting(name, value)})" for value in differing[name]])
    suffixes += [[f" ({run.id})" for run in runs], [f" ({n + 1})" for n in range(len(runs))]]
    uses = Counter(models)
    candidates = (
        [model + (end if uses[model] > 1 else "") for model, end in zip(models, ends, strict=True)]
        for ends in suffixes
    )
    return next((labels for labels in candidates if len(set(labels)) == len(runs)), models)
