"""What a model's name says, and what of it may be shown."""

import re

_LOCAL_PATH = re.compile(r"[/\\~]|\.\.?[/\\]|[A-Za-z]:[/\\]|.*\.gguf$", re.IGNORECASE)


def model_label(model: str) -> str:
    """A model's id, without the folders when a server names it by its local path."""
    return re.split(r"[/\\]", model.rstrip("/\\"))[-1] if _LOCAL_PATH.match(model) else model


def quantization_in(name: str) -> str | None:
    """The quantization that a model's file name or id states."""
    kinds = r"I?Q\d(?:_[0-9A-Z]{1,3}){1,2}|TQ\d_\d|BF16|FP?16|F32|FP8|NVFP4|MXFP4|AWQ|GPTQ"
    found = re.findall(rf"(?<![A-Z0-9])({kinds})(?![A-Z0-9])", model_label(name).upper())
    return found[-1] if found else None
