"""A task's fresh working folder, with its start files and its git history."""

import hashlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from callproof._cases.task import AUTHOR, commit_time, path_problem
from callproof._json_data import brief
from callproof._model.case import Task
from callproof.errors import CallproofError, InvalidInputError

DEFAULT_AUTHOR = "Task Author <author@example.com>"


@contextmanager
def working_folder(label: str, keep_as: Path | None = None) -> Iterator[Path]:
    """An empty folder. What it holds at the end is moved to `keep_as`.

    Its path is in the prompt, so where possible one label always gives the same path.
    """
    name = f"callproof-{hashlib.sha256(ascii(label).encode()).hexdigest()[:8]}"
    folder = Path(tempfile.gettempdir()).resolve() / name
    try:
        folder.mkdir(0o700)
    except FileExistsError:
        folder = Path(tempfile.mkdtemp(prefix=f"{name}-", dir=folder.parent))
    try:
        yield folder
    finally:
        with suppress(OSError):  # a tool may have removed or locked it; the record matters more
            if keep_as and any(folder.iterdir()):
                shutil.rmtree(keep_as, ignore_errors=True)
                keep_as.parent.mkdir(exist_ok=True)
                shutil.move(folder, keep_as)
        shutil.rmtree(folder, ignore_errors=True)


def fill(folder: Path, task: Task) -> None:
    """The commits come first, so `files` are uncommitted changes where there are any."""
    if commits := task.get("commits"):
        _git(folder, "init", "--quiet", "--template=", "--initial-branch=main")
        name, email = _author(DEFAULT_AUTHOR)
        _git(folder, "config", "user.name", name)
        _git(folder, "config", "user.email", email)
    for number, commit in enumerate(commits or ()):
        for path in commit.get("remove", ()):
            _inside(folder, path).unlink()
        _write(folder, commit.get("files", {}))
        name, email = _author(commit.get("author", DEFAULT_AUTHOR))
        person = {"NAME": name, "EMAIL": email, "DATE": commit_time(commit, number)}
        who = {f"GIT_{role}_{k}": v for role in ("AUTHOR", "COMMITTER") for k, v in person.items()}
        _git(folder, "add", "--all", "--force")
        _git(
            folder, "commit", "--quiet", "--allow-empty", "--file=-", text=commit["message"], **who
        )
    _write(folder, task.get("files", {}))


def _author(written: str) -> tuple[str, str]:
    if not (found := AUTHOR.fullmatch(written)):
        raise InvalidInputError(f"{brief(written)} is not a commit's author.")
    return found[1].strip(), found[2] or "author@example.com"


def _inside(folder: Path, path: str) -> Path:
    """Checked again here, because a run folder's cases are read without validation."""
    if cause := path_problem(path):
        raise InvalidInputError(f"The start file {brief(path)} {cause}.")
    return folder / path


def _write(folder: Path, files: dict[str, str]) -> None:
    for path, text in files.items():
        target = _inside(folder, path)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(text.encode(errors="replace"))


def git_program() -> Path:
    if not (found := shutil.which("git")):
        raise CallproofError('A task with "commits" needs git, which is not installed.')
    return Path(found).absolute()


def _git(folder: Path, *arguments: str, text: str = "", **variables: str) -> None:
    """With none of the user's settings, so that no hook or filter can run."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"} | variables
    done = subprocess.run(
        [git_program(), "-c", "maintenance.auto=false", *arguments],
        cwd=folder,
        env=env,
        input=text.encode(errors="replace"),
        capture_output=True,
    )
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip()
        raise CallproofError(f"git {arguments[0]} failed in a task's working folder: {said}")
