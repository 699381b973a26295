"""Calibration rows: plain text or a tool conversation, sharing no wording with the cases."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from callproof._cases.schema_parts import OBJECT, TEXT, list_of, object_of
from callproof._cases.validate import schema_problems
from callproof._data.bundle import bundled_sources
from callproof._data.jsonl import Located
from callproof._data.source import Source, open_source, source_files
from callproof._json_data import Object, brief, dumps, loads
from callproof._model.case import FORMAT, Case

SAMPLE_COLUMNS = ("name", "category", "text", "tools", "messages")
SHARED_WORDS = 8  # a run this long is no coincidence
_SHORTEST_PROMPT = 4  # words; a shorter prompt, such as "Yes, go ahead", belongs to everyone
# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+")


_TEXT = TEXT | {"minLength": 1}
_CALL = object_of(["name", "arguments"], name=_TEXT, arguments=OBJECT)
_FUNCTION = OBJECT | {"properties": {"name": _TEXT}, "required": ["name"]}
_TOOL = object_of(["type", "function"], type={"const": "function"}, function=_FUNCTION)
_MESSAGE = object_of(
    ["role", "content"],
    role={"enum": ["system", "user", "assistant", "tool"]},
    content=TEXT,
    tool_calls=list_of(_CALL, least=1),
)
_ROW = object_of(
    ["name"],
    format={"const": FORMAT},
    name=_TEXT,
    category=_TEXT,
    text=_TEXT,
    tools=list_of(_TOOL, least=1),
    messages=list_of(_MESSAGE, least=1),
)


@dataclass(frozen=True)
class Sample:
    """Either `text`, or `messages` with their `tools`."""

    name: str
    category: str | None = None
    text: str | None = None
    tools: list[Object] | None = None
    messages: list[Object] | None = None
    origin: str = field(default="", compare=False)

    def columns(self) -> dict[str, str | None]:
        """As Parquet stores it, with JSON text for what has no fixed shape."""
        values = {key: getattr(self, key) for key in SAMPLE_COLUMNS}
        return {key: dumps(v) if isinstance(v, list) else v for key, v in values.items()}


def read_samples(rows: Iterable[Located], problems: list[str]) -> list[Sample]:
    """The valid rows. Each problem is added to `problems` as `origin: cause`."""
    import jsonschema_rs

    validator = jsonschema_rs.Draft202012Validator(_ROW)
    samples: list[Sample] = []
    first_use: dict[str, str] = {}
    for origin, stored in rows:
        try:
            row = _decoded(stored)
        except ValueError as error:
            problems.append(f"{origin}: tools or messages hold bad JSON: {error}")
            continue
        causes = schema_problems(validator, _ROW, row) or list(_content_problems(row))
        if not causes:
            keys = {
                f"duplicate name {brief(row['name'])}": f"name {row['name'].casefold()}",
                "repeated text": dumps(row.get("text") or row["messages"]),
            }
            for cause, key in keys.items():
                if key in first_use:
                    causes.append(f"{cause}, first used at {first_use[key]}")
                first_use.setdefault(key, origin)
        problems += [f"{origin}: {cause}" for cause in causes]
        if not causes:
            row.pop("format", None)
            samples.append(Sample(**row, origin=origin))
    return samples


def checked_samples(source: Source, others: Iterable[Source], problems: list[str]) -> list[Sample]:
    """A source's rows, compared with the bundled cases and with the cases among `others`."""
    samples = read_samples(source.rows(problems), problems)
    bundled = [open_source(path) for path in bundled_sources().values() if source_files(path)]
    suites = {suite.path.resolve(): suite for suite in (*bundled, *others)}
    # A suite's own problems are reported when that suite is checked.
    cases = (c for s in suites.values() if s.manifest.kind == "cases" for c in s.cases([]))
    problems += overlaps(samples, cases)
    return samples


def overlaps(samples: Iterable[Sample], cases: Iterable[Case]) -> Iterator[str]:
    """A problem for each sample and case that share a run of words, or a whole short prompt."""
    owners: dict[tuple[str, ...], Sample] = {}
    for sample in samples:
        for text in _strings([sample.text, sample.tools, sample.messages]):
            words = words_of(text)
            for length in range(_SHORTEST_PROMPT, SHARED_WORDS + 1):
                owners.update(dict.fromkeys(_runs(words, length), sample))
    compared: set[str] = set()
    reported: set[tuple[str, str]] = set()
    for case in cases:
        texts = [text for text in _strings(case.row()) if text not in compared]
        compared.update(texts)
        runs = [run for text in texts for run in _runs(words_of(text), SHARED_WORDS)]
        for run in [words_of(case.question), *runs]:
            if (owner := owners.get(run)) and (owner.name, case.origin) not in reported:
                reported.add((owner.name, case.origin))
                yield (
                    f'{owner.origin}: {owner.name}: shares "{" ".join(run)}" '
                    f"with the case {case.name} ({case.origin})"
                )


def _decoded(stored: Object) -> Object:
    return {
        key: loads(value) if key in ("tools", "messages") and isinstance(value, str) else value
        for key, value in stored.items()
        if value is not None
    }


def _content_problems(row: Object) -> Iterator[str]:
    if ("text" in row) == ("messages" in row) or ("text" in row and "tools" in row):
        yield 'give either "text", or "messages" with their "tools"'
    offered = {tool["function"]["name"] for tool in row.get("tools", ())}
    unanswered = 0
    for number, message in enumerate(row.get("messages", ())):
        calls, is_result = message.get("tool_calls", ()), message["role"] == "tool"
        if is_result != (unanswered > 0):
            yield f"messages.{number}: each call needs one tool message, straight after it"
            return
        unanswered += len(calls) - is_result
        if calls and message["role"] != "assistant":
            yield f"messages.{number}: only the assistant calls tools"
        for name in (call["name"] for call in calls if call["name"] not in offered):
            yield f"messages.{number}: the tool {brief(name)} is not offered"


def _strings(value: object) -> Iterator[str]:
    """Values only: keys such as "type" and "properties" are everyone's."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _strings(part)


def words_of(text: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(unicodedata.normalize("NFKC", text).casefold()))


def _runs(words: tuple[str, ...], length: int) -> Iterator[tuple[str, ...]]:
    return (words[start : start + length] for start in range(len(words) - length + 1))
