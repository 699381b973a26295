"""Recover the tool calls that a server left as markup in a reply's text.

Needs only the standard library, runs in linear time and never evaluates text.
"""

from callproof.shim._records import Call
from callproof.shim._recover import Recovery, recover

__all__ = ["Call", "Recovery", "recover"]
