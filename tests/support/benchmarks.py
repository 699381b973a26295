"""The public benchmark data, laid out on the loopback Hub as the real repos are."""

import gzip
import json
from functools import cache

import yaml

from support import shared
from support.hub import parquet_bytes


@cache
def data(path):
    found = shared(f"data/{path}")
    content = gzip.decompress(found.read_bytes()) if path.endswith(".gz") else found.read_bytes()
    return [json.loads(line) for line in content.splitlines() if line.strip()]


def _parquet_repo(configs):
    """`configs` is {config: {split: rows}}. No config is the default."""
    files, listed = {}, []
    for config, splits in configs.items():
        for split, rows in splits.items():
            files[f"{config}/{split}-00000-of-00001.parquet"] = parquet_bytes(rows)
        data_files = [{"split": split, "path": f"{config}/{split}-*"} for split in splits]
        listed.append({"config_name": config, "data_files": data_files})
    return files | {"README.md": f"---\n{yaml.safe_dump({'configs': listed})}---\n"}


def upload_gsm8k(hub, test=None):
    train, test = data("gsm8k/train-first32.jsonl"), test or data("gsm8k/test.jsonl")
    configs = {"main": {"train": train, "test": test}, "socratic": {"test": train}}
    return hub.upload("openai/gsm8k", _parquet_repo(configs))


def upload_mmlu(hub, test=None, dev=None):
    splits = {"test": test or data("mmlu/test.jsonl"), "dev": dev or data("mmlu/dev.jsonl")}
    configs = {"abstract_algebra": {"test": splits["test"][:5]}, "all": splits}
    return hub.upload("cais/mmlu", _parquet_repo(configs))


def upload_ifeval(hub, rows=None):
    text = "".join(json.dumps(row) + "\n" for row in rows or data("ifeval/input_data.jsonl"))
    files = {"README.md": "---\nlicense: apache-2.0\n---\n", "ifeval_input_data.jsonl": text}
    return hub.upload("google/IFEval", files)


def upload_all(hub):
    return [upload(hub) for upload in (upload_gsm8k, upload_mmlu, upload_ifeval)]


def prompt_of(request):
    return request["messages"][-1]["content"]
