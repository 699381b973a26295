"""A tiny model with hand-set weights, which writes a scripted text for each marker in its prompt.

A real server loads it like any other model. What "the model" wrote is then known exactly, so
whatever else reaches the client is the server's doing.

Read `scripts` (texts to tokens and rules), `weights` (rules to tensors), then the two writers.
"""

from collections.abc import Mapping
from pathlib import Path

from callproof._puppet.markup import HERMES, Markup
from callproof._puppet.scripts import UNMARKED, Loop, Script, marker, plan_scripts

__all__ = ["UNMARKED", "Loop", "Script", "marker", "write_cued_puppet", "write_puppet"]


def write_puppet(folder: Path, scripts: Mapping[str, Script], markup: Markup = HERMES) -> None:
    """Write `puppet.gguf`, Ollama's `Modelfile` and the transformers folder `puppet-hf/`.

    The model replies with `scripts[name]` when `marker(name)` is anywhere in its prompt, and with
    `UNMARKED` when no marker is. Of several markers, the one that is last in `scripts` wins. So a
    conversation gets a second step from a later script whose marker is in a tool's result.
    """
    write_cued_puppet(folder, {marker(name): script for name, script in scripts.items()}, markup)


def write_cued_puppet(folder: Path, scripts: Mapping[str, Script], markup: Markup) -> None:
    """The same, where each key of `scripts` is a marker itself, which may be any text."""
    from callproof._puppet.gguf_file import write_gguf, write_modelfile
    from callproof._puppet.transformers_folder import write_transformers
    from callproof._puppet.weights import set_weights

    network = set_weights(plan_scripts(scripts, markup))
    folder.mkdir(parents=True, exist_ok=True)
    write_gguf(folder / "puppet.gguf", network, markup)
    write_modelfile(folder / "puppet.gguf", markup)
    write_transformers(folder / "puppet-hf", network, markup)
