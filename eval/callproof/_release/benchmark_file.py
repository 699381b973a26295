"""`eval.yaml`, by which a dataset asks for a leaderboard on the Hub."""

from pathlib import Path

import yaml

from callproof._data import built
from callproof._data.source import read_manifest
from callproof._events import warn
from callproof._hub.calls import HubUnavailableError
from callproof._hub.snapshot import open_snapshot
from callproof._hub.upload import commit_files
from callproof._model.outputs import BuildInfo
from callproof.errors import CallproofError, InvalidInputError

EVAL_YAML = "eval.yaml"


def eval_yaml_of(folder: Path, info: BuildInfo) -> bytes:
    if info["kind"] != "cases":
        raise InvalidInputError("--eval-yaml is for cases, not for calibration text.")
    warn(
        f"{EVAL_YAML} names callproof as its framework, which the Hub does not list, so the Hub "
        "may refuse it. It goes in a commit of its own, after the data."
    )
    manifest = read_manifest(folder / built.SOURCE)
    benchmark = {
        "name": manifest.title or manifest.name,
        "description": manifest.description or "Tool-calling cases for callproof.",
        "evaluation_framework": "callproof",
        "tasks": [{"id": "default", "config": "default", "split": "test"}],
    }
    return yaml.safe_dump(benchmark, sort_keys=False, allow_unicode=True).encode()


def send_eval_yaml(repo: str, content: bytes, create_pr: bool) -> bool:
    """Whether the Hub took it. A refusal leaves the data published."""
    base = open_snapshot(repo, fresh=True)
    try:
        commit_files(base, {EVAL_YAML: content}, title=f"Add {EVAL_YAML}", create_pr=create_pr)
    except HubUnavailableError:
        raise
    except CallproofError as error:
        warn(f"The data was pushed, but {EVAL_YAML} was not. {error}")
        return False
    return True
