"""Named toolsets, inlined into the rows that use them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from callproof._data.jsonl import SUFFIXES, Located, read_rows
from callproof._data.layouts import is_json_text, tool_object
from callproof._json_data import Object, brief
from callproof._model.tools import usual_function
from callproof._text import suggestion

TOOL_FIELDS = ("name", "description", "parameters", "strict", "writes")


class Toolsets:
    """The `toolsets/NAME.jsonl` and `NAME.json` files in or beside a source folder."""

    def __init__(self, folder: Path | None, problems: list[str]) -> None:
        places = [folder.resolve().parent, folder] if folder else []
        # A name is looked up in this listing, so a row can never choose a path.
        self.files = {
            path.stem: path
            for place in places
            for path in sorted((place / "toolsets").glob("*"))
            if path.suffix.lower() in SUFFIXES
        }
        self.used: dict[str, dict[str, Object]] = {}
        self._problems = problems

    def inline(self, row: Object) -> Object:
        entries = row.get("tools")
        if not isinstance(entries, list) or not any(isinstance(e, str) for e in entries):
            return row
        tools, writes = [], []
        for entry in entries:
            if not isinstance(entry, str) or is_json_text(entry):
                tools.append(entry)
                continue
            for tool in self._lookup(entry):
                function = {key: value for key, value in tool.items() if key != "writes"}
                tools.append({"type": "function", "function": function})
                writes += [tool["name"]] if tool.get("writes") else []
        listed = row.get("writes", [])
        if writes and isinstance(listed, list):
            row = row | {"writes": listed + [name for name in writes if name not in listed]}
        return row | {"tools": tools}

    def _lookup(self, entry: str) -> Sequence[Object]:
        name, _, tool = entry.partition(".")
        if name not in self.files:
            hint = suggestion(name, self.files) or "; put its tools in toolsets/NAME.json"
            raise ValueError(f"no toolset is named {brief(name)}{hint}")
        if name not in self.used:
            self.used[name] = self._read(self.files[name])
        tools = self.used[name]
        if tool and tool not in tools:
            raise ValueError(
                f"the toolset {name} has no tool {brief(tool)}{suggestion(tool, tools)}"
            )
        return [tools[tool]] if tool else list(tools.values())

    def _read(self, path: Path) -> dict[str, Object]:
        tools: dict[str, Object] = {}
        for origin, tool in read_tools(path, self._problems):
            name = tool.get("name")
            causes = [
                f"unknown field {brief(key)}{suggestion(key, TOOL_FIELDS)}"
                for key in tool
                if key not in TOOL_FIELDS
            ]
            if not isinstance(tool.get("writes", False), bool):
                causes.append("writes must be true or false")
            if not isinstance(name, str) or name in tools:
                causes.append("each tool needs a name of its own")
            else:
                tools[name] = tool
            self._problems += [f"{origin}: {cause}" for cause in causes]
        return tools


def read_tools(path: Path, problems: list[str]) -> Iterator[Located]:
    """Bare function objects, from tools in any API's shape or an object that lists `tools`."""
    for origin, row in read_rows(path, problems):
        listed = row.get("tools") if "name" not in row else None
        for tool in listed if isinstance(listed, list) else [row]:
            try:
                yield origin, function_of(tool)
            except ValueError as error:
                problems.append(f"{origin}: {error}")


def function_of(written: object) -> Object:
    tool = tool_object(written)
    if not isinstance(tool, dict) or not isinstance(function := tool.get("function"), dict):
        raise ValueError(f"each tool needs a name of its own, and {brief(written, 60)} has none")
    writes = function.get("writes", tool.get("writes"))
    usual = usual_function({key: value for key, value in function.items() if value is not None})
    return usual if writes is None else usual | {"writes": writes}
