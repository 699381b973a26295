"""Whether a commit is the repo owner's. Anyone can add one to a repo, by a pull request."""

from callproof._hub.calls import call_hub

_MAX_TAGS = 200


def tags_in(repo: str, repo_type: str = "dataset") -> dict[str, str]:
    """Each tag's commit."""
    from huggingface_hub import HfApi

    refs = call_hub(repo, lambda: HfApi().list_repo_refs(repo, repo_type=repo_type))
    return {tag.name: tag.target_commit for tag in refs.tags}


def history_of(repo: str, revision: str) -> list[str]:
    """A dataset's commit at that revision, and then those before it."""
    from huggingface_hub import HfApi

    commits = call_hub(
        repo, lambda: HfApi().list_repo_commits(repo, repo_type="dataset", revision=revision)
    )
    return [commit.commit_id for commit in commits]


def is_owners(repo: str, commit: str, tags: dict[str, str]) -> bool:
    """Whether the commit can be reached from `main` or from one of the tags."""
    if commit in tags.values() or commit in (main := history_of(repo, "main")):
        return True
    off_main = [tag for tag, target in tags.items() if target not in main]
    return any(commit in history_of(repo, tag) for tag in off_main[:_MAX_TAGS])
