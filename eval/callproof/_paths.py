"""Where bundled data, run folders and downloads live."""

import os
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent


def bundled(name: str) -> Path:
    """The `cards` or `datasets_src` folder: inside a wheel, else in the checkout."""
    packaged = _PACKAGE / "_bundled" / name
    return packaged if packaged.is_dir() else _PACKAGE.parents[1] / name


def runs_folder() -> Path:
    return _folder("CALLPROOF_HOME", "XDG_DATA_HOME", ".local/share") / "runs"


def cache_folder() -> Path:
    """Holds what can be fetched or made again: llama.cpp and converted models."""
    return _folder("CALLPROOF_CACHE", "XDG_CACHE_HOME", ".cache")


def _folder(own_variable: str, xdg_variable: str, below_home: str) -> Path:
    if chosen := os.environ.get(own_variable):
        return Path(chosen).expanduser()
    return Path(os.environ.get(xdg_variable) or Path.home() / below_home) / "callproof"
