"""A model repo, a dataset and transcripts on the loopback Hub."""

import json
import os
import shutil

from support.cli import cli

MODEL, CASES, TRACES = "alice/tiny-GGUF", "alice/cases", "alice/traces"
README = "---\nlicense: mit  # keep\n---\n\n# Tiny\n"


def upload_cases(hub, cases, **options):
    rows = "".join(json.dumps(case.row()) + "\n" for case in cases)
    return hub.upload(CASES, {"test.jsonl": rows}, **options)


def publish(run, *flags):
    result = cli("card", run, "--repo", MODEL, "--transcripts", TRACES, "--json", *flags)
    assert result.code == 0, result.err
    return result.json


def model_files(hub, revision="main"):
    return hub.files(MODEL, revision, "model")


def as_a_stranger(hub):
    shutil.rmtree(os.environ["CALLPROOF_HOME"])
    hub.become(None)
