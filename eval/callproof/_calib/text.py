"""Calibration rows as one text file for `llama-imatrix`."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from callproof._calib.chat_template import ChatTemplate, apply_template
from callproof._calib.samples import Sample, read_samples
from callproof._data.locate import locate
from callproof._json_data import dumps
from callproof._text import count, suggestion
from callproof.errors import InvalidInputError, SourceError
from callproof.shim._render import DIALECTS, render

DEFAULT_DIALECT = "hermes"
_MAX_ROWS = 100_000


@dataclass(frozen=True)
class Rendered:
    pieces: list[str]
    left_out: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "\n\n".join(piece.strip("\n") for piece in self.pieces) + "\n"


def load_samples(name: str) -> list[Sample]:
    """From a bundled name, a JSONL file, a source or built folder, or `owner/repo[@revision]`."""
    problems: list[str] = []
    rows = list(islice(locate(name).rows(problems), _MAX_ROWS + 1))
    if rows and "user" in rows[0][1]:
        raise InvalidInputError(f"{name} holds cases, not calibration text.")
    if len(rows) > _MAX_ROWS:
        raise InvalidInputError(f"{name} has more than the limit of {_MAX_ROWS:,} rows.")
    samples = read_samples(rows, problems)
    if problems:
        raise SourceError(problems)
    if not samples:
        raise InvalidInputError(f"{name} holds no calibration text.")
    return samples


def in_dialect(samples: list[Sample], dialect: str = DEFAULT_DIALECT) -> Rendered:
    """Calls in a model family's markup, between plain role labels."""
    if dialect not in DIALECTS:
        raise InvalidInputError(
            f'No dialect "{dialect}"{suggestion(dialect, DIALECTS)}. '
            f"Choose from: {', '.join(DIALECTS)}."
        )
    return Rendered([s.text or "\n".join(_labelled(s, dialect)) for s in _mixed(samples)])


def in_template(samples: list[Sample], template: ChatTemplate) -> Rendered:
    """Conversations exactly as the model would see them; plain text stays plain."""
    talks = [sample for sample in samples if sample.messages]
    results = apply_template(template, [{"messages": s.messages, "tools": s.tools} for s in talks])
    texts = {sample.name: sample.text for sample in samples if sample.text}
    refused = defaultdict(list)
    for sample, result in zip(talks, results, strict=True):
        if "refused" in result:
            refused[result["refused"]].append(sample.name)
        else:
            texts[sample.name] = result["text"]
    calling = [s.name for s in talks if any("tool_calls" in m for m in s.messages or ())]
    if refused and not any(name in texts for name in calling):
        raise InvalidInputError(
            f"The chat template of {template.origin} shows no tool call: {next(iter(refused))}. "
            "Use the template that you serve tools with, or --dialect."
        )
    warnings = [
        f"Left out {count(len(names), 'conversation')} that the template refuses ({cause}): "
        + ", ".join(names)
        for cause, names in refused.items()
    ]
    if split := sum(bool(result.get("split")) for result in results):
        warnings.append(
            "The template takes one call a turn, so parallel calls were written one after "
            f"another in {count(split, 'conversation')}."
        )
    if any(result.get("drops_tools") for result in results):
        warnings.append("The template ignores `tools`, so their schemas are not in the text.")
    pieces = [texts[sample.name] for sample in _mixed(samples) if sample.name in texts]
    return Rendered(pieces, [name for names in refused.values() for name in names], warnings)


def _mixed(samples: list[Sample]) -> list[Sample]:
    """A fixed shuffle, so that `--chunks N`, which reads from the top, sees every category."""
    return sorted(samples, key=lambda sample: hashlib.sha256(sample.name.encode()).digest())


def _labelled(sample: Sample, dialect: str) -> Iterator[str]:
    if sample.tools:
        yield f"Tools: {dumps(sample.tools)}"
    for message in sample.messages or ():
        parts = [message["content"], render(dialect, message.get("tool_calls", ()))]
        yield f"{message['role'].title()}: " + "\n".join(filter(None, parts))
