"""`check`: whatever holds cases, and for a pull request on the Hub, what it changes."""

from dataclasses import dataclass, field

from callproof._data import built
from callproof._data.check import Findings, check_sources
from callproof._data.hub import Snapshot, open_snapshot, parse_reference
from callproof._data.locate import Stored, locate_all
from callproof._data.source import Source
from callproof._publish.changes import Changes, compare, inventory_of


@dataclass(frozen=True)
class Proposal:
    """A pull request beside the main branch."""

    name: str
    commit: str
    changes: Changes
    other_files: list[str]  # changed, and not ours, so no check covers them
    least_next: str | None


@dataclass
class Review:
    findings: Findings = field(default_factory=Findings)
    proposals: list[Proposal] = field(default_factory=list)


def review(names: list[str], config: str | None = None, split: str | None = None) -> Review:
    result = Review()
    found = [(name, item) for name in names for item in locate_all(name, config, split)]
    plain: list[Source | Stored] = []
    for name, item in found:
        if isinstance(item, Stored) and built.is_built(item.store) and not (config or split):
            from callproof._publish.audit import audit  # it imports pyarrow and Jinja

            audit(item, result.findings)
        else:
            plain.append(item)
        revision = (parse_reference(name) or ("", None))[1] or ""
        if isinstance(item, Stored) and isinstance(item.store, Snapshot) and "/pr/" in revision:
            result.proposals.append(_proposal(name, item, item.store, result.findings))
    check_sources(plain, result.findings)
    return result


def _proposal(name: str, proposed: Stored, snapshot: Snapshot, findings: Findings) -> Proposal:
    from callproof._publish.push import latest_release, published_rows
    from callproof._publish.upload import tags_of

    main, rows = open_snapshot(snapshot.repo, fresh=True), inventory_of(proposed)
    if built.is_built(main) and not built.is_built(snapshot):
        findings.problems.append(f"{snapshot.name}/{built.SOURCE}:1: the source JSONL is missing")
    others = [
        path
        for path in sorted(main.files.keys() | snapshot.files.keys())
        if main.files.get(path) != snapshot.files.get(path) and not built.is_ours(path)
    ]
    release = latest_release(main, tags_of(main), rows)
    changes = compare(published_rows(main), rows)
    return Proposal(name, snapshot.commit, changes, others, release.least_next if release else None)
