import os
import shutil
from pathlib import Path

import pytest

from support.cards import GATE, ran
from support.endpoint import reference_player
from support.published import MODEL, README, upload_cases


@pytest.fixture
def perfect(serve):
    """An endpoint that passes every gate case."""
    return serve(reference_player("gate"))


@pytest.fixture(scope="session")
def _recordings():
    return {}


@pytest.fixture
def recorded(_recordings, serve, tmp_path_factory):
    """This test's own copy of a run, which is made once for each name."""

    def copy(name, answer, *flags, routes=None, **options):
        if name not in _recordings:
            run = ran(serve(answer, routes), *flags, **options)
            _recordings[name] = shutil.move(run, tmp_path_factory.mktemp("run") / run.name)
        run = _recordings[name]
        return shutil.copytree(run, Path(os.environ["CALLPROOF_HOME"], "runs", run.name))

    return copy


@pytest.fixture
def pinned(hub):
    """A model repo, and the commit of a dataset that holds the gate."""
    hub.upload(MODEL, {"README.md": README, "tiny.gguf": b"weights"}, repo_type="model")
    return upload_cases(hub, GATE)
