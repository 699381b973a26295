"""What sets runs apart: the settings that differ, and a name for each run."""

from collections.abc import Sequence

from callproof._json_data import brief
from callproof._results.folder import RunFacts

# The settings that may tell two runs of one model apart, in the order in which they are tried.
_TELLING = (
    *("server.quantization", "context_pressure", "backend"),
    *("temperature", "no_think", "judge.model"),
)


def _settings_of(run: RunFacts) -> dict[str, object]:
    settings = run.setup.stored()
    settings["server"] = {k: v for k, v in vars(run.settings.server).items() if k != "backend"}
    for group in ("judge", "filler", "server"):
        if isinstance(inner := settings.pop(group, None), dict):
            settings |= {f"{group}.{name}": value for name, value in inner.items()}
    for name in ("id", "config", "split", "version", "revision", "digest"):
        values = (getattr(pin, name) for pin in run.datasets)
        settings[f"dataset.{name}"] = ", ".join(filter(None, values)) or None
    return settings | {"callproof": run.settings.callproof_version}


def all_settings(runs: Sequence[RunFacts]) -> dict[str, list[object]]:
    """Each setting's value in every run."""
    each = [_settings_of(run) for run in runs]
    names = dict.fromkeys(name for settings in each for name in settings)
    return {name: [settings.get(name) for settings in each] for name in names}


def differing_settings(runs: Sequence[RunFacts]) -> dict[str, list[object]]:
    settings = all_settings(runs)
    return {name: own for name, own in settings.items() if any(value != own[0] for value in own)}


def show_setting(name: str, value: object) -> str:
    if value is None:
        return "not set"
    if isinstance(value, str) and name.endswith(("sha256", "digest")):
        return ", ".join(part.removeprefix("sha256:")[:12] for part in value.split(", "))
    return value if isinstance(value, str) and len(value) <= 80 else brief(value, 80)


def labels_of(runs: Sequence[RunFacts]) -> list[str]:
    """Its label or its model's name, with as little more as tells the runs apart."""
    models = [run.settings.label or run.setup.model.removesuffix(".gguf") for run in runs]
    differing = differing_settings(runs)
    candidates = []
    for name in _TELLING:
        lead = "" if name in ("server.quantization", "backend") else f"{name} "
        if name in differing:
            candidates.append([lead + show_setting(name, value) for value in differing[name]])
    candidates.append([run.id.rpartition("-")[2] for run in runs])  # which names a run too
    candidates.append([str(number + 1) for number in range(len(runs))])
    for notes in candidates:
        pairs = zip(models, notes, strict=True)
        labels = [
            f"{model} ({note})" if models.count(model) > 1 else model for model, note in pairs
        ]
        if len(set(labels)) == len(runs):
            break
    return labels
