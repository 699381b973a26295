"""A built dataset to the Hub: what would change, and then the commit and its tag."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from callproof._data import built
from callproof._data.files import Folder, text_of
from callproof._data.locate import stored_in
from callproof._data.source import MANIFEST, read_manifest, toml_place
from callproof._events import listener, warn
from callproof._hub.calls import HubConflictError
from callproof._hub.card_rules import check_card, license_problem
from callproof._hub.lineage import tags_in
from callproof._hub.snapshot import Snapshot, open_snapshot
from callproof._hub.upload import (
    commit_files,
    create_repo,
    create_tag,
    differing,
    latest_snapshot,
    refuse_to_expose,
)
from callproof._model.outputs import BuildInfo, Changes, PushResult
from callproof._release.audit import audit
from callproof._release.benchmark_file import EVAL_YAML, eval_yaml_of, send_eval_yaml
from callproof._release.changes import (
    Inventory,
    Version,
    changed_names,
    changes_between,
    changes_summary,
    inventory_of,
    least_version_after,
    tag_of,
    version_of,
)
from callproof._release.dataset_card import REPO_PLACEHOLDER, render_card
from callproof._release.edits import edit_lines, edits_between
from callproof._release.findings import Findings
from callproof._text import count
from callproof.errors import InvalidInputError, SourceError

_MAX_LISTED = 100


@dataclass(frozen=True)
class Release:
    """The latest version tag of a repo, and what differs from it."""

    version: Version
    changes: Changes

    @property
    def least_next(self) -> str:
        return tag_of(least_version_after(self.version, self.changes))


def push_dataset(
    path: Path,
    repo: str,
    *,
    tag: str | None,
    create_pr: bool,
    private: bool | None,
    eval_yaml: bool,
    dry_run: bool,
) -> PushResult:
    """Each step may be repeated, so the next push finishes one that was cut short."""
    _refuse_bad_request(path, tag, create_pr)
    folder, findings = Folder(path), Findings()
    info, base = built.read_info(folder), latest_snapshot(repo)
    rows = audit(stored_in(folder), findings)
    if findings.problems:
        summary = f"Nothing was pushed: {count(len(findings.problems), 'problem')}."
        raise SourceError([summary, *findings.problems])
    benchmark = eval_yaml_of(path, info) if eval_yaml else None
    if base:
        refuse_to_expose(base, private)
    elif create_pr:
        raise InvalidInputError(f"The Hub has no repo {repo} to open a pull request on.")
    is_new_benchmark = bool(benchmark and differing(base, {EVAL_YAML: benchmark}))
    is_tagged = bool(base and tag in tags_in(base.repo))
    if is_tagged:  # so the folder is compared with what the tag holds
        base = open_snapshot(repo, tag, fresh=True)
    held, published = list(base.files if base else ()), published_rows(base)
    files = _files(folder, repo)
    deleted = [name for name in held if built.is_ours(name) and name not in files]
    same_shards = set(filter(built.is_parquet, held)) == set(filter(built.is_parquet, files))
    if same_shards and rows.same_as(published):  # another pyarrow writes them as other bytes
        files = {name: content for name, content in files.items() if not built.is_parquet(name)}
    uploaded, changes = differing(base, files), changes_between(published, rows)
    edits = edits_between(published, rows, changes)
    release = latest_release(base, rows) if base else None
    if tag and release and (uploaded or deleted or not is_tagged):
        _refuse_bad_tag(tag, release, is_tagged)
    if built.CARD in uploaded:
        _refuse_bad_card(path, repo, files[built.CARD])
    for warning in (*findings.warnings, *_warnings(tag, info, base)):
        warn(warning)
    commit = None
    if not dry_run:
        description = render_card(
            "dataset-change.md",
            summary=changes_summary(changes),
            listed=list(changed_names(changes, _MAX_LISTED)),
            edits=list(edit_lines(edits, _MAX_LISTED)),
            release=None if tag else release,
            tag_of=tag_of,
            info=info,
            findings=findings,
            warnings=[w.replace(f"{path}/", "") for w in findings.warnings[:_MAX_LISTED]],
            pull_request_on=repo if create_pr else None,
        )
        title = f"{tag or 'Update'}: {changes_summary(changes)}"
        target = base or _new_repo(repo, private)
        commit = commit_files(
            target, files, delete=deleted, title=title, description=description, create_pr=create_pr
        )
        if tag and not is_tagged:
            create_tag(target, tag, commit.sha)
        if benchmark and is_new_benchmark:
            is_new_benchmark = send_eval_yaml(repo, benchmark, create_pr)
    return {
        **changes,
        "edits": edits,
        "repo": repo,
        "is_new_repo": base is None,
        "dry_run": dry_run,
        "commit": commit.sha if commit else None,
        "is_new": commit.is_new if commit else bool(uploaded or deleted),
        "tag": tag,
        "least_next_tag": release.least_next if release else None,
        "pr_url": commit.pr_url if commit else None,
        "pr_revision": commit.pr_revision if commit else None,
        "digest": info["digest"],
        "uploaded": [*uploaded, EVAL_YAML] if is_new_benchmark else uploaded,
        "deleted": deleted,
    }


def _new_repo(repo: str, private: bool | None) -> Snapshot:
    created = create_repo(repo, private)
    listener().tell(f"Created {repo}, which is {'private' if created.private else 'public'}.")
    if any(map(built.is_parquet, created.files)):
        raise HubConflictError(
            f"Conflict: someone else created {repo} meanwhile, so nothing was changed."
        )
    return created


def published_rows(snapshot: Snapshot | None) -> Inventory:
    if snapshot is None or not any(p.endswith((".parquet", ".jsonl")) for p in snapshot.files):
        return Inventory()
    try:
        return inventory_of(stored_in(snapshot))
    except InvalidInputError as error:
        return Inventory(problems=[str(error)])


def latest_release(base: Snapshot, rows: Inventory) -> Release | None:
    latest = max(filter(None, map(version_of, tags_in(base.repo))), default=None)
    if latest is None:
        return None
    released = open_snapshot(base.repo, tag_of(latest), fresh=True)
    return Release(latest, changes_between(published_rows(released), rows))


def _refuse_bad_request(path: Path, tag: str | None, create_pr: bool) -> None:
    if tag is not None and not version_of(tag):
        raise InvalidInputError(f'--tag must look like v1.0.0, not "{tag}".')
    if tag and create_pr:
        raise InvalidInputError("A pull request takes no --tag: the maintainer tags the merge.")
    if not (path / built.INFO).is_file():
        raise InvalidInputError(f"{path} is not a built dataset; `callproof build` makes one.")


def _refuse_bad_card(path: Path, repo: str, card: Path | bytes) -> None:
    source = path / built.SOURCE
    if problem := license_problem(read_manifest(source).license):
        place = toml_place(source / MANIFEST, "license")
        raise InvalidInputError(f"Nothing was pushed. {place}: {problem}. Then build again.")
    check_card(repo, "dataset", card if isinstance(card, bytes) else card.read_bytes())


def _refuse_bad_tag(tag: str, release: Release, is_taken: bool) -> None:
    latest, version = tag_of(release.version), version_of(tag)
    assert version
    if is_taken:
        problem = f"{tag} is taken by other content, and a tag never moves."
    elif version < release.version:
        problem = f"{tag} is lower than {latest}, the latest version."
    elif version < least_version_after(release.version, release.changes):
        problem = (
            f"{tag} would hide a change in what scores mean: changed or removed cases need a new "
            "major version, and added cases a new minor one."
        )
    else:
        return
    names = "".join(f"\n  {way} {name}" for way, name in changed_names(release.changes, 10))
    since = f"Since {latest}: {changes_summary(release.changes)}.{names}"
    raise InvalidInputError(f"{problem} Use --tag {release.least_next}. {since}")


def _files(folder: Folder, repo: str) -> dict[str, Path | bytes]:
    files: dict[str, Path | bytes] = {p: folder.path / p for p in folder.files if built.is_ours(p)}
    if built.CARD not in files:
        raise InvalidInputError(f"{folder.name} has no {built.CARD}; run `callproof build` again.")
    files[built.CARD] = text_of(folder, built.CARD).replace(REPO_PLACEHOLDER, repo).encode()
    return files


def _warnings(tag: str | None, info: BuildInfo, base: Snapshot | None) -> Iterator[str]:
    if tag and info["version"] and tag != f"v{info['version']}":
        yield f"dataset.toml says {info['version']}; on the Hub, {tag} counts."
    if base and built.CARD in base.files and built.INFO not in base.files:
        yield f"The README of {base.repo} is replaced; it stays in the repo's history."
