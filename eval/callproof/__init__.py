"""Tool-call pass rates that a stranger can check in one command.

Public: the functions below, `callproof.api`, `callproof.errors` and `callproof.shim`.
Every name that starts with an underscore is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"
__all__ = [
    "__version__",
    "build",
    "card",
    "check",
    "compare",
    "evaluate",
    "grade",
    "load",
    "prompt",
    "push",
    "report",
    "reproduce",
    "reward",
    "verify",
]

if TYPE_CHECKING:
    from callproof.api import (
        build,
        card,
        check,
        compare,
        evaluate,
        grade,
        load,
        prompt,
        push,
        report,
        reproduce,
        reward,
        verify,
    )
else:

    def __getattr__(name: str) -> object:
        # Late, so that `callproof.shim` needs only the standard library.
        if name in __all__:
            return getattr(import_module("callproof.api"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
