"""Calibration rows as one text file for `llama-imatrix`."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from callproof._data.calibration import Sample, read_samples
from callproof._data.jsonl import Located
from callproof._data.source import open_source, source_path
from callproof._json import dumps
from callproof._publish.chat_template import ChatTemplate, apply_template
from callproof._text import count, suggestion
from callproof.errors import InvalidInputError, SourceError
from callproof.shim._render import DIALECTS, render

DEFAULT_DIALECT = "hermes"
_PARQUET = "data/**/*.parquet"
_REPO = re.compile(r"(?P<repo>\w[\w.-]*/\w[\w.-]*)(?:@(?P<revision>.+))?")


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
    samples = read_samples(_rows(name, problems), problems)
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


def _rows(name: str, problems: list[str]) -> Iterator[Located]:
    path = source_path(name)
    on_hub = _REPO.fullmatch(name)
    if on_hub and not path.exists() and path.suffix.lower() not in (".jsonl", ".json", ".parquet"):
        return _parquet_rows(name, _download(on_hub["repo"], on_hub["revision"]))
    if any(path.glob(_PARQUET)):
        return _parquet_rows(name, path)
    source = open_source(path)
    if source.manifest.version and source.manifest.kind != "calibration":
        raise InvalidInputError(f"{name} holds cases, not calibration text.")
    return source.rows(problems)


def _download(repo: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download

    from callproof._data.hub_errors import explained

    with explained(repo):
        wanted = ["data/*.parquet"]
        return Path(
            snapshot_download(repo, repo_type="dataset", revision=revision, allow_patterns=wanted)
        )


def _parquet_rows(name: str, folder: Path) -> Iterator[Located]:
    import pyarrow
    import pyarrow.parquet

    for file in sorted(folder.glob(_PARQUET)):
        place = f"{name}/{file.relative_to(folder).as_posix()}"
        try:
            with pyarrow.parquet.ParquetFile(file) as stored:
                if "expect" in stored.schema_arrow.names:
                    raise InvalidInputError(f"{name} holds cases, not calibration text.")
                rows = stored.read(use_threads=False).to_pylist()
        except pyarrow.ArrowException as error:
            raise InvalidInputError(f"{place}: not readable as Parquet: {error}") from None
        yield from ((f"{place}:{number}", row) for number, row in enumerate(rows, 1))
