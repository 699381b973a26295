"""Named toolsets, inlined into the rows that use them."""

from collections.abc import Sequence
from pathlib import Path

from callproof._data.jsonl import read_rows
from callproof._json_data import Object, brief
from callproof._text import suggestion


class Toolsets:
    """The `toolsets/NAME.jsonl` files in or beside a source folder."""

    def __init__(self, folder: Path | None, problems: list[str]) -> None:
        places = [folder.resolve().parent, folder] if folder else []
        # A name is looked up in this listing, so a row can never choose a path.
        self.files = {
            path.stem: path
            for place in places
            for path in sorted((place / "toolsets").glob("*"))
            if path.suffix.lower() == ".jsonl"
        }
        self.used: dict[str, dict[str, Object]] = {}
        self._problems = problems

    def inline(self, row: Object) -> Object:
        entries = row.get("tools")
        if not isinstance(entries, list) or not any(isinstance(e, str) for e in entries):
            return row
        tools, writes = [], []
        for entry in entries:
            if not isinstance(entry, str):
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
            raise ValueError(f"no toolset is named {brief(name)}{suggestion(name, self.files)}")
        if name not in self.used:
            self.used[name] = self._read(self.files[name])
        tools = self.used[name]
        if tool and tool not in tools:
            raise ValueError(
                f"the toolset {name} has no tool {brief(tool)}{suggestion(tool, tools)}"
            )
        return [tools[tool]] if tool else list(tools.values())

    def _read(self, path: Path) -> dict[str, Object]:
        known = ("name", "description", "parameters", "strict", "writes")
        tools: dict[str, Object] = {}
        for origin, tool in read_rows(path, self._problems):
            name = tool.get("name")
            causes = [
                f"unknown field {brief(key)}{suggestion(key, known)}"
                for key in tool
                if key not in known
            ]
            if not isinstance(tool.get("writes", False), bool):
                causes.append("writes must be true or false")
            if not isinstance(name, str) or name in tools:
                causes.append("each tool needs a name of its own")
            else:
                tools[name] = tool
            self._problems += [f"{origin}: {cause}" for cause in causes]
        return tools
