"""The datasets that come with callproof: each as it is now, and each version that was released."""

from pathlib import Path

from callproof._paths import bundled

RELEASED = "released"  # the folder of frozen copies, each named NAME@VERSION


def bundled_sources() -> dict[str, Path]:
    folders = bundled("datasets_src").glob("*/dataset.toml")
    return {path.parent.name: path.parent for path in folders}


def released_sources(name: str = "*") -> dict[str, Path]:
    """By NAME@VERSION, the newest first."""

    def version(folder: Path) -> list[int]:
        return [int(part) for part in folder.name.partition("@")[2].split(".")]

    folders = (bundled("datasets_src") / RELEASED).glob("*@*")
    own = (folder for folder in folders if name in ("*", folder.name.partition("@")[0]))
    return {folder.name: folder for folder in sorted(own, key=version, reverse=True)}
