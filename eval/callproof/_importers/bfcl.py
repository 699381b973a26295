"""The single-turn Python categories of the Berkeley Function Calling Leaderboard, as cases."""

import gzip
import re
import zlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from callproof._cases.schema_parts import OBJECT, TEXT, definition, list_of, object_of
from callproof._data.jsonl import Located, read_rows, read_stream
from callproof._data.source import Manifest
from callproof._importers.bfcl_answers import ABSENT, TYPES, Unpassable, arguments_pattern
from callproof._importers.imported import Imported
from callproof._json_data import Object, brief
from callproof.errors import InvalidInputError

_WITH_ANSWERS = (
    "simple",  # simple_python, before version 4
    "simple_python",
    "multiple",
    "parallel",
    "parallel_multiple",
    "live_simple",
    "live_multiple",
    "live_parallel",
    "live_parallel_multiple",
)
_WITHOUT_ANSWERS: dict[str, Object] = {
    "irrelevance": {"never": "*"},
    "live_irrelevance": {"never": "*"},
    "live_relevance": {"calls": {"$some": {"args": {}}}, "why": "Any readable call would do."},
}
_FILE = re.compile(r"BFCL_v(\d+)_(\w+)\.jsonl?(\.gz)?", re.IGNORECASE)
_DATA_FOLDERS = (".", "data", "bfcl_eval/data", "berkeley-function-call-leaderboard/bfcl_eval/data")
_ANSWERS = "possible_answer"
_UNSAFE_IN_NAME = re.compile(r"[^A-Za-z0-9_-]")
_MAX_NAME = 64
_CITATION = """@inproceedings{patil2025bfcl,
  title={The Berkeley Function Calling Leaderboard (BFCL): From Tool Use to Agentic Evaluation of \
Large Language Models},
  author={Patil, Shishir G. and Mao, Huanzhi and Cheng-Jie Ji, Charlie and Yan, Fanjia and \
Suresh, Vishnu and Stoica, Ion and E. Gonzalez, Joseph},
  booktitle={Forty-second International Conference on Machine Learning},
  year={2025}
}"""


def _having(**required: Object) -> Object:
    return object_of(list(required), **required) | {"additionalProperties": True}


def _map_of(values: Object) -> Object:
    return OBJECT | {"additionalProperties": values}


_PARAMETER = definition("parameter")
_PARAMETER_FIELDS = {
    "type": {"enum": list(TYPES)},
    "properties": _map_of(_PARAMETER),
    "items": _PARAMETER,
    "required": list_of(TEXT),
}
_QUESTION = _having(
    id=TEXT,
    question=list_of(list_of(_having(role=TEXT, content=TEXT), least=1), most=1, least=1),
    function=list_of(_having(name=TEXT, parameters=_PARAMETER)),
) | {"$defs": {"parameter": OBJECT | {"required": ["type"], "properties": _PARAMETER_FIELDS}}}
_CALL = _map_of(_map_of(list_of({}))) | {"minProperties": 1, "maxProperties": 1}
_SHAPES = {"question": _QUESTION, "answer": _having(id=TEXT, ground_truth=list_of(_CALL, least=1))}


def import_bfcl(path: Path) -> Imported:
    """`path` is one question file, BFCL's data folder, or a checkout that holds it."""
    problems: list[str] = []
    files, skipped, unpassable, versions = {}, [], [], set()
    for category, file in _question_files(path).items():
        if category not in (*_WITH_ANSWERS, *_WITHOUT_ANSWERS):
            skipped.append(f"{file.name}: not a single-turn Python category")
            continue
        versions.add(f"v{_named(file)[0]}")
        files[category] = list(_cases(category, file, problems))
        unpassable += [f"{r['name']}: {r['about']}" for _, r in files[category] if "about" in r]
    if not files:
        raise InvalidInputError(f"{path} holds none of BFCL's single-turn Python categories.")
    listed = " ".join(unpassable)
    manifest = Manifest(
        name="bfcl",
        version="1.0.0",
        title=f"BFCL {' and '.join(sorted(versions))}, single-turn",
        description="Single-turn categories of the Berkeley Function Calling Leaderboard: "
        f"{', '.join(files)}. The pass rate is the share of all cases, not the leaderboard's "
        "weighted score."
        + (f"\n\nKept so that the totals match BFCL's: {listed}" if unpassable else ""),
        license="apache-2.0",
        provenance="Questions, tools and answers by Shishir G. Patil, Huanzhi Mao, Fanjia Yan, "
        "Charlie Cheng-Jie Ji and the Gorilla team at UC Berkeley "
        "(ShishirPatil/gorilla on GitHub), under Apache-2.0. Converted by callproof: "
        "types became JSON Schema, dots in tool names became underscores, and the "
        "accepted values became patterns.",
        citation=_CITATION,
    )
    return Imported(manifest, files, problems, skipped, unpassable)


def _named(file: Path) -> tuple[str, str]:
    """A file's version and category, both empty if it is not one of BFCL's."""
    found = _FILE.fullmatch(file.name)
    return (found[1], found[2].lower()) if found else ("", "")


def _by_category(folder: Path) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for file in sorted(folder.glob("*")):
        if (category := _named(file)[1]) and files.setdefault(category, file) != file:
            raise InvalidInputError(f"{files[category]} and {file} hold one category; keep one.")
    return files


def _question_files(path: Path) -> dict[str, Path]:
    if not path.exists():
        raise InvalidInputError(f"{path}: no such file or folder")
    if path.is_file() and _named(path)[1]:
        return {_named(path)[1]: path}
    for folder in _DATA_FOLDERS:
        if files := _by_category(path / folder):
            return files
    raise InvalidInputError(f"{path}: found no file with a name like BFCL_v4_simple_python.json")


def _rows(file: Path, shape: str, problems: list[str]) -> Iterator[Located]:
    before, found = len(problems), False
    for origin, row in _read(file, problems):
        found = True
        if error := next(_validator(shape).iter_errors(row), None):
            place = ".".join(map(str, error.instance_path)) or "the row"
            problems.append(f"{origin}: not a BFCL {shape}: {place}: {error.message[-160:]}")
        else:
            yield origin, row
    if not found and len(problems) == before:
        problems.append(f"{file}:1: holds no rows")


def _read(file: Path, problems: list[str]) -> Iterator[Located]:
    if file.suffix.lower() != ".gz":
        yield from read_rows(file, problems)
        return
    try:
        with gzip.open(file) as stream:
            yield from read_stream(stream, str(file), problems)  # type: ignore[arg-type]
    except (OSError, EOFError, zlib.error) as error:
        problems.append(f"{file}:1: not a whole gzip file: {error}")


@cache
def _validator(shape: str) -> Any:
    import jsonschema_rs

    return jsonschema_rs.Draft202012Validator(_SHAPES[shape], offline=True)


def _answers(category: str, questions: Path, problems: list[str]) -> dict[str, Located]:
    folder = questions.parent / _ANSWERS
    if not (file := _by_category(folder).get(category)):
        raise InvalidInputError(f"{questions} needs its answers, in {folder / questions.name}.")
    answers: dict[str, Located] = {}
    for origin, row in _rows(file, "answer", problems):
        if answers.setdefault(row["id"], (origin, row))[0] != origin:
            problems.append(f"{origin}: a second answer for {brief(row['id'])}")
    return answers


def _cases(category: str, file: Path, problems: list[str]) -> Iterator[Located]:
    before = len(problems)
    answers = _answers(category, file, problems) if category in _WITH_ANSWERS else {}
    unused = dict(answers)
    for origin, row in _rows(file, "question", problems):
        unused.pop(row["id"], None)
        try:
            if category in _WITHOUT_ANSWERS:
                grading: Object = {"expect": [_WITHOUT_ANSWERS[category]]}
            elif row["id"] in answers:
                grading = _grading(row["function"], answers[row["id"]][1]["ground_truth"])
            else:
                raise ValueError(f"{_ANSWERS} has no answer for {brief(row['id'])}")
            yield origin, _opening(row, category) | grading | {"imported": True}
        except (ValueError, OverflowError) as error:
            problems.append(f"{origin}: {error}")
    if len(problems) == before:
        problems += [f"{at}: no question has the id {brief(r['id'])}" for at, r in unused.values()]


def _opening(row: Object, category: str) -> Object:
    *earlier, last = row["question"][0]
    if last["role"] != "user":
        raise ValueError("the question does not end with a user's message")
    case = {"name": row["id"], "category": category}
    if earlier and earlier[0]["role"] == "system":
        case["system"] = earlier.pop(0)["content"]
    tools = [
        {
            "type": "function",
            "function": function
            | {"name": _tool_name(function["name"]), "parameters": _schema(function["parameters"])},
        }
        for function in row["function"]
    ]
    parts = {"messages": earlier, "user": last["content"], "tools": tools}
    return case | {key: value for key, value in parts.items() if value or key == "user"}


def _tool_name(name: str) -> str:
    """What OpenAI's API accepts. Names that then collide fail validation as offered twice."""
    return _UNSAFE_IN_NAME.sub("_", name)[:_MAX_NAME]


def _schema(parameter: Object) -> Object:
    schema: Object = parameter | {"type": TYPES[parameter["type"]][0]}
    if "properties" in schema:
        schema["properties"] = {name: _schema(part) for name, part in schema["properties"].items()}
    if "items" in schema:
        schema["items"] = _schema(schema["items"])
    return schema


def _grading(functions: list[Object], calls: list[Object]) -> Object:
    schemas = {function["name"]: function["parameters"] for function in functions}
    patterns = []
    try:
        for name, answer in (entry for call in calls for entry in call.items()):
            if name not in schemas:
                raise Unpassable(f"the answer calls {brief(name)}, which is not offered")
            arguments = arguments_pattern(schemas[name], answer)
            patterns.append({"tool": _tool_name(name), "args": arguments})
    except Unpassable as reason:
        about = f"Cannot be passed: {reason}."
        # The list of calls is never absent, so this check never holds.
        return {"about": about, "tags": ["unpassable"], "expect": [{"calls": ABSENT, "why": about}]}
    return {"expect": [{"calls": {"$set": patterns} if len(patterns) > 1 else patterns}]}
