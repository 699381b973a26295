"""The public test data's JSONL files."""

import gzip
import json

from support import shared


def read_rows(path):
    with (gzip.open if path.endswith(".gz") else open)(shared(path), "rb") as lines:
        return [json.loads(line) for line in lines]
