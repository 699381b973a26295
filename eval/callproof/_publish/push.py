"""A built dataset to the Hub: what would change, and then the commit and its tag."""

from dataclasses import dataclass, field
from pathlib import Path

import yaml

from callproof._data import built
from callproof._data.check import Findings
from callproof._data.hub import Snapshot, open_snapshot
from callproof._data.hub_calls import HubConflictError
from callproof._data.locate import stored_in
from callproof._data.source import read_manifest
from callproof._data.store import Folder, text_of
from callproof._publish import upload
from callproof._publish.audit import audit
from callproof._publish.changes import (
    Changes,
    Inventory,
    Version,
    compare,
    inventory_of,
    tag_of,
    version_of,
)
from callproof._publish.dataset_card import REPO_PLACEHOLDER, render
from callproof._text import count
from callproof.errors import InvalidInputError, SourceError

_EVAL_YAML = "eval.yaml"
_MAX_LISTED = 100


@dataclass(frozen=True, kw_only=True)
class Request:
    folder: Path
    repo: str
    tag: str | None = None
    create_pr: bool = False
    private: bool = False
    eval_yaml: bool = False


@dataclass(frozen=True)
class Release:
    """The latest version tag of a repo, and what differs from it."""

    version: Version
    changes: Changes

    @property
    def least_next(self) -> str:
        return tag_of(self.changes.least_after(self.version))


@dataclass(frozen=True, kw_only=True)
class Plan:
    """`base` is the head of the repo, or the tagged commit when the tag is there already."""

    request: Request
    record: built.Record
    findings: Findings
    base: Snapshot | None
    files: upload.Files
    delete: list[str]
    changes: Changes
    release: Release | None
    is_tagged: bool = False
    warnings: list[str] = field(default_factory=list)

    @property
    def uploads(self) -> list[str]:
        return upload.differing(self.base, self.files)


def plan_push(request: Request) -> Plan:
    """Prove the folder and compare it with the repo. Nothing is written."""
    _refuse_bad_request(request)
    folder, findings = Folder(request.folder), Findings()
    record = built.read_record(folder)
    base = upload.head_of(request.repo)
    rows = audit(stored_in(folder), findings)
    if findings.problems:
        summary = f"Nothing was pushed: {count(len(findings.problems), 'problem')}."
        raise SourceError([summary, *findings.problems])
    if base:
        upload.refuse_to_expose(base, request.private)
    elif request.create_pr:
        raise InvalidInputError(f"The Hub has no repo {request.repo} to open a pull request on.")
    tags = upload.tags_of(base) if base else []
    if is_tagged := request.tag in tags:
        base = open_snapshot(request.repo, request.tag, fresh=True)
    published = published_rows(base)
    files = _files(folder, request, record)
    delete = [p for p in (base.files if base else ()) if built.is_ours(p) and p not in files]
    is_alike = base and {*filter(built.is_parquet, base.files)} == {
        *filter(built.is_parquet, files)
    }
    if is_alike and rows.same_as(published):  # another pyarrow writes the same rows as other bytes
        files = {path: content for path, content in files.items() if not built.is_parquet(path)}
    plan = Plan(
        request=request,
        record=record,
        findings=findings,
        base=base,
        files=files,
        delete=delete,
        changes=compare(published, rows),
        release=latest_release(base, tags, rows) if base else None,
        is_tagged=is_tagged,
        warnings=findings.warnings + _warnings(request, record, base),
    )
    _refuse_bad_tag(plan)
    return plan


def carry_out(plan: Plan) -> upload.Commit:
    """Each step may be repeated, so the next push finishes one that was cut short."""
    request, record = plan.request, plan.record
    base = plan.base or upload.create_repo(request.repo, private=request.private)
    if plan.base is None and any(map(built.is_parquet, base.files)):
        raise HubConflictError(
            f"Conflict: someone else created {request.repo} meanwhile, so nothing was changed."
        )
    commit = upload.commit_files(
        base,
        plan.files,
        delete=plan.delete,
        title=f"{request.tag or 'Update'}: {plan.changes.summary}",
        description=render(
            "dataset-change.md",
            plan=plan,
            record=record,
            listed=plan.changes.listed(_MAX_LISTED),
            tag_of=tag_of,
            warnings=[  # without the contributor's own path
                warning.replace(f"{request.folder / built.SOURCE}/", f"{built.SOURCE}/")
                for warning in plan.findings.warnings[:_MAX_LISTED]
            ],
        ),
        create_pr=request.create_pr,
    )
    if request.tag and not plan.is_tagged:
        upload.create_tag(base, request.tag, commit.sha)
    return commit


def published_rows(snapshot: Snapshot | None) -> Inventory:
    if snapshot is None or not any(p.endswith((".parquet", ".jsonl")) for p in snapshot.files):
        return Inventory()
    try:
        return inventory_of(stored_in(snapshot))
    except InvalidInputError as error:
        return Inventory(problems=[str(error)])


def latest_release(head: Snapshot, tags: list[str], rows: Inventory) -> Release | None:
    latest = max(filter(None, map(version_of, tags)), default=None)
    if latest is None:
        return None
    released = open_snapshot(head.repo, tag_of(latest), fresh=True)
    return Release(latest, compare(published_rows(released), rows))


def _refuse_bad_request(request: Request) -> None:
    if request.tag is not None and not version_of(request.tag):
        raise InvalidInputError(f'--tag must look like v1.0.0, not "{request.tag}".')
    if request.tag and request.create_pr:
        raise InvalidInputError("A pull request takes no --tag: the maintainer tags the merge.")
    if not (request.folder / built.RECORD).is_file():
        raise InvalidInputError(
            f"{request.folder} is not a built dataset; `callproof build` makes one."
        )


def _refuse_bad_tag(plan: Plan) -> None:
    tag, release = plan.request.tag, plan.release
    if not tag or not release or (plan.is_tagged and not plan.uploads and not plan.delete):
        return
    latest, version = tag_of(release.version), version_of(tag)
    if version and version >= release.changes.least_after(release.version):
        return
    if plan.is_tagged:
        fault = f"{tag} is taken by other content, and a tag never moves."
    elif version and version < release.version:
        fault = f"{tag} is lower than {latest}, the latest version."
    else:
        fault = (
            f"{tag} would hide a change in what scores mean: changed or removed cases need a new "
            "major version, and added cases a new minor one."
        )
    listed = "".join(f"\n  {how} {name}" for how, name in release.changes.listed(10))
    since = f"Since {latest}: {release.changes.summary}.{listed}"
    raise InvalidInputError(f"{fault} Use --tag {release.least_next}. {since}")


def _files(folder: Folder, request: Request, record: built.Record) -> dict[str, Path | bytes]:
    files: dict[str, Path | bytes] = {p: folder.path / p for p in folder.files if built.is_ours(p)}
    if built.CARD not in files:
        raise InvalidInputError(f"{folder.name} has no {built.CARD}; run `callproof build` again.")
    files[built.CARD] = text_of(folder, built.CARD).replace(REPO_PLACEHOLDER, request.repo).encode()
    if request.eval_yaml:
        if record.kind != "cases":
            raise InvalidInputError("--eval-yaml is for cases, not for calibration text.")
        manifest = read_manifest(folder.path / built.SOURCE)
        benchmark = {
            "name": manifest.title or manifest.name,
            "description": manifest.description or "Tool-calling cases for callproof.",
            "evaluation_framework": "callproof",
            "tasks": [{"id": "default", "config": "default", "split": "test"}],
        }
        files[_EVAL_YAML] = yaml.safe_dump(benchmark, sort_keys=False, allow_unicode=True).encode()
    return files


def _warnings(request: Request, record: built.Record, base: Snapshot | None) -> list[str]:
    warnings = []
    if request.tag and record.version and request.tag != f"v{record.version}":
        warnings.append(f"dataset.toml says {record.version}; on the Hub, {request.tag} counts.")
    if base and built.CARD in base.files and built.RECORD not in base.files:
        warnings.append(f"The README of {base.repo} is replaced; it stays in the repo's history.")
    return warnings
