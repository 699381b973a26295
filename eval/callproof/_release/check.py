"""`check`: whatever holds cases, and for a pull request on the Hub, what it changes."""

from collections.abc import Sequence

from callproof._data import built
from callproof._data.locate import Stored, locate_all
from callproof._data.source import Source
from callproof._events import taking_notes
from callproof._hub.snapshot import Snapshot, open_snapshot
from callproof._model.outputs import CheckResult, PullRequest
from callproof._release.changes import changes_between, inventory_of
from callproof._release.edits import edits_between
from callproof._release.findings import Findings, check_sources
from callproof.errors import InvalidInputError


def check_suites(names: Sequence[str], config: str | None, split: str | None) -> CheckResult:
    if not names:
        raise InvalidInputError("Name a JSONL file or a source folder to check.")
    findings, pull_requests = Findings(), []
    sources: list[Source | Stored] = []
    for name, item in [(n, item) for n in names for item in locate_all(n, config, split)]:
        if isinstance(item, Stored) and built.is_built(item.repo) and not (config or split):
            from callproof._release.audit import audit  # it imports pyarrow and Jinja

            with taking_notes(findings.warnings):
                audit(item, findings)
        else:
            sources.append(item)
        is_pull_request = "/pr/" in name.partition("@")[2]
        if is_pull_request and isinstance(item, Stored) and isinstance(item.repo, Snapshot):
            pull_requests.append(_pull_request(name, item, item.repo, findings))
    with taking_notes(findings.warnings):
        check_sources(sources, findings)
    return {**findings.counts(), "pull_requests": pull_requests}


def _pull_request(
    name: str, proposed: Stored, snapshot: Snapshot, findings: Findings
) -> PullRequest:
    from callproof._release.push import latest_release, published_rows

    main, rows = open_snapshot(snapshot.repo, fresh=True), inventory_of(proposed)
    if built.is_built(main) and not built.is_built(snapshot):
        findings.problems.append(f"{snapshot.name}/{built.SOURCE}:1: the source JSONL is missing")
    release = latest_release(main, rows)
    published = published_rows(main)
    changes = changes_between(published, rows)
    return PullRequest(
        name=name,
        commit=snapshot.commit,
        changes=changes,
        edits=edits_between(published, rows, changes),
        other_files=[
            path
            for path in sorted(main.files.keys() | snapshot.files.keys())
            if main.files.get(path) != snapshot.files.get(path) and not built.is_ours(path)
        ],
        least_next=release.least_next if release else None,
    )
