"""Tool-call pass rates that a stranger can check in one command.

Public: `evaluate`, `callproof.api`, `callproof.errors` and `callproof.shim`.
Every name that starts with an underscore is private.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from callproof.api import evaluate

__version__ = "0.1.0"
__all__ = ["__version__", "evaluate"]


def __getattr__(name: str) -> Any:
    # Late, so that `callproof.shim` needs only the standard library.
    if name == "evaluate":
        from callproof.api import evaluate

        return evaluate
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
