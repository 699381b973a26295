"""A published dataset needs only `datasets`."""

import json
import re
import subprocess
import sys
from pathlib import Path

from support import ROOT
from support.cli import cli

READER = """
import json, sys
sys.modules["callproof"] = None  # so that importing it fails
import datasets
datasets.config.USE_PARQUET_EXPORT = False  # it would look up a host beside the loopback Hub

job, rows = json.load(sys.stdin), {}
for sample in job["samples"]:
    exec(sample, {})
for name, options in job["loads"].items():
    rows[name] = list(datasets.load_dataset(**options))
print(json.dumps(rows))
"""


def test_load_dataset_and_the_cards_samples_work_without_callproof(hub):
    samples, loads = [], {}
    for name, split in (("gate", "test"), ("calibration", "train")):
        repo = f"alice/{name}"
        assert cli("build", name, "--out", f"built-{name}").code == 0
        assert cli("push", f"built-{name}", repo, "--tag", "v1.0.0").code == 0
        samples += re.findall(r"```python\n(.*?)```", hub.files(repo)["README.md"].decode(), re.S)
        hub.upload(repo, {"README.md": hub.files(repo)["README.md"] + b"Later."})
        pinned = {"path": repo, "revision": "v1.0.0", "split": split}
        loads[f"{name} folder"] = {"path": f"built-{name}", "split": split}
        loads[f"{name} pinned"] = pinned
        loads[f"{name} streamed"] = pinned | {"streaming": True}
    hub.become(None)
    job = json.dumps({"samples": samples, "loads": loads})
    done = subprocess.run([sys.executable, "-c", READER], input=job, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    *printed, rows = done.stdout.splitlines()
    assert len(printed) == len(samples) == 2
    assert printed[0].startswith("8 ")
    for name, loaded in json.loads(rows).items():
        files = sorted(Path(ROOT, "datasets_src", name.split()[0]).glob("*.jsonl"))
        written = [json.loads(line) for file in files for line in file.read_bytes().splitlines()]
        for key in ("tools", "messages"):
            assert [json.loads(row[key] or "null") for row in loaded] == [
                row.get(key) for row in written
            ]


def test_the_cards_commands_run(hub, serve, monkeypatch):
    from support.endpoint import reference_player

    assert cli("build", "gate", "--out", "out").code == 0
    assert cli("push", "out", "alice/gate").code == 0
    card = hub.files("alice/gate")["README.md"].decode()
    card = card.replace("http://localhost:8080/v1", serve(reference_player("gate")).url)
    blocks = re.findall(r"```sh\n(.*?)```", card, re.S)
    commands = [line.split() for block in blocks for line in block.splitlines() if line[0] != "#"]
    assert len(commands) == 5
    monkeypatch.setenv("HF_HUB_DISABLE_UPDATE_CHECK", "1")
    for program, *arguments in commands:
        if program == "hf":
            subprocess.run([Path(sys.executable).with_name("hf"), *arguments], check=True)
        else:
            assert (result := cli(*arguments)).code == 0, result.err
