"""mcpx-eval's TOML tests as task rows."""

import re
from collections.abc import Iterator
from pathlib import Path

from typing_extensions import TypedDict

from callproof._data.jsonl import Located
from callproof._data.source import Manifest, read_toml, toml_place
from callproof._importers.imported import Imported
from callproof._json_data import Object, brief, dumps
from callproof._model.parsing import parse_strictly
from callproof._text import suggestion
from callproof.errors import InvalidInputError, SourceError

_TOOL_LISTS = ("expected-tools", "ignored-tools")
_NOT_CARRIED = {
    "models": "name them with --model",
    "profile": "name the servers with --mcp",
    "task": "it lives on mcp.run",
    "task-run": "it lives on mcp.run",
}
_Test = TypedDict(
    "_Test",
    {
        "name": str,
        "prompt": str,
        "check": str,
        "expected-tools": list[str],
        "ignored-tools": list[str],
        "ignore-tools": list[str],
        "import": str | list[str],
        "max-tool-calls": int,
        "vars": Object,
    },
    total=False,
)
_MAX_IMPORTS = 100
_TAG = re.compile(r"\{\{\{\s*(.*?)\s*\}\}\}|\{\{&?\s*(.*?)\s*\}\}")


def import_mcpx(path: Path) -> Imported:
    """A test, or every test below a folder."""
    files = [path]
    if path.is_dir():
        found = (file for file in sorted(path.rglob("*")) if file.suffix.lower() == ".toml")
        files = [f for f in found if not any(p[0] == "." for p in f.relative_to(path).parts)]
    rows: list[Located] = []
    problems: list[str] = []
    skipped: list[str] = []
    for file in files:
        try:
            if path.is_dir() and not read_toml(file).keys() & {"prompt", "import"}:
                skipped.append(f"{file}: it has no prompt")
                continue
            test = _merged(file, [], [])
            if "task" in test and "prompt" not in test:
                skipped.append(f"{file}: its prompt lives on mcp.run")
                continue
            rows.append((f"{file}:1", _row(file, test)))
            skipped += [f"{file}: {key}: {why}" for key, why in _NOT_CARRIED.items() if key in test]
        except InvalidInputError as error:
            problems.append(str(error))
    if not rows and not problems:
        problems.append(f"{path}:1: holds no mcpx-eval test with a prompt")
    manifest = Manifest("mcpx", provenance="Imported from tests in mcpx-eval's TOML format.")
    return Imported(manifest, {"tasks": rows}, list(dict.fromkeys(problems)), skipped)


def _problem(file: Path, key: str, cause: str) -> SourceError:
    return SourceError([f"{toml_place(file, key)}: {cause}"])


def _checked(file: Path) -> Object:
    test, known = read_toml(file), _Test.__annotations__
    for key, value in test.items():
        if key not in (*known, *_NOT_CARRIED):
            raise _problem(file, key, f"unknown setting {brief(key)}{suggestion(key, known)}")
        try:
            parse_strictly(_Test, {key: value})
        except ValueError as error:
            raise _problem(file, key, str(error)) from None
    if "ignore-tools" in test:
        test.setdefault("ignored-tools", test.pop("ignore-tools"))
    return test


def _merged(file: Path, importers: list[Path], seen: list[Path]) -> Object:
    """Later files win, except that lists of tools add up and `vars` merge."""
    own = _checked(file)
    names = own.pop("import", [])
    layers = []
    for name in [names] if isinstance(names, str) else names:
        seen.append(target := file.parent / name)
        chain = [*importers, file.resolve()]
        if not target.is_file():
            raise _problem(file, "import", f"import {brief(name)}: no such file")
        if target.resolve() in chain or len(seen) > _MAX_IMPORTS:
            cause = f"goes round in a circle, or past the limit of {_MAX_IMPORTS} files"
            raise _problem(file, "import", f"import {brief(name)} {cause}")
        layers.append(_merged(target, chain, seen))
    test: Object = {}
    for layer in (*layers, own):
        for key, value in layer.items():
            if key in _TOOL_LISTS:
                value = list(dict.fromkeys(test.get(key, []) + value))
            test[key] = test.get(key, {}) | value if key == "vars" else value
    return test


def _row(file: Path, test: Object) -> Object:
    values = dict(_flattened(test.get("vars", {})))

    def plain(tag: re.Match[str]) -> str:
        name = (tag[1] or tag[2] or "").replace(".", "-")
        if name.startswith("!"):  # a comment
            return ""
        if not re.fullmatch(r"[A-Za-z_][\w-]*", name):
            raise _problem(file, "prompt", f"{brief(tag[0])}: only plain variables can be imported")
        return f"{{{{{name}}}}}"

    row: Object = {"name": test.get("name") or file.stem, "prompt": test.get("prompt", "")}
    row["prompt"] = _TAG.sub(plain, row["prompt"])
    for key in ("check", *_TOOL_LISTS, "max-tool-calls"):
        if key in test:
            row[key.replace("-", "_")] = test[key]
    return row | ({"vars": values} if values else {})


def _flattened(table: Object, prefix: str = "") -> Iterator[tuple[str, object]]:
    """Mustache's `{{a.b}}` becomes the variable `a-b`. What JSON lacks, such as a date, is text."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}-")
            continue
        try:
            dumps(value)
        except (TypeError, ValueError):
            value = str(value)
        yield prefix + key, value
