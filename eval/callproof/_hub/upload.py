"""Writing to a Hub repo: one atomic commit or pull request, and tags that never move."""

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, get_token

from callproof._hub.calls import HubConflictError, RepoMissingError, call_hub
from callproof._hub.snapshot import Snapshot, open_snapshot, parse_reference
from callproof.errors import CallproofError, InvalidInputError

Files = Mapping[str, Path | bytes]  # by path in the repo


@dataclass(frozen=True)
class Commit:
    """`is_new` is false when the files were there already, on the branch or in a pull request."""

    sha: str
    is_new: bool
    pr_url: str | None = None
    pr_revision: str | None = None


def latest_snapshot(repo: str, repo_type: str = "dataset") -> Snapshot | None:
    """The repo as it is now, never from the cache. None if it is missing or hidden."""
    if parse_reference(repo) != (repo, None):
        raise InvalidInputError(f'"{repo}" is not a repo\'s name; write owner/repo.')
    try:
        return open_snapshot(repo, repo_type=repo_type, fresh=True)
    except RepoMissingError:
        return None


def wanted_privacy(private: bool, public: bool) -> bool | None:
    """None leaves a new repo to its owner's default, which an organization may set."""
    if private and public:
        raise InvalidInputError("Give --private or --public, not both.")
    return private if private or public else None


def create_repo(repo: str, private: bool | None) -> Snapshot:
    _require_token(repo)
    call_hub(
        repo, lambda: HfApi().create_repo(repo, repo_type="dataset", private=private, exist_ok=True)
    )
    base = open_snapshot(repo, fresh=True)
    refuse_to_expose(base, private)
    return base


def refuse_to_expose(base: Snapshot, private: bool | None) -> None:
    if private and not base.private:
        raise InvalidInputError(
            f"{base.repo} exists and is public, so nothing was sent. "
            "Make it private in its settings, or leave out --private."
        )


def differing(snapshot: Snapshot | None, files: Files) -> list[str]:
    """The paths whose content the snapshot lacks."""
    held = snapshot.files if snapshot else {}
    return [path for path in files if path not in held or not _is_same(files[path], *held[path])]


def commit_files(
    base: Snapshot,
    files: Files,
    *,
    title: str,
    description: str = "",
    delete: Collection[str] = (),
    create_pr: bool = False,
) -> Commit:
    """Commit on top of `base`, or raise `HubConflictError` if the branch has moved on."""
    attempts = 0

    def is_done(snapshot: Snapshot) -> bool:
        return not differing(snapshot, files) and not snapshot.files.keys() & set(delete)

    def landed() -> Commit | None:
        """A failed reply can hide a commit that was made, by this process or an earlier one."""
        if not create_pr:
            now = open_snapshot(base.repo, repo_type=base.repo_type, fresh=True)
            return Commit(now.commit, attempts > 0) if is_done(now) else None
        for url, revision in _own_pull_requests(base):
            now = open_snapshot(base.repo, revision, repo_type=base.repo_type, fresh=True)
            if is_done(now):
                return Commit(now.commit, attempts > 0, url, revision)
        return None

    def attempt() -> Commit:
        nonlocal attempts
        if (attempts or create_pr) and (found := landed()):
            return found
        attempts += 1
        operations: list[CommitOperationAdd | CommitOperationDelete] = [
            *(CommitOperationAdd(path, files[path]) for path in differing(base, files)),
            *(CommitOperationDelete(path) for path in delete if path in base.files),
        ]
        made = HfApi().create_commit(
            base.repo,
            operations,
            repo_type=base.repo_type,
            commit_message=title,
            commit_description=description,
            parent_commit=base.commit,
            create_pr=create_pr,
        )
        return Commit(made.oid, True, made.pr_url, made.pr_revision)

    if is_done(base):
        return Commit(base.commit, False)
    _require_token(base.repo)
    try:
        return call_hub(base.repo, attempt)
    except HubConflictError:
        raise HubConflictError(
            f"Conflict: someone else pushed to {base.repo} after {base.commit[:8]}, so nothing "
            "was changed. Look at what they changed, then try again."
        ) from None


def create_tag(base: Snapshot, tag: str, commit: str) -> None:
    repo, repo_type = base.repo, base.repo_type
    _require_token(repo)
    try:
        call_hub(
            repo, lambda: HfApi().create_tag(repo, tag=tag, revision=commit, repo_type=repo_type)
        )
    except HubConflictError:
        if open_snapshot(repo, tag, repo_type=repo_type, fresh=True).commit != commit:
            raise HubConflictError(
                f"Conflict: someone else tagged {tag} meanwhile, and tags never move. "
                f"The commit {commit[:8]} is in {repo}; push again with a higher version."
            ) from None


def _own_pull_requests(base: Snapshot) -> list[tuple[str, str]]:
    api = HfApi()
    found = api.get_repo_discussions(
        base.repo,
        repo_type=base.repo_type,
        author=api.whoami()["name"],
        discussion_type="pull_request",
        discussion_status="open",
    )
    return [(item.url, f"refs/pr/{item.num}") for item in found]


def _require_token(repo: str) -> None:
    if not get_token():
        raise CallproofError(
            f"Writing to {repo} needs a token: run `hf auth login` or set HF_TOKEN."
        )


def _is_same(content: Path | bytes, size: int, oid: str) -> bool:
    """The Hub gives an LFS file's SHA-256, and any other file's git hash."""
    if size != (len(content) if isinstance(content, bytes) else content.stat().st_size):
        return False
    digest = hashlib.sha256() if len(oid or "") == 64 else hashlib.sha1(b"blob %d\0" % size)
    if isinstance(content, bytes):
        digest.update(content)
    else:
        with content.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest() == oid
