"""A suite: where its cases came from, and the cases."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from callproof._cases.case import Case


@dataclass(frozen=True, kw_only=True)
class Identity:
    """Stored with a run, so it never holds a local path.

    `id` is a Hub repo only when `source` is "hub". Otherwise it is a bundled suite's name, a
    file's or folder's name, or "rows".
    """

    id: str
    source: Literal["bundled", "hub", "file", "rows"]
    config: str = "default"
    split: str = "test"
    revision: str | None = None  # the Hub commit that was read
    version: str | None = None
    benchmark: str | None = None  # "gsm8k", "mmlu" or "ifeval"


@dataclass(frozen=True)
class Suite:
    """`cases` is read once, lazily, and raises `SourceError` if any row that it read is bad."""

    identity: Identity
    cases: Iterable[Case]
