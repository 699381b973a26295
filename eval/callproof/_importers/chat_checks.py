"""The checks that hold a model to the calls of a logged turn. docs/your-agent.md has the rules."""

import re
from collections import Counter
from contextlib import suppress
from typing import Any

from callproof._cases.arguments import EMPTY, without_unused
from callproof._cases.match import same
from callproof._cases.tool_schemas import argument_problem
from callproof._cases.validators import resolve
from callproof._json_data import Object, as_list, brief, dig, dumps, loads
from callproof._model.messages import Call

ANY_TEXT = {"$re": r"\S"}
# The last word of the name of an argument that holds prose.
_PROSE_NAMES = re.compile(
    r"(?:^|[_-]|(?<=[a-z])(?=[A-Z]))(?i:q|query|question|prompt|text|body|message|content|summary"
    r"|notes?|description|comments?|feedback|reason|thought|subject|title)$"
)
_FIXED_FORM = {"enum", "const", "format", "pattern"}
_WORD = re.compile(
    r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]{1,2}|\S+"
)  # some scripts use no spaces
_LONG_QUOTE = 6  # words; a model need not copy so many exactly


class Expectation:
    def __init__(self, schemas: dict[str, Object], shown: str, frees_prose: bool = True) -> None:
        """`shown` is all that the model has read by this turn."""
        self._schemas, self._shown, self._frees_prose = schemas, shown.casefold(), frees_prose
        self.free: set[str] = set()  # the arguments for which any text passes, as tool.name

    def checks(self, calls: tuple[Call, ...]) -> list[Object]:
        """Those calls, in any order, and no others. Raises `ValueError` if one cannot be right."""
        if not calls:
            return [{"never": "*"}]
        alike = Counter(dumps({"call": call.name, "args": self._arguments(call)}) for call in calls)
        own = [
            loads(check) | ({"times": n} if len(calls) > 1 else {}) for check, n in alike.items()
        ]
        return [*own, {"call": "*", "times": len(calls)}]

    def _arguments(self, call: Call) -> Object:
        if call.name not in self._schemas:
            raise ValueError(f"it calls {brief(call.name, 60)}, which is not among its tools")
        schema, written = self._schemas[call.name], call.parsed()
        if written is None:
            raise ValueError(f"the arguments of {call.name} are not a JSON object")
        args = without_unused(written, schema)
        declared = schema.get("properties")
        if isinstance(declared, dict) and not schema.get("additionalProperties"):
            for name in (name for name in args if name not in declared):
                raise ValueError(f"{call.name} has no argument {brief(name, 60)}")
        if problem := argument_problem(schema, args):
            raise ValueError(f"its call to {call.name} breaks the tool's schema: {problem}")
        return dict(self._pattern(args, schema, call.name, call.name))

    def _pattern(self, value: Any, schema: Any, tool: str, path: str) -> Any:
        schema = _described(schema, self._schemas[tool])
        if isinstance(value, list):
            return [self._pattern(item, schema.get("items"), tool, path) for item in value]
        if isinstance(value, str) and self._frees_prose and not schema.keys() & _FIXED_FORM:
            return self._text_pattern(value, path)
        if not isinstance(value, dict):
            return value
        if any(key.startswith("$") for key in value):  # it would be read as an operator
            return {"$eq": value}
        patterns = {}
        for key, item in sorted(value.items()):
            part = schema.get("properties", {}).get(key)
            patterns[key] = self._pattern(item, part, tool, f"{path}.{key}")
            if item is not None and key not in schema.get("required", ()) and _is_idle(item, part):
                patterns[key] = {"$any": [patterns[key], None]}
        return patterns

    def _text_pattern(self, text: str, path: str) -> Any:
        words = [word for word in _WORD.findall(text) if word.strip(".,;:!?'\"()").isalpha()]
        # Names have capitals, as in "Rio de Janeiro".
        is_prose = len(words) > 2 and any(w == w.lower() and len(w.encode()) > 3 for w in words)
        is_quote = text.strip().casefold() in self._shown
        if not text.strip():
            return text
        if _PROSE_NAMES.search(path.rpartition(".")[2]):
            if is_quote and not is_prose and len(text) < 200:
                return {"$has": text}
        elif not is_prose or (is_quote and len(words) < _LONG_QUOTE):
            return text
        self.free.add(path)
        return ANY_TEXT


def _is_idle(value: object, schema: Any) -> bool:
    """Whether to leave it out is the same call."""
    if isinstance(schema, dict) and schema.get("default") is not None:
        return same(value, schema["default"])
    return value in EMPTY


def _described(schema: Any, root: Object) -> Object:
    """What a schema says of a value, also through a `$ref` or pydantic's "this or null"."""
    if not isinstance(schema, dict):
        return {}
    options = [part for part in as_list(schema.get("anyOf", [])) if dig(part, "type") != "null"]
    if len(options) == 1 and isinstance(options[0], dict):
        schema = options[0] | schema
    with suppress(ValueError, TypeError):
        schema = resolve(root, schema["$ref"]) | schema if "$ref" in schema else schema
    return dict(schema)
