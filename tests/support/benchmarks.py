"""Benchmark rows on the loopback Hub, laid out as the real repos are. By default, our own."""

import json

import yaml

from support.hub import parquet_bytes

SUBJECTS = {"counting_up": 300, "doubling": 200, "halving": 100}


def sums(count, start=0):
    return [
        {
            "question": f"A depot holds {n} crates of 6 lamps. How many lamps is that?",
            "answer": f"{n} * 6 = <<{n}*6={6 * n}>>{6 * n}\n#### {6 * n}",
        }
        for n in range(start + 2, start + 2 + count)
    ]


def choices(subject, count, start=0):
    return [
        {
            "question": f"In {subject.replace('_', ' ')}, which label does crate {n} get?",
            "subject": subject,
            "choices": ["Red", "Green", "Blue", "Grey"],
            "answer": n % 4,
        }
        for n in range(start, start + count)
    ]


def instructions(count):
    rule = {"instruction_id_list": ["punctuation:no_comma"], "kwargs": [{}]}
    return [{"key": n, "prompt": f"Describe quay {n} with no commas."} | rule for n in range(count)]


def _parquet_repo(configs):
    """`configs` is {config: {split: rows}}. No config is the default."""
    files, listed = {}, []
    for config, splits in configs.items():
        for split, rows in splits.items():
            files[f"{config}/{split}-00000-of-00001.parquet"] = parquet_bytes(rows)
        data_files = [{"split": split, "path": f"{config}/{split}-*"} for split in splits]
        listed.append({"config_name": config, "data_files": data_files})
    return files | {"README.md": f"---\n{yaml.safe_dump({'configs': listed})}---\n"}


def upload_gsm8k(hub, test=None, train=None):
    train, test = train or sums(10, start=1000), test or sums(400)
    configs = {"main": {"train": train, "test": test}, "socratic": {"test": train}}
    return hub.upload("openai/gsm8k", _parquet_repo(configs))


def upload_mmlu(hub, test=None, dev=None):
    splits = {
        "test": test or [row for name, size in SUBJECTS.items() for row in choices(name, size)],
        "dev": dev or [row for name in SUBJECTS for row in choices(name, 5, start=1000)],
    }
    configs = {"abstract_algebra": {"test": splits["test"][:5]}, "all": splits}
    return hub.upload("cais/mmlu", _parquet_repo(configs))


def upload_ifeval(hub, rows=None):
    text = "".join(json.dumps(row) + "\n" for row in rows or instructions(30))
    files = {"README.md": "---\nlicense: apache-2.0\n---\n", "ifeval_input_data.jsonl": text}
    return hub.upload("google/IFEval", files)


def upload_all(hub):
    return [upload(hub) for upload in (upload_gsm8k, upload_mmlu, upload_ifeval)]


def prompt_of(request):
    return request["messages"][-1]["content"]
