"""Edits to YAML text that leave every other character, comments included, as it was."""

import re
from dataclasses import dataclass
from typing import Any

import yaml

YamlPath = tuple[str | int, ...]
_MAX_NODES = 50_000  # also with aliases written out, which is where a small file grows huge
_TOO_MANY = f"it holds more than {_MAX_NODES:,} values"
_NO_WRAPPING = 1 << 30


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        # Quoted, no text can end the front matter, or read as a number to a YAML 1.2 parser.
        is_plain = data.isprintable() and not re.fullmatch(r"[-+.\d][\w.+-]*", data)
        return self.represent_scalar("tag:yaml.org,2002:str", data, None if is_plain else '"')

    def represent_list(self, data: Any) -> yaml.SequenceNode:
        is_flat = not any(isinstance(item, dict | list) for item in data)
        return self.represent_sequence("tag:yaml.org,2002:seq", data, flow_style=is_flat)


_Dumper.add_representer(str, _Dumper.represent_str)
_Dumper.add_representer(list, _Dumper.represent_list)


class _Loader(yaml.SafeLoader):
    _nodes = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self._nodes += 1
        if self._nodes > _MAX_NODES:  # refused at once, not after reading it all
            raise yaml.YAMLError(_TOO_MANY)
        return super().compose_node(parent, index)


def dump_yaml(value: object, *, flow: bool = False) -> str:
    return yaml.dump(
        value,
        Dumper=_Dumper,
        sort_keys=False,
        allow_unicode=True,
        width=_NO_WRAPPING,
        default_flow_style=flow,
    )


def load_yaml(text: str) -> Any:
    """Plain data. Raises `yaml.YAMLError`, also for repeated keys and for input past a limit."""
    try:
        loader = _Loader(text)
        _check(root := loader.get_single_node())
        return root and loader.construct_document(root)
    except RecursionError:
        raise yaml.YAMLError("it is nested too deeply") from None
    except (ValueError, LookupError, AttributeError) as error:  # such as the date 2026-13-45
        raise yaml.YAMLError(f"a value cannot be read ({error})") from None


def _check(root: yaml.Node | None) -> None:
    pending = [root]
    for _ in range(_MAX_NODES):
        if not pending:
            return
        node = pending.pop()
        if isinstance(node, yaml.SequenceNode):
            pending += node.value
        elif isinstance(node, yaml.MappingNode):
            seen = set()
            for key, value in node.value:
                pending += (key, value)
                if isinstance(key, yaml.ScalarNode):
                    if key.value in seen:
                        problem = f'"{key.value}" is there twice'
                        raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                    seen.add(key.value)
        if len(pending) > _MAX_NODES:
            break
    raise yaml.YAMLError(_TOO_MANY)


@dataclass
class YamlDocument:
    """Aliases and unusual layouts can defeat an edit, so load the result and check it."""

    text: str
    newline: str = "\n"

    def append(self, place: YamlPath, item: object) -> None:
        """Add to the list at `place`."""
        node = self._node(place)
        if node.value and not node.flow_style:
            dash = self._dash(node.value[-1])
            self._insert_after(node, self._block([item], self._column(dash)))
        elif node.value:
            end = self._end(node.value[-1])
            self._splice(end, end, f", {dump_yaml(item, flow=True).strip()}")
        else:
            self.put(place, [item])

    def put(self, place: YamlPath, value: object) -> None:
        """Set a key of a mapping, which lacks it or has it empty."""
        parent = self._node(place[:-1])
        if parent is None:
            self.text += self._block({place[-1]: value}, 0)
            return
        found = [(key, old) for key, old in parent.value if key.value == place[-1]]
        if parent.flow_style:
            entry = dump_yaml({place[-1]: value}, flow=True).strip()[1:-1]
            if found:
                self._splice(found[0][0].start_mark.index, found[0][1].end_mark.index, entry)
            else:
                start = self.text.index("{", parent.start_mark.index) + 1
                self._splice(start, start, entry + (", " if parent.value else ""))
        elif found:
            key, old = found[0]
            start = len(self.text[: old.start_mark.index].rstrip(" "))
            self._insert_after(old, self._block(value, key.start_mark.column))
            self._splice(start, old.end_mark.index, "")
        else:
            column = parent.value[0][0].start_mark.column
            self._insert_after(parent, self._block({place[-1]: value}, column))

    def replace(self, place: YamlPath, item: object) -> None:
        """Swap an item of a list. Comments inside the old one move above the new one."""
        node = self._node(place)
        if self._node(place[:-1]).flow_style:
            self._splice(node.start_mark.index, self._end(node), dump_yaml(item, flow=True).strip())
        else:
            self._swap_lines(node, [item])

    def remove(self, place: YamlPath) -> None:
        """Drop an item from a list of two or more."""
        node, parent = self._node(place), self._node(place[:-1])
        position = int(place[-1])
        if not parent.flow_style:
            self._swap_lines(node, [])
        elif position:
            self._splice(self._end(parent.value[position - 1]), self._end(node), "")
        else:
            self._splice(node.start_mark.index, parent.value[1].start_mark.index, "")

    def _swap_lines(self, node: Any, items: list[Any]) -> None:
        dash, end = self._dash(node), self._line_end(self._end(node))
        column = self._column(dash)
        kept = "".join(f"{' ' * column}{text}{self.newline}" for text in self._comments(dash, end))
        self._splice(dash - column, end, kept + (self._block(items, column) if items else ""))

    def _node(self, place: YamlPath) -> Any:
        node: Any = yaml.compose(self.text, yaml.SafeLoader)
        for step in place:
            if isinstance(step, int):
                node = node.value[step]
            else:
                node = {key.value: value for key, value in node.value}[step]
        return node

    def _end(self, node: Any) -> int:
        """Where the node's last value ends. A block's own end lies past any comments after it."""
        inside = range(node.start_mark.index, node.end_mark.index + 1)
        ends = (
            token.end_mark.index
            for token in yaml.scan(self.text, yaml.SafeLoader)
            if token.start_mark.index < token.end_mark.index and token.end_mark.index in inside
        )
        return int(max(ends, default=node.end_mark.index))

    def _dash(self, item: Any) -> int:
        tokens = yaml.scan(self.text, yaml.SafeLoader)
        dashes = (t.start_mark.index for t in tokens if isinstance(t, yaml.BlockEntryToken))
        return int(max((at for at in dashes if at < item.start_mark.index), default=0))

    def _comments(self, start: int, end: int) -> list[str]:
        found, position = [], start
        for token in yaml.scan(self.text, yaml.SafeLoader):
            found += re.findall(
                r"#[^\r\n]*", self.text[position : min(token.start_mark.index, end)]
            )
            position = max(position, token.end_mark.index)
        return found

    def _column(self, index: int) -> int:
        return index - max(self.text.rfind(mark, 0, index) for mark in "\r\n") - 1

    def _line_end(self, index: int) -> int:
        if self.text[index - 1 : index] in ("\n", "\r"):  # a literal block takes its line end
            return index
        found = re.compile(r"\r\n?|\n").search(self.text, index)
        return found.end() if found else len(self.text)

    def _block(self, value: object, column: int) -> str:
        lines = dump_yaml(value).rstrip("\n").split("\n")
        return "".join(" " * column + line + self.newline for line in lines)

    def _insert_after(self, node: Any, lines: str) -> None:
        end = self._line_end(self._end(node))
        self._splice(end, end, lines)

    def _splice(self, start: int, end: int, new: str) -> None:
        self.text = self.text[:start] + new + self.text[end:]
