"""One commit of a Hub repo, fetched as far as it is read, and cached for use offline."""

import hashlib
import io
import json
import logging
import math
import re
import uuid
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, BinaryIO

from callproof._hub.calls import HubUnavailableError, call_hub, is_offline
from callproof.errors import CallproofError, InvalidInputError

_REFERENCE = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:@(\S+))?", re.ASCII)
COMMIT = re.compile(r"[0-9a-f]{40}")
_CACHE_FORMAT = "v1"
_SMALLEST_PIECE, _LARGEST_PIECE = 16_384, 4_194_304
_TIMEOUT = 30


@dataclass(frozen=True)
class Snapshot:
    """A `FileSet`. `files` gives each file's size, and its git or LFS hash."""

    repo: str
    repo_type: str
    commit: str
    private: bool
    files: dict[str, tuple[int, str]]
    gated: bool = False

    @property
    def name(self) -> str:
        return f"{self.repo}@{self.commit[:8]}"

    def open(self, path: str) -> BinaryIO:
        from huggingface_hub import try_to_load_from_cache

        if path not in self.files:
            raise InvalidInputError(f"{self.name} has no file {path}.")
        whole = try_to_load_from_cache(
            self.repo, path, revision=self.commit, repo_type=self.repo_type
        )
        if isinstance(whole, str) and Path(whole).stat().st_size == self.files[path][0]:
            return Path(whole).open("rb")
        return io.BufferedReader(_RemoteFile(self, path))


def parse_reference(name: str) -> tuple[str, str | None] | None:
    """`owner/repo[@revision]` as the repo and the revision, or None for anything else."""
    found = _REFERENCE.fullmatch(name)
    return (found[1], found[2]) if found else None


def open_snapshot(
    repo: str, revision: str | None = None, *, repo_type: str = "dataset", fresh: bool = False
) -> Snapshot:
    """Resolve a revision to one commit.

    Without the Hub, a revision means the commit that it meant last time, unless `fresh` is set.
    """
    from huggingface_hub import HfApi

    def ask() -> Any:
        return HfApi().repo_info(
            repo, revision=revision, repo_type=repo_type, files_metadata=True, timeout=_TIMEOUT
        )

    name = f"{repo}@{revision}" if revision else repo
    remembered = None if fresh else _recall(repo, repo_type, revision or "main")
    try:
        info = call_hub(name, ask, attempts=2 if remembered else 5)
    except HubUnavailableError as error:
        if remembered is None:
            raise HubUnavailableError(f"{error}{'' if fresh else ' It is not cached.'}") from None
        if revision != remembered.commit and not is_offline():
            logging.getLogger("callproof").warning(
                f"{error} Using the cached commit {remembered.commit}, which may be out of date."
            )
        return remembered
    if not COMMIT.fullmatch(info.sha or "") or any(f.size is None for f in info.siblings or ()):
        raise CallproofError(f"The Hub named no commit or no file sizes for {name}.")
    files = {
        file.rfilename: (file.size, file.lfs.sha256 if file.lfs else file.blob_id)
        for file in info.siblings or ()
    }
    snapshot = Snapshot(info.id, repo_type, info.sha, bool(info.private), files, bool(info.gated))
    listing = json.dumps(asdict(snapshot)).encode()
    for known_as in (revision or "main", snapshot.commit):
        _keep(_cached(repo, repo_type, "revisions", known_as), listing)
    return snapshot


def _recall(repo: str, repo_type: str, revision: str) -> Snapshot | None:
    try:
        stored = json.loads(_cached(repo, repo_type, "revisions", revision).read_bytes())
        files = {path: (size, oid) for path, (size, oid) in stored["files"].items()}
        return Snapshot(**stored | {"files": files})
    except (OSError, ValueError, TypeError, KeyError):
        return None


def _cached(repo: str, repo_type: str, area: str, key: str) -> Path:
    from huggingface_hub import constants

    folder = f"{repo_type}s--{repo.lower().replace('/', '--')}"
    name = hashlib.sha256(key.encode(errors="replace")).hexdigest()[:32]
    return Path(constants.HF_ASSETS_CACHE, "callproof", _CACHE_FORMAT, folder, area, name)


def _keep(path: Path, content: bytes) -> None:
    """A cache that cannot be written only costs a second download."""
    draft = path.with_name(f".{uuid.uuid4().hex}")
    with suppress(OSError):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(content)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


class _RemoteFile(io.RawIOBase):
    """Reads by range, and keeps each piece that it fetched.

    `hf_hub_download` would fetch all of a file for its first rows, and `HfFileSystem` keeps
    nothing for use offline.
    """

    def __init__(self, snapshot: Snapshot, path: str) -> None:
        self._snapshot, self._path = snapshot, path
        self._size, oid = snapshot.files[path]
        key = oid or f"{snapshot.commit}/{path}"
        self._folder = _cached(snapshot.repo, snapshot.repo_type, "pieces", key)
        self._position = self._piece_start = 0
        self._piece = b""
        self._read_up_to: dict[int, int] = {}  # how much was fetched in a row, by where it ended

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(offset + (0, self._position, self._size)[whence], 0)
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._size:
            return 0
        if not 0 <= self._position - self._piece_start < len(self._piece):
            self._piece_start, self._piece = self._kept_piece() or self._fetch(len(buffer))
        skip = self._position - self._piece_start
        part = self._piece[skip : skip + len(buffer)]
        buffer[: len(part)] = part
        self._position += len(part)
        return len(part)

    def _kept_piece(self) -> tuple[int, bytes] | None:
        for file in self._folder.glob("[0-9]*-[0-9]*"):
            start, end = map(int, file.name.split("-"))
            if start <= self._position < end and file.stat().st_size == end - start:
                return start, file.read_bytes()
        return None

    def _fetch(self, wanted: int) -> tuple[int, bytes]:
        """The longer a read goes on, the further ahead it fetches."""
        start = self._position - self._position % _SMALLEST_PIECE
        so_far = self._read_up_to.pop(start, 0)
        end = self._position + min(max(wanted, so_far // 2), _LARGEST_PIECE)
        end = min(math.ceil(end / _SMALLEST_PIECE) * _SMALLEST_PIECE, self._size)
        content = call_hub(
            f"{self._snapshot.name}/{self._path}", lambda: self._download(start, end)
        )
        self._read_up_to[end] = so_far + end - start
        _keep(self._folder / f"{start}-{end}", content)
        return start, content

    def _download(self, start: int, end: int) -> bytes:
        from huggingface_hub import get_session, hf_hub_url
        from huggingface_hub.utils import build_hf_headers, hf_raise_for_status  # type: ignore[attr-defined]

        snapshot = self._snapshot
        url = hf_hub_url(
            snapshot.repo, self._path, repo_type=snapshot.repo_type, revision=snapshot.commit
        )
        headers = {"Range": f"bytes={start}-{end - 1}", "Accept-Encoding": "identity"}
        response = get_session().get(url, headers=build_hf_headers() | headers, timeout=_TIMEOUT)
        hf_raise_for_status(response)
        content = bytes(response.content)
        if response.status_code == 200 and len(content) == self._size:  # a mirror without ranges
            return content[start:end]
        if response.status_code != 206 or len(content) != end - start:
            raise ConnectionError(f"got {len(content):,} bytes of the {end - start:,} asked for")
        return content
