"""The `hub` fixture: a loopback Hub that the official clients use, here and in subprocesses."""

import io
import re
import threading
from pathlib import Path

import pytest

from support.minihub import Hub

OWNER, CONTRIBUTOR = "alice", "bob"  # each user's token is "token-of-" and the name


def parquet_bytes(rows, **options):
    """Rows as other people convert them: Arrow infers the types."""
    import pyarrow
    import pyarrow.parquet

    keys = dict.fromkeys(key for row in rows for key in row)
    table = pyarrow.table({key: [row.get(key) for row in rows] for key in keys})
    pyarrow.parquet.write_table(table, buffer := io.BytesIO(), **options)
    return buffer.getvalue()


class LoopbackHub(Hub):
    """`log` lists the requests. `datasets` keeps its own settings, so run it in a subprocess."""

    daemon_threads = True

    def __init__(self, root, monkeypatch):
        from huggingface_hub import constants, hf_api

        users = {f"token-of-{user}": user for user in (OWNER, CONTRIBUTOR)}
        super().__init__(root / "server", users=users)
        self._root, self._patch, self._homes = root, monkeypatch, 0
        self._set("HF_ENDPOINT", self.url, "ENDPOINT")
        self._set("HF_HUB_DISABLE_XET", True)
        self._set("HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setenv("HF_UPDATE_DOWNLOAD_COUNTS", "0")
        monkeypatch.setattr(hf_api.api, "endpoint", self.url)
        template = self.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr("callproof._hub.calls._FIRST_PAUSE", 0.001)
        self.offline(False)
        self.become(OWNER)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def _set(self, variable, value, constant=None):
        from huggingface_hub import constants

        self._patch.setenv(variable, str(int(value)) if isinstance(value, bool) else value)
        self._patch.setattr(constants, constant or variable, value)

    def become(self, user):
        """Go on as this user (None has no token), with an empty cache."""
        self._homes += 1
        home = self._root / f"home-{self._homes}"
        self._set("HF_HOME", str(home))
        self._set("HF_HUB_CACHE", str(home / "hub"))
        self._set("HF_ASSETS_CACHE", str(home / "assets"))
        self._set("HF_TOKEN_PATH", str(home / "token"))
        self._patch.setenv("HF_DATASETS_CACHE", str(home / "datasets"))
        self._patch.setenv("HF_TOKEN", f"token-of-{user}" if user else "")

    def offline(self, is_offline=True):
        self._set("HF_HUB_OFFLINE", is_offline)

    def api(self, user=OWNER):
        from huggingface_hub import HfApi

        return HfApi(endpoint=self.url, token=f"token-of-{user}")

    def upload(self, repo, files, *, repo_type="dataset", tag=None, private=False, **options):
        """Commit a folder, or {path: text, bytes or None to delete}, as the owner; give its id."""
        from huggingface_hub import CommitOperationAdd, CommitOperationDelete

        if isinstance(files, Path):
            found = (path for path in files.rglob("*") if path.is_file())
            files = {path.relative_to(files).as_posix(): path.read_bytes() for path in found}
        operations = [
            CommitOperationDelete(path)
            if content is None
            else CommitOperationAdd(path, content.encode() if isinstance(content, str) else content)
            for path, content in files.items()
        ]
        api = self.api()
        api.create_repo(repo, repo_type=repo_type, private=private, exist_ok=True)
        done = api.create_commit(
            repo, operations, commit_message="Upload", repo_type=repo_type, **options
        )
        if tag:
            api.create_tag(repo, tag=tag, revision=done.oid, repo_type=repo_type)
        return done.oid

    def register(self, repo, task, config="default"):
        """Make a dataset a benchmark, with a leaderboard for its test split."""
        tasks = f"tasks:\n- {{id: {task}, config: {config}, split: test}}\n"
        return self.upload(repo, {"eval.yaml": f"evaluation_framework: inspect-ai\n{tasks}"})

    def refs(self, repo, repo_type="dataset"):
        """Such as {"refs/heads/main": commit, "refs/tags/v1.0.0": commit, "refs/pr/1": commit}."""
        return dict(self.repos[f"{repo_type}/{repo}"].refs)

    def files(self, repo, revision="main", repo_type="dataset"):
        tree = self.repos[f"{repo_type}/{repo}"].tree(revision)
        return {path: (self.blobs / file["sha256"]).read_bytes() for path, file in tree.items()}

    def fail(self, match, status=503, times=1, after=False, headers=None, html=False):
        """Fail requests whose "METHOD /path" matches. With `after`, the work is done first."""
        fault = {"status": status, "times": times, "after": after, "headers": headers or {}}
        self.faults.append(fault | {"match": re.compile(match), "html": html})


@pytest.fixture
def hub(tmp_path_factory, monkeypatch):
    from huggingface_hub.utils import disable_progress_bars

    disable_progress_bars()  # `--json` turns them off at import, which here has passed
    with LoopbackHub(tmp_path_factory.mktemp("hub"), monkeypatch) as server:
        yield server
        server.shutdown()
