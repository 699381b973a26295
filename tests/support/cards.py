"""Runs and endpoints for the tests of cards."""

import io
import json
import os
from pathlib import Path

import pyarrow.parquet as pq
from huggingface_hub import ModelCard

import callproof
from callproof._data.suites import open_suite
from callproof.shim._render import render
from support.cli import cli
from support.endpoint import reference_player

GATE = list(open_suite("gate").cases)


def ran(endpoint, *flags, suite="gate", code=0):
    """The folder of a new run."""
    result = cli("--suite", suite, "--base-url", endpoint.url, "--json", *flags)
    assert result.code == code, result.err
    return Path(os.environ["CALLPROOF_HOME"], "runs", result.json["run_id"])


def carded(run, *flags, readme="README.md"):
    result = cli("card", run, "--readme", readme, *flags)
    assert result.code == 0, result.err
    return Path(readme)


def failing(*positions):
    """Answers the gate rightly, but for the cases at these positions."""
    right, wrong = reference_player("gate"), {GATE[position].user for position in positions}
    return lambda request: "" if request["messages"][-1]["content"] in wrong else right(request)


def in_markup(step):
    """A step of a play, with its calls left in the text."""
    if isinstance(step, str):
        return step
    calls = [{"name": name, "arguments": args} for call in step for name, args in call.items()]
    return render("hermes", calls)


def llamacpp(quantization, template="{{ tools }}", build="b100"):
    """The routes by which an endpoint describes itself as llama-server."""
    props = {
        "model_path": f"/srv/models/tiny-{quantization}.gguf",
        "chat_template": template,
        "build_info": build,
        "default_generation_settings": {"n_ctx": 8192},
    }
    return {"/props": props, "/v1/models": {"data": [{"id": "tiny", "owned_by": "llamacpp"}]}}


def results(path="README.md"):
    """As the Hub's own client reads them."""
    return ModelCard.load(Path(path)).data.eval_results


def edit(path, old, new):
    """Change the first occurrence, which must be there."""
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new, 1))


def edit_journal(run, change):
    """`change(records)` edits the list of records in place."""
    path = run / "results.jsonl"
    records = [json.loads(line) for line in path.read_text().splitlines()]
    change(records)
    path.write_text("".join(json.dumps(r, separators=(",", ":")) + "\n" for r in records))


def published_text(hub, repo):
    """All that a dataset repo holds, its Parquet included."""
    return "".join(
        str(pq.read_table(io.BytesIO(data)).to_pylist()) if ".parquet" in path else data.decode()
        for path, data in hub.files(repo).items()
    )


def reproduce(endpoint, *flags, card="README.md"):
    return cli("reproduce", card, "--base-url", endpoint.url, *flags)


def faults(subject, suite=None):
    """Why `verify` fails, which it must."""
    result = callproof.verify(subject, suite=suite)
    assert not result["verified"]
    return "\n".join(fault for found in result["results"] for fault in found["faults"])
