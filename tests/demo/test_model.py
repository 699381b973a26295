"""What `--model` and `--chat-template` accept."""

import hashlib
import shutil
from unittest import mock

import pytest

from callproof._demo.model import get_model, read_template, smollm2
from callproof._events import Listener, listening
from callproof.errors import CallproofError
from support.cli import cli

QUANTS = [
    "tiny-Q4_K_M.gguf",
    "tiny-IQ4_K_M.gguf",
    "tiny-Q6_K.gguf",
    "tiny-Q6_K_L.gguf",
    "mmproj-tiny-Q6_K.gguf",
    "big/tiny-F16-00001-of-00002.gguf",
    "big/tiny-F16-00002-of-00002.gguf",
]


@pytest.fixture
def repo(hub):
    hub.upload("alice/tiny", {name: f"GGUF {name}" for name in QUANTS}, repo_type="model")
    return "alice/tiny"


@pytest.mark.parametrize(
    ("suffix", "files"),
    [
        ("", ["tiny-Q4_K_M.gguf"]),
        (":q6_k", ["tiny-Q6_K.gguf"]),
        ("/tiny-Q6_K_L.gguf", ["tiny-Q6_K_L.gguf"]),
        (":F16", ["tiny-F16-00001-of-00002.gguf", "tiny-F16-00002-of-00002.gguf"]),
    ],
)
def test_only_the_named_model_is_downloaded_and_it_is_announced(repo, suffix, files):
    with listening(mock.Mock(Listener)) as told:
        model = get_model(repo + suffix)

    assert sorted(path.name for path in model.weights.parent.iterdir()) == files
    assert (model.weights.name, model.is_split, model.template) == (files[0], len(files) > 1, None)
    assert told.event.call_args.args[1]["message"].startswith("Downloading ")
    told.progress.assert_called_with(1)


def test_a_cached_model_is_found_without_the_hub(repo, hub):
    online = get_model(f"{repo}:Q6_K")
    hub.offline()
    assert get_model(f"{repo}:Q6_K") == online
    with pytest.raises(CallproofError, match="HF_HUB_OFFLINE"):
        get_model("alice/other")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--model", "alice/tiny:Q2_K"], "Name one of: alice/tiny/big/tiny-F16.gguf"),
        (["--model", "alice/absent"], "no repo alice/absent"),
        (["--model", "alice/plain"], "holds no GGUF"),
        (["--model", "models/absent.gguf"], "no such file"),
        (["--model", "notes.txt"], "not a GGUF"),
        (["--model", "."], "is a folder"),
        (["--chat-template", "hermez"], "nor one of hermes, hermes-compact"),
        (["--chat-template", "notes.txt"], "not a Jinja template"),
        (["--timeout", "0"], "--timeout"),
        (["--out", "notes.txt"], "is a file"),
    ],
)
def test_a_wrong_flag_is_refused_before_anything_is_made(repo, hub, arguments, cause, tmp_path):
    hub.upload("alice/plain", {"config.json": "{}"}, repo_type="model")
    (tmp_path / "notes.txt").write_text("mine")

    done = cli("demo", *arguments, "--json")

    assert (done.code, done.error["error"]) == (1, "invalid_input")
    assert cause in done.error["message"]
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_the_bundled_templates_differ_by_two_newlines():
    loose, compact = read_template("hermes"), read_template("Hermes-Compact")
    assert loose.replace("\\n", "") == compact.replace("\\n", "")
    assert loose.count("\\n") - compact.count("\\n") == 2


def test_a_template_saved_on_windows_reads_the_same(tmp_path):
    (tmp_path / "saved.jinja").write_text(read_template("hermes"), "utf-16", newline="\r\n")
    assert read_template("saved.jinja") == read_template("hermes")


@pytest.mark.real
def test_an_interrupted_conversion_leaves_nothing_and_the_next_is_exact(
    llama, tmp_path, monkeypatch
):
    class Interrupting(Listener):
        def event(self, name, details):
            self.step = details["message"]

        def progress(self, fraction):
            if self.step.startswith("Converting"):
                raise KeyboardInterrupt

    monkeypatch.setenv("CALLPROOF_CACHE", str(tmp_path))
    with pytest.raises(KeyboardInterrupt), listening(Interrupting()):
        smollm2("135M")
    assert {path.suffix for path in (tmp_path / "models").iterdir()} <= {".lock"}

    again = get_model("smollm2-135m").weights
    digests = {hashlib.sha256(path.read_bytes()).digest() for path in (again, llama.weights)}
    assert len(digests) == 1
    shutil.rmtree(tmp_path / "models")
